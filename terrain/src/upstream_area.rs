//! The area that drains through each cell of a window.

use gauges::Window;

use crate::{
    Directions, Result,
    encoding::{END, NO_DATA, STEPS},
};

const NOWHERE: u32 = u32::MAX;

/// Both lists have one value for each cell of the window.
pub(crate) struct Drainage {
    /// Zero where there is no data, and infinite for a basin that is too large.
    pub areas_km2: Vec<f64>,
    /// The index of the next cell downstream that lies in the window.
    next: Vec<u32>,
}

impl Drainage {
    pub fn is_same_river(&self, a: usize, b: usize) -> bool {
        let reaches = |from: usize, to: usize| {
            let path = std::iter::successors(Some(from as u32), |&at| self.next.get(at as usize).copied());
            path.take(self.next.len()).any(|at| at as usize == to)
        };
        reaches(a, b) || reaches(b, a)
    }
}

impl Directions<'_> {
    /// For each cell of the window, row by row. The areas include all that flows in from outside the window.
    pub fn upstream_areas_km2(&mut self, window: Window) -> Result<Vec<f64>> {
        Ok(self.drainage(window)?.areas_km2)
    }

    pub(crate) fn drainage(&mut self, window: Window) -> Result<Drainage> {
        let mut drainage = self.own_drainage(window)?;
        self.add_inflows(window, &mut drainage)?;
        accumulate(&mut drainage);
        Ok(drainage)
    }

    /// Each cell has its own area only.
    fn own_drainage(&mut self, window: Window) -> Result<Drainage> {
        let directions = self.within(window)?;
        let (mut areas_km2, mut next) =
            (Vec::with_capacity(directions.len()), Vec::with_capacity(directions.len()));
        for (row, directions) in (0..).zip(directions.chunks(window.columns as usize)) {
            let area_km2 = self.cell_area_km2(window.north_west.row + row);
            areas_km2.extend(directions.iter().map(|&to| if to == NO_DATA { 0.0 } else { area_km2 }));
            next.extend(directions.iter().zip(0..).map(|(&to, column)| {
                let cell = window.north_west.moved([row, column]).moved(STEPS[usize::from(to % 8)]);
                window.index(cell).filter(|_| to < END).map_or(NOWHERE, |index| index as u32)
            }));
        }
        Ok(Drainage { areas_km2, next })
    }

    fn add_inflows(&mut self, window: Window, Drainage { areas_km2, next }: &mut Drainage) -> Result<()> {
        let mut border: Vec<_> = window.border().collect();
        border.sort_unstable();
        border.dedup();
        for (cell, index) in border.into_iter().filter_map(|cell| Some((cell, window.index(cell)?))) {
            if areas_km2[index] > 0.0 {
                let is_outside = |upstream| {
                    // A river can leave the window and come back. It then goes on at this cell.
                    window.index(upstream).inspect(|&exit| next[exit] = index as u32).is_none()
                };
                areas_km2[index] = self.upstream(cell, is_outside)?.area_km2;
            }
        }
        Ok(())
    }
}

/// From each source, passes the area downstream as far as the next confluence that still waits for a tributary.
fn accumulate(Drainage { areas_km2, next }: &mut Drainage) {
    const DONE: u32 = u32::MAX;
    let mut awaited = vec![0_u32; next.len()];
    for &to in next.iter().filter(|&&to| to != NOWHERE) {
        awaited[to as usize] += 1;
    }
    for mut at in 0..next.len() {
        while awaited[at] == 0 && next[at] != NOWHERE {
            let to = next[at] as usize;
            areas_km2[to] += areas_km2[at];
            (awaited[at], awaited[to], at) = (DONE, awaited[to] - 1, to);
        }
    }
}
