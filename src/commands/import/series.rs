//! `floodcast import series`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use clap::Args;
use formats::{Document, Hints, Unfinished, Whose};
use gauges::{Date, Gauge, Moments, Period, Record, Series, Variable, screening::Norms};
use store::Import;
use tracing::{info, warn};

use super::{
    finish,
    guard::{last_observed, latest_date},
    put_listed, put_record, source_name,
};
use crate::{output::table, project::Project};

const UNFINISHED: &str = "unfinished days";

#[derive(Args)]
pub struct SeriesOptions {
    /// Whose values they are [default: the gauges that the file names, else the one it or its folder is named after]
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    /// Where the values come from, unless a `source` column says so
    #[arg(long, value_name = "NAME", default_value = "file", value_parser = source_name)]
    source: String,
    #[command(flatten)]
    hints: Hints,
}

/// How some files were understood.
#[derive(Default)]
pub struct Report {
    notes: Vec<String>,
    pub warnings: Vec<String>,
    rows: Vec<[String; 9]>,
    /// By gauge id, the days that it was given.
    periods: BTreeMap<String, Period>,
}

impl SeriesOptions {
    pub async fn run(&self, project: &Project, files: &[PathBuf]) -> Result<()> {
        let mut report = Report::default();
        let import = self.import(project, files, &mut report).await;
        report.notes.iter().for_each(|note| info!("{note}"));
        report.warnings.iter().for_each(|warning| warn!("{warning}"));
        let import = import?;
        if !report.rows.is_empty() {
            table(
                ["gauge", "source", "variable", "period", "days", "missing", "longest_gap", "mean", "max"],
                report.rows,
            );
        }
        finish(project, import, &files[0]).await?;
        for (id, period) in report.periods {
            warn_of_suspects(project, &id, period).await?;
        }
        Ok(())
    }

    pub async fn import(&self, project: &Project, files: &[PathBuf], report: &mut Report) -> Result<Import> {
        let only = if let Some(id) = &self.gauge { Some(project.gauge(id).await?) } else { None };
        let store = project.store_or_new().await?;
        let (mut gauges, mut import, now) =
            (store.gauges().await?, store.begin_import().await?, project.clock.now());
        let held: Unfinished = store.memo(UNFINISHED).await?.unwrap_or_default();
        let mut unfinished = held.clone();
        for path in files {
            let document = Document::open(path)?;
            if let Some(listed) = formats::grdc_gauge(&document)?
                .filter(|new| only.is_none() && gauges.iter().all(|held| held.id != new.id))
            {
                gauges.push(put_listed(&mut import, store, &listed).await?);
            }
            if gauges.is_empty() {
                bail!("the project has no gauges; import them first, or name the project's folder with -C");
            }
            let whose = only.as_ref().map_or_else(|| Whose::Named(named_after(path, &gauges)), Whose::Only);
            let options = formats::SeriesOptions {
                gauges: &gauges,
                whose,
                source: &self.source,
                hints: &self.hints,
                unfinished: Some(&unfinished),
            };
            let file = formats::read_series(document, options)?;
            let prefix = if files.len() > 1 { format!("{}: ", path.display()) } else { String::new() };
            report.notes.extend(file.notes.iter().map(|note| format!("{prefix}{note}")));
            report.warnings.extend(file.warnings.iter().map(|warning| format!("{prefix}{warning}")));
            for mut record in file.records {
                let latest = latest_date(&record.gauge, now);
                if self.hints.skip_impossible && last_observed(&record) > Some(latest) {
                    report
                        .warnings
                        .push(format!("{prefix}values after {latest} are in the future, and are left out"));
                    record.sources = record.within(&[Period { from: Date::MIN, to: latest }]).sources;
                    record.timed.clear();
                }
                report.describe(&record);
                put_record(&mut import, &record, now).await.with_context(|| path.display().to_string())?;
            }
            unfinished.extend(file.unfinished);
        }
        if unfinished != held {
            import.put_memo(UNFINISHED, &unfinished).await?;
        }
        Ok(import)
    }
}

/// As in `fulda.csv`, `fulda_2027-01-01.csv` or `fulda/today.csv`.
pub fn named_after<'a>(path: &Path, gauges: &'a [Gauge]) -> Option<&'a Gauge> {
    let stem = path.file_stem()?.to_str()?;
    let is_plain = |word: &str| {
        ["", "t", "z", "flow", "level", "rain", "weather", "daily"].contains(&word.to_lowercase().as_str())
    };
    let is_date = |rest: &str| {
        rest.is_empty()
            || (rest.starts_with(['_', ' ', '.']) || rest.starts_with('-') && rest.len() > 8)
                && rest.split(|c: char| !c.is_alphabetic()).all(is_plain)
    };
    let by_name = gauges.iter().filter(|gauge| stem.strip_prefix(&gauge.id).is_some_and(is_date));
    let folder = path.parent().and_then(Path::file_name);
    gauges
        .iter()
        .find(|gauge| folder.is_some_and(|name| *name == *gauge.id))
        .or(by_name.max_by_key(|gauge| gauge.id.len()))
}

async fn warn_of_suspects(project: &Project, id: &str, period: Period) -> Result<()> {
    let gauge = project.gauge(id).await?;
    let record = project.store().await?.record_to_screen(&gauge).await?;
    let norms = Norms::fit(&record);
    if let Some(balance) = norms.impossible_balance(&gauge.station) {
        warn!("{id}: {balance}");
    }
    let mut suspects = record.screening(&norms, Date::MAX).suspects;
    suspects.retain(|suspect| period.contains(suspect.date));
    if let Some(last) = suspects.last() {
        warn!(
            "{id}: {last}. Suspect values: {}. They are stored but not used; `floodcast accept --gauge {id}` lists them",
            suspects.len()
        );
    }
    Ok(())
}

impl Report {
    fn describe(&mut self, record: &Record) {
        let Gauge { id, station, .. } = &record.gauge;
        let level_m = record.readings(Variable::Level);
        let unrated = level_m.count() - station.rated(&level_m).count();
        if unrated > 0 && record.readings(Variable::Discharge).count() == 0 {
            self.warnings.push(format!("{id}: levels that give no flow until `floodcast import rating` has a table for them: {unrated}"));
        }
        let is_beyond = |(day, flow): &(_, Result<f64, _>)| {
            station
                .rating_on(*day)
                .zip(flow.as_ref().ok())
                .is_some_and(|(rating, &flow)| !rating.covers(flow))
        };
        if let beyond @ 1.. = station.rated(&level_m).filter(is_beyond).count() {
            self.warnings.push(format!(
                "{id}: levels beyond the rating table, whose flows are extrapolated: {beyond}"
            ));
        }
        for period in record.sources.values().flat_map(BTreeMap::values).filter_map(Series::period) {
            self.periods.entry(id.clone()).and_modify(|held| *held = held.hull(period)).or_insert(period);
        }
        self.rows.extend(described(record));
        for (name, dates) in record
            .archives
            .iter()
            .map(|(name, all)| (name, all.len()))
            .chain(record.ensembles.iter().map(|(name, all)| (name, all.len())))
        {
            self.notes.push(format!("{id}: forecasts of the weather under the name {name}: {dates}"));
        }
    }
}

fn described(record: &Record) -> impl Iterator<Item = [String; 9]> {
    let series = record.sources.iter().flat_map(|(source, all)| all.iter().map(move |one| (source, one)));
    series.filter_map(|(source, (variable, series))| {
        let (period, days): (_, Vec<_>) = (series.period()?, series.days().map(|(day, _)| day).collect());
        let gaps = days.array_windows().map(|&[before, after]| gauges::days_between(before, after) - 1);
        Some([
            record.gauge.id.clone(),
            source.escape_debug().to_string(),
            variable.name().into(),
            period.to_string(),
            days.len().to_string(),
            (period.len_days() - days.len()).to_string(),
            gaps.max().unwrap_or(0).to_string(),
            format!("{:.2}", Moments::of(series.values()).mean),
            format!("{:.2}", series.values().reduce(f32::max)?),
        ])
    })
}
