//! Open-Meteo's APIs: weather at points, archived weather forecasts, and the flows of `GloFAS`.

mod glofas;
mod hourly;
mod previous_runs;
mod weather;

use serde_json::Value;

pub use self::{
    glofas::{GLOFAS, GLOFAS_FIRST_DAY, glofas_calls, glofas_cells},
    previous_runs::{PREVIOUS_RUNS_FIRST_DAY, previous_runs_calls},
    weather::{FORECAST, HISTORY, MAX_PAST_DAYS, RECENT, Weather, ensemble_calls, history_calls},
};
use crate::{Client, Error, Result, Service, options::address, quota::Cost};

/// A request that can wait may use only this share of the quota, so that it never blocks a forecast.
const SPARE_SHARE: f64 = 0.6;

#[derive(Clone, Copy)]
enum Api {
    Archive,
    Forecast,
    Ensemble,
    PreviousRuns,
    Flood,
}

/// The number of API calls that the free tier charges for a request. Each member counts as a variable.
fn calls(points: usize, variables: usize, days: usize) -> f64 {
    points as f64 * (variables as f64 / 10.0 * days as f64 / 14.0).max(variables as f64 / 10.0).max(1.0)
}

pub fn has_key() -> bool {
    Service::OpenMeteo.key().is_some()
}

fn cost(calls: f64, can_wait: bool) -> Cost {
    Cost { calls, share: if can_wait { SPARE_SHARE } else { 1.0 } }
}

fn failed(cause: String) -> Error {
    Error::Failed { service: Service::OpenMeteo, cause }
}

impl Client {
    /// The reply for each point.
    async fn locations(
        &self,
        api: Api,
        points: &[[f64; 2]],
        query: &[(&str, &str)],
        cost: Cost,
    ) -> Result<Vec<Value>> {
        let urls = &self.options.urls;
        let (base_url, host, path) = match api {
            Api::Archive => (&urls.open_meteo_archive, "archive-api", "archive"),
            Api::Forecast => (&urls.open_meteo_forecast, "api", "forecast"),
            Api::Ensemble => (&urls.open_meteo_ensemble, "ensemble-api", "ensemble"),
            Api::PreviousRuns => (&urls.open_meteo_previous_runs, "previous-runs-api", "forecast"),
            Api::Flood => (&urls.open_meteo_flood, "flood-api", "flood"),
        };
        let [lons, lats] = [0, 1].map(|axis| {
            points.iter().map(|point| format!("{:.4}", point[axis])).collect::<Vec<_>>().join(",")
        });
        let plan = if has_key() { "customer-" } else { "" };
        let url = address(
            base_url.as_ref(),
            &format!("https://{plan}{host}.open-meteo.com/v1"),
            &[path],
            &[&[("latitude", lats.as_str()), ("longitude", &lons)], query].concat(),
        );
        let locations = match self.get(Service::OpenMeteo, &url, cost).await? {
            Value::Array(locations) => locations,
            location => vec![location],
        };
        if locations.len() == points.len() {
            Ok(locations)
        } else {
            Err(failed(format!("answered for {} points of {}", locations.len(), points.len())))
        }
    }
}

/// The member that a column's suffix names. The control run has no suffix.
fn member_number(suffix: &str) -> Option<u32> {
    if suffix.is_empty() { Some(0) } else { suffix.strip_prefix("_member")?.parse().ok() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn forty_years_of_five_variables_cost_what_open_meteo_says() {
        assert_eq!(super::calls(1, 5, 14_610).round(), 522.0);
    }
}
