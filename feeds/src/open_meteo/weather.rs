//! A basin's ERA5 history, its recent days with the best model's forecast, and its ensembles.

use gauges::{Date, DayStart, Feed, Period, Series, Variable, add_days};

use super::{
    Api, calls, cost,
    hourly::{Hourly, VARIABLES, daily, utc_dates},
    member_number,
};
use crate::{Client, EnsembleModel, Result};

/// The source names under which a project stores Open-Meteo's data.
pub const HISTORY: &str = "open-meteo-era5";
pub const RECENT: &str = "open-meteo-recent";
pub const FORECAST: &str = "open-meteo";

pub const MAX_PAST_DAYS: usize = 92;
/// The UTC dates of a forecast that are requested. They hold 15 whole days of any gauge.
const FORECAST_DATES: usize = 16;

/// The means over a basin's points, in the order of [`Variable::WEATHER`].
pub type Weather = [Series; 2];

pub fn history_calls(points: usize, days: usize) -> f64 {
    calls(points, 2, days + 1)
}

pub fn ensemble_calls(points: usize, model: EnsembleModel) -> f64 {
    calls(points, 2 * model.members() as usize, FORECAST_DATES + 1)
}

fn weather(hourly: &Hourly, suffix: &str, day_start: DayStart, days: Period) -> Result<Weather> {
    let [rain, temperature] = Variable::WEATHER.map(|variable| {
        let at = hourly.at(variable, suffix);
        let values = days.days().map(|date| daily(variable, day_start, date, &at));
        Ok(Series::new(days.from, values.collect::<Result<_>>()?))
    });
    Ok([rain?, temperature?])
}

impl Client {
    /// Fetches ERA5, which is about five days behind. With `can_wait`, the request leaves some quota unused.
    pub async fn history(&self, feed: &Feed, days: Period, can_wait: bool) -> Result<Weather> {
        let ([from, to], variables) = (utc_dates(days, feed.day_start()), VARIABLES.join(","));
        let query =
            [("hourly", variables.as_str()), ("models", "era5"), ("start_date", &from), ("end_date", &to)];
        let cost = cost(history_calls(feed.points.len(), days.len_days()), can_wait);
        weather(&self.hourly(Api::Archive, feed, &query, cost).await?, "", feed.day_start(), days)
    }

    /// Fetches `past_days` UTC dates before today, and the forecast that starts today.
    pub async fn recent_and_forecast(&self, feed: &Feed, today: Date, past_days: usize) -> Result<Weather> {
        let variables = VARIABLES.join(",");
        let query = [
            ("hourly", variables.as_str()),
            ("past_days", &past_days.to_string()),
            ("forecast_days", &FORECAST_DATES.to_string()),
        ];
        let cost = cost(calls(feed.points.len(), 2, past_days + FORECAST_DATES), false);
        let days = Period::before(add_days(today, FORECAST_DATES as i64), past_days + FORECAST_DATES);
        weather(&self.hourly(Api::Forecast, feed, &query, cost).await?, "", feed.day_start(), days)
    }

    /// Fetches each member of an ensemble with its number, starting today.
    pub async fn ensemble(
        &self,
        feed: &Feed,
        today: Date,
        model: EnsembleModel,
    ) -> Result<Vec<(u32, Weather)>> {
        let name = match model {
            EnsembleModel::Ifs => "ecmwf_ifs025_ensemble",
            EnsembleModel::Aifs => "ecmwf_aifs025_ensemble",
            EnsembleModel::Gefs => "ncep_gefs_seamless",
        };
        let variables = VARIABLES.join(",");
        let query = [
            ("hourly", variables.as_str()),
            ("models", name),
            ("past_days", "1"),
            ("forecast_days", &FORECAST_DATES.to_string()),
        ];
        let cost = cost(ensemble_calls(feed.points.len(), model), false);
        let hourly = self.hourly(Api::Ensemble, feed, &query, cost).await?;
        let days = Period::before(add_days(today, FORECAST_DATES as i64), FORECAST_DATES);
        let numbered = hourly.suffixes().filter_map(|suffix| Some((member_number(suffix)?, suffix)));
        numbered
            .map(|(number, suffix)| Ok((number, weather(&hourly, suffix, feed.day_start(), days)?)))
            .collect()
    }
}
