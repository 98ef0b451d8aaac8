//! The river flows of `GloFAS`, from Open-Meteo's Flood API.

use gauges::{Date, MAX_HORIZON_DAYS, OtherFlows, Period, Series, Variable, valid_date};
use serde_json::Value;

use super::{Api, calls, cost, failed, member_number};
use crate::{Client, Result};

/// The name under which a project stores the model's flows.
pub const GLOFAS: &str = "glofas";
pub const GLOFAS_FIRST_DAY: Date = Date::from_ymd_opt(1984, 1, 1).unwrap();
const CELL_DEGREES: f64 = 0.05;
const FLOW: &str = "river_discharge";

/// The centres of the cells that lie `distance` cells from the one that holds a position.
pub fn glofas_cells(position: [f64; 2], distance: i32) -> Vec<[f64; 2]> {
    let [column, row] = position.map(|degrees| (degrees / CELL_DEGREES).floor());
    let steps =
        (-distance..=distance).flat_map(|north| (-distance..=distance).map(move |east| [east, north]));
    let centre = |[east, north]: [i32; 2]| {
        let [lon, lat] =
            [column + f64::from(east), row + f64::from(north)].map(|cell| (cell + 0.5) * CELL_DEGREES);
        [(lon + 180.0).rem_euclid(360.0) - 180.0, lat].map(|degrees| (degrees * 1e3).round() / 1e3)
    };
    steps.filter(|[east, north]| east.abs().max(north.abs()) == distance).map(centre).collect()
}

pub fn glofas_calls(cells: usize, days: usize) -> f64 {
    calls(cells, 1, days)
}

/// A cell in the sea has only nulls.
fn flows(location: &Value, column: &str) -> Result<Series> {
    let (times, values) = (location["daily"]["time"].as_array(), location["daily"][column].as_array());
    let (times, values) =
        times.zip(values).ok_or_else(|| failed("sent a reply without daily flows".into()))?;
    let mut days = Vec::new();
    for (time, flow) in times.iter().zip(values).filter_map(|(time, flow)| Some((time, flow.as_f64()?))) {
        let date = time.as_str().and_then(|time| gauges::parse_date(time).ok());
        let date = date.ok_or_else(|| failed(format!("gives the date {time}")))?;
        let checked = Variable::Discharge.check_modelled(flow);
        days.push((date, checked.map_err(|cause| failed(format!("gives a flow for {date} that {cause}")))?));
    }
    Ok(Series::from_days(&days))
}

impl Client {
    /// The flows of each cell on past days.
    pub async fn glofas_history(&self, cells: &[[f64; 2]], days: Period) -> Result<Vec<Series>> {
        let [from, to] = [days.from, days.to].map(|date| date.to_string());
        let query =
            [("daily", FLOW), ("cell_selection", "nearest"), ("start_date", &from), ("end_date", &to)];
        let cost = cost(glofas_calls(cells.len(), days.len_days()), true);
        self.locations(Api::Flood, cells, &query, cost).await?.iter().map(|cell| flows(cell, FLOW)).collect()
    }

    /// Today's ensemble, and the flows of the days before it.
    pub async fn glofas_forecast(&self, cell: [f64; 2], today: Date, past_days: usize) -> Result<OtherFlows> {
        let query = [
            ("daily", FLOW),
            ("cell_selection", "nearest"),
            ("ensemble", "true"),
            ("past_days", &past_days.to_string()),
            ("forecast_days", &MAX_HORIZON_DAYS.to_string()),
        ];
        let cost = cost(glofas_calls(1, past_days + MAX_HORIZON_DAYS), false);
        let reply = self.locations(Api::Flood, &[cell], &query, cost).await?.remove(0);
        let ahead = Period { from: today, to: valid_date(today, MAX_HORIZON_DAYS) };
        let mut members = Vec::new();
        for name in reply["daily"].as_object().into_iter().flat_map(|columns| columns.keys()) {
            if name.strip_prefix(FLOW).and_then(member_number).is_some() {
                let member = flows(&reply, name)?;
                members.extend(member.get(today).map(|_| member.window(ahead)));
            }
        }
        if members.is_empty() {
            return Err(failed("has no GloFAS forecast for today".into()));
        }
        let simulated_m3s = flows(&reply, FLOW)?.within(&[Period::before(today, past_days)]);
        Ok(OtherFlows { simulated_m3s, forecasts: [(today, members)].into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_centred_as_the_service_has_them() {
        assert_eq!(glofas_cells([4.87, 52.37], 0), [[4.875, 52.375]]);
        assert_eq!(glofas_cells([-0.01, -0.06], 0), [[-0.025, -0.075]]);
        let ring = glofas_cells([179.99, 0.0], 1);
        assert!(ring.len() == 8 && ring.contains(&[-179.975, 0.025]) && !ring.contains(&[179.975, 0.025]));
    }

    #[test]
    #[ignore = "needs FLOODCAST_TEST_SAMPLES"]
    fn a_recorded_reply_is_read() {
        let path = std::env::var("FLOODCAST_TEST_SAMPLES").unwrap() + "/feeds/open-meteo-flood.json";
        let reply = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(flows(&reply, FLOW).unwrap().get("2026-07-11".parse().unwrap()), Some(0.03));
    }
}
