//! What no import may store, whatever file or service it comes from.

use anyhow::{Result, bail};
use chrono::{DateTime, TimeDelta, Utc};
use gauges::{Date, Gauge, Record, screening::running_totals};
use store::Import;

/// The latest date that a clock near the gauge, or one set to UTC, can show. Time zones run up to about three
/// hours ahead of the sun, and the Pacific's eastern islands a whole day.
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
    // The reading of 24:00 closes the day before.
    let timed = record.timed.values().flatten().map(|reading| (reading.time - TimeDelta::seconds(1)).date());
    daily.chain(timed).max()
}

pub async fn put_record(import: &mut Import, record: &Record, now: DateTime<Utc>) -> Result<()> {
    let id = &record.gauge.id;
    if let Some(last) = last_observed(record).filter(|&last| last > latest_date(&record.gauge, now)) {
        bail!(
            "{id} has observations up to {last}, which is in the future: today is {}. Check the dates, their order \
             of day and month, and this machine's clock. A forecast is no observation",
            now.date_naive()
        );
    }
    if let Some(name) = running_totals(record) {
        bail!(
            "the rain of the forecast {name:?} at {id} never falls from one day to the next, so it looks like running \
             totals since the forecast's start. Give each step's own amount"
        );
    }
    Ok(import.put_series(record).await?)
}
