//! Fetches a further source of past rain as grids, and averages them over every basin.

use std::{fs, io::Write};

use chrono::Datelike;
use feeds::RainProduct;
use formats::{
    StepOptions,
    grid::{GridFiles, GridOptions, RemoteRaster},
};
use gauges::{
    Date, Footprint, Gauge, Period, Record, Series, Variable, add_days, footprint_mean, new_year,
    steps::Steps,
};

use super::{FedGauge, FetchError, Fetcher, Part, history::wanted_history};
use crate::{About, Result, ensure};

/// CPC revises its days for up to this long.
const RECENT_DAYS: usize = 30;
/// A grid that is missing after this many days is a failure, and no longer a delay.
const MAX_DELAY_DAYS: i64 = 10;
/// Each day of CHIRPS takes several requests, so only this many days are fetched.
const CHIRPS_HISTORY_DAYS: usize = 3 * 366;
const CHIRPS_DAYS_PER_IMPORT: usize = 30;

/// Each gauge's rain, and the days that need not be fetched again.
type BasinRain = (Vec<Series>, Option<Period>);

fn cells_of(footprints: &[Footprint]) -> Vec<usize> {
    let mut cells: Vec<usize> = footprints.iter().flatten().map(|&(cell, _)| cell).collect();
    cells.sort_unstable();
    cells.dedup();
    cells
}

/// Adds one day to each basin's rain. `day_mm` has a value for each of the `cells`.
fn push_means(rain_mm: &mut [Vec<f32>], footprints: &[Footprint], cells: &[usize], day_mm: &[f32]) {
    for (rain_mm, footprint) in rain_mm.iter_mut().zip(footprints) {
        let mean = footprint_mean(footprint, |cell| day_mm[cells.partition_point(|&read| read < cell)]);
        rain_mm.push(Variable::Precipitation.check_modelled(mean.into()).unwrap_or(f32::NAN));
    }
}

impl Fetcher<'_> {
    pub(super) async fn fetch_new_rain(&mut self, product: RainProduct, all: &mut [FedGauge]) -> Result<()> {
        let (part, days) = (Part::Rain(product), Period::before(self.project.clock.today(), RECENT_DAYS));
        let due = all.iter_mut().filter(|each| self.is_due(part, &each.feed)).collect();
        self.fetch_rain(part, product, days, due).await
    }

    pub(super) async fn fill_rain_history(
        &mut self,
        product: RainProduct,
        all: &mut [FedGauge],
    ) -> Result<()> {
        let today = self.project.clock.today();
        let first = match product {
            RainProduct::Cpc => new_year(1979),
            RainProduct::Chirps => Period::before(today, CHIRPS_HISTORY_DAYS).from,
        };
        let days = Period {
            from: first.max(wanted_history(self.project).from),
            to: add_days(today, -1 - RECENT_DAYS as i64),
        };
        self.fetch_rain(Part::RainHistory(product), product, days, all.iter_mut().collect()).await
    }

    /// Fetches what the gauges lack of these days, the newest first. The first failure ends it.
    async fn fetch_rain(
        &mut self,
        part: Part,
        product: RainProduct,
        days: Period,
        mut all: Vec<&mut FedGauge>,
    ) -> Result<()> {
        let mut pieces: Vec<Period> = match product {
            RainProduct::Cpc => (days.from.year()..=days.to.year())
                .filter_map(|year| Period::year(year).overlap(days))
                .collect(),
            RainProduct::Chirps => days.chunks(CHIRPS_DAYS_PER_IMPORT).collect(),
        };
        let lacks = |each: &FedGauge, days| each.feed.unfetched(product.source(), days);
        pieces.retain(|&piece| all.iter().any(|each| !lacks(each, piece).is_empty()));
        let task = self.progress.task(part.name(), pieces.len());
        for piece in pieces.into_iter().rev() {
            let Some(piece) = all.iter().flat_map(|each| lacks(each, piece)).reduce(Period::hull) else {
                continue;
            };
            let mut due: Vec<&mut FedGauge> = all
                .iter_mut()
                .map(|each| &mut **each)
                .filter(|each| !lacks(each, piece).is_empty())
                .collect();
            let outcome = self.fetch_piece(part, product, piece, &mut due).await;
            let has_failed = outcome.is_err();
            self.record_outcome(part, &mut due, outcome).await?;
            if has_failed || !self.has_time() {
                break;
            }
            task.advance(1)?;
        }
        Ok(())
    }

    async fn fetch_piece(
        &mut self,
        part: Part,
        product: RainProduct,
        days: Period,
        all: &mut [&mut FedGauge],
    ) -> Result<()> {
        let gauges: Vec<&Gauge> = all.iter().map(|each| &each.gauge).collect();
        let (rain_mm, settled) = match product {
            RainProduct::Cpc => self.read_cpc_year(days.from.year(), &gauges).await?,
            RainProduct::Chirps => self.read_chirps(days, &gauges).await?,
        };
        let record = |(gauge, rain_mm): (&&Gauge, Series)| {
            let mut record = Record::new((*gauge).clone());
            record.insert(product.source(), Variable::Precipitation, rain_mm);
            Ok(record)
        };
        self.store_records(part, gauges.iter().zip(rain_mm).map(record)).await?;
        for (each, days) in all.iter_mut().filter_map(|each| Some((each, settled?))) {
            each.feed.mark_fetched(product.source(), days);
        }
        Ok(())
    }

    fn is_overdue(&self, date: Date) -> bool {
        date < add_days(self.project.clock.today(), -MAX_DELAY_DAYS)
    }

    /// The files of finished years are kept in the project's cache, because each new gauge needs them again.
    async fn read_cpc_year(&mut self, year: i32, gauges: &[&Gauge]) -> Result<BasinRain> {
        let (folder, today) = (self.project.folder.join("cache"), self.project.clock.today());
        let settled = Period::year(year)
            .overlap(Period { from: Date::MIN, to: add_days(today, -1 - RECENT_DAYS as i64) });
        let cached = folder.join(format!("cpc-precip.{year}.nc"));
        if cached.exists() {
            return Ok((self.read_cpc_file(cached, gauges).await?, settled));
        }
        let bytes = match self.client.cpc_year(year).await {
            Err(feeds::Error::NotFound { .. }) if !self.is_overdue(new_year(year)) => {
                return Ok((Vec::new(), None));
            }
            bytes => bytes?,
        };
        let mut file = fs::create_dir_all(&folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
            .in_file(&folder)?;
        file.write_all(&bytes).in_file(&folder)?;
        let rain_mm = self.read_cpc_file(file.path().into(), gauges).await?;
        if settled == Some(Period::year(year)) {
            file.persist(&cached).map_err(|error| error.error).in_file(&cached)?;
        }
        Ok((rain_mm, settled))
    }

    async fn read_cpc_file(&mut self, path: std::path::PathBuf, gauges: &[&Gauge]) -> Result<Vec<Series>> {
        let step = StepOptions { stamps: None, steps: Some(Steps::Daily) };
        let files = GridFiles::open(&[path], &GridOptions { step, ..GridOptions::default() })?;
        let layer = files.layers.iter().find(|layer| layer.field().variable == Some(Variable::Precipitation));
        let Some((layer, period)) = layer.and_then(|layer| Some((layer, layer.period()?))) else {
            return Err(FetchError::WrongField("CPC's file".into()).into());
        };
        let footprints = self.footprints.on(layer.grid(), gauges, self.store).await?;
        let (cells, mut rain_mm) = (cells_of(&footprints), vec![Vec::new(); gauges.len()]);
        for days in layer.runs(cells.len()).filter(|_| !cells.is_empty()) {
            for day_mm in layer.read(days, &cells)?.chunks(cells.len()) {
                push_means(&mut rain_mm, &footprints, &cells, day_mm);
            }
        }
        Ok(rain_mm.into_iter().map(|values| Series::new(period.from, values)).collect())
    }

    /// It stops at the first day that has not been published yet.
    async fn read_chirps(&mut self, days: Period, gauges: &[&Gauge]) -> Result<BasinRain> {
        let (mut rain_mm, mut read) = (vec![Vec::new(); gauges.len()], None);
        for date in days.days() {
            self.progress.check()?;
            let Some(url) = self.client.chirps_day(date).await? else {
                ensure!(!self.is_overdue(date), FetchError::NoRainGrid(date));
                break;
            };
            let raster = RemoteRaster::open(&url, self.project.settings.feeds.timeout_seconds)?;
            let footprints = self.footprints.on(raster.grid(), gauges, self.store).await?;
            let cells = cells_of(&footprints);
            push_means(&mut rain_mm, &footprints, &cells, &raster.values(&cells)?);
            read = Some(Period { to: date, ..days });
        }
        Ok((rain_mm.into_iter().map(|values| Series::new(days.from, values)).collect(), read))
    }
}
