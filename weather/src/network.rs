//! One day's step: encode each point, pass messages over the graph, decode.

use candle_core::{Result, Tensor};
use candle_nn::Linear;
use learn::{Weights, device};
use serde::{Deserialize, Serialize};

use crate::{
    graph::{DIRECTIONS, REACHES_KM},
    noise,
};

/// The season's sine and cosine, the usual precipitation and temperature, a flag that the point
/// was missing, and the noise.
pub const CONTEXT_WIDTH: usize = 5 + noise::FIELDS;
/// Scaled values are held within this, so that no roll-out can run away.
const LIMIT: f32 = 6.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Config {
    pub hidden: usize,
    /// What a point tells each neighbour.
    pub message: usize,
    /// A learned description of each point, which stands for its position.
    pub embedding: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { hidden: 32, message: 8, embedding: 8 }
    }
}

struct Layer {
    neighbours: Vec<u32>,
    send: Linear,
    receive: Linear,
    update: Linear,
}

pub struct Network {
    embedding: Tensor,
    encode: Linear,
    layers: Vec<Layer>,
    decode: Linear,
}

/// Repeats a layer's neighbours for `rows` of whole domains, stacked one after the other.
pub fn stacked(neighbours: &[u32], rows: usize) -> Result<Tensor> {
    let points = neighbours.len() / DIRECTIONS;
    let firsts = (0..rows as u32).step_by(points);
    Tensor::from_iter(firsts.flat_map(|first| neighbours.iter().map(move |index| first + index)), device())
}

impl Network {
    pub fn new(
        config: Config,
        variables: usize,
        neighbours: &[Vec<u32>],
        weights: &mut Weights,
    ) -> Result<Self> {
        let Config { hidden, message, embedding } = config;
        if neighbours.len() != REACHES_KM.len() || neighbours[0].len() < DIRECTIONS {
            candle_core::bail!("the emulator's graph is incomplete");
        }
        let embedded =
            weights.get("embedding", &[neighbours[0].len() / DIRECTIONS, embedding], 0.05, |_| 0.0)?;
        let mut linear = |name: &str, shape, gain| weights.linear(name, shape, gain, |_| 0.0);
        let layer = |(index, neighbours): (usize, &Vec<u32>)| {
            Ok(Layer {
                neighbours: neighbours.clone(),
                send: linear(&format!("layer{index}.send"), [hidden, message], 1.5)?,
                receive: linear(
                    &format!("layer{index}.receive"),
                    [hidden + DIRECTIONS * message, 2 * hidden],
                    1.5,
                )?,
                update: linear(&format!("layer{index}.update"), [2 * hidden, hidden], 0.7)?,
            })
        };
        Ok(Self {
            embedding: embedded,
            layers: neighbours.iter().enumerate().map(layer).collect::<Result<_>>()?,
            encode: linear("encode", [2 * variables + CONTEXT_WIDTH + embedding, hidden], 1.5)?,
            // Rain starts out wet: a member that is always dry would get no gradient.
            decode: weights.linear("decode", [hidden, variables], 0.5, |variable| {
                if variable == 0 { 0.3 } else { 0.0 }
            })?,
        })
    }

    /// From two days of `[domains × points, variables]` and `context [domains × points, CONTEXT_WIDTH]`
    /// to the next day. Smooth variables move by a step; rain is given directly.
    pub fn step(&self, before: &Tensor, now: &Tensor, context: &Tensor) -> Result<Tensor> {
        let (rows, variables) = now.dims2()?;
        let smooth = |state: &Tensor| state.narrow(1, 1, variables - 1);
        let log_rain = |state: &Tensor| state.narrow(1, 0, 1)?.affine(3.0, 1.0)?.log();
        let embedding = self.embedding.broadcast_left(rows / self.embedding.dim(0)?)?.flatten_to(1)?;
        let inputs =
            [log_rain(now)?, log_rain(before)?, smooth(now)?, smooth(before)?, context.clone(), embedding];
        let inputs: Vec<Tensor> = inputs.iter().map(Tensor::contiguous).collect::<Result<_>>()?;

        let mut hidden = Tensor::cat(&inputs, 1)?.apply(&self.encode)?;
        for layer in &self.layers {
            // [rows, DIRECTIONS × message]
            let heard = hidden
                .apply(&layer.send)?
                .index_select(&stacked(&layer.neighbours, rows)?, 0)?
                .reshape((rows, ()))?;
            let update =
                Tensor::cat(&[&hidden, &heard], 1)?.apply(&layer.receive)?.relu()?.apply(&layer.update)?;
            hidden = (hidden + update)?;
        }
        let output = hidden.apply(&self.decode)?;

        // Cut off at zero, rain is often exactly none; the square gives it a long tail.
        let wetness = output.narrow(1, 0, 1)?.clamp(0.0, LIMIT)?;
        let rain = (&wetness * wetness.affine(0.5, 1.0)?)?;
        Tensor::cat(&[rain, (smooth(now)? + smooth(&output)?)?.clamp(-LIMIT, LIMIT)?], 1)
    }
}
