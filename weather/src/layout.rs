//! Where the weather is: at a set of points or on a grid. Both are called cells.

use gauges::Grid;
use rstar::{RTree, primitives::GeomWithData};
use serde::{Deserialize, Serialize};

const EARTH_RADIUS_KM: f64 = 6371.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub gauge_id: String,
    pub lon: f64,
    pub lat: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Points(Vec<Site>),
    Grid(Grid),
}

/// Cartesian coordinates in km from the Earth's centre, so the poles and the antimeridian are not special.
pub type Position = [f32; 3];

pub fn position_km([lon, lat]: [f64; 2]) -> Position {
    let (lon, lat) = (lon.to_radians(), lat.to_radians());
    [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()].map(|unit| (EARTH_RADIUS_KM * unit) as f32)
}

impl Layout {
    pub fn cells(&self) -> usize {
        match self {
            Self::Points(sites) => sites.len(),
            Self::Grid(grid) => grid.cells(),
        }
    }

    /// Longitude and latitude.
    pub fn centres(&self) -> Vec<[f64; 2]> {
        match self {
            Self::Points(sites) => sites.iter().map(|site| [site.lon, site.lat]).collect(),
            Self::Grid(grid) => (0..grid.cells()).map(|cell| grid.centre(cell)).collect(),
        }
    }

    pub(crate) fn positions(&self) -> Vec<Position> {
        self.centres().into_iter().map(position_km).collect()
    }

    /// Each cell's area divided by the mean area. Every point has an area of 1.
    pub fn areas(&self) -> Vec<f32> {
        let Self::Grid(grid) = self else { return vec![1.0; self.cells()] };
        let areas = || (0..grid.cells()).map(|cell| grid.area_sr(cell));
        let mean = areas().sum::<f64>() / grid.cells() as f64;
        areas().map(|area| (area / mean) as f32).collect()
    }
}

/// For each of the `queries`, the indices of the nearest `count` of the `places`, nearest first.
pub fn nearest(places: &[Position], queries: &[Position], count: usize) -> Vec<Vec<u32>> {
    let tree = RTree::bulk_load(
        places.iter().zip(0..).map(|(&place, index)| GeomWithData::new(place, index)).collect(),
    );
    queries
        .iter()
        .map(|&query| tree.nearest_neighbor_iter(query).take(count).map(|found| found.data).collect())
        .collect()
}
