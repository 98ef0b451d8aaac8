//! A place on a river.

use std::{collections::BTreeMap, ops::RangeInclusive};

use serde::Deserialize;

use crate::Station;

/// From a hectare to the Amazon.
pub const POSSIBLE_AREA_KM2: RangeInclusive<f64> = 0.01..=7e6;
/// The attribute set of a user's own attributes.
pub const OWN_SET: &str = "own";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gauge {
    pub id: String,
    pub name: String,
    pub lat: f64,
    pub lon: f64,
    /// The one area that converts this gauge's flow between m³/s and mm/day.
    pub area_km2: f64,
    /// Where it is not set, the water year starts in the low-flow season.
    pub water_year_start_month: Option<u32>,
    /// Keys have the form `set.attribute`, like `camels_landscape.clay_frac`.
    pub attributes: BTreeMap<String, f32>,
    pub station: Station,
}

/// A box in degrees. It crosses the antimeridian if `west` is greater than `east`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct BoundingBox {
    pub west: f64,
    pub south: f64,
    pub east: f64,
    pub north: f64,
}

impl BoundingBox {
    pub const WORLD: Self = Self { west: -180.0, south: -90.0, east: 180.0, north: 90.0 };

    pub fn contains(&self, lon: f64, lat: f64) -> bool {
        let (is_east, is_west) = (lon >= self.west, lon <= self.east);
        (self.south..=self.north).contains(&lat)
            && if self.west <= self.east { is_east && is_west } else { is_east || is_west }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("expected west,south,east,north in degrees, like 5.8,47.2,15.1,55.1")]
pub struct BoundingBoxError;

impl TryFrom<[f64; 4]> for BoundingBox {
    type Error = BoundingBoxError;

    fn try_from([west, south, east, north]: [f64; 4]) -> Result<Self, BoundingBoxError> {
        let is_valid = west.abs() <= 180.0 && east.abs() <= 180.0 && [-90.0, south, north, 90.0].is_sorted();
        is_valid.then_some(Self { west, south, east, north }).ok_or(BoundingBoxError)
    }
}

impl TryFrom<String> for BoundingBox {
    type Error = BoundingBoxError;

    fn try_from(text: String) -> Result<Self, BoundingBoxError> {
        let edges: Option<Vec<f64>> = text.split(',').map(|edge| edge.trim().parse().ok()).collect();
        edges.and_then(|edges| <[f64; 4]>::try_from(edges).ok()).ok_or(BoundingBoxError)?.try_into()
    }
}
