//! What a file says of a gauge, and the gauge that it makes.

use std::collections::BTreeMap;

use gauges::{Gauge, Mark, POSSIBLE_AREA_KM2, Severity, outline};
use geo::{InteriorPoint, MultiPolygon};

use crate::error::quoted;

/// What it leaves out stays as the project has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    pub id: String,
    pub name: Option<String>,
    /// Longitude and latitude.
    pub position: Option<[f64; 2]>,
    pub area_km2: Option<f64>,
    pub outline: Option<MultiPolygon>,
    pub water_year_start_month: Option<u32>,
    /// For each severity that has a column. An empty cell takes the level away.
    pub official: BTreeMap<Severity, Option<Mark>>,
    /// An empty one leaves the choice to the program.
    pub weather_source: Option<String>,
}

impl Listed {
    /// This, with what it lacks taken from `other`.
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
        }
    }

    /// The gauge as it is to be. Where neither gives its position or area, the outline does.
    pub fn gauge(&self, held: Option<&Gauge>) -> std::result::Result<Gauge, String> {
        let lacks = |what: &str| format!("the gauge {} has no {what}", quoted(&self.id));
        let inside = || self.outline.as_ref()?.interior_point().map(|point| [point.x(), point.y()]);
        let position = self.position.or(held.map(|gauge| [gauge.lon, gauge.lat])).or_else(inside);
        let [lon, lat] = position.ok_or_else(|| lacks("lat and lon"))?;
        let area_km2 = self
            .area_km2
            .or(held.map(|gauge| gauge.area_km2))
            .or(self.outline.as_ref().map(outline::area_km2));
        let area_km2 = area_km2
            .filter(|area| POSSIBLE_AREA_KM2.contains(area))
            .ok_or_else(|| lacks("area_km2, or polygon that could be its basin"))?;
        let mut gauge = Gauge { lat, lon, area_km2, ..held.cloned().unwrap_or_default() };
        gauge.id.clone_from(&self.id);
        gauge.name.clone_from(self.name.as_ref().or(held.map(|gauge| &gauge.name)).unwrap_or(&self.id));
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
        Ok(gauge)
    }
}
