//! The Environment Agency's Hydrology API, for England.

use gauges::{Date, Period};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Client, Details, Error, Result, Service, options::address, quota::Cost, station::Row};

/// The API silently truncates a reply at its limit, so requests are split to stay below this many rows.
const PAGE_ROWS: usize = 100_000;
/// The part of a day, in ten-thousandths, that must be measured for its value to count as a daily mean.
const MIN_VALID: u32 = 9000;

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
    /// The day runs from 09:00 on this date to 09:00 on the next.
    date: Date,
    value: Option<f64>,
    valid: Option<String>,
    completeness: Option<String>,
    quality: Option<String>,
}

/// Takes the first item if the value is a list. In linked data, any field may be one.
fn single(value: &Value) -> &Value {
    value.get(0).unwrap_or(value)
}

impl Client {
    async fn ea_items<T: DeserializeOwned>(&mut self, path: &[&str], query: &[(&str, &str)]) -> Result<T> {
        let url = address(
            self.options.urls.ea.as_ref(),
            "https://environment.data.gov.uk/hydrology/id",
            path,
            query,
        );
        Ok(self.get::<Items<T>>(Service::Ea, &url, Cost::ONE).await?.items)
    }

    pub(crate) async fn ea_details(&mut self, code: &str) -> Result<Details> {
        let items: Value = self.ea_items(&["stations", &format!("{code}.json")], &[]).await?;
        let field = |name: &str| single(&single(&items)[name]);
        let Some(label) = field("label").as_str() else {
            return Err(Error::Failed {
                service: Service::Ea,
                cause: format!("has no station {code}; give its GUID"),
            });
        };
        Ok(Details {
            name: Some(
                field("riverName").as_str().map_or(label.to_owned(), |river| format!("{river} at {label}")),
            ),
            position: field("long").as_f64().zip(field("lat").as_f64()).map(Into::into),
            area_km2: field("catchmentArea").as_f64(),
        })
    }

    pub(crate) async fn ea_flows(&mut self, code: &str, period: Period) -> Result<Vec<Row>> {
        let measures: Vec<Measure> = self.ea_items(&["measures"], &[("station", code)]).await?;
        let daily = measures.iter().find(|measure| measure.notation.ends_with("-flow-m-86400-m3s-qualified"));
        let daily = daily.ok_or_else(|| Error::Failed {
            service: Service::Ea,
            cause: format!("has no daily mean flow for {code}"),
        })?;
        let mut rows = Vec::new();
        // Leave room in each page, because a day can appear twice.
        for part in period.chunks(PAGE_ROWS / 3) {
            let [from, to] = [part.from, part.to].map(|date| date.to_string());
            let query =
                [("mineq-date", from.as_str()), ("maxeq-date", &to), ("_limit", &PAGE_ROWS.to_string())];
            let days: Vec<Day> =
                self.ea_items(&["measures", &daily.notation, "readings.json"], &query).await?;
            rows.extend(days.into_iter().filter_map(|day| {
                let is_complete = day.completeness.as_deref() != Some("Incomplete");
                let is_enough =
                    is_complete || day.valid.and_then(|valid| valid.parse().ok()) >= Some(MIN_VALID);
                let quality = ["Suspect", "Unchecked", "Estimated", "Good"]
                    .iter()
                    .position(|&name| Some(name) == day.quality.as_deref());
                let rank = 4 * usize::from(is_complete) + quality.unwrap_or(0);
                match day.quality.as_deref() {
                    Some("Missing") => Some(Row { date: day.date, discharge_m3s: None, rank }),
                    _ => day.value.filter(|_| is_enough).map(|flow| Row {
                        date: day.date,
                        discharge_m3s: Some(flow),
                        rank,
                    }),
                }
            }));
        }
        Ok(rows)
    }
}
