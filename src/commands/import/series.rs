//! `floodcast import series`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use formats::{Document, Hints, Unfinished, Whose};
use gauges::{Date, Gauge, Period};
use store::Import;

use super::{
    guard::{last_observed, latest_date},
    put_listed, put_record,
    report::Report,
    source_name,
};
use crate::project::Project;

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
                report.describe(&record, &file.origins);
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
