//! The part of a network that moves information between cells.

mod afno;
mod graph;
mod mesh;
mod plane;
mod swin;
mod unetr;

use candle_core::{Result, Tensor, bail};
use learn::Weights;
use serde::{Deserialize, Serialize};

pub use self::mesh::Mesh;
use self::plane::Patches;
use crate::Layout;

pub trait Backbone: Send + Sync {
    /// Mixes information between cells. The input and the output are both `[batch, cells, width]`.
    fn forward(&self, cells: &Tensor) -> Result<Tensor>;
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum BackboneKind {
    #[default]
    Graph,
    Swin,
    Unetr,
    Afno,
}

impl BackboneKind {
    /// Mesh nodes and patches are twice as wide as the cells.
    pub(crate) fn build(
        self,
        layout: &Layout,
        mesh: &Mesh,
        width: usize,
        weights: &mut Weights,
    ) -> Result<Box<dyn Backbone>> {
        Ok(match (self, layout) {
            (Self::Graph, _) => Box::new(graph::Graph::new(weights, &layout.positions(), mesh, width)?),
            (_, Layout::Points(_)) => bail!("the backbone {} needs a grid", self.into_str()),
            (Self::Swin, Layout::Grid(grid)) => {
                Box::new(Patches::around(weights, grid, width, swin::Swin::new)?)
            }
            (Self::Unetr, Layout::Grid(grid)) => {
                Box::new(Patches::around(weights, grid, width, unetr::Unetr::new)?)
            }
            (Self::Afno, Layout::Grid(grid)) => {
                Box::new(Patches::around(weights, grid, width, afno::Afno::new)?)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use candle_core::IndexOp;
    use gauges::Grid;

    use super::*;

    const ALL: [BackboneKind; 4] =
        [BackboneKind::Graph, BackboneKind::Swin, BackboneKind::Unetr, BackboneKind::Afno];

    /// How much each cell of the first row affects the output of the first cell, measured by the gradient.
    fn influence(kind: BackboneKind, rows: usize, columns: usize, degrees: f64) -> Result<Vec<f32>> {
        let axis = |count| (0..count).map(|step| degrees * step as f64).collect();
        let (layout, mut weights) =
            (Layout::Grid(Grid { lats: axis(rows), lons: axis(columns) }), Weights::fresh(0));
        let backbone = kind.build(&layout, &Mesh::over(&layout.positions()), 16, &mut weights)?;
        let cells = weights.get("cells", &[2, rows * columns, 16], 1.0, |_| 0.0)?;
        let mixed = backbone.forward(&cells)?;
        assert_eq!(mixed.dims(), cells.dims());
        let gradients = mixed.i((0, 0))?.sqr()?.sum_all()?.backward()?;
        assert!(weights.iter().any(|(name, _)| name != "cells"), "{kind:?} has no weights");
        for (name, weight) in weights.iter() {
            assert!(gradients.get(weight).is_some(), "{kind:?}: {name}");
        }
        let sizes = gradients.get(&cells).unwrap().abs()?.sum(2)?;
        assert_eq!(sizes.i(1)?.sum_all()?.to_scalar::<f32>()?, 0.0, "{kind:?} mixes the samples of a batch");
        sizes.i((0, ..columns))?.to_vec1()
    }

    #[test]
    fn grids_of_any_size_work_and_cells_depend_on_their_neighbours() -> Result<()> {
        for kind in ALL {
            for (rows, columns) in [(2, 2), (3, 7), (6, 9), (13, 5), (17, 23)] {
                let sizes = influence(kind, rows, columns, 1.0)?;
                assert_eq!(sizes.len(), columns);
                assert!(sizes.iter().take(4).all(|size| size.is_normal()), "{kind:?} on {rows} x {columns}");
            }
        }
        Ok(())
    }

    #[test]
    fn longitude_wraps_on_a_global_grid_and_not_on_a_regional_one() {
        for kind in ALL {
            // An odd count of patches and windows leaves the last of each partly empty.
            let [globe, region] =
                [360.0 / 145.0, 2.0].map(|degrees| influence(kind, 4, 145, degrees).unwrap());
            let across = |sizes: &[f32]| sizes[143..].iter().sum::<f32>() / sizes[2..4].iter().sum::<f32>();
            assert!(
                across(&globe) > 0.1 && across(&region) < 0.5 * across(&globe),
                "{kind:?}: {} and {}",
                across(&globe),
                across(&region)
            );
        }
    }
}
