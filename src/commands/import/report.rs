//! What `import series` says of its files, so that a wrong unit is seen at once.

use std::collections::BTreeMap;

use anyhow::Result;
use formats::Origin;
use gauges::{Date, Gauge, Moments, Period, Record, Series, Variable, screening::Norms};
use rayon::prelude::*;
use tracing::{info, warn};

use crate::{output::table, project::Project};

const HEADINGS: [&str; 13] = [
    "gauge",
    "source",
    "variable",
    "period",
    "days",
    "missing",
    "longest_gap",
    "mean",
    "max",
    "min",
    "first_values",
    "column",
    "read_as",
];
const FIRST_VALUES: usize = 3;
/// Gauges that are screened side by side.
const GAUGES_PER_CHUNK: usize = 16;

/// By gauge id, source and variable.
type Origins = BTreeMap<(String, String, Variable), Origin>;

/// How some files were understood.
#[derive(Default)]
pub struct Report {
    pub(super) notes: Vec<String>,
    pub warnings: Vec<String>,
    rows: Vec<[String; HEADINGS.len()]>,
    has_forecasts: bool,
    /// By gauge id, the days that it was given.
    periods: BTreeMap<String, Period>,
}

impl Report {
    pub(super) fn describe(&mut self, record: &Record, origins: &Origins) {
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
        self.rows.extend(described(record, origins));
        for (name, dates) in record
            .archives
            .iter()
            .map(|(name, all)| (name, all.len()))
            .chain(record.ensembles.iter().map(|(name, all)| (name, all.len())))
        {
            self.has_forecasts = true;
            self.notes.push(format!("{id}: forecasts of the weather under the name {name}: {dates}"));
        }
    }

    /// Nor any forecast.
    pub(super) fn has_no_day(&self) -> bool {
        self.rows.is_empty() && !self.has_forecasts
    }

    /// The table is left out if the import has failed.
    pub(super) fn print(&mut self, has_rows: bool) {
        self.notes.iter().for_each(|note| info!("{note}"));
        self.warnings.iter().for_each(|warning| warn!("{warning}"));
        if has_rows && !self.rows.is_empty() {
            table(HEADINGS, std::mem::take(&mut self.rows));
        }
    }

    /// Of the days that were imported, judged by all that is stored.
    pub(super) async fn warn_of_suspects(&self, project: &Project) -> Result<()> {
        for periods in self.periods.iter().collect::<Vec<_>>().chunks(GAUGES_PER_CHUNK) {
            let mut records = Vec::new();
            for &(id, period) in periods {
                records.push((
                    project.store().await?.record_to_screen(&project.gauge(id).await?).await?,
                    *period,
                ));
            }
            let warnings: Vec<String> =
                records.par_iter().flat_map_iter(|(record, period)| suspicions(record, *period)).collect();
            for warning in warnings {
                warn!("{warning}");
            }
        }
        Ok(())
    }
}

fn suspicions(record: &Record, period: Period) -> impl Iterator<Item = String> {
    let (id, norms) = (&record.gauge.id, Norms::fit(record));
    let balance = norms.impossible_balance(&record.gauge.station).map(|balance| format!("{id}: {balance}"));
    let mut suspects = record.screening(&norms, Date::MAX).suspects;
    suspects.retain(|suspect| period.contains(suspect.date));
    balance.into_iter().chain(suspects.last().map(|last| {
        format!(
            "{id}: {last}. Suspect values: {}. They are stored but not used; `floodcast accept --gauge {id}` lists them",
            suspects.len()
        )
    }))
}

/// With two decimals, or more for a small value, so that rain in metres does not show as none.
pub(super) fn shown(value: f32) -> String {
    let decimals = if value == 0.0 { 2.0 } else { (1.0 - value.abs().log10().floor()).clamp(2.0, 8.0) };
    format!("{value:.*}", decimals as usize)
}

pub(super) fn first_values(values: impl Iterator<Item = f32>) -> String {
    values.take(FIRST_VALUES).map(shown).collect::<Vec<_>>().join(", ")
}

fn described<'a>(
    record: &'a Record,
    origins: &'a Origins,
) -> impl Iterator<Item = [String; HEADINGS.len()]> + 'a {
    let series = record.sources.iter().flat_map(|(source, all)| all.iter().map(move |one| (source, one)));
    series.filter_map(|(source, (&variable, series))| {
        let (period, count) = (series.period()?, series.count());
        let longest_gap = series.window(period).split(|value| !value.is_nan()).map(<[f32]>::len).max()?;
        let origin = origins.get(&(record.gauge.id.clone(), source.clone(), variable));
        Some([
            record.gauge.id.clone(),
            source.escape_debug().to_string(),
            variable.name().into(),
            period.to_string(),
            count.to_string(),
            (period.len_days() - count).to_string(),
            longest_gap.to_string(),
            shown(Moments::of(series.values()).mean),
            shown(series.values().reduce(f32::max)?),
            shown(series.values().reduce(f32::min)?),
            first_values(series.values()),
            origin.map_or("the midpoint of the extremes".into(), |origin| {
                origin.heading.escape_debug().take(40).collect()
            }),
            origin.map_or(variable.unit().into(), |origin| origin.unit.clone()),
        ])
    })
}
