//! Finds the gauges that lie in another gauge's basin.

use gauges::Gauge;
use geo::{BoundingRect, Intersects, MultiPolygon, Point};
use rstar::{AABB, RTree, primitives::GeomWithData};

/// A gauge with more than this share of another's area is the same place under a second id.
const MAX_AREA_SHARE: f64 = 0.99;

pub struct Nesting<'a> {
    gauges: &'a [Gauge],
    positions: RTree<GeomWithData<[f64; 2], usize>>,
}

impl<'a> Nesting<'a> {
    pub fn new(gauges: &'a [Gauge]) -> Self {
        let point = |(index, gauge): (usize, &Gauge)| GeomWithData::new([gauge.lon, gauge.lat], index);
        Self { gauges, positions: RTree::bulk_load(gauges.iter().enumerate().map(point).collect()) }
    }

    /// The smaller gauges in the basin of this gauge, if they have at least `least_share` of its area.
    pub fn upstream_of(&self, gauge: &Gauge, basin: &MultiPolygon, least_share: f64) -> Vec<&'a Gauge> {
        let Some(bounds) = basin.bounding_rect() else { return Vec::new() };
        let near =
            self.positions.locate_in_envelope(AABB::from_corners(bounds.min().into(), bounds.max().into()));
        near.map(|point| &self.gauges[point.data])
            .filter(|other| (least_share..MAX_AREA_SHARE).contains(&(other.area_km2 / gauge.area_km2)))
            .filter(|other| basin.intersects(&Point::new(other.lon, other.lat)))
            .collect()
    }
}
