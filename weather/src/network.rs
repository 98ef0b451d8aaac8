//! The network over all cells: a per-cell encoder, a backbone that mixes cells, and a per-cell decoder.

use candle_core::{Result, Tensor};
use learn::Weights;
use serde::{Deserialize, Serialize};

use crate::{
    BackboneKind, Layout,
    backbone::{Backbone, Mesh},
    layers::{Dense, Mlp},
};

/// The width of each cell's learned embedding, which represents its position and terrain.
const EMBEDDING_WIDTH: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub backbone: BackboneKind,
    /// The number of channels per cell.
    pub width: usize,
    mesh: Mesh,
}

impl Config {
    pub fn new(backbone: BackboneKind, width: usize, layout: &Layout) -> Self {
        let mesh =
            if backbone == BackboneKind::Graph { Mesh::over(&layout.positions()) } else { Mesh::default() };
        Self { backbone, width, mesh }
    }
}

pub struct Network {
    embedding: Tensor,
    encode: Dense,
    before: Mlp,
    backbone: Box<dyn Backbone>,
    after: Mlp,
    decode: Dense,
}

impl Network {
    pub fn new(
        config: &Config,
        layout: &Layout,
        [inputs, outputs]: [usize; 2],
        weights: &mut Weights,
    ) -> Result<Self> {
        let width = config.width;
        Ok(Self {
            embedding: weights.get("embedding", &[layout.cells(), EMBEDDING_WIDTH], 0.1, |_| 0.0)?,
            encode: Dense::new(weights, "encode", [inputs + EMBEDDING_WIDTH, width], 1.0)?,
            before: Mlp::new(weights, "before", width)?,
            backbone: config.backbone.build(layout, &config.mesh, width, weights)?,
            after: Mlp::new(weights, "after", width)?,
            decode: Dense::new(weights, "decode", [width, outputs], 0.2)?,
        })
    }

    /// Concatenates the `parts` into `[batch, cells, inputs]`, and returns `[batch, cells, outputs]`.
    pub fn forward(&self, parts: &[Tensor]) -> Result<Tensor> {
        let embedding = self.embedding.broadcast_left(parts[0].dim(0)?)?.contiguous()?;
        let cells = Tensor::cat(&[parts, &[embedding]].concat(), 2)?.apply(&self.encode)?;
        let cells = (cells.apply(&self.before)? + cells)?;
        let cells = (self.backbone.forward(&cells)? + cells)?;
        (cells.apply(&self.after)? + cells)?.apply(&self.decode)
    }
}
