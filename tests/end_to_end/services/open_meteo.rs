//! Open-Meteo's weather by the hour, its archived runs, and its Flood API.

use chrono::DateTime;
use gauges::{
    Date, Period, add_days,
    steps::{DAY_SECONDS, HOUR_SECONDS, Stamp},
};
use serde_json::{Value, json};

use super::{Params, Reply, World, at_most, check};

const ERA5_DELAY_DAYS: i64 = 5;
/// Each model with its members and its days.
const ENSEMBLES: [(&str, usize, i64); 3] =
    [("ecmwf_ifs025_ensemble", 51, 15), ("ecmwf_aifs025_ensemble", 51, 15), ("ncep_gefs_seamless", 31, 35)];
/// The gauge lies two cells east of this one. All other cells have a brook.
const RIVER_CELL: [&str; 2] = ["-71.3750", "45.4750"];
/// The flows of `GloFAS`, as a multiple of the truth.
pub const GLOFAS_BIAS: f64 = 1.4;

/// Members lie evenly around the truth.
fn error(member: usize, members: usize) -> f64 {
    if members == 1 { 0.0 } else { member as f64 / (members - 1) as f64 - 0.5 }
}

fn member_column(name: &str, member: usize) -> String {
    if member == 0 { name.to_owned() } else { format!("{name}_member{member:02}") }
}

impl World {
    pub(super) fn open_meteo(&mut self, [host, path]: [&str; 2], params: &Params, is_null: bool) -> Reply {
        let api = host.trim_start_matches("open_meteo_");
        let hourly = "elevation timezone=GMT hourly";
        let own = match (api, path) {
            ("archive", "archive") => format!("{hourly} models=era5 start_date end_date"),
            ("forecast", "forecast") => format!("{hourly} past_days? forecast_days?"),
            ("ensemble", "ensemble") => format!("{hourly} models past_days? forecast_days?"),
            ("previous_runs", "forecast") => format!("{hourly} models=ecmwf_ifs025 start_date end_date"),
            ("flood", "flood") => {
                "daily=river_discharge cell_selection=nearest ensemble?=true start_date? end_date? past_days? forecast_days?".into()
            }
            _ => return Ok((404, json!({}))),
        };
        check(params, &format!("latitude longitude apikey? {own}"))?;
        let [lons, lats] = ["longitude", "latitude"].map(|name| params[name].split(',').collect::<Vec<_>>());
        if lons.len() != lats.len()
            || params.get("elevation").is_some_and(|all| all.split(',').count() != lats.len())
        {
            return Err("the locations are wrong".into());
        }
        let period = self.requested_days(params)?;
        let (members, days) = match api {
            "ensemble" => ENSEMBLES
                .iter()
                .find(|own| own.0 == params["models"])
                .map(|own| (own.1, own.2))
                .ok_or("no such model")?,
            _ => (1, 16),
        };
        let variables = params.get("hourly").map_or(1, |names| names.split(',').count()) * members;
        let spent = self.calls.entry(self.today).or_default();
        *spent += lats.len() as f64
            * (variables as f64 / 10.0 * (period.len_days() as f64 / 14.0).max(1.0)).max(1.0);
        if *spent > 10_000.0 {
            return Ok((429, json!({"error": true, "reason": "Daily API request limit exceeded."})));
        }
        let mut locations: Vec<Value> = if api == "flood" {
            lons.iter()
                .zip(&lats)
                .map(|(lon, lat)| self.glofas([lon, lat] == RIVER_CELL.each_ref(), period, params))
                .collect()
        } else {
            let last_day = if is_null {
                Date::MIN
            } else {
                add_days(self.today, if api == "archive" { -ERA5_DELAY_DAYS } else { days })
            };
            vec![self.hourly(api, period, last_day, members, &params["hourly"])?; lats.len()]
        };
        Ok((200, if lats.len() == 1 { locations.remove(0) } else { json!(locations) }))
    }

    fn requested_days(&self, params: &Params) -> Result<Period, String> {
        if let Some(from) = params.get("start_date") {
            let period: Option<Period> = format!("{from}..{}", params["end_date"]).parse().ok();
            return period.filter(|period| period.to <= self.today).ok_or("the dates are wrong".into());
        }
        Ok(Period {
            from: add_days(self.today, -(at_most(params, "past_days", 0, 92)? as i64)),
            to: add_days(self.today, at_most(params, "forecast_days", 7, 16)? as i64 - 1),
        })
    }

    /// The values end at 00 UTC of `last_day`. Each day's rain falls in its first and its last hour, so a day that is
    /// off by one hour has a wrong sum.
    fn hourly(
        &self,
        api: &str,
        period: Period,
        last_day: Date,
        members: usize,
        names: &str,
    ) -> Result<Value, String> {
        let start = Stamp::start_of(period.from).instant();
        let times: Vec<i64> =
            (0..24 * period.len_days() as i64).map(|hour| start + hour * HOUR_SECONDS).collect();
        let text = |&time: &i64| DateTime::from_timestamp(time, 0).unwrap().format("%FT%R").to_string();
        let (mut hourly, mut units) =
            (json!({"time": times.iter().map(text).collect::<Vec<_>>()}), json!({}));
        let (end, wetness) =
            (Stamp::start_of(last_day).instant(), if api == "archive" { 1.0 } else { self.wetness });
        for (name, member) in names.split(',').flat_map(|name| (0..members).map(move |member| (name, member)))
        {
            let (variable, age_days) = name.split_once("_previous_day").unwrap_or((name, "0"));
            let age_days =
                age_days.parse::<i64>().ok().filter(|&age| age <= 7 && (age > 0) == (api == "previous_runs"));
            let age_days = age_days
                .filter(|_| ["precipitation", "temperature_2m"].contains(&variable))
                .ok_or("no such variable")?;
            let value = |&time: &i64| {
                let [rain, heat, _] = self.days.get(&self.date_at(time - 1)).filter(|_| time <= end)?;
                let is_wet_hour =
                    [0, 1].contains(&(time / HOUR_SECONDS - self.day_start_hour).rem_euclid(24));
                // The runs of 06 and 18 UTC reach only the first five columns.
                let run_step = if age_days > 5 { 12 } else { 6 } * HOUR_SECONDS;
                let run = (time - age_days * DAY_SECONDS).div_euclid(run_step) * run_step;
                Some(match self.wet_runs_from.filter(|_| age_days > 0) {
                    _ if variable == "temperature_2m" => heat + 2.0 * error(member, members),
                    Some(first_wet_run) => f64::from(run >= first_wet_run),
                    None => f64::from(is_wet_hour) * rain / 2.0 * (1.0 + error(member, members)) * wetness,
                })
            };
            hourly[member_column(name, member)] = json!(times.iter().map(value).collect::<Vec<_>>());
            units[member_column(name, member)] =
                json!(if variable == "precipitation" { "mm" } else { "°C" });
        }
        Ok(json!({"utc_offset_seconds": 0, "hourly_units": units, "hourly": hourly}))
    }

    fn glofas(&self, is_river: bool, period: Period, params: &Params) -> Value {
        let (members, factor) =
            (if params.contains_key("ensemble") { 51 } else { 1 }, if is_river { GLOFAS_BIAS } else { 0.02 });
        let mut daily = json!({"time": period.days().collect::<Vec<_>>()});
        for member in 0..members {
            let flow = |date: Date| {
                let lead = gauges::days_between(self.last_glofas_run.unwrap_or(self.today), date) as f64;
                let spread =
                    if date < self.today { 0.0 } else { (0.2 + lead / 1e3) * error(member, members) };
                self.days
                    .get(&date)
                    .filter(|_| member == 0 || date >= self.today)
                    .map(|day| factor * day[2] * (1.0 + spread))
            };
            daily[member_column("river_discharge", member)] =
                json!(period.days().map(flow).collect::<Vec<_>>());
        }
        json!({"daily_units": {"river_discharge": "m³/s"}, "daily": daily})
    }
}
