//! Shifted-window attention (Liu et al. 2021), as in Pangu-Weather (Bi et al. 2023) and Swin UNETR. A coarser
//! stage in the middle widens the receptive field.

use candle_core::{D, Module, Result, Tensor};
use candle_nn::ops::softmax;
use learn::{Weights, device};

use super::{
    Backbone,
    plane::{EMPTY, Patches, Plane, Tiles, by_head, by_place},
};
use crate::layers::{Dense, Mlp, rms_norm};

const SIDE: usize = 4;
const SLOTS: usize = SIDE * SIDE;
const HEADS: usize = 4;
/// The number of relative positions of two places in a window, along one axis.
const OFFSETS: usize = 2 * SIDE - 1;

struct Block {
    windows: Tiles,
    /// `[windows, 1, 1, SLOTS]`: the attention mask, very negative for the empty slots.
    mask: Tensor,
    /// `[HEADS, OFFSETS²]`
    offset_bias: Tensor,
    /// `[SLOTS × SLOTS]`
    offsets: Tensor,
    /// For queries, keys and values.
    projections: [Dense; 3],
    merge: Dense,
    mlp: Mlp,
}

impl Block {
    fn new(weights: &mut Weights, name: &str, plane: Plane, width: usize, shift: usize) -> Result<Self> {
        let windows = Tiles::new(plane, SIDE, shift)?;
        let mask = windows.places.iter().map(|&place| if place == EMPTY { -1e4_f32 } else { 0.0 });
        let offset = |pair: usize| {
            let (query, key) = (pair / SLOTS, pair % SLOTS);
            ((query / SIDE + SIDE - 1 - key / SIDE) * OFFSETS + query % SIDE + SIDE - 1 - key % SIDE) as u32
        };
        let mut dense =
            |part: &str, gain| Dense::new(weights, &format!("{name}.{part}"), [width, width], gain);
        Ok(Self {
            projections: [dense("query", 0.7)?, dense("key", 0.7)?, dense("value", 1.0)?],
            merge: dense("merge", 0.7)?,
            mlp: Mlp::new(weights, name, width)?,
            offset_bias: weights
                .get(&format!("{name}.offsets"), &[HEADS, OFFSETS * OFFSETS], 0.3, |_| 0.0)?,
            offsets: Tensor::from_iter((0..SLOTS * SLOTS).map(offset), device())?,
            mask: Tensor::from_iter(mask, device())?.reshape(((), 1, 1, SLOTS))?,
            windows,
        })
    }
}

impl Module for Block {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        let ((batch, _, width), input) = (patches.dims3()?, rms_norm(patches)?);
        // [batch × windows, HEADS, SLOTS, channels]
        let project = |part: usize| {
            by_head(
                &self.windows.split(&input.apply(&self.projections[part])?)?.reshape(((), SLOTS, width))?,
                HEADS,
            )
        };
        let scores = (project(0)?.matmul(&project(1)?.t()?)? / ((width / HEADS) as f64).sqrt())?;
        // The factor lets these few weights learn as fast as the rest.
        let bias = (self.offset_bias.index_select(&self.offsets, 1)? * 4.0)?
            .reshape((HEADS, SLOTS, SLOTS))?
            .broadcast_add(&self.mask)?;
        let attention =
            softmax(&scores.reshape((batch, (), HEADS, SLOTS, SLOTS))?.broadcast_add(&bias)?, D::Minus1)?;
        let mixed = by_place(&attention.flatten_to(1)?.matmul(&project(2)?)?)?.reshape((batch, ()))?;
        let patches = (patches + self.windows.join(&mixed)?.apply(&self.merge)?)?;
        rms_norm(&patches)?.apply(&self.mlp)? + patches
    }
}

/// A block with plain windows, and one with shifted ones.
struct Stage([Block; 2]);

impl Stage {
    fn new(weights: &mut Weights, name: &str, plane: Plane, width: usize) -> Result<Self> {
        let mut block = |shift| Block::new(weights, &format!("{name}.shift{shift}"), plane, width, shift);
        Ok(Self([block(0)?, block(SIDE / 2)?]))
    }
}

impl Backbone for Stage {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        patches.apply(&self.0[0])?.apply(&self.0[1])
    }
}

pub struct Swin {
    fine: Stage,
    coarse: Patches<Stage>,
}

impl Swin {
    pub fn new(weights: &mut Weights, plane: Plane, width: usize) -> Result<Self> {
        let merged = Tiles::new(plane, 2, 0)?;
        let coarse = Stage::new(weights, "coarse", merged.plane, width)?;
        Ok(Self {
            fine: Stage::new(weights, "fine", plane, width)?,
            coarse: Patches::new(weights, "coarse", merged, [width; 2], coarse)?,
        })
    }
}

impl Backbone for Swin {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        let patches = patches.apply(&self.fine.0[0])?;
        (self.coarse.forward(&patches)? + patches)?.apply(&self.fine.0[1])
    }
}
