//! A basin's outline in longitude and latitude, cut at the antimeridian as GeoJSON has it.

use geo::{
    BooleanOps, BoundingRect, Closest, Contains, Coord, Distance, GeodesicArea, Geometry, Haversine,
    HaversineClosestPoint, InteriorPoint, LineString, MultiPolygon, Orient, Point, Polygon, Rect, Translate,
    orient::Direction,
};

/// A basin is sampled on a lattice with this many points along each side of its bounding box.
const LATTICE: usize = 48;

fn wrap_longitude_near(lon: f64, to: f64) -> f64 {
    lon + 360.0 * ((to - lon) / 360.0).round()
}

/// The coordinates of a GeoJSON `MultiPolygon`: polygons, their rings, and each point's longitude and latitude.
pub type Rings = Vec<Vec<Vec<[f64; 2]>>>;

pub fn from_rings(parts: Rings) -> MultiPolygon {
    let polygon = |rings: Vec<Vec<[f64; 2]>>| {
        let mut rings = rings.into_iter().map(LineString::from);
        Some(Polygon::new(rings.next()?, rings.collect()))
    };
    parts.into_iter().filter_map(polygon).collect()
}

pub fn to_rings(outline: &MultiPolygon) -> Rings {
    let ring = |ring: &LineString| ring.coords().map(|point| [point.x, point.y]).collect();
    outline
        .iter()
        .map(|part| [part.exterior()].into_iter().chain(part.interiors()).map(ring).collect())
        .collect()
}

/// The normalised outline of a polygon or a multipolygon, and `None` for any other geometry.
pub fn from_geometry(geometry: Geometry) -> Option<MultiPolygon> {
    match geometry {
        Geometry::Polygon(polygon) => Some(normalised(&polygon.into())),
        Geometry::MultiPolygon(polygons) => Some(normalised(&polygons)),
        _ => None,
    }
}

/// Cuts polygons at the antimeridian and orients their rings. The input's longitudes may jump at 180° or pass it.
pub fn normalised(outline: &MultiPolygon) -> MultiPolygon {
    let cut = |part: &Polygon| {
        let start = part.exterior().0.first().map_or(0.0, |first| wrap_longitude_near(first.x, 0.0));
        let unbroken = |ring: &LineString| -> LineString {
            let step = |last: &mut f64, point: &Coord| {
                *last = wrap_longitude_near(point.x, *last);
                Some(Coord { x: *last, y: point.y })
            };
            ring.coords().scan(start, step).collect()
        };
        let whole = Polygon::new(unbroken(part.exterior()), part.interiors().iter().map(unbroken).collect());
        if whole.exterior().coords().all(|point| point.x.abs() <= 180.0) {
            return vec![whole];
        }
        let world = Rect::new((-180.0, -90.0), (180.0, 90.0)).to_polygon();
        [0.0, 360.0, -360.0]
            .into_iter()
            .flat_map(|turn| whole.translate(turn, 0.0).intersection(&world))
            .collect()
    };
    outline.iter().flat_map(cut).collect::<MultiPolygon>().orient(Direction::Default)
}

pub fn area_km2(outline: &MultiPolygon) -> f64 {
    outline.geodesic_area_signed().abs() / 1e6
}

/// The distance from a longitude and latitude to the outline. It is zero inside.
pub fn distance_km(outline: &MultiPolygon, position: [f64; 2]) -> f64 {
    let point = Point::from(position);
    match outline.haversine_closest_point(&point) {
        Closest::SinglePoint(closest) => Haversine.distance(point, closest) / 1e3,
        _ => 0.0,
    }
}

/// Longitude and latitude of points that each stand for an equal share of the basin.
pub fn spread_points(outline: &MultiPolygon, count: usize) -> Vec<[f64; 2]> {
    let Some(inner) = outline.interior_point() else { return Vec::new() };
    let beside = |part: &Polygon| {
        let lon = part.exterior().0.first().map_or(0.0, |first| first.x);
        part.translate(wrap_longitude_near(lon, inner.x()) - lon, 0.0)
    };
    let joined: MultiPolygon = outline.iter().map(beside).collect();
    let Some(bounds) = joined.bounding_rect() else { return Vec::new() };
    // Even steps in the sine of the latitude give each point the same area.
    let [south, north] = [bounds.min().y, bounds.max().y].map(|lat| lat.to_radians().sin());
    let share = |step: usize| (step as f64 + 0.5) / LATTICE as f64;
    let lattice = (0..LATTICE * LATTICE).map(|index| {
        let sine = south + (north - south) * share(index / LATTICE);
        [bounds.min().x + bounds.width() * share(index % LATTICE), sine.asin().to_degrees()]
    });
    let mut inside: Vec<[f64; 2]> = lattice.filter(|&point| joined.contains(&Coord::from(point))).collect();
    if inside.is_empty() {
        inside.push([inner.x(), inner.y()]);
    }
    let count = count.clamp(1, inside.len());
    centres(&mut inside, count).into_iter().map(|[lon, lat]| [wrap_longitude_near(lon, 0.0), lat]).collect()
}

/// Splits the points recursively across their longer side into `count` equal groups, and returns their centres.
fn centres(points: &mut [[f64; 2]], count: usize) -> Vec<[f64; 2]> {
    let centre = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    if count == 1 {
        return vec![centre];
    }
    let spread = |axis: usize| points.iter().map(|point| (point[axis] - centre[axis]).abs()).sum::<f64>();
    let axis = usize::from(spread(1) > spread(0) * centre[1].to_radians().cos());
    points.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
    let (first, second) = points.split_at_mut(points.len() * (count / 2) / count);
    [centres(first, count / 2), centres(second, count - count / 2)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_basin_across_the_antimeridian_is_like_any_other() {
        for east in [-179.5, 180.5] {
            let ring = vec![(179.5, -0.5), (179.5, 0.5), (east, 0.5), (east, -0.5)];
            let outline = normalised(&Polygon::new(ring.into(), Vec::new()).into());
            assert_eq!(outline.0.len(), 2);
            // A degree is 111.32 km along the equator and 110.57 km across it.
            assert!((area_km2(&outline) - 111.32 * 110.57).abs() < 5.0);
            let points = spread_points(&outline, 4);
            assert_eq!(points.len(), 4);
            assert!(
                points.iter().all(|[lon, lat]| (lon.abs() - 179.75).abs() + (lat.abs() - 0.25).abs() < 1e-3)
            );
            assert_eq!(points.iter().filter(|[lon, _]| *lon > 0.0).count(), 2);
        }
    }
}
