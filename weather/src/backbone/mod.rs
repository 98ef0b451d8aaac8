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
    /// From `[batch, cells, width]`, what each cell hears of the others, in the same shape.
    fn forward(&self, cells: &Tensor) -> Result<Tensor>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackboneKind {
    #[default]
    Graph,
    Swin,
    Unetr,
    Afno,
}

gauges::named!(BackboneKind { Graph => "graph", Swin => "swin", Unetr => "unetr", Afno => "afno" });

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
            (_, Layout::Points(_)) => bail!("the backbone {} needs a grid", self.name()),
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

    /// How much each cell of the first row moves the output of the first cell, by its gradient.
    fn influence(kind: BackboneKind, rows: usize, columns: usize, degrees: f64) -> Result<Vec<f32>> {
        let axis = |count| (0..count).map(|step| degrees * step as f64).collect();
        let (layout, mut weights) =
            (Layout::Grid(Grid { lats: axis(rows), lons: axis(columns) }), Weights::fresh(0));
        let backbone = kind.build(&layout, &Mesh::over(&layout.positions()), 16, &mut weights)?;
        let cells = weights.get("cells", &[2, rows * columns, 16], 1.0, |_| 0.0)?;
        let heard = backbone.forward(&cells)?;
        assert_eq!(heard.dims(), cells.dims());
        let gradients = heard.i((0, 0))?.sqr()?.sum_all()?.backward()?;
        for (name, weight) in weights.iter() {
            assert!(gradients.get(weight).is_some(), "{kind:?}: {name}");
        }
        let sizes = gradients.get(&cells).unwrap().abs()?.sum(2)?;
        assert_eq!(sizes.i(1)?.sum_all()?.to_scalar::<f32>()?, 0.0, "{kind:?} mixes the samples of a batch");
        sizes.i((0, ..columns))?.to_vec1()
    }

    #[test]
    fn grids_of_any_size_work_and_cells_hear_their_neighbours() -> Result<()> {
        for kind in ALL {
            for (rows, columns) in [(2, 2), (3, 7), (6, 9), (13, 5), (17, 23)] {
                let heard = influence(kind, rows, columns, 1.0)?;
                assert!(heard.iter().take(4).all(|size| size.is_normal()), "{kind:?} on {rows} x {columns}");
            }
        }
        Ok(())
    }

    #[test]
    fn a_cell_hears_across_the_seam_of_a_globe_and_not_of_a_region() {
        for kind in ALL {
            // An odd count of patches and windows leaves the last of each partly empty.
            let [globe, region] =
                [360.0 / 145.0, 2.0].map(|degrees| influence(kind, 4, 145, degrees).unwrap());
            let across = |heard: &[f32]| heard[143..].iter().sum::<f32>() / heard[2..4].iter().sum::<f32>();
            assert!(
                across(&globe) > 0.1 && across(&region) < 0.5 * across(&globe),
                "{kind:?}: {} and {}",
                across(&globe),
                across(&region)
            );
        }
    }
}
