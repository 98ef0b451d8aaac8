//! A gauge as a file lists it, and how that entry creates or updates a gauge.

use std::collections::BTreeMap;

use gauges::{Gauge, Mark, POSSIBLE_AREA_KM2, Severity, outline};
use geo::{InteriorPoint, MultiPolygon};

use crate::error::quoted;

/// Each variant holds the gauge's id.
#[derive(Debug, thiserror::Error)]
pub enum ListedGaugeError {
    #[error("the gauge {} has no lat and lon", quoted(.0))]
    NoPosition(String),
    #[error("the gauge {} has no area_km2, or polygon that could be its basin", quoted(.0))]
    NoArea(String),
}

/// A gauge's entry in a file. Fields that the file omits keep their value in the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListedGauge {
    pub id: String,
    pub name: Option<String>,
    /// Longitude and latitude.
    pub position: Option<[f64; 2]>,
    pub area_km2: Option<f64>,
    pub outline: Option<MultiPolygon>,
    pub water_year_start_month: Option<u32>,
    /// The official level for each severity that has a column. An empty cell (`None`) removes the level.
    pub official: BTreeMap<Severity, Option<Mark>>,
    /// An empty name lets floodcast choose the source.
    pub weather_source: Option<String>,
    /// An empty id removes the link.
    pub downstream_id: Option<String>,
}

impl ListedGauge {
    /// Fills the missing fields from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            id: self.id,
            name: self.name.or(other.name),
            position: self.position.or(other.position),
            area_km2: self.area_km2.or(other.area_km2),
            outline: self.outline.or(other.outline),
            water_year_start_month: self.water_year_start_month.or(other.water_year_start_month),
            official: other.official.into_iter().chain(self.official).collect(),
            weather_source: self.weather_source.or(other.weather_source),
            downstream_id: self.downstream_id.or(other.downstream_id),
        }
    }

    /// Applies this entry to the `existing` gauge, if any. The outline supplies a missing position or area.
    pub fn gauge(&self, existing: Option<&Gauge>) -> Result<Gauge, ListedGaugeError> {
        let inside = || self.outline.as_ref()?.interior_point().map(|point| [point.x(), point.y()]);
        let position = self.position.or(existing.map(|gauge| [gauge.lon, gauge.lat])).or_else(inside);
        let [lon, lat] = position.ok_or_else(|| ListedGaugeError::NoPosition(self.id.clone()))?;
        let area_km2 = self
            .area_km2
            .or(existing.map(|gauge| gauge.area_km2))
            .or(self.outline.as_ref().map(outline::area_km2));
        let area_km2 = area_km2
            .filter(|area| POSSIBLE_AREA_KM2.contains(area))
            .ok_or_else(|| ListedGaugeError::NoArea(self.id.clone()))?;
        let mut gauge = Gauge { lat, lon, area_km2, ..existing.cloned().unwrap_or_default() };
        gauge.id.clone_from(&self.id);
        gauge.name.clone_from(self.name.as_ref().or(existing.map(|gauge| &gauge.name)).unwrap_or(&self.id));
        gauge.water_year_start_month = self.water_year_start_month.or(gauge.water_year_start_month);
        let station = &mut gauge.station;
        let marks = station
            .official
            .iter()
            .map(|&(severity, mark)| (severity, Some(mark)))
            .chain(self.official.clone());
        station.official = marks
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .filter_map(|(severity, mark)| Some((severity, mark?)))
            .collect();
        station.weather_source =
            self.weather_source.clone().or(station.weather_source.take()).filter(|name| !name.is_empty());
        station.downstream_id =
            self.downstream_id.clone().or(station.downstream_id.take()).filter(|id| !id.is_empty());
        Ok(gauge)
    }
}
