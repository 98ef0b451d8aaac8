//! The US Geological Survey's Water Data API, and the NLDI's basins.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use gauges::{Date, DayStart, KM2_PER_MI2, M3S_PER_CFS, Period, outline};
use geo::{Geometry, MultiPolygon, Point};
use reqwest::Url;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{
    Client, Details, Error, Result, Service,
    options::address,
    quota::Cost,
    station::{Row, TimedFlow},
};

/// Each time zone, with the UTC hour of its midnight. Summer time would move that by only an hour.
const ZONES: [(&str, i8); 8] =
    [("AST", 4), ("EST", 5), ("CST", 6), ("MST", 7), ("PST", 8), ("AKST", 9), ("HST", 10), ("GST", -10)];

#[derive(Deserialize)]
struct Collection<Properties> {
    features: Vec<Feature<Properties>>,
    #[serde(default)]
    links: Vec<Link>,
}

#[derive(Deserialize)]
struct Feature<Properties> {
    properties: Option<Properties>,
    geometry: Option<geojson::Geometry>,
}

#[derive(Deserialize)]
struct Link {
    rel: String,
    href: String,
}

#[derive(Deserialize)]
struct Location {
    monitoring_location_name: Option<String>,
    /// In mi².
    drainage_area: Option<f64>,
    time_zone_abbreviation: Option<String>,
}

#[derive(Deserialize)]
struct Flow<Time> {
    /// For a daily mean, the site's local date.
    time: Time,
    /// In ft³/s.
    value: Option<String>,
    qualifier: Option<Vec<String>>,
    time_series_id: Option<String>,
}

impl<Time> Flow<Time> {
    fn discharge_m3s(&self) -> Option<f64> {
        let cfs = self.value.as_ref()?.parse::<f64>().ok().filter(|&cfs| cfs != -999_999.0)?;
        Some(cfs * M3S_PER_CFS)
    }
}

/// For each of a site's series, its number of values.
fn series_lengths<Time>(flows: &[Flow<Time>]) -> BTreeMap<&Option<String>, usize> {
    let mut lengths = BTreeMap::new();
    for flow in flows {
        *lengths.entry(&flow.time_series_id).or_insert(0) += usize::from(flow.value.is_some());
    }
    lengths
}

impl Client {
    fn usgs_items(&self, collection: &str, query: &[(&str, &str)]) -> Url {
        let query = [&[("f", "json")], query].concat();
        address(
            self.options.urls.usgs.as_ref(),
            "https://api.waterdata.usgs.gov/ogcapi/v1",
            &["collections", collection, "items"],
            &query,
        )
    }

    pub(crate) async fn usgs_details(&self, code: &str) -> Result<Details> {
        let url = self.usgs_items("monitoring-locations", &[("id", &format!("USGS-{code}"))]);
        let found: Collection<Location> = self.get(Service::Usgs, &url, Cost::ONE).await?;
        let Some(Feature { properties: Some(location), geometry }) = found.features.into_iter().next() else {
            return Err(Error::Failed {
                service: Service::Usgs,
                cause: format!("has no site {code}; is a leading zero missing?"),
            });
        };
        let zone = ZONES.iter().find(|(name, _)| Some(*name) == location.time_zone_abbreviation.as_deref());
        Ok(Details {
            day_start: zone.map(|&(_, hour)| DayStart::at_utc_hour(hour)),
            code: None,
            name: location.monitoring_location_name,
            position: geometry.and_then(|point| Point::try_from(point).ok()).map(Into::into),
            area_km2: location.drainage_area.map(|area| area * KM2_PER_MI2),
        })
    }

    /// Each of the NLDI's two lists of sites lacks some that the other has.
    pub(crate) async fn usgs_basin(&self, code: &str) -> Result<MultiPolygon> {
        match self.nldi_basin("WQP", code).await {
            Err(_) => self.nldi_basin("nwissite", code).await,
            found => found,
        }
    }

    async fn nldi_basin(&self, list: &str, code: &str) -> Result<MultiPolygon> {
        let path = ["linked-data", list, &format!("USGS-{code}"), "basin"];
        let url = address(
            self.options.urls.nldi.as_ref(),
            "https://api.water.usgs.gov/nldi",
            &path,
            &[("simplified", "true")],
        );
        let found: Collection<IgnoredAny> = self.get(Service::Nldi, &url, Cost::ONE).await?;
        let geometry =
            found.features.into_iter().find_map(|feature| Geometry::try_from(feature.geometry?).ok());
        let no_basin = || Error::Failed { service: Service::Nldi, cause: format!("has no basin for {code}") };
        geometry.and_then(outline::from_geometry).ok_or_else(no_basin)
    }

    async fn usgs_values<Time: DeserializeOwned + Copy + Ord>(
        &self,
        collection: &str,
        code: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<Flow<Time>>> {
        let site = format!("USGS-{code}");
        let shared = [
            ("monitoring_location_id", site.as_str()),
            ("parameter_code", "00060"),
            ("skipGeometry", "true"),
            ("limit", "50000"),
        ];
        let url = self.usgs_items(collection, &[&shared, query].concat());
        // A full last page can link to one that repeats its rows.
        let mut seen = BTreeSet::new();
        let next = |page: &Collection<Flow<Time>>| {
            let flows = page.features.iter().flat_map(|feature| &feature.properties);
            let new = flows.filter(|flow| seen.insert((flow.time, flow.time_series_id.clone()))).count();
            page.links.iter().find(|link| link.rel == "next" && new > 0).map(|link| link.href.clone())
        };
        let pages = self.pages(Service::Usgs, url, next).await?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.features)
            .filter_map(|feature| feature.properties)
            .collect())
    }

    pub(crate) async fn usgs_flows(&self, code: &str, period: Period) -> Result<Vec<Row>> {
        let dates = format!("{}/{}", period.from, period.to);
        let days: Vec<Flow<Date>> =
            self.usgs_values("daily", code, &[("statistic_id", "00003"), ("datetime", &dates)]).await?;
        let lengths = series_lengths(&days);
        // The longest of a site's series is used. A null with a reason, such as ice, withdraws a value.
        let row = |day: &Flow<Date>| {
            let row = Row {
                date: day.time,
                discharge_m3s: day.discharge_m3s(),
                rank: lengths[&day.time_series_id],
            };
            let has_reason = day.qualifier.as_ref().is_some_and(|reasons| !reasons.is_empty());
            (row.discharge_m3s.is_some() || has_reason).then_some(row)
        };
        Ok(days.iter().filter_map(row).collect())
    }

    pub(crate) async fn usgs_real_time(&self, code: &str, from: DateTime<Utc>) -> Result<Vec<TimedFlow>> {
        let until = DateTime::from_timestamp(self.now(), 0).unwrap_or_default();
        let times = format!("{}/{}", from.format("%FT%TZ"), until.format("%FT%TZ"));
        let flows: Vec<Flow<DateTime<Utc>>> =
            self.usgs_values("continuous", code, &[("datetime", &times)]).await?;
        let longest = series_lengths(&flows).into_iter().max_by_key(|&(_, length)| length).map(|(id, _)| id);
        let of_longest = flows.iter().filter(|flow| Some(&flow.time_series_id) == longest);
        Ok(of_longest.filter_map(|flow| Some((flow.time, flow.discharge_m3s()?))).collect())
    }
}
