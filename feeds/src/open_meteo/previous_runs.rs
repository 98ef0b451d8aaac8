//! The forecasts that the IFS made in the past, put together as a forecast for each issue date.

use std::collections::BTreeMap;

use gauges::{
    ALERT_WINDOW_DAYS, Date, DayWeather, Feed, Member, Period, Variable, add_days,
    steps::{DAY_SECONDS, HOUR_SECONDS, Stamp},
};

use super::{
    Api, calls, cost,
    hourly::{VARIABLES, daily, utc_dates},
};
use crate::{Client, Result};

/// The archive of this model starts here. That of the GFS starts a little earlier, but has far too little rain after day 4.
pub const PREVIOUS_RUNS_FIRST_DAY: Date = Date::from_ymd_opt(2024, 2, 3).unwrap();
const MODEL: &str = "ecmwf_ifs025";
/// The run of 06 UTC is published only after the morning's forecast.
const FIRST_UNKNOWN_RUN_SECONDS: i64 = 6 * HOUR_SECONDS;

pub fn previous_runs_calls(points: usize, days: usize) -> f64 {
    calls(points, 2 * ALERT_WINDOW_DAYS, days + 1)
}

/// Which of Open-Meteo's columns to read for one hour of a forecast. Column N has the newest run that is at least N
/// days older than the hour. West of Greenwich, that can be a run that came after the issue time.
fn age_days(issue_date: Date, lead_days: usize, time: i64) -> usize {
    let newest_run = time - lead_days as i64 * DAY_SECONDS - Stamp::start_of(issue_date).instant();
    // The run of 06 UTC is too short to be in the last column.
    (lead_days + usize::from(newest_run >= FIRST_UNKNOWN_RUN_SECONDS)).min(ALERT_WINDOW_DAYS)
}

impl Client {
    /// By issue date: the forecasts of these valid days. The days of a forecast that lie outside them are missing.
    pub async fn previous_runs(&self, feed: &Feed, days: Period) -> Result<BTreeMap<Date, Member>> {
        let suffixes: Vec<String> =
            (1..=ALERT_WINDOW_DAYS).map(|age| format!("_previous_day{age}")).collect();
        let columns =
            VARIABLES.iter().flat_map(|name| suffixes.iter().map(move |suffix| format!("{name}{suffix}")));
        let (columns, [from, to]) =
            (columns.collect::<Vec<_>>().join(","), utc_dates(days, feed.day_start()));
        let query =
            [("hourly", columns.as_str()), ("models", MODEL), ("start_date", &from), ("end_date", &to)];
        let cost = cost(previous_runs_calls(feed.points.len(), days.len_days()), true);
        let hourly = self.hourly(Api::PreviousRuns, feed, &query, cost).await?;

        let mut forecasts = BTreeMap::<Date, Member>::new();
        for variable in Variable::WEATHER {
            let by_age: Vec<_> = suffixes.iter().map(|suffix| hourly.at(variable, suffix)).collect();
            for (date, lead) in
                days.days().flat_map(|date| (1..=ALERT_WINDOW_DAYS).map(move |lead| (date, lead)))
            {
                let issue_date = add_days(date, 1 - lead as i64);
                let at = |time| by_age[age_days(issue_date, lead, time) - 1](time);
                let value = daily(variable, feed.day_start(), date, at)?;
                if !value.is_nan() {
                    let week =
                        forecasts.entry(issue_date).or_insert(vec![DayWeather::MISSING; ALERT_WINDOW_DAYS]);
                    *week[lead - 1].get_mut(variable) = value;
                }
            }
        }
        Ok(forecasts)
    }
}
