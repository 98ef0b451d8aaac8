//! A local stand-in for the USGS, the Environment Agency, Hub'Eau and Open-Meteo. It serves the Au Saumon's real
//! record up to its own today, and refuses what their documentation does not allow.

mod agencies;
mod open_meteo;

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
use gauges::{
    Date, add_days,
    steps::{HOUR_SECONDS, Stamp, day_of},
};
use serde_json::{Value, json};

pub use self::open_meteo::GLOFAS_BIAS;
use crate::harness::{Project, Row, asset, number, rows};

pub const AREA_KM2: f64 = 740.0;
const SERVICES: &str = "usgs nldi ea hubeau open_meteo_archive open_meteo_forecast open_meteo_ensemble \
    open_meteo_previous_runs open_meteo_flood ecmwf gefs cpc chirps hydrosheds basin_atlas \
    jrc_flood_maps copernicus_dem ghs_pop worldpop";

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
    /// The UTC hour at which the days of `days` start.
    pub day_start_hour: i64,
    /// The agencies' daily means are this many days late.
    pub daily_delay_days: i64,
    /// The agencies mark the flows of these days as doubtful.
    pub doubtful: Vec<Date>,
    /// If set, the archived runs from this instant on forecast steady rain, and the earlier runs none.
    pub wet_runs_from: Option<i64>,
    /// If set, `GloFAS` has made no run since this date.
    pub last_glofas_run: Option<Date>,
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
        let world = Arc::new(Mutex::new(World { days, wetness: 1.0, day_start_hour: 5, ..World::default() }));
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(world.clone())).into_future(),
        );
        let urls = SERVICES
            .split(' ')
            .map(|name| format!("{name} = 'http://{address}/{name}'\n"))
            .collect::<Vec<_>>()
            .concat();
        // `tests/check_fetched_grids.py` tests the grids.
        project.write(
            "floodcast.toml",
            format!("[feeds]\nretry_seconds = 0.01\nrain = []\n{feeds}\n[feeds.urls]\n{urls}"),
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

    /// Moves the record 28 years later, into the years that the archive of forecasts covers.
    pub fn move_to_2020s(&self) {
        let mut world = self.world();
        world.days = world.days.iter().map(|(&date, &day)| (add_days(date, 10_227), day)).collect();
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
        match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            [host, path] if host.starts_with("open_meteo_") => self.open_meteo([host, path], params, is_null),
            ref path => self.agency(path, params, is_null),
        }
    }

    /// The gauge's date at an instant.
    fn date_at(&self, instant: i64) -> Date {
        day_of(instant - self.day_start_hour * HOUR_SECONDS)
    }

    fn now(&self) -> i64 {
        Stamp::start_of(self.today).instant() + 19 * HOUR_SECONDS / 2
    }
}
