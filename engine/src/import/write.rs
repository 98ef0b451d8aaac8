//! Writes gauges and records into an import, with the checks that apply to every kind of file.

use chrono::{DateTime, TimeDelta, Utc};
use gauges::{Date, Gauge, Record, TimedReading, Variable, screening::running_totals};
use learn::Progress;
use store::Import;

use super::error::ImportError;
use crate::Result;

/// The latest date that a clock near the gauge, or a clock in UTC, can show. Time zones run up to about three hours
/// ahead of the sun, and those of the eastern Pacific islands a whole day.
pub fn latest_date(gauge: &Gauge, now: DateTime<Utc>) -> Date {
    let hours = if gauge.lon < -150.0 { 14.0 } else { (gauge.lon / 15.0 + 3.5).clamp(0.0, 14.0) };
    (now + TimeDelta::minutes((60.0 * hours) as i64)).date_naive()
}

/// The last day with an observation.
pub fn last_observed(record: &Record) -> Option<Date> {
    let daily = record
        .sources
        .values()
        .flat_map(|source| source.values())
        .filter_map(|series| Some(series.period()?.to));
    // The reading of 24:00 belongs to the day before.
    let timed = record.timed.values().flatten().map(|reading| (reading.time - TimeDelta::seconds(1)).date());
    daily.chain(timed).max()
}

pub async fn put_record(import: &mut Import, record: &Record, now: DateTime<Utc>) -> Result<()> {
    let id = || record.gauge.id.clone();
    if let Some(last) = last_observed(record).filter(|&last| last > latest_date(&record.gauge, now)) {
        return Err(ImportError::ObservationInFuture { id: id(), last, today: now.date_naive() }.into());
    }
    if let Some(name) = running_totals(record) {
        return Err(ImportError::RunningTotals { id: id(), name: name.to_owned() }.into());
    }
    import.put_series(record).await?;
    Ok(import.put_series(&readings_of_today(record, now.date_naive())).await?)
}

/// A flow or a level of a day that is not over is a reading, even without a time. A run reads no daily value of its own
/// date, so it would miss that reading.
fn readings_of_today(record: &Record, today: Date) -> Record {
    let mut readings = Record::new(record.gauge.clone());
    for (source, variables) in &record.sources {
        for (&variable, series) in variables.iter().filter(|(own, _)| Variable::READINGS.contains(own)) {
            let at_start = |date: Date| Some(TimedReading { time: date.into(), value: series.get(date)? });
            let (key, own): (_, Vec<_>) =
                ((source.clone(), variable), today.iter_days().take(2).filter_map(at_start).collect());
            if !own.is_empty() && !record.timed.contains_key(&key) {
                readings.timed.insert(key, own);
            }
        }
    }
    readings
}

pub async fn put_gauge(import: &mut Import, gauge: &Gauge, progress: &Progress) -> Result<()> {
    if let Some(before) = import.put_gauge(gauge).await?.filter(|before| before.area_km2 != gauge.area_km2) {
        progress.warn(format_args!(
            "the area of {} changes from {} to {} km²; if its flow was given in mm/day, import that again",
            gauge.id, before.area_km2, gauge.area_km2
        ));
    }
    Ok(())
}
