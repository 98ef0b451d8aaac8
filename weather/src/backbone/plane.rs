//! Cutting a grid of any size into patches and windows.

use candle_core::{Result, Tensor};
use gauges::Grid;
use learn::{Weights, device};

use super::Backbone;
use crate::layers::Dense;

/// Patches are about this wide, so that a few layers reach as far as a day's weather travels.
const PATCH_DEGREES: f64 = 2.0;
/// For this index, candle selects a row of zeros.
pub const EMPTY: u32 = u32::MAX;

/// Cells or patches, row by row.
#[derive(Clone, Copy)]
pub struct Plane {
    pub rows: usize,
    pub columns: usize,
    pub wraps: bool,
}

impl Plane {
    pub fn count(self) -> usize {
        self.rows * self.columns
    }

    /// The 3 × 3 neighbourhood of each place. Past an edge that does not wrap, the edge is repeated.
    pub fn neighbours(self) -> Vec<Vec<u32>> {
        let around = |place: usize| {
            let one = |offset: usize| {
                let row = (place / self.columns + offset / 3).clamp(1, self.rows) - 1;
                let column = place % self.columns + offset % 3;
                let column = if self.wraps {
                    (column + self.columns - 1) % self.columns
                } else {
                    column.clamp(1, self.columns) - 1
                };
                (row * self.columns + column) as u32
            };
            (0..9).map(one).collect()
        };
        (0..self.count()).map(around).collect()
    }
}

/// Squares that cover a plane. Those at an edge may be partly empty.
pub struct Tiles {
    /// The coarser plane that has one place per square.
    pub plane: Plane,
    /// `[tiles × side²]`: the place in each slot, or [`EMPTY`].
    pub places: Vec<u32>,
    gather: Tensor,
    /// For each place, its slot.
    scatter: Tensor,
}

impl Tiles {
    /// The squares start `shift` places south and west of the corner.
    pub fn new(plane: Plane, side: usize, shift: usize) -> Result<Self> {
        let span = plane.columns + if plane.wraps { 0 } else { shift };
        let tiled =
            Plane { rows: (plane.rows + shift).div_ceil(side), columns: span.div_ceil(side), ..plane };
        let slot = |place: usize| {
            let (row, column) = (place / plane.columns + shift, (place % plane.columns + shift) % span);
            ((row / side * tiled.columns + column / side) * side + row % side) * side + column % side
        };
        let mut places = vec![EMPTY; tiled.count() * side * side];
        for place in 0..plane.count() {
            places[slot(place)] = place as u32;
        }
        let scatter = Tensor::from_iter((0..plane.count()).map(|place| slot(place) as u32), device())?;
        Ok(Self { plane: tiled, gather: Tensor::new(places.as_slice(), device())?, places, scatter })
    }

    /// From `[batch, places, channels]` to `[batch, tiles, side² × channels]`.
    pub fn split(&self, places: &Tensor) -> Result<Tensor> {
        places.contiguous()?.index_select(&self.gather, 1)?.reshape((places.dim(0)?, self.plane.count(), ()))
    }

    /// The inverse of [`Self::split`]. It accepts any shape with the batch first and the same element order.
    pub fn join(&self, tiles: &Tensor) -> Result<Tensor> {
        tiles.contiguous()?.reshape((tiles.dim(0)?, self.places.len(), ()))?.index_select(&self.scatter, 1)
    }
}

/// Wraps a backbone that works on a coarser plane, with patch embedding before it and recovery after it.
pub struct Patches<Inner> {
    tiles: Tiles,
    embed: Dense,
    inner: Inner,
    recover: Dense,
}

impl<Inner> Patches<Inner> {
    /// `widths` are the channels of a place and of a patch.
    pub fn new(
        weights: &mut Weights,
        name: &str,
        tiles: Tiles,
        widths: [usize; 2],
        inner: Inner,
    ) -> Result<Self> {
        let flat = tiles.places.len() / tiles.plane.count() * widths[0];
        Ok(Self {
            embed: Dense::new(weights, &format!("{name}.embed"), [flat, widths[1]], 1.0)?,
            recover: Dense::new(weights, &format!("{name}.recover"), [widths[1], flat], 0.5)?,
            tiles,
            inner,
        })
    }

    pub fn around(
        weights: &mut Weights,
        grid: &Grid,
        width: usize,
        inner: fn(&mut Weights, Plane, usize) -> Result<Inner>,
    ) -> Result<Self> {
        let side = (PATCH_DEGREES / (grid.lats[1] - grid.lats[0])).round().clamp(2.0, 8.0) as usize;
        let tiles = Tiles::new(
            Plane { rows: grid.lats.len(), columns: grid.lons.len(), wraps: grid.wraps() },
            side,
            0,
        )?;
        let inner = inner(weights, tiles.plane, 2 * width)?;
        Self::new(weights, "patches", tiles, [width, 2 * width], inner)
    }
}

impl<Inner: Backbone> Backbone for Patches<Inner> {
    fn forward(&self, places: &Tensor) -> Result<Tensor> {
        self.tiles
            .join(&self.inner.forward(&self.tiles.split(places)?.apply(&self.embed)?)?.apply(&self.recover)?)
    }
}

/// From `[batch, places, heads × channels]` to `[batch, heads, places, channels]`.
pub fn by_head(places: &Tensor, heads: usize) -> Result<Tensor> {
    places.reshape((places.dim(0)?, places.dim(1)?, heads, ()))?.transpose(1, 2)?.contiguous()
}

/// The inverse of [`by_head`].
pub fn by_place(heads: &Tensor) -> Result<Tensor> {
    heads.transpose(1, 2)?.flatten_from(2)
}
