//! Encode onto a mesh, process up and down its levels, decode: as in GraphCast (Lam et al. 2023)
//! and Hi-LAM (Oskarsson et al. 2023). A message is the sender's state times a weight for each
//! channel that depends on the edge alone, which costs far less than a network on every edge.

use candle_core::{Module, Result, Tensor, bail};
use learn::{Weights, device};

use super::{Backbone, Mesh};
use crate::{
    layers::{Dense, Edges, Mlp},
    layout::Position,
};

const GEOMETRY_WIDTH: usize = 8;
/// The width of each edge's learned embedding, which can represent a mountain range between its ends.
const LEARNED_WIDTH: usize = 8;

struct Messages {
    edges: Edges,
    /// `[edges, GEOMETRY_WIDTH]`
    geometry: Tensor,
    learned: Tensor,
    filter: Dense,
    /// The edge weights `[edges, width]`, computed once when the model is not training.
    cached_weights: Option<Tensor>,
}

/// How far `sender` lies east and north of `receiver`.
fn offset_km(receiver: Position, sender: Position) -> [f32; 2] {
    let ([x, y, z], [dx, dy, dz]) = (receiver, std::array::from_fn(|axis| sender[axis] - receiver[axis]));
    let (lon, lat) = (y.atan2(x), z.atan2(x.hypot(y)));
    [dy * lon.cos() - dx * lon.sin(), dz * lat.cos() - (dx * lon.cos() + dy * lon.sin()) * lat.sin()]
}

impl Messages {
    fn new(
        weights: &mut Weights,
        name: &str,
        [from, to]: [&[Position]; 2],
        senders: &[Vec<u32>],
        width: usize,
    ) -> Result<Self> {
        let edges = Edges::new(senders);
        let is_valid = |incoming: &Vec<u32>| {
            incoming.len() == edges.degree() && incoming.iter().all(|&sender| (sender as usize) < from.len())
        };
        if senders.len() != to.len() || !senders.iter().all(is_valid) {
            bail!("the model's mesh does not fit its cells");
        }
        let geometry = senders.iter().zip(to).flat_map(|(incoming, &receiver)| {
            let offsets: Vec<[f32; 2]> =
                incoming.iter().map(|&sender| offset_km(receiver, from[sender as usize])).collect();
            let mean_km = 1.0
                + offsets.iter().map(|[east, north]| east.hypot(*north)).sum::<f32>() / incoming.len() as f32;
            offsets.into_iter().flat_map(move |offset| {
                let [east, north] = offset.map(|km| (km / mean_km).clamp(-2.0, 2.0));
                let (near, nearer) =
                    ((-east * east - north * north).exp(), (-6.0 * (east * east + north * north)).exp());
                [
                    east,
                    north,
                    east * north,
                    east * east - north * north,
                    2.0 * near,
                    4.0 * nearer,
                    3.0 * east * near,
                    3.0 * north * near,
                ]
            })
        });
        let share = 1.0 / edges.degree() as f32;
        let messages = Self {
            cached_weights: None,
            geometry: Tensor::from_iter(geometry, device())?.reshape(((), GEOMETRY_WIDTH))?,
            learned: weights.get(&format!("{name}.edges"), &[edges.count(), LEARNED_WIDTH], 0.1, |_| 0.0)?,
            filter: Dense::with_bias(
                weights,
                &format!("{name}.filter"),
                [GEOMETRY_WIDTH + LEARNED_WIDTH, width],
                2.0 * share,
                |_| share,
            )?,
            edges,
        };
        Ok(Self {
            cached_weights: (!messages.learned.track_op()).then(|| messages.weights()).transpose()?,
            ..messages
        })
    }

    fn weights(&self) -> Result<Tensor> {
        self.cached_weights
            .clone()
            .map_or_else(|| Tensor::cat(&[&self.geometry, &self.learned], 1)?.apply(&self.filter), Ok)
    }
}

impl Module for Messages {
    fn forward(&self, nodes: &Tensor) -> Result<Tensor> {
        self.edges.sum(nodes, &self.weights()?)
    }
}

/// One round of message passing within a level, with a residual update.
struct Round(Messages, Mlp);

impl Module for Round {
    fn forward(&self, nodes: &Tensor) -> Result<Tensor> {
        nodes + nodes.apply(&self.0)?.apply(&self.1)?
    }
}

struct Level {
    up: Messages,
    widen: Dense,
    /// One round on the way up, and one on the way down.
    rounds: [Round; 2],
    narrow: Dense,
    down: Messages,
}

pub struct Graph(Vec<Level>);

impl Graph {
    pub fn new(weights: &mut Weights, cells: &[Position], mesh: &Mesh, cell_width: usize) -> Result<Self> {
        let (mut levels, mut below, mut below_width, width) = (Vec::new(), cells, cell_width, 2 * cell_width);
        for (index, level) in mesh.0.iter().enumerate() {
            let (name, nodes) = (|part: &str| format!("level{index}.{part}"), level.nodes.as_slice());
            let mut round = |part: &str| {
                let messages = Messages::new(weights, &name(part), [nodes, nodes], &level.across, width)?;
                Result::Ok(Round(messages, Mlp::new(weights, &name(part), width)?))
            };
            levels.push(Level {
                rounds: [round("rising")?, round("falling")?],
                up: Messages::new(weights, &name("up"), [below, nodes], &level.up, below_width)?,
                widen: Dense::new(weights, &name("widen"), [below_width, width], 1.0)?,
                narrow: Dense::new(weights, &name("narrow"), [width, below_width], 0.5)?,
                down: Messages::new(weights, &name("down"), [nodes, below], &level.down, below_width)?,
            });
            (below, below_width) = (nodes, width);
        }
        Ok(Self(levels))
    }
}

/// Passes messages from the nodes `below` up through these levels, and back down.
fn pass_messages(levels: &[Level], below: &Tensor) -> Result<Tensor> {
    let [level, above @ ..] = levels else { bail!("the model's mesh is empty") };
    let nodes = below.apply(&level.up)?.apply(&level.widen)?.apply(&level.rounds[0])?;
    let nodes = if above.is_empty() { nodes } else { (pass_messages(above, &nodes)? + nodes)? };
    nodes.apply(&level.rounds[1])?.apply(&level.narrow)?.apply(&level.down)
}

impl Backbone for Graph {
    fn forward(&self, cells: &Tensor) -> Result<Tensor> {
        pass_messages(&self.0, cells)
    }
}
