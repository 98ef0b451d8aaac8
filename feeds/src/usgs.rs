//! The US Geological Survey's Water Data API, and the NLDI's basins.

use std::collections::{HashMap, HashSet};

use gauges::{Date, KM2_PER_MI2, M3S_PER_CFS, Period, outline};
use geo::{Geometry, MultiPolygon, Point};
use reqwest::Url;
use serde::{Deserialize, de::IgnoredAny};

use crate::{Client, Details, Error, Result, Service, options::address, quota::Cost, station::Row};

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
}

#[derive(Deserialize)]
struct Day {
    /// The site's local date.
    time: Date,
    /// In ft³/s.
    value: Option<String>,
    qualifier: Option<Vec<String>>,
    time_series_id: Option<String>,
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

    pub(crate) async fn usgs_details(&mut self, code: &str) -> Result<Details> {
        let url = self.usgs_items("monitoring-locations", &[("id", &format!("USGS-{code}"))]);
        let found: Collection<Location> = self.get(Service::Usgs, &url, Cost::ONE).await?;
        let Some(Feature { properties: Some(location), geometry }) = found.features.into_iter().next() else {
            return Err(Error::Failed {
                service: Service::Usgs,
                cause: format!("has no site {code}; is a leading zero missing?"),
            });
        };
        Ok(Details {
            name: location.monitoring_location_name,
            position: geometry.and_then(|point| Point::try_from(point).ok()).map(Into::into),
            area_km2: location.drainage_area.map(|area| area * KM2_PER_MI2),
        })
    }

    pub(crate) async fn usgs_basin(&mut self, code: &str) -> Result<MultiPolygon> {
        let path = ["linked-data", "WQP", &format!("USGS-{code}"), "basin"];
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

    pub(crate) async fn usgs_flows(&mut self, code: &str, period: Period) -> Result<Vec<Row>> {
        let (site, dates) = (format!("USGS-{code}"), format!("{}/{}", period.from, period.to));
        let url = self.usgs_items(
            "daily",
            &[
                ("monitoring_location_id", &site),
                ("parameter_code", "00060"),
                ("statistic_id", "00003"),
                ("datetime", &dates),
                ("skipGeometry", "true"),
                ("limit", "50000"),
            ],
        );
        // A full last page can link to one that repeats its rows.
        let mut seen = HashSet::new();
        let next = |page: &Collection<Day>| {
            let days = page.features.iter().flat_map(|feature| &feature.properties);
            let new = days.filter(|day| seen.insert((day.time, day.time_series_id.clone()))).count();
            page.links.iter().find(|link| link.rel == "next" && new > 0).map(|link| link.href.clone())
        };
        let pages = self.pages(Service::Usgs, url, next).await?;
        let days: Vec<Day> = pages
            .into_iter()
            .flat_map(|page| page.features)
            .filter_map(|feature| feature.properties)
            .collect();
        let mut lengths = HashMap::new();
        for day in &days {
            *lengths.entry(&day.time_series_id).or_insert(0) += 1;
        }
        // The longest of a site's series is used. A null with a reason, such as ice, withdraws a value.
        let row = |day: &Day| {
            let cfs = day
                .value
                .as_ref()
                .and_then(|value| value.parse::<f64>().ok())
                .filter(|&cfs| cfs != -999_999.0);
            let row = Row {
                date: day.time,
                discharge_m3s: cfs.map(|cfs| cfs * M3S_PER_CFS),
                rank: lengths[&day.time_series_id],
            };
            (cfs.is_some() || day.qualifier.as_ref().is_some_and(|reasons| !reasons.is_empty()))
                .then_some(row)
        };
        Ok(days.iter().filter_map(row).collect())
    }
}
