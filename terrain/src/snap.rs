//! Finds the river that a point stands for. The cell under a gauge often misses it.

use gauges::{Cell, Window};
use geo::{Distance, Haversine};

use crate::{Directions, Error, Result, upstream_area::Drainage};

/// Two areas are those of the same basin if they differ by less than this factor.
pub const AREA_TOLERANCE: f64 = 1.25;
/// How far a river is looked for, in km and in cells, whichever is further.
const WIDE: (f64, i32) = (1.5, 2);
/// Without a stated area, a stream this near is taken before any other.
const NEAR: (f64, i32) = (0.3, 1);
/// A cell is on a stream if it drains this many km² and this many cells.
const STREAM: (f64, f64) = (1.0, 20.0);
/// A tributary is offered as a choice if it has this share of the main river's area.
const TRIBUTARY_SHARE: f64 = 0.1;
const MAX_RIVERS: usize = 6;
/// The furthest cell must match a stated area better than the nearest by this share.
const DISTANCE_COST: f64 = 0.02;

/// A cell at which a basin could end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlet {
    pub cell: Cell,
    /// The longitude and latitude of its centre.
    pub position: [f64; 2],
    pub area_km2: f64,
    pub distance_km: f64,
}

#[derive(Debug)]
pub struct Snapped {
    pub best: Outlet,
    /// The other rivers that the point could stand for, the nearest first.
    pub others: Vec<Outlet>,
    /// Whether `best` is the cell under the point.
    pub is_at_point: bool,
    /// False if an area was stated, and `best` does not have it.
    pub has_stated_area: bool,
}

/// The land around a point.
struct Surroundings {
    window: Window,
    drainage: Drainage,
    /// The nearest comes first.
    outlets: Vec<Outlet>,
}

fn mismatch(a_km2: f64, b_km2: f64) -> f64 {
    (a_km2 / b_km2).ln().abs()
}

impl Directions<'_> {
    /// `position` is a longitude and a latitude.
    pub fn snap(&mut self, position: [f64; 2], stated_km2: Option<f64>) -> Result<Snapped> {
        let own = self.grid.cell_at(position).ok_or(Error::NoLand)?;
        let around = self.surroundings(own, position)?;
        let cell_km2 = self.cell_area_km2(own.row);
        let mut rivers = around.rivers(own, self.within_reach(own, NEAR), STREAM.0.max(STREAM.1 * cell_km2));
        let mut has_stated_area = true;
        if let Some(stated_km2) = stated_km2 {
            let matches = around.matches(stated_km2);
            let area_km2 = matches[0].area_km2;
            has_stated_area = mismatch(area_km2, stated_km2) < AREA_TOLERANCE.ln()
                || (area_km2 - stated_km2).abs() < cell_km2;
            rivers =
                if has_stated_area { matches } else { around.distinct([&matches[..1], &rivers].concat()) };
        }
        let is_too_large = |outlet: &Outlet| outlet.area_km2.is_infinite();
        let needs_larger =
            is_too_large(&rivers[0]) || stated_km2.is_none() && rivers.iter().any(is_too_large);
        rivers.retain(|outlet| !is_too_large(outlet));
        if needs_larger {
            return Err(Error::BasinTooLarge { max_cells: self.max_cells, smaller: rivers });
        }
        let best = rivers.remove(0);
        Ok(Snapped { best, others: rivers, is_at_point: best.cell == own, has_stated_area })
    }

    fn within_reach(&self, own: Cell, (reach_km, least_cells): (f64, i32)) -> Window {
        const KM_PER_DEGREE: f64 = 111.2;
        // These limits hold near a pole, and on a grid of a few metres.
        let most_cells = (self.grid.columns / 2 - 1).clamp(least_cells, 1000);
        let width_deg = self.grid.cell_width_deg * self.grid.centre(own)[1].to_radians().cos();
        let cells = |degrees: f64| {
            ((reach_km / KM_PER_DEGREE / degrees).round() as i32).clamp(least_cells, most_cells)
        };
        Window::around(own, [self.grid.cell_height_deg, width_deg].map(cells))
    }

    fn surroundings(&mut self, own: Cell, position: [f64; 2]) -> Result<Surroundings> {
        let window = self.within_reach(own, WIDE);
        let drainage = self.drainage(window)?;
        let outlet = |(cell, &area_km2)| {
            let centre = self.grid.centre(cell);
            let distance_km = Haversine.distance(centre.into(), position.into()) / 1e3;
            Outlet { cell, position: centre, area_km2, distance_km }
        };
        let mut outlets: Vec<Outlet> = window.cells().zip(&drainage.areas_km2).map(outlet).collect();
        outlets.retain(|outlet| outlet.area_km2 > 0.0);
        outlets.sort_by(|a, b| a.distance_km.total_cmp(&b.distance_km));
        if outlets.is_empty() { Err(Error::NoLand) } else { Ok(Surroundings { window, drainage, outlets }) }
    }
}

impl Surroundings {
    /// The nearest cell of each river that the point could stand for. There is at least one.
    fn rivers(&self, own: Cell, near: Window, stream_km2: f64) -> Vec<Outlet> {
        let largest_in = |window: Window| {
            let inside = self.outlets.iter().filter(|outlet| window.index(outlet.cell).is_some());
            inside.map(|outlet| outlet.area_km2).fold(0.0, f64::max)
        };
        let searched = if largest_in(near) >= stream_km2 { near } else { self.window };
        let (main_km2, widest_km2) = (largest_in(searched), largest_in(self.window));
        let is_river = |outlet: &Outlet| {
            searched.index(outlet.cell).is_some() && outlet.area_km2 >= TRIBUTARY_SHARE * main_km2
                || outlet.cell == own && outlet.area_km2 >= stream_km2
                // A point on a brook may have been meant for the far larger river beside it.
                || main_km2 < TRIBUTARY_SHARE * widest_km2 && outlet.area_km2 * AREA_TOLERANCE >= widest_km2
        };
        self.distinct(self.outlets.iter().copied().filter(is_river))
    }

    /// The cell that matches an area best, and then the best cell of any other river or reach that matches about as well.
    fn matches(&self, stated_km2: f64) -> Vec<Outlet> {
        let furthest_km = self.outlets[self.outlets.len() - 1].distance_km.max(f64::MIN_POSITIVE);
        let cost = |outlet: &Outlet| {
            mismatch(outlet.area_km2, stated_km2) + DISTANCE_COST * outlet.distance_km / furthest_km
        };
        let mut all = self.outlets.clone();
        all.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        let limit = (2.0 * cost(&all[0])).min(AREA_TOLERANCE.ln());
        let rivals = all[1..].iter().take_while(|outlet| cost(outlet) < limit);
        self.distinct([all[0]].into_iter().chain(rivals.copied()))
    }

    fn is_same_river(&self, a: &Outlet, b: &Outlet) -> bool {
        let indices = self.window.index(a.cell).zip(self.window.index(b.cell));
        indices.is_some_and(|(a, b)| self.drainage.is_same_river(a, b))
    }

    /// Keeps the first of all outlets that lie on one river and have about the same area.
    fn distinct(&self, outlets: impl IntoIterator<Item = Outlet>) -> Vec<Outlet> {
        let mut kept: Vec<Outlet> = Vec::new();
        for outlet in outlets {
            let differs = |known: &Outlet| {
                mismatch(known.area_km2, outlet.area_km2) >= AREA_TOLERANCE.ln()
                    || !self.is_same_river(known, &outlet)
            };
            if kept.len() < MAX_RIVERS && kept.iter().all(differs) {
                kept.push(outlet);
            }
        }
        kept
    }
}
