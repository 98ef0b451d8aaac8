//! A hierarchy of ever coarser nodes over the cells. A model file stores its mesh, because near ties between
//! neighbours could be broken differently on another machine.

use serde::{Deserialize, Serialize};

use crate::layout::{Position, nearest};

/// Each level has this many times fewer nodes than the one below.
const COARSENING: usize = 4;
/// The first level has at least this many nodes, or one per cell if there are fewer cells.
const MIN_FIRST_NODES: usize = 16;
const UP_DEGREE: usize = 8;
const ACROSS_DEGREE: usize = 9;
const DOWN_DEGREE: usize = 4;

/// The levels, finest first. The last level is fully connected.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mesh(pub Vec<Level>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    pub nodes: Vec<Position>,
    /// For each node, its senders on the level below (`up`) and on this level (`across`).
    pub up: Vec<Vec<u32>>,
    pub across: Vec<Vec<u32>>,
    /// For each node of the level below, its senders on this level.
    pub down: Vec<Vec<u32>>,
}

impl Mesh {
    pub fn over(cells: &[Position]) -> Self {
        let first =
            Level::over(cells, cells.len().div_ceil(COARSENING).max(MIN_FIRST_NODES).min(cells.len()));
        let coarser = |Level { nodes, .. }: &Level| {
            (nodes.len() > ACROSS_DEGREE).then(|| Level::over(nodes, nodes.len().div_ceil(COARSENING)))
        };
        Self(std::iter::successors(Some(first), coarser).collect())
    }
}

impl Level {
    fn over(below: &[Position], count: usize) -> Self {
        let clusters = split(below, (0..below.len() as u32).collect(), count);
        let centre = |cluster: &Vec<u32>| {
            std::array::from_fn(|axis| {
                cluster.iter().map(|&index| below[index as usize][axis]).sum::<f32>() / cluster.len() as f32
            })
        };
        let nodes: Vec<Position> = clusters.iter().map(centre).collect();
        // A node's own cluster comes first, so that even an outlying cell has an edge to the mesh.
        let up = clusters.iter().zip(nearest(below, &nodes, UP_DEGREE)).map(|(cluster, near)| {
            let others = near.iter().filter(|index| !cluster.contains(index));
            cluster.iter().chain(others).take(near.len()).copied().collect()
        });
        Self {
            up: up.collect(),
            across: nearest(&nodes, &nodes, ACROSS_DEGREE),
            down: nearest(&nodes, below, DOWN_DEGREE),
            nodes,
        }
    }
}

/// Splits `members` into `count` clusters of about equal size, by recursive cuts across the longest axis.
fn split(places: &[Position], mut members: Vec<u32>, count: usize) -> Vec<Vec<u32>> {
    if count <= 1 {
        return vec![members];
    }
    let length = |axis: usize| {
        let along = || members.iter().map(|&index| places[index as usize][axis]);
        along().fold(f32::MIN, f32::max) - along().fold(f32::MAX, f32::min)
    };
    let axis = (0..3).max_by(|&a, &b| length(a).total_cmp(&length(b))).unwrap_or(0);
    members.sort_by(|&a, &b| places[a as usize][axis].total_cmp(&places[b as usize][axis]));
    let upper = members.split_off(members.len() * (count / 2) / count);
    [split(places, members, count / 2), split(places, upper, count - count / 2)].concat()
}

#[cfg(test)]
mod tests {
    use rand::Rng as _;

    use super::*;
    use crate::layout::position_km;

    #[test]
    fn every_cell_is_connected_and_the_edges_grow_linearly() {
        let mut rng = learn::seeded("test", &[]);
        for count in [1, 2, 17, 65, 531, 10_000] {
            // Most cells are close together, and many are in the same place.
            let mut place =
                |_| position_km([rng.random::<f64>().powi(9) * 90.0, f64::from(rng.random_range(0..5))]);
            let mesh = Mesh::over(&(0..count).map(&mut place).collect::<Vec<_>>());
            let connected: std::collections::BTreeSet<_> = mesh.0[0].up.iter().flatten().collect();
            let edges: usize = mesh
                .0
                .iter()
                .flat_map(|level| [&level.up, &level.across, &level.down])
                .flatten()
                .map(Vec::len)
                .sum();
            assert!(connected.len() == count && edges < 400 + 12 * count, "{count}: {edges}");
        }
    }
}
