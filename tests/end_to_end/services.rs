//! A local stand-in for the USGS, the Environment Agency, Hub'Eau and Open-Meteo. It serves the Au Saumon's real
//! record up to its own today, and refuses what their documentation does not allow.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use gauges::{Date, M3S_PER_CFS, Period, add_days};
use serde_json::{Value, json};

use crate::harness::{Project, Row, asset, number, rows};

pub const AREA_KM2: f64 = 740.0;
/// Much smaller than the real services' pages, so that the tests cover paging.
const PAGE_ROWS: usize = 3000;
const ERA5_DELAY_DAYS: i64 = 5;

type Params = BTreeMap<String, String>;
type Reply = Result<(u16, Value), String>;

#[derive(Clone)]
pub enum Fault {
    /// A status, a `Retry-After` and a body.
    Reply(u16, Option<&'static str>, String),
    Nulls,
    Silence,
}

#[derive(Default)]
pub struct World {
    pub today: Date,
    /// Precipitation in mm, temperature in °C and flow in m³/s.
    pub days: BTreeMap<Date, [f64; 3]>,
    /// Each has a text that the URL must contain, the fault, and the number of requests still to fail.
    pub faults: Vec<(String, Fault, usize)>,
    /// What the forecasts' rain is, as a multiple of the truth.
    pub wetness: f64,
    /// Each request's address and key.
    pub asked: Vec<String>,
    /// Open-Meteo's calls, by day.
    pub calls: BTreeMap<Date, f64>,
}

pub struct Services {
    world: Arc<Mutex<World>>,
    _runtime: tokio::runtime::Runtime,
}

impl Services {
    /// Points all of the project's feeds here. `feeds` are further lines of that table.
    pub fn for_project(project: &mut Project, today: &str, feeds: &str) -> Self {
        let day = |row: Row| {
            (
                row["Date"].parse().unwrap(),
                [number(&row, "P"), number(&row, "T"), number(&row, "Qo") * AREA_KM2 / 86.4],
            )
        };
        let days = rows(&asset("au-saumon.csv")).into_iter().map(day).collect();
        let world = Arc::new(Mutex::new(World { days, wetness: 1.0, ..World::default() }));
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(world.clone())).into_future(),
        );
        let urls = [
            "usgs",
            "nldi",
            "ea",
            "hubeau",
            "open_meteo_archive",
            "open_meteo_forecast",
            "open_meteo_ensemble",
        ]
        .map(|name| format!("{name} = 'http://{address}/{name}'"));
        project.write(
            "floodcast.toml",
            format!("[feeds]\nretry_seconds = 0.01\n{feeds}\n[feeds.urls]\n{}\n", urls.join("\n")),
        );
        let services = Self { world, _runtime: runtime };
        services.go_to(project, today.parse().unwrap());
        services
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Sets the date, and clears the faults and the list of requests.
    pub fn go_to(&self, project: &mut Project, today: Date) {
        project.now = format!("{today}T09:30:00Z");
        let mut world = self.world();
        (world.today, world.faults, world.asked) = (today, Vec::new(), Vec::new());
    }

    pub fn fail(&self, address: &str, fault: Fault, times: usize) {
        self.world().faults.push((address.to_owned(), fault, times));
    }

    pub fn count(&self, address: &str) -> usize {
        self.world().asked.iter().filter(|asked| asked.contains(address)).count()
    }
}

async fn answer(
    State(world): State<Arc<Mutex<World>>>,
    uri: Uri,
    headers: HeaderMap,
    Query(params): Query<Params>,
) -> Response {
    let fault = {
        let (mut world, address) = (world.lock().unwrap(), uri.to_string());
        world.asked.push(format!("{address} {:?}", headers.get("x-api-key")));
        world.faults.iter_mut().find(|(part, _, times)| address.contains(part) && *times > 0).map(
            |(_, fault, times)| {
                *times -= 1;
                fault.clone()
            },
        )
    };
    let (status, wait, body) = match fault {
        Some(Fault::Silence) => std::future::pending().await,
        Some(Fault::Reply(status, wait, body)) => (status, wait, body),
        fault => {
            let reply = world.lock().unwrap().reply(uri.path(), &params, fault.is_some());
            let (status, body) =
                reply.unwrap_or_else(|reason| (400, json!({"error": true, "reason": reason})));
            (status, None, body.to_string())
        }
    };
    (StatusCode::from_u16(status).unwrap(), wait.map(|wait| [("retry-after", wait)]), body).into_response()
}

/// Each rule is `name`, `name?` for an optional one, or `name=a|b` for its only values.
fn check(params: &Params, rules: &str) -> Result<(), String> {
    let rules: Vec<(&str, &str)> =
        rules.split(' ').map(|rule| rule.split_once('=').unwrap_or((rule, ""))).collect();
    let is_broken = |&&(name, values): &&(&str, &str)| match params.get(name.trim_end_matches('?')) {
        Some(value) => !values.is_empty() && !values.split('|').any(|allowed| allowed == value),
        None => !name.ends_with('?'),
    };
    let unknown = params.keys().find(|name| rules.iter().all(|rule| rule.0.trim_end_matches('?') != *name));
    let wrong = rules.iter().find(is_broken).map(|rule| rule.0).or(unknown.map(String::as_str));
    wrong.map_or(Ok(()), |name| Err(format!("the parameter {name} is wrong")))
}

fn at_most(params: &Params, name: &str, default: usize, most: usize) -> Result<usize, String> {
    let value = params.get(name).map_or(Some(default), |text| text.parse().ok());
    value.filter(|&value| value <= most).ok_or(format!("{name} is above {most}"))
}

impl World {
    fn reply(&mut self, path: &str, params: &Params, is_null: bool) -> Reply {
        let found = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["usgs", "collections", "monitoring-locations", "items"] => {
                check(params, "f=json id")?;
                let properties =
                    json!({"monitoring_location_name": "AU SAUMON", "drainage_area": AREA_KM2 / 2.589_988});
                let feature = json!({"properties": properties, "geometry": {"type": "Point", "coordinates": [-71.3, 45.48]}});
                json!({"features": if params["id"] == "USGS-0123" { vec![feature] } else { Vec::new() }})
            }
            ["usgs", "collections", "daily", "items"] => self.usgs_flows(params, is_null)?,
            ["nldi", "linked-data", "WQP", _, "basin"] => {
                let ring = [[-71.3, 45.3], [-70.9, 45.3], [-70.9, 45.51], [-71.3, 45.51], [-71.3, 45.3]];
                json!({"features": [{"geometry": {"type": "Polygon", "coordinates": [ring]}}]})
            }
            ["ea", "stations", _] => {
                json!({"items": [{"label": ["Bridge"], "riverName": "Saumon", "lat": 45.48, "long": -71.3, "catchmentArea": AREA_KM2}]})
            }
            ["ea", "measures"] => {
                check(params, "station")?;
                let measures = ["max", "m"].map(|kind| json!({"notation": format!("{}-flow-{kind}-86400-m3s-qualified", params["station"])}));
                json!({"items": measures})
            }
            ["ea", "measures", measure, "readings.json"] if measure.contains("-flow-m-") => {
                check(params, "mineq-date maxeq-date _limit?")?;
                let twice = self.flows(&params["mineq-date"], &params["maxeq-date"]).flat_map(|(date, flow)| {
                    [("Good", flow), ("Unchecked", 1.0)].map(|(quality, value)| json!({"date": date, "value": value, "quality": quality, "completeness": "Complete"}))
                });
                json!({"items": twice.take(at_most(params, "_limit", 100_000, 2_000_000)?).collect::<Vec<_>>()})
            }
            ["hubeau", "referentiel", "sites"] => {
                check(params, "code_site=K4470010")?;
                json!({"data": [{"libelle_site": "Le Saumon", "latitude_site": 45.48, "longitude_site": -71.3, "surface_bv": AREA_KM2}], "next": null})
            }
            ["hubeau", "obs_elab"] => {
                check(
                    params,
                    "code_entite grandeur_hydro_elab=QmnJ date_debut_obs_elab date_fin_obs_elab size cursor?",
                )?;
                let flows = self.flows(&params["date_debut_obs_elab"], &params["date_fin_obs_elab"]);
                let all = flows
                    .map(|(date, flow)| json!({"date_obs_elab": date, "resultat_obs_elab": 1000.0 * flow}));
                let (data, next) = page(all.collect(), params, at_most(params, "size", 1000, 20_000)?);
                return Ok((if next.is_some() { 206 } else { 200 }, json!({"data": data, "next": next})));
            }
            ["open_meteo_archive", api @ "archive"]
            | ["open_meteo_forecast", api @ "forecast"]
            | ["open_meteo_ensemble", api @ "ensemble"] => {
                return self.open_meteo(api, params, is_null);
            }
            _ => return Ok((404, json!({}))),
        };
        Ok((200, found))
    }

    fn flows(&self, from: &str, to: &str) -> impl DoubleEndedIterator<Item = (Date, f64)> + use<'_> {
        let days = self.days.range(from.parse::<Date>().unwrap()..=to.parse().unwrap());
        days.filter(|(date, _)| **date < self.today).map(|(&date, day)| (date, day[2]))
    }

    fn usgs_flows(&self, params: &Params, is_null: bool) -> Result<Value, String> {
        check(
            params,
            "f=json monitoring_location_id parameter_code=00060 statistic_id=00003 datetime skipGeometry? limit? cursor?",
        )?;
        let (from, to) = params["datetime"].split_once('/').ok_or("datetime is no range")?;
        let row = |(date, flow): (Date, f64)| {
            let value = (!is_null && !flow.is_nan()).then(|| (flow / M3S_PER_CFS).to_string());
            json!({"properties": {"time": date, "value": value, "qualifier": flow.is_nan().then_some(["ICE"])}, "geometry": null})
        };
        let (features, next) = page(
            self.flows(from, to).rev().map(row).collect(),
            params,
            at_most(params, "limit", 10, 50_000)?,
        );
        // Its last page links to the first again.
        let next = next.unwrap_or_else(|| link(params, 0));
        Ok(json!({"features": features, "links": [{"rel": "next", "href": next}]}))
    }

    fn open_meteo(&mut self, api: &str, params: &Params, is_null: bool) -> Reply {
        let (own, variables) = match api {
            "archive" => ("models=era5 start_date end_date", "precipitation_sum temperature_2m_mean"),
            "forecast" => {
                ("past_days? forecast_days?", "precipitation_sum temperature_2m_max temperature_2m_min")
            }
            _ => (
                "models=ncep_gefs025|ecmwf_ifs025_ensemble forecast_days?",
                "precipitation_sum temperature_2m_mean",
            ),
        };
        check(params, &format!("latitude longitude elevation? timezone=GMT daily apikey? {own}"))?;
        let [points, lons, heights] =
            ["latitude", "longitude", "elevation"].map(|name| params[name].split(',').count());
        let asked: Vec<&str> = params["daily"].split(',').collect();
        if points != lons
            || points != heights
            || points > 1000
            || !asked.iter().all(|name| variables.split(' ').any(|known| known == *name))
        {
            return Err("the locations or the variables are wrong".into());
        }
        let period = match api {
            "archive" => format!("{}..{}", params["start_date"], params["end_date"])
                .parse()
                .map_err(|_| "the dates are wrong")?,
            _ => Period {
                from: add_days(self.today, -(at_most(params, "past_days", 0, 92)? as i64)),
                to: add_days(self.today, at_most(params, "forecast_days", 7, 10)? as i64 - 1),
            },
        };
        let members = params.get("models").map_or(1, |model| {
            [("ncep_gefs025", 31), ("ecmwf_ifs025_ensemble", 51)]
                .iter()
                .find(|own| own.0 == model)
                .map_or(1, |own| own.1)
        });
        let spent = self.calls.entry(self.today).or_default();
        *spent += points as f64
            * ((asked.len() * members) as f64 / 10.0 * (period.len_days() as f64 / 14.0).max(1.0)).max(1.0);
        if *spent > 10_000.0 {
            return Ok((429, json!({"error": true, "reason": "Daily API request limit exceeded."})));
        }

        let (mut daily, mut units) = (json!({"time": period.days().collect::<Vec<_>>()}), json!({}));
        for (name, member) in asked.iter().flat_map(|name| (0..members).map(move |member| (name, member))) {
            let column = if member == 0 { (*name).to_owned() } else { format!("{name}_member{member:02}") };
            // Members lie evenly around the truth.
            let error = if members == 1 { 0.0 } else { member as f64 / (members - 1) as f64 - 0.5 };
            let value = |date: Date| {
                let is_held = !is_null && (api != "archive" || date < add_days(self.today, -ERA5_DELAY_DAYS));
                let [rain, heat, _] = self.days.get(&date).filter(|_| is_held)?;
                Some(match *name {
                    "precipitation_sum" => {
                        rain * (1.0 + error) * if api == "archive" { 1.0 } else { self.wetness }
                    }
                    "temperature_2m_max" => heat + 4.0,
                    "temperature_2m_min" => heat - 4.0,
                    _ => heat + 2.0 * error,
                })
            };
            daily[&column] = json!(period.days().map(value).collect::<Vec<_>>());
            units[&column] = json!(if *name == "precipitation_sum" { "mm" } else { "°C" });
        }
        let location = json!({"daily_units": units, "daily": daily});
        Ok((200, if points == 1 { location } else { json!(vec![location; points]) }))
    }
}

/// The next-page link has a wrong path, to check that the client keeps using its configured URL.
fn page(all: Vec<Value>, params: &Params, size: usize) -> (Vec<Value>, Option<String>) {
    let start = params.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
    let end = start + size.min(PAGE_ROWS);
    let next = (end < all.len()).then(|| link(params, end));
    (all.into_iter().take(end).skip(start).collect(), next)
}

fn link(params: &Params, cursor: usize) -> String {
    let kept: Vec<String> = params
        .iter()
        .filter(|(name, _)| *name != "cursor")
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    format!("/elsewhere?{}&cursor={cursor}", kept.join("&"))
}
