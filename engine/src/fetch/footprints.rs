//! The cells of a grid that each gauge's basin covers.

use std::collections::HashMap;

use gauges::{Footprint, Gauge, Grid};
use rayon::prelude::*;
use store::Store;

use crate::Result;

/// The outlines of this many basins are in memory at once.
const GAUGES_PER_CHUNK: usize = 256;

/// For each grid, by gauge id. They are kept because they are slow to compute, and many files share a grid.
#[derive(Default)]
pub(super) struct Footprints(Vec<(Grid, HashMap<String, Footprint>)>);

impl Footprints {
    /// One for each gauge. It is empty if the basin lies outside the grid, and its mean is then NaN.
    pub async fn on(&mut self, grid: &Grid, gauges: &[&Gauge], store: &Store) -> Result<Vec<Footprint>> {
        let index = self.0.iter().position(|(known, _)| known.is_same(grid)).unwrap_or(self.0.len());
        if index == self.0.len() {
            self.0.push((grid.clone(), HashMap::new()));
        }
        let known = &mut self.0[index].1;
        let new: Vec<&Gauge> =
            gauges.iter().copied().filter(|gauge| !known.contains_key(&gauge.id)).collect();
        for gauges in new.chunks(GAUGES_PER_CHUNK) {
            let mut outlines = Vec::new();
            for gauge in gauges {
                outlines.push(store.basin(&gauge.id).await?);
            }
            known.par_extend(gauges.par_iter().zip(outlines).map(|(gauge, outline)| {
                (gauge.id.clone(), grid.footprint(gauge.lon, gauge.lat, outline.as_ref()).unwrap_or_default())
            }));
        }
        Ok(gauges.iter().map(|gauge| known[&gauge.id].clone()).collect())
    }
}
