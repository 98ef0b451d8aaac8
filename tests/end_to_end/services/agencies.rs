//! The USGS with its NLDI, the Environment Agency and Hub'Eau.

use chrono::{DateTime, Utc};
use gauges::{Date, M3S_PER_CFS, add_days};
use serde_json::{Value, json};

use super::{AREA_KM2, Params, Reply, World, at_most, check};

/// Much smaller than the real services' pages, so that the tests cover paging.
const PAGE_ROWS: usize = 3000;

impl World {
    pub(super) fn agency(&self, path: &[&str], params: &Params, is_null: bool) -> Reply {
        match path {
            ["usgs", "collections", collection, "items"] => self.usgs(collection, params, is_null),
            ["nldi", "linked-data", "WQP" | "nwissite", _, "basin"] => {
                let ring = [[-71.3, 45.3], [-70.9, 45.3], [-70.9, 45.51], [-71.3, 45.51], [-71.3, 45.3]];
                Ok((200, json!({"features": [{"geometry": {"type": "Polygon", "coordinates": [ring]}}]})))
            }
            ["ea", path @ ..] => self.ea(path, params),
            ["hubeau", path @ ..] => self.hubeau(path, params),
            _ => Ok((404, json!({}))),
        }
    }

    fn daily_flows(&self, from: &str, to: &str) -> impl DoubleEndedIterator<Item = (Date, f64)> + use<'_> {
        let days = self.days.range(from.parse::<Date>().unwrap()..=to.parse().unwrap());
        days.filter(|(date, _)| add_days(**date, self.daily_delay_days) < self.today)
            .map(|(&date, day)| (date, day[2]))
    }

    /// Every 15 minutes until an hour ago, with whether the value is doubtful. The flow is steady through each day.
    fn timed_flows(&self, from: &str) -> impl Iterator<Item = (DateTime<Utc>, f64, bool)> + use<'_> {
        (from.parse::<DateTime<Utc>>().unwrap().timestamp()..self.now() - 3600).step_by(900).filter_map(
            |instant| {
                let date = self.date_at(instant);
                Some((
                    DateTime::from_timestamp(instant, 0)?,
                    self.days.get(&date)?[2],
                    self.doubtful.contains(&date),
                ))
            },
        )
    }

    fn usgs(&self, collection: &str, params: &Params, is_null: bool) -> Reply {
        if collection == "monitoring-locations" {
            check(params, "f=json id")?;
            let properties = json!({
                "monitoring_location_name": "AU SAUMON", "drainage_area": AREA_KM2 / 2.589_988, "time_zone_abbreviation": "EST"
            });
            let feature = json!({"properties": properties, "geometry": {"type": "Point", "coordinates": [-71.3, 45.48]}});
            return Ok((
                200,
                json!({"features": if params["id"] == "USGS-0123" { vec![feature] } else { Vec::new() }}),
            ));
        }
        let statistic = if collection == "daily" { " statistic_id=00003" } else { "" };
        check(
            params,
            &format!(
                "f=json monitoring_location_id parameter_code=00060 datetime skipGeometry? limit? cursor?{statistic}"
            ),
        )?;
        let (from, to) = params["datetime"]
            .split_once('/')
            .filter(|(from, to)| from <= to)
            .ok_or("datetime is no range")?;
        let row = |time: Value, flow: f64| {
            let value = (!is_null && !flow.is_nan()).then(|| (flow / M3S_PER_CFS).to_string());
            json!({"properties": {"time": time, "value": value, "qualifier": flow.is_nan().then_some(["ICE"])}, "geometry": null})
        };
        let all = match collection {
            "daily" => self.daily_flows(from, to).rev().map(|(date, flow)| row(json!(date), flow)).collect(),
            "continuous" => {
                self.timed_flows(from).map(|(time, flow, _)| row(json!(time.to_rfc3339()), flow)).collect()
            }
            _ => return Ok((404, json!({}))),
        };
        let (features, next) = page(all, params, at_most(params, "limit", 10, 50_000)?);
        // Its last page links to the first again.
        let next = next.unwrap_or_else(|| link(params, 0));
        Ok((200, json!({"features": features, "links": [{"rel": "next", "href": next}]})))
    }

    /// The station `3c5c-29` has the id `3c5c-29_47115`, and `twin` is two stations.
    fn ea(&self, path: &[&str], params: &Params) -> Reply {
        let station = |id: &str| {
            let area_km2 = (!id.starts_with("twin")).then_some(AREA_KM2);
            json!({"notation": id, "label": ["Bridge"], "riverName": "Saumon", "lat": 45.48, "long": -71.3, "catchmentArea": area_km2})
        };
        let items: Vec<Value> = match path {
            ["stations", name] if ["3c5c-29.json", "twin.json"].contains(name) => {
                return Ok((404, json!({})));
            }
            ["stations", name] => vec![station(name.trim_end_matches(".json"))],
            ["stations.json"] => {
                check(params, "stationGuid observedProperty=waterFlow")?;
                let ids = ["3c5c-29_47115", "twin_1", "twin_2"].into_iter();
                ids.filter(|id| id.starts_with(&params["stationGuid"])).map(station).collect()
            }
            ["measures"] => {
                check(params, "station")?;
                let measure =
                    |kind| json!({"notation": format!("{}-flow-{kind}-m3s-qualified", params["station"])});
                ["max-86400", "m-86400", "i-900"]
                    .into_iter()
                    .filter(|_| params["station"] != "3c5c-29")
                    .map(measure)
                    .collect()
            }
            ["measures", measure, "readings.json"] if measure.contains("-flow-m-") => {
                check(params, "mineq-date maxeq-date _limit?")?;
                let rows = self.daily_flows(&params["mineq-date"], &params["maxeq-date"]).flat_map(|(date, flow)| {
                    let rows = if self.doubtful.contains(&date) { vec![("Suspect", flow)] } else { vec![("Good", flow), ("Unchecked", 1.0)] };
                    rows.into_iter().map(move |(quality, value)| json!({"date": date, "value": value, "quality": quality, "completeness": "Complete"}))
                });
                rows.take(at_most(params, "_limit", 100_000, 2_000_000)?).collect()
            }
            ["measures", measure, "readings.json"] if measure.contains("-flow-i-") => {
                check(params, "mineq-date")?;
                let row = |(time, flow, is_doubtful): (DateTime<Utc>, f64, bool)| json!({"dateTime": time.naive_utc(), "value": flow, "quality": if is_doubtful { "Suspect" } else { "Unchecked" }});
                self.timed_flows(&format!("{}T00:00:00Z", params["mineq-date"])).map(row).collect()
            }
            _ => return Ok((404, json!({}))),
        };
        Ok((200, json!({"items": items})))
    }

    fn hubeau(&self, path: &[&str], params: &Params) -> Reply {
        let quality = |is_doubtful| if is_doubtful { 12 } else { 16 };
        let all = match path {
            ["referentiel", "sites"] => {
                check(params, "code_site=K4470010")?;
                let site = json!({"libelle_site": "Le Saumon", "latitude_site": 45.48, "longitude_site": -71.3, "surface_bv": AREA_KM2});
                return Ok((200, json!({"data": [site], "next": null})));
            }
            ["obs_elab"] => {
                check(
                    params,
                    "code_entite grandeur_hydro_elab=QmnJ date_debut_obs_elab date_fin_obs_elab size cursor?",
                )?;
                let row = |(date, flow): (Date, f64)| json!({"date_obs_elab": date, "resultat_obs_elab": 1000.0 * flow, "code_qualification": quality(self.doubtful.contains(&date))});
                self.daily_flows(&params["date_debut_obs_elab"], &params["date_fin_obs_elab"])
                    .map(row)
                    .collect()
            }
            ["observations_tr"] => {
                check(params, "code_entite grandeur_hydro=Q date_debut_obs size cursor?")?;
                let row = |(time, flow, is_doubtful): (DateTime<Utc>, f64, bool)| json!({"date_obs": time, "resultat_obs": 1000.0 * flow, "code_qualification_obs": quality(is_doubtful)});
                self.timed_flows(&params["date_debut_obs"]).map(row).collect()
            }
            _ => return Ok((404, json!({}))),
        };
        let (data, next) = page(all, params, at_most(params, "size", 1000, 20_000)?);
        Ok((if next.is_some() { 206 } else { 200 }, json!({"data": data, "next": next})))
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
