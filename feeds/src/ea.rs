//! The Environment Agency's Hydrology API, for England.

use chrono::{DateTime, NaiveDateTime, Utc};
use gauges::{Date, DayStart, Period};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Client, Details, Error, Result, Service, if_found,
    options::address,
    quota::Cost,
    station::{Row, TimedFlow},
};

/// The API silently truncates a reply at its limit, so requests are split to stay below this many rows.
const PAGE_ROWS: usize = 100_000;
/// The part of a day, in ten-thousandths, that must be measured for its value to count as a daily mean.
const MIN_VALID: u32 = 9000;
/// The British water day runs from 09:00 GMT.
const DAY_START_HOUR: i8 = 9;
const BAD_QUALITIES: [&str; 2] = ["Suspect", "Missing"];

#[derive(Deserialize)]
struct Items<T> {
    items: T,
}

#[derive(Deserialize)]
struct Measure {
    notation: String,
}

#[derive(Deserialize)]
struct Day {
    date: Date,
    value: Option<f64>,
    valid: Option<String>,
    completeness: Option<String>,
    quality: Option<String>,
}

#[derive(Deserialize)]
struct Instant {
    /// In GMT.
    #[serde(rename = "dateTime")]
    time: NaiveDateTime,
    value: Option<f64>,
    quality: Option<String>,
}

/// Takes the first item if the value is a list. In linked data, any field may be one.
fn single(value: &Value) -> &Value {
    value.get(0).unwrap_or(value)
}

fn is_bad(quality: Option<&str>) -> bool {
    quality.is_some_and(|quality| BAD_QUALITIES.contains(&quality))
}

fn failed(cause: String) -> Error {
    Error::Failed { service: Service::Ea, cause }
}

impl Client {
    async fn ea_items<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T> {
        let url = address(
            self.options.urls.ea.as_ref(),
            "https://environment.data.gov.uk/hydrology/id",
            path,
            query,
        );
        Ok(self.get::<Items<T>>(Service::Ea, &url, Cost::ONE).await?.items)
    }

    /// Where stations share a GUID, the id of each has a suffix, like `GUID_2001`.
    async fn ea_station(&self, code: &str) -> Result<Value> {
        let found: Option<Value> =
            if_found(self.ea_items(&["stations", &format!("{code}.json")], &[]).await)?;
        if let Some(station) = found.as_ref().map(single).filter(|station| !station["label"].is_null()) {
            return Ok(station.clone());
        }
        let query = [("stationGuid", code), ("observedProperty", "waterFlow")];
        let mut all: Vec<Value> = self.ea_items(&["stations.json"], &query).await?;
        let ids: Vec<&str> = all.iter().filter_map(|station| single(&station["notation"]).as_str()).collect();
        match ids.len() {
            0 => Err(failed(format!(
                "has no station {code}; give the id from the address of the station's page"
            ))),
            1 => Ok(all.remove(0)),
            _ => Err(failed(format!("has several stations with that GUID; give one of {}", ids.join(", ")))),
        }
    }

    pub(crate) async fn ea_details(&self, code: &str) -> Result<Details> {
        let station = self.ea_station(code).await?;
        let field = |name: &str| single(&station[name]);
        let in_river = |label: &str| {
            field("riverName").as_str().map_or(label.to_owned(), |river| format!("{river} at {label}"))
        };
        Ok(Details {
            name: field("label").as_str().map(in_river),
            position: field("long").as_f64().zip(field("lat").as_f64()).map(Into::into),
            area_km2: field("catchmentArea").as_f64(),
            day_start: Some(DayStart::at_utc_hour(DAY_START_HOUR)),
            code: field("notation").as_str().map(String::from),
        })
    }

    /// The id of the station's series of one kind.
    async fn ea_measure(&self, code: &str, kind: &str) -> Result<Option<String>> {
        let measures: Vec<Measure> = self.ea_items(&["measures"], &[("station", code)]).await?;
        Ok(measures.into_iter().map(|measure| measure.notation).find(|notation| notation.ends_with(kind)))
    }

    pub(crate) async fn ea_flows(&self, code: &str, period: Period) -> Result<Vec<Row>> {
        let measure = self.ea_measure(code, "-flow-m-86400-m3s-qualified").await?;
        let measure = measure.ok_or_else(|| failed(format!("has no daily mean flow for {code}")))?;
        let mut rows = Vec::new();
        // Leave room in each page, because a day can appear twice.
        for part in period.chunks(PAGE_ROWS / 3) {
            let [from, to] = [part.from, part.to].map(|date| date.to_string());
            let query =
                [("mineq-date", from.as_str()), ("maxeq-date", &to), ("_limit", &PAGE_ROWS.to_string())];
            let days: Vec<Day> = self.ea_items(&["measures", &measure, "readings.json"], &query).await?;
            rows.extend(days.into_iter().filter_map(row));
        }
        Ok(rows)
    }

    pub(crate) async fn ea_real_time(&self, code: &str, from: DateTime<Utc>) -> Result<Vec<TimedFlow>> {
        let Some(measure) = self.ea_measure(code, "-flow-i-900-m3s-qualified").await? else {
            return Ok(Vec::new());
        };
        let from = from.date_naive().to_string();
        let all: Vec<Instant> =
            self.ea_items(&["measures", &measure, "readings.json"], &[("mineq-date", &from)]).await?;
        let trusted = all.into_iter().filter(|each| !is_bad(each.quality.as_deref()));
        Ok(trusted.filter_map(|each| Some((each.time.and_utc(), each.value?))).collect())
    }
}

fn row(day: Day) -> Option<Row> {
    let (is_complete, quality) = (day.completeness.as_deref() != Some("Incomplete"), day.quality.as_deref());
    let is_enough = is_complete || day.valid.and_then(|valid| valid.parse().ok()) >= Some(MIN_VALID);
    let grade = ["Unchecked", "Estimated", "Good"].iter().position(|&name| Some(name) == quality);
    let discharge_m3s = if is_bad(quality) { None } else { Some(day.value.filter(|_| is_enough)?) };
    Some(Row { date: day.date, discharge_m3s, rank: 4 * usize::from(is_complete) + grade.unwrap_or(0) })
}
