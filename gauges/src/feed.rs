//! Where a gauge's readings and weather are fetched from, and the results of the last fetches.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Date, DayStart, Period, add_days};

/// The name of every fetched weather forecast starts with one of these.
pub const FETCHED_FORECAST_PREFIXES: [&str; 2] = ["open-meteo", "open-data"];

pub fn is_fetched_forecast(name: &str) -> bool {
    FETCHED_FORECAST_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feed {
    /// Like `usgs:01031500`. An ungauged place has none.
    pub station: Option<String>,
    /// Longitude and latitude of the points whose mean is the basin's weather.
    pub points: Vec<[f64; 2]>,
    /// `None` for a gauge that version 0.1 added. Its stored weather is of UTC days, so new weather must be too.
    pub day_start: Option<DayStart>,
    /// The weather history up to this date was summed over another day. It is used until it has been fetched again.
    pub other_day_until: Option<Date>,
    /// The last attempt for each kind of data.
    pub attempts: BTreeMap<String, Attempt>,
    /// The last day for which the agency has published or withdrawn a daily mean.
    pub last_daily_mean_on: Option<Date>,
    /// By source: the days that need not be fetched again, although they may have no value. They are in order.
    pub fetched: BTreeMap<String, Vec<Period>>,
    /// The centre of the `GloFAS` cell that lies on the gauge's river, if one was found.
    pub glofas_cell: Option<[f64; 2]>,
    /// The period of the gauge's reforecasts from archived weather forecasts, and a description of their inputs.
    pub reforecast: Option<(Period, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub succeeded_at: Option<DateTime<Utc>>,
    /// Set if the last try failed.
    pub error: Option<String>,
}

impl Feed {
    pub fn day_start(&self) -> DayStart {
        self.day_start.unwrap_or_default()
    }

    /// The parts of `wanted` that have not been fetched from the source, in order.
    pub fn unfetched(&self, source: &str, wanted: Period) -> Vec<Period> {
        wanted.without(self.fetched.get(source).map_or(&[], Vec::as_slice))
    }

    pub fn mark_fetched(&mut self, source: &str, days: Period) {
        let all = self.fetched.entry(source.to_owned()).or_default();
        all.push(days);
        all.sort_by_key(|period| period.from);
        all.dedup_by(|later, first| {
            let adjoins = later.from <= add_days(first.to, 1);
            if adjoins {
                *first = first.hull(*later);
            }
            adjoins
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fetched_years_join_and_leave_only_the_gaps() {
        let mut feed = Feed::default();
        for year in [2004, 2001, 2003] {
            feed.mark_fetched("rain", Period::year(year));
        }
        assert_eq!(feed.fetched["rain"].len(), 2);
        let wanted = Period::year(2000).hull(Period::year(2004));
        assert_eq!(feed.unfetched("rain", wanted), [Period::year(2000), Period::year(2002)]);
        assert_eq!(feed.unfetched("other", wanted), [wanted]);
    }
}
