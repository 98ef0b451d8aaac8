//! Who hears from whom. In each layer a point has one neighbour in each compass direction, so the
//! network can tell upwind from downwind, and its cost grows only linearly with the points.

use geo::{Destination, Haversine};
use rayon::prelude::*;

use crate::domain::Point;

pub const DIRECTIONS: usize = 6;
/// How far each layer looks. A day's weather travels about as far as the first.
pub const REACHES_KM: [f64; 3] = [900.0, 400.0, 120.0];
const EARTH_RADIUS_KM: f64 = 6371.0;

/// In km from the Earth's centre, where neither the poles nor the antimeridian are special.
pub fn position_km(lon: f64, lat: f64) -> [f32; 3] {
    let (lon, lat) = (lon.to_radians(), lat.to_radians());
    [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()].map(|unit| (EARTH_RADIUS_KM * unit) as f32)
}

/// `[layer][points × DIRECTIONS]`: the point nearest to the spot that lies the layer's reach away
/// in each direction. At the edge of the domain, or alone, that is the point itself.
pub fn neighbours(points: &[Point]) -> Vec<Vec<u32>> {
    let positions: Vec<[f32; 3]> = points.iter().map(|point| position_km(point.lon, point.lat)).collect();
    let nearest = |spot: geo::Point| {
        let spot = position_km(spot.x(), spot.y());
        let distance = |other: &[f32; 3]| other.iter().zip(spot).map(|(a, b)| (a - b) * (a - b)).sum::<f32>();
        (0..)
            .zip(positions.iter().map(distance))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(0, |(index, _)| index)
    };
    let layer = |reach_km: f64| {
        let around = |point: &Point| {
            let origin = geo::Point::new(point.lon, point.lat);
            // The bearings are turned so that one is due west, where most weather comes from.
            let bearings =
                (0..DIRECTIONS).map(|step| (270.0 + 360.0 * step as f64 / DIRECTIONS as f64) % 360.0);
            bearings.map(move |bearing| nearest(Haversine.destination(origin, bearing, 1000.0 * reach_km)))
        };
        points.par_iter().flat_map_iter(around).collect()
    };
    REACHES_KM.map(layer).into()
}
