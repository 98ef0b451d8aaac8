//! A latitude-longitude grid, and the cells that make up a basin.

use geo::{Area, BooleanOps, BoundingRect, MultiPolygon, Rect};
use serde::{Deserialize, Serialize};

use crate::Variable;

/// A basin with less of its area than this inside the grid is not covered by it.
const MIN_COVERED_SHARE: f64 = 0.5;

/// One daily variable of a grid or a set of points, at one level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub unit: String,
    /// Set if the field is a floodcast variable. Its values are then in that variable's unit.
    pub variable: Option<Variable>,
}

impl From<Variable> for Field {
    fn from(variable: Variable) -> Self {
        Self { name: variable.name().into(), unit: variable.unit().into(), variable: Some(variable) }
    }
}

/// The cells' centres in degrees, at least two each way and rising. Longitudes may run past 180.
/// Cells are numbered from the south-west, row by row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grid {
    pub lats: Vec<f64>,
    pub lons: Vec<f64>,
}

/// Cells, each with its share of a place. The shares sum to 1.
pub type Footprint = Vec<(usize, f32)>;

/// A cell's edges along one axis, halfway to the neighbouring centres.
fn span(centres: &[f64], index: usize) -> [f64; 2] {
    let gap = |after: usize| centres[after + 1] - centres[after];
    let centre = centres[index];
    [centre - gap(index.max(1) - 1) / 2.0, centre + gap(index.min(centres.len() - 2)) / 2.0]
}

impl Grid {
    pub fn cells(&self) -> usize {
        self.lats.len() * self.lons.len()
    }

    /// Whether the last column lies beside the first.
    pub fn wraps(&self) -> bool {
        let ([west, first_east], [_, east]) = (span(&self.lons, 0), span(&self.lons, self.lons.len() - 1));
        (east - west - 360.0).abs() < (first_east - west) / 2.0
    }

    /// Allows for coordinates that one file holds as f32 and another as f64.
    pub fn is_same(&self, other: &Self) -> bool {
        let same =
            |a: &[f64], b: &[f64]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-4);
        same(&self.lats, &other.lats) && same(&self.lons, &other.lons)
    }

    /// Longitude and latitude.
    pub fn centre(&self, cell: usize) -> [f64; 2] {
        [self.lons[cell % self.lons.len()], self.lats[cell / self.lons.len()]]
    }

    pub fn bounds(&self, cell: usize) -> Rect {
        let [west, east] = span(&self.lons, cell % self.lons.len());
        let [south, north] = span(&self.lats, cell / self.lons.len()).map(|lat| lat.clamp(-90.0, 90.0));
        Rect::new((west, south), (east, north))
    }

    pub fn area_sr(&self, cell: usize) -> f64 {
        area_sr(self.bounds(cell))
    }

    /// The cells under the outline, weighted by their area inside it. Without an outline, the gauge's own cell.
    pub fn footprint(&self, lon: f64, lat: f64, outline: Option<&MultiPolygon>) -> Option<Footprint> {
        let Some(outline) = outline.filter(|outline| outline.unsigned_area() > 0.0) else {
            return self
                .touching(Rect::new((lon, lat), (lon, lat)))
                .next()
                .map(|(cell, _)| vec![(cell, 1.0)]);
        };
        let parts = self.touching(outline.bounding_rect()?).map(|(cell, bounds)| {
            let square_degrees = outline.intersection(&bounds.to_polygon()).unsigned_area();
            (cell, square_degrees, square_degrees * area_sr(bounds) / bounds.unsigned_area())
        });
        let parts: Vec<_> = parts.filter(|part| part.1 > 0.0).collect();
        let (covered, total) = parts.iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.1, sum.1 + part.2));
        (covered >= MIN_COVERED_SHARE * outline.unsigned_area())
            .then(|| parts.iter().map(|&(cell, _, area)| (cell, (area / total) as f32)).collect())
    }

    /// The cells that touch a box. Their bounds are shifted by 360° where needed to match the box's longitudes.
    fn touching(&self, area: Rect) -> impl Iterator<Item = (usize, Rect)> {
        let within = |centres: &[f64], low: f64, high: f64| -> Vec<usize> {
            (0..centres.len())
                .filter(|&i| span(centres, i)[0] <= high && low <= span(centres, i)[1])
                .collect()
        };
        [0.0, 360.0, -360.0].into_iter().flat_map(move |turn| {
            let columns = within(&self.lons, area.min().x + turn, area.max().x + turn);
            let rows = within(&self.lats, area.min().y, area.max().y);
            let cells =
                rows.iter().flat_map(|row| columns.iter().map(move |column| row * self.lons.len() + column));
            let turned = |cell| (cell, geo::Translate::translate(&self.bounds(cell), -turn, 0.0));
            cells.map(turned).collect::<Vec<_>>()
        })
    }
}

fn area_sr(bounds: Rect) -> f64 {
    bounds.width().to_radians() * (bounds.max().y.to_radians().sin() - bounds.min().y.to_radians().sin())
}

/// The mean over a footprint. It is NaN if most of the footprint has no value.
pub fn footprint_mean(footprint: &[(usize, f32)], value: impl Fn(usize) -> f32) -> f32 {
    let known =
        footprint.iter().map(|&(cell, share)| (value(cell), share)).filter(|(value, _)| !value.is_nan());
    let (sum, total) = known.fold((0.0, 0.0), |sum, (value, share)| (sum.0 + value * share, sum.1 + share));
    if f64::from(total) >= MIN_COVERED_SHARE { sum / total } else { f32::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn globe() -> Grid {
        let steps = |from: i32, to: i32| (from..=to).map(|step| 10.0 * f64::from(step)).collect();
        Grid { lats: steps(-9, 9), lons: steps(0, 35) }
    }

    fn outline(west: f64, south: f64, east: f64, north: f64) -> MultiPolygon {
        Rect::new((west, south), (east, north)).to_polygon().into()
    }

    #[test]
    fn the_cells_of_a_globe_cover_the_sphere_once() {
        let grid = globe();
        let area: f64 = (0..grid.cells()).map(|cell| grid.area_sr(cell)).sum();
        assert!((area - 4.0 * std::f64::consts::PI).abs() < 1e-9 && grid.wraps());
        assert!(!Grid { lons: grid.lons[1..].to_vec(), ..grid }.wraps());
    }

    #[test]
    fn a_basin_across_longitude_zero_weights_each_cell_by_area() {
        let grid = globe();
        let footprint = grid.footprint(0.0, 0.0, Some(&outline(-8.0, 55.0, -4.0, 75.0))).unwrap();
        let share = |centre| footprint.iter().find(|part| grid.centre(part.0) == centre).unwrap().1;
        let southern = 60_f32.to_radians().cos() / (60_f32.to_radians().cos() + 70_f32.to_radians().cos());
        assert_eq!(footprint.len(), 4);
        assert!((share([350.0, 60.0]) - 0.75 * southern).abs() < 1e-5);
        assert!((share([0.0, 70.0]) - 0.25 * (1.0 - southern)).abs() < 1e-5);
    }

    #[test]
    fn a_place_outside_the_grid_has_no_cells() {
        let grid = Grid { lats: vec![40.0, 50.0], lons: vec![350.0, 360.0] };
        assert_eq!(grid.footprint(-14.0, 46.0, None), Some(vec![(2, 1.0)]));
        assert_eq!(grid.footprint(-16.0, 46.0, None), None);
        assert_eq!(grid.footprint(0.0, 46.0, Some(&outline(4.0, 45.0, 7.0, 46.0))), None);
        assert!(footprint_mean(&[(0, 0.4), (1, 0.6)], |cell| [1.0, f32::NAN][cell]).is_nan());
    }
}
