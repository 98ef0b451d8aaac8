//! `floodcast import series`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use formats::{Document, Hints, Unfinished, Whose};
use gauges::{Gauge, Moments, Record, Variable};
use store::Import;
use tracing::{info, warn};

use super::{put_listed, source_name};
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

impl SeriesOptions {
    pub async fn import(&self, project: &Project, files: &[PathBuf]) -> Result<Import> {
        let only = if let Some(id) = &self.gauge { Some(project.gauge(id).await?) } else { None };
        let store = project.store_or_new().await?;
        let (mut gauges, mut import, mut rows) =
            (store.gauges().await?, store.begin_import().await?, Vec::new());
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
            file.notes.iter().for_each(|note| info!("{prefix}{note}"));
            file.warnings.iter().for_each(|warning| warn!("{prefix}{warning}"));
            for record in &file.records {
                warn(project, record);
                rows.extend(described(record));
                import.put_series(record).await?;
            }
            unfinished.extend(file.unfinished);
        }
        if unfinished != held {
            import.put_memo(UNFINISHED, &unfinished).await?;
        }
        if !rows.is_empty() {
            table(
                ["gauge", "source", "variable", "period", "days", "missing", "longest_gap", "mean", "max"],
                rows,
            )?;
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

fn warn(project: &Project, record: &Record) {
    let Gauge { id, station, .. } = &record.gauge;
    let level_m = record.readings(Variable::Level);
    let unrated = level_m.count() - station.rated(&level_m).count();
    if unrated > 0 && record.readings(Variable::Discharge).count() == 0 {
        warn!(
            "{id}: levels that give no flow until `floodcast import rating` has a table for them: {unrated}"
        );
    }
    let is_beyond = |(day, flow): &(_, Result<f64, _>)| {
        station.rating_on(*day).zip(flow.as_ref().ok()).is_some_and(|(rating, &flow)| !rating.covers(flow))
    };
    if let beyond @ 1.. = station.rated(&level_m).filter(is_beyond).count() {
        warn!("{id}: levels beyond the rating table, whose flows are extrapolated: {beyond}");
    }
    let ends = record
        .sources
        .values()
        .flat_map(|source| source.values())
        .filter_map(|series| Some(series.period()?.to));
    if let Some(last) = ends.max().filter(|&last| last > project.clock.today()) {
        warn!("{id}: the values run until {last}, which has not come yet");
    }
    for (name, dates) in record
        .archives
        .iter()
        .map(|(name, all)| (name, all.len()))
        .chain(record.ensembles.iter().map(|(name, all)| (name, all.len())))
    {
        info!("{id}: forecasts of the weather under the name {name}: {dates}");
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
