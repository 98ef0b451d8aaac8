//! Fetches weather from Open-Meteo: ERA5 history, recent days, the best model's forecast, and ensembles.

use std::collections::BTreeMap;

use gauges::{
    Date, ENSEMBLE_RESERVE_DAYS, Period, Series, Unit, Variable, footprint_mean,
    steps::{Stamp, Step, Timing, whole_days},
};
use serde::Deserialize;

use crate::{
    Client, EnsembleModel, Error, Result, Service,
    options::{BaseUrl, address},
    quota::Cost,
};

/// The days of a forecast that are requested.
pub const FORECAST_DAYS: usize = 7;
const ENSEMBLE_DAYS: usize = FORECAST_DAYS + ENSEMBLE_RESERVE_DAYS;
/// The source names under which a project stores Open-Meteo's data.
pub const HISTORY: &str = "open-meteo-era5";
pub const RECENT: &str = "open-meteo-recent";
pub const FORECAST: &str = "open-meteo";

pub const MAX_PAST_DAYS: usize = 92;
const RAIN: &str = "precipitation_sum";
const TEMPERATURE: &str = "temperature_2m_mean";
/// The forecast API documents no daily mean temperature, so the midpoint of these two is used.
const EXTREMES: [&str; 2] = ["temperature_2m_max", "temperature_2m_min"];
/// History may use only this share of the hourly and daily quota, so that it never blocks a forecast.
const HISTORY_SHARE: f64 = 0.6;

/// The means over a basin's points, in the order of [`Variable::WEATHER`].
pub type Weather = [Series; 2];

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the daily weather of one or more locations")]
enum Reply {
    Several(Vec<Location>),
    One(Location),
}

#[derive(Deserialize)]
struct Location {
    daily_units: BTreeMap<String, String>,
    daily: Daily,
}

#[derive(Deserialize)]
struct Daily {
    time: Vec<Date>,
    #[serde(flatten)]
    columns: BTreeMap<String, Column>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Column {
    Numbers(Vec<Option<f64>>),
    Other(serde::de::IgnoredAny),
}

/// The number of API calls that the free tier charges for a request.
fn calls(points: usize, variables: usize, days: usize) -> f64 {
    points as f64 * (variables as f64 / 10.0 * (days as f64 / 14.0).max(1.0)).max(1.0)
}

pub fn history_calls(points: usize, days: usize) -> f64 {
    calls(points, 2, days)
}

/// The calls needed each day: for the newest history, the recent days with the forecast, and the ensemble.
pub fn daily_calls(points: usize, model: EnsembleModel) -> f64 {
    2.0 * calls(points, 3, 14) + calls(points, 2 * model.members(), ENSEMBLE_DAYS)
}

impl EnsembleModel {
    fn members(self) -> usize {
        match self {
            Self::Gefs => 31,
            Self::Ifs => 51,
        }
    }
}

fn failed(cause: String) -> Error {
    Error::Failed { service: Service::OpenMeteo, cause }
}

/// Averages a column over the locations. A null is a missing value, and never zero.
fn basin_mean(locations: &[Location], column: &str, variable: Variable) -> Result<Series> {
    let series = |Location { daily_units, daily }: &Location| {
        let Some(Column::Numbers(values)) = daily.columns.get(column) else { return Ok(Series::default()) };
        if values.iter().all(Option::is_none) {
            return Ok(Series::default());
        }
        let written = daily_units.get(column).map_or("", String::as_str);
        let unit =
            Unit::of(variable, written).ok_or_else(|| failed(format!("gives {column} in {written:?}")))?;
        let step = |(&date, value): (&Date, &Option<f64>)| {
            let checked = variable.check_modelled(value.map_or(f64::NAN, |value| unit.convert(value, None)));
            let value =
                checked.map_err(|cause| failed(format!("gives a {column} for {date} that {cause}")))?;
            Ok(Step { stamp: Stamp::start_of(date), value: value.into(), line: 0 })
        };
        let steps = daily.time.iter().zip(values).map(step).collect::<Result<_>>()?;
        Ok(whole_days(steps, unit, Timing::default()).series)
    };
    let all: Vec<Series> = locations.iter().map(series).collect::<Result<_>>()?;
    let shares: Vec<(usize, f32)> = (0..all.len()).map(|point| (point, 1.0 / all.len() as f32)).collect();
    let mean =
        |&date: &Date| (date, footprint_mean(&shares, |point| all[point].get(date).unwrap_or(f32::NAN)));
    Ok(Series::from_days(&locations[0].daily.time.iter().map(mean).collect::<Vec<_>>()))
}

fn weather(locations: &[Location], suffix: &str) -> Result<Weather> {
    Ok([
        basin_mean(locations, &format!("{RAIN}{suffix}"), Variable::Precipitation)?,
        basin_mean(locations, &format!("{TEMPERATURE}{suffix}"), Variable::Temperature)?,
    ])
}

impl Client {
    /// Requests the weather at the points. `api` is the host name's prefix and the last segment of the path.
    async fn locations(
        &mut self,
        (base_url, api): (Option<BaseUrl>, [&str; 2]),
        points: &[[f64; 2]],
        query: &[(&str, &str)],
        cost: Cost,
    ) -> Result<Vec<Location>> {
        let [lons, lats] = [0, 1].map(|axis| {
            points.iter().map(|point| format!("{:.4}", point[axis])).collect::<Vec<_>>().join(",")
        });
        // `nan` turns off the correction for elevation, because a point represents a whole part of a basin.
        let heights = vec!["nan"; points.len()].join(",");
        let place =
            [("latitude", lats.as_str()), ("longitude", &lons), ("elevation", &heights), ("timezone", "GMT")];
        let plan = if Service::OpenMeteo.key().is_some() { "customer-" } else { "" };
        let url = address(
            base_url.as_ref(),
            &format!("https://{plan}{}.open-meteo.com/v1", api[0]),
            &api[1..],
            &[&place, query].concat(),
        );
        let locations = match self.get(Service::OpenMeteo, &url, cost).await? {
            Reply::Several(locations) => locations,
            Reply::One(location) => vec![location],
        };
        if locations.len() == points.len() {
            Ok(locations)
        } else {
            Err(failed(format!("answered for {} points of {}", locations.len(), points.len())))
        }
    }

    /// Fetches ERA5, which is about five days behind. With `can_wait`, the request leaves some quota unused.
    pub async fn history(&mut self, points: &[[f64; 2]], period: Period, can_wait: bool) -> Result<Weather> {
        let ([from, to], daily) =
            ([period.from, period.to].map(|date| date.to_string()), format!("{RAIN},{TEMPERATURE}"));
        let query = [("daily", daily.as_str()), ("models", "era5"), ("start_date", &from), ("end_date", &to)];
        let cost = Cost {
            calls: history_calls(points.len(), period.len_days()),
            share: if can_wait { HISTORY_SHARE } else { 1.0 },
        };
        let api = (self.options.urls.open_meteo_archive.clone(), ["archive-api", "archive"]);
        weather(&self.locations(api, points, &query, cost).await?, "")
    }

    /// Fetches `past_days` days before today, and the week that starts today.
    pub async fn recent_and_forecast(&mut self, points: &[[f64; 2]], past_days: usize) -> Result<Weather> {
        let daily = format!("{RAIN},{}", EXTREMES.join(","));
        let query = [
            ("daily", daily.as_str()),
            ("past_days", &past_days.to_string()),
            ("forecast_days", &FORECAST_DAYS.to_string()),
        ];
        let cost = Cost { calls: calls(points.len(), 3, past_days + FORECAST_DAYS), share: 1.0 };
        let api = (self.options.urls.open_meteo_forecast.clone(), ["api", "forecast"]);
        let locations = self.locations(api, points, &query, cost).await?;
        let [high, low] = EXTREMES.map(|column| basin_mean(&locations, column, Variable::Temperature));
        Ok([basin_mean(&locations, RAIN, Variable::Precipitation)?, high?.midpoint(&low?)])
    }

    /// Fetches each ensemble member with its number, starting today.
    pub async fn ensemble(&mut self, points: &[[f64; 2]]) -> Result<Vec<(u32, Weather)>> {
        let (model, daily) = (self.options.ensemble, format!("{RAIN},{TEMPERATURE}"));
        let name = match model {
            EnsembleModel::Gefs => "ncep_gefs025",
            EnsembleModel::Ifs => "ecmwf_ifs025_ensemble",
        };
        let query =
            [("daily", daily.as_str()), ("models", name), ("forecast_days", &ENSEMBLE_DAYS.to_string())];
        let cost = Cost { calls: calls(points.len(), 2 * model.members(), ENSEMBLE_DAYS), share: 1.0 };
        let api = (self.options.urls.open_meteo_ensemble.clone(), ["ensemble-api", "ensemble"]);
        let locations = self.locations(api, points, &query, cost).await?;
        let suffixes = locations[0].daily.columns.keys().filter_map(|column| column.strip_prefix(RAIN));
        let numbered = suffixes.filter_map(|suffix| {
            Some((if suffix.is_empty() { 0 } else { suffix.strip_prefix("_member")?.parse().ok()? }, suffix))
        });
        numbered.map(|(number, suffix)| Ok((number, weather(&locations, suffix)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn forty_years_of_five_variables_cost_what_open_meteo_says() {
        assert_eq!(super::calls(1, 5, 14_610).round(), 522.0);
    }
}
