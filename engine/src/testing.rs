//! A project for the unit tests: the Fulda, whose flood of 360 m³/s came on 1984-02-08.

use std::{fs, path::PathBuf};

use gauges::{Clock, Date, Gauge, Period, Record, Series, Variable};
use tempfile::TempDir;

use crate::{
    PipelineOptions, Progress, Project, WeatherChoice,
    import::{SeriesImportOptions, SeriesReport, read_series},
};

pub const GAUGE: &str = "fulda";

pub fn date(text: &str) -> Date {
    text.parse().unwrap()
}

pub fn climatology() -> PipelineOptions {
    PipelineOptions { weather: Some(WeatherChoice::Climatology), members: Some(5), ..Default::default() }
}

pub fn fulda_file() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../assets/demo/fulda.csv"].iter().collect()
}

pub struct TestProject {
    pub project: Project,
    pub gauge: Gauge,
    _folder: TempDir,
}

impl TestProject {
    /// It has the gauge, but no series.
    pub async fn without_series() -> Self {
        let folder = TempDir::new().unwrap();
        let mut project = Project::open(folder.path().into()).unwrap();
        project.clock = Clock::Fixed("2020-06-01T06:00:00Z".parse().unwrap());
        let gauge = Gauge { id: GAUGE.into(), lat: 51.19, lon: 9.5, area_km2: 2976.41, ..Gauge::default() };
        let mut import = project.store_or_new().await.unwrap().begin_import().await.unwrap();
        import.put_gauge(&gauge).await.unwrap();
        import.finish("test", project.clock.now()).await.unwrap();
        Self { project, gauge, _folder: folder }
    }

    pub async fn fulda() -> Self {
        let test = Self::without_series().await;
        let (files, options, progress) =
            ([fulda_file()], SeriesImportOptions::default(), Progress::default());
        let import =
            read_series(&test.project, &files, &options, &mut SeriesReport::default(), &progress).await;
        import.unwrap().finish("test", test.project.clock.now()).await.unwrap();
        test
    }

    /// Runs of this date are then live.
    pub fn set_today(&mut self, today: &str) {
        self.project.clock = Clock::Fixed(format!("{today}T06:00:00Z").parse().unwrap());
    }

    pub async fn record(&self) -> Record {
        self.project.store().await.unwrap().record(&self.gauge, Period::ALL).await.unwrap()
    }

    /// Replaces one value of the imported file.
    pub async fn set(&self, variable: Variable, day: &str, value: f32) {
        let source = self.record().await.sources.into_keys().next().unwrap();
        let mut record = Record::new(self.gauge.clone());
        record.insert(&source, variable, Series::new(date(day), vec![value]));
        self.put(&record).await;
    }

    pub async fn put(&self, record: &Record) {
        let mut import = self.project.store().await.unwrap().begin_import().await.unwrap();
        import.put_series(record).await.unwrap();
        import.finish("test", self.project.clock.now()).await.unwrap();
    }

    /// Deletes all values from this day on.
    pub async fn end_record_before(&self, day: &str) {
        let source = self.record().await.sources.into_keys().next().unwrap();
        let mut import = self.project.store().await.unwrap().begin_import().await.unwrap();
        import.erase(GAUGE, &source, |each| each >= date(day)).await.unwrap();
        import.finish("test", self.project.clock.now()).await.unwrap();
    }

    /// Puts the Fulda's file into the inbox, and returns its path there.
    pub fn fill_inbox(&self) -> PathBuf {
        let path = self.project.folder.join("inbox/fulda.csv");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(fulda_file(), &path).unwrap();
        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        path
    }
}
