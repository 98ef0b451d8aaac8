//! UNETR++ (Shaker et al. 2024): an encoder and decoder of blocks that pair attention over places
//! with attention over channels. The two share their queries and keys.

use candle_core::{D, Module, Result, Tensor};
use candle_nn::ops::softmax;
use learn::Weights;

use super::{
    Backbone,
    plane::{Patches, Plane, Tiles, by_head, by_place},
};
use crate::layers::{Dense, Edges, Mlp, rms_norm};

const HEADS: usize = 4;
/// Keys and values are projected down to this many tokens, which keeps the cost linear in the grid.
const SUMMARIES: usize = 16;

struct Block {
    /// `[places, SUMMARIES]`
    summaries: Tensor,
    query: Dense,
    key: Dense,
    /// The value projections for spatial attention and for channel attention.
    values: [Dense; 2],
    /// `[HEADS, 1, 1]`
    sharpness: Tensor,
    merge: Dense,
    neighbours: Edges,
    /// `[3 × 3, channels]`: a depthwise convolution.
    kernel: Tensor,
    mlp: Mlp,
}

impl Block {
    fn new(weights: &mut Weights, name: &str, plane: Plane, width: usize) -> Result<Self> {
        let mut dense =
            |part: &str, inputs, gain| Dense::new(weights, &format!("{name}.{part}"), [inputs, width], gain);
        Ok(Self {
            query: dense("query", width, 1.0)?,
            key: dense("key", width, 1.0)?,
            values: [dense("place_value", width, 1.0)?, dense("channel_value", width, 1.0)?],
            merge: dense("merge", 2 * width, 0.5)?,
            summaries: weights
                .get(&format!("{name}.summaries"), &[plane.count(), SUMMARIES], 1.0, |_| 0.0)?,
            sharpness: weights.get(&format!("{name}.sharpness"), &[HEADS, 1, 1], 0.0, |_| 1.0)?,
            kernel: weights.get(&format!("{name}.kernel"), &[9, width], 0.5, |_| 0.0)?,
            mlp: Mlp::new(weights, name, width)?,
            neighbours: Edges::new(&plane.neighbours()),
        })
    }
}

impl Module for Block {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        let ((batch, places, width), input) = (patches.dims3()?, rms_norm(patches)?);
        // [batch, HEADS, places, channels]
        let project = |dense: &Dense| by_head(&input.apply(dense)?, HEADS);
        let (queries, keys) = (project(&self.query)?, project(&self.key)?.t()?.contiguous()?);
        // From [batch, HEADS, channels, places] to [batch, HEADS, channels, SUMMARIES].
        let summed = |all: &Tensor| {
            (all.reshape(((), places))?.matmul(&self.summaries)? / (places as f64).sqrt())?.reshape((
                batch,
                HEADS,
                (),
                SUMMARIES,
            ))
        };
        let scores = (queries.matmul(&summed(&keys)?)? / ((width / HEADS) as f64).sqrt())?;
        let spatial = softmax(&scores, D::Minus1)?.matmul(&summed(&project(&self.values[0])?.t()?)?.t()?)?;

        // [batch, HEADS, channels, channels]
        let similarity =
            (rms_norm(&queries.t()?.contiguous()?)?.matmul(&rms_norm(&keys)?.t()?)? * (4.0 / places as f64))?;
        let channelwise = project(&self.values[1])?
            .matmul(&softmax(&similarity.broadcast_mul(&self.sharpness)?, D::Minus1)?.t()?)?;

        let patches = (patches
            + Tensor::cat(&[by_place(&spatial)?, by_place(&channelwise)?], 2)?.apply(&self.merge)?)?;
        let kernel = self.kernel.broadcast_left(places)?.flatten_to(1)?;
        self.neighbours.sum(&rms_norm(&patches)?, &kernel)?.apply(&self.mlp)? + patches
    }
}

impl Backbone for Block {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        patches.apply(self)
    }
}

pub struct Unetr {
    encode: Block,
    coarse: Patches<Block>,
    decode: Block,
}

impl Unetr {
    pub fn new(weights: &mut Weights, plane: Plane, width: usize) -> Result<Self> {
        let merged = Tiles::new(plane, 2, 0)?;
        let coarse = Block::new(weights, "coarse", merged.plane, width)?;
        Ok(Self {
            encode: Block::new(weights, "encode", plane, width)?,
            coarse: Patches::new(weights, "coarse", merged, [width; 2], coarse)?,
            decode: Block::new(weights, "decode", plane, width)?,
        })
    }
}

impl Backbone for Unetr {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        let patches = patches.apply(&self.encode)?;
        (self.coarse.forward(&patches)? + patches)?.apply(&self.decode)
    }
}
