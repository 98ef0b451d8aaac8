//! Adaptive Fourier mixing (Guibas et al. 2022), as in FourCastNet (Pathak et al. 2022): one small
//! complex-valued network acts on every Fourier mode of the patches.

use std::f32::consts::TAU;

use candle_core::{Module, Result, Tensor};
use learn::{Weights, device};

use super::{Backbone, plane::Plane};
use crate::layers::{Mlp, rms_norm};

const BLOCKS: usize = 3;
/// The number of channel groups. The complex weights are block-diagonal, with one block per group.
const GROUPS: usize = 2;
/// Shorter waves are left to the patches themselves, which keeps the cost linear in the grid.
const MAX_WAVENUMBER: usize = 32;
/// The soft-shrinkage threshold: weaker modes become zero.
const SHRINKAGE: f64 = 0.01;

/// The two-dimensional Fourier transform as matrix products, since candle has no FFT.
struct Fourier {
    plane: Plane,
    /// `[2 × eastward waves, columns]`: the real parts, then the imaginary.
    east: Tensor,
    /// The transpose of `east`. It counts a wave twice if its complex conjugate was left out.
    east_inverse: Tensor,
    /// `[2 × northward waves, rows × 2]`, from complex to complex.
    north: Tensor,
}

impl Fourier {
    fn new(plane: Plane) -> Result<Self> {
        // An axis that does not wrap is padded with zeros, so that its ends do not meet.
        let (across, up) =
            (if plane.wraps { plane.columns } else { plane.columns * 3 / 2 + 1 }, plane.rows * 3 / 2 + 1);
        let eastward: Vec<usize> = (0..=MAX_WAVENUMBER.min(across / 2)).collect();
        let northward: Vec<usize> = (0..up).filter(|&wave| wave.min(up - wave) <= MAX_WAVENUMBER).collect();
        // The real part of a wave's Fourier factor, with its phase shifted by `quarters` quarter turns.
        let factor = |wave: usize, place: usize, period: usize, quarters: usize| {
            (TAU * ((wave * place % period) as f32 / period as f32 + quarters as f32 / 4.0)).cos()
                / (period as f32).sqrt()
        };
        let rows = |waves: &[usize]| -> Vec<(usize, usize)> {
            (0..2).flat_map(|part| waves.iter().map(move |&wave| (part, wave))).collect()
        };
        let east = rows(&eastward).into_iter().flat_map(|(part, wave)| {
            (0..plane.columns).map(move |column| factor(wave, column, across, part))
        });
        let east = Tensor::from_iter(east, device())?.reshape(((), plane.columns))?;
        let counts =
            rows(&eastward).into_iter().map(|(_, wave)| if 2 * wave % across == 0 { 1_f32 } else { 2.0 });
        let north = rows(&northward).into_iter().flat_map(|(part, wave)| {
            (0..2 * plane.rows).map(move |input| factor(wave, input / 2, up, 4 + part - input % 2))
        });
        Ok(Self {
            plane,
            east_inverse: east.t()?.broadcast_mul(&Tensor::from_iter(counts, device())?)?,
            east,
            north: Tensor::from_iter(north, device())?.reshape(((), 2 * plane.rows))?,
        })
    }

    /// From `[batch, places, channels]` to `[batch, 2, waves, channels]`.
    fn forward(&self, places: &Tensor) -> Result<Tensor> {
        let (batch, _, width) = places.dims3()?;
        let rows = self.east.broadcast_matmul(&places.reshape(((), self.plane.columns, width))?)?;
        self.north.broadcast_matmul(&rows.reshape((batch, 2 * self.plane.rows, ()))?)?.reshape((
            batch,
            2,
            (),
            width,
        ))
    }

    fn inverse(&self, waves: &Tensor) -> Result<Tensor> {
        let (batch, _, _, width) = waves.dims4()?;
        let rows = self.north.t()?.broadcast_matmul(&waves.reshape((batch, self.north.dim(0)?, ()))?)?;
        self.east_inverse.broadcast_matmul(&rows.reshape(((), self.east.dim(0)?, width))?)?.reshape((
            batch,
            (),
            width,
        ))
    }
}

/// A block-diagonal complex matrix. Its real and imaginary parts are `[channels, channels / GROUPS]`.
struct Complex([Tensor; 2]);

impl Complex {
    fn new(weights: &mut Weights, name: &str, width: usize) -> Result<Self> {
        let spread = (1.5 * GROUPS as f32 / width as f32).sqrt();
        let mut part =
            |part: &str| weights.get(&format!("{name}.{part}"), &[width, width / GROUPS], spread, |_| 0.0);
        Ok(Self([part("real")?, part("imaginary")?]))
    }
}

impl Module for Complex {
    /// `waves` is `[GROUPS, waves, 2 × channels of a group]`, with the real parts first.
    fn forward(&self, waves: &Tensor) -> Result<Tensor> {
        let grouped = |part: &Tensor| part.reshape((GROUPS, (), part.dim(1)?));
        let (real, imaginary) = (grouped(&self.0[0])?, grouped(&self.0[1])?);
        let halves = [Tensor::cat(&[&real, &imaginary], 2)?, Tensor::cat(&[&imaginary.neg()?, &real], 2)?];
        waves.matmul(&Tensor::cat(&halves, 1)?)
    }
}

pub struct Afno {
    fourier: Fourier,
    blocks: Vec<([Complex; 2], Mlp)>,
}

impl Afno {
    pub fn new(weights: &mut Weights, plane: Plane, width: usize) -> Result<Self> {
        let block = |index| {
            let mut complex = |part: &str| Complex::new(weights, &format!("block{index}.{part}"), width);
            Ok(([complex("first")?, complex("second")?], Mlp::new(weights, &format!("block{index}"), width)?))
        };
        Ok(Self { fourier: Fourier::new(plane)?, blocks: (0..BLOCKS).map(block).collect::<Result<_>>()? })
    }
}

impl Backbone for Afno {
    fn forward(&self, patches: &Tensor) -> Result<Tensor> {
        self.blocks.iter().try_fold(patches.clone(), |patches, ([first, second], mlp)| {
            let waves = self.fourier.forward(&rms_norm(&patches)?)?;
            let (batch, _, count, width) = waves.dims4()?;
            let grouped = waves
                .reshape((batch, 2, count, GROUPS, ()))?
                .permute((3, 0, 2, 1, 4))?
                .reshape((GROUPS, batch * count, ()))?;
            let mixed = grouped.apply(first)?.relu()?.apply(second)?;
            let mixed = ((&mixed - SHRINKAGE)?.relu()? - (mixed.neg()? - SHRINKAGE)?.relu()?)?;
            let waves = mixed
                .reshape((GROUPS, batch, count, 2, ()))?
                .permute((1, 3, 2, 0, 4))?
                .reshape((batch, 2, count, width))?;
            let patches = (patches + self.fourier.inverse(&waves)?)?;
            rms_norm(&patches)?.apply(mlp)? + patches
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transform_is_undone_by_its_inverse() -> Result<()> {
        for (rows, columns, wraps) in [(3, 5, false), (4, 6, true), (1, 7, true)] {
            let fourier = Fourier::new(Plane { rows, columns, wraps })?;
            let places = Weights::fresh(0).get("places", &[2, rows * columns, 3], 1.0, |_| 0.0)?;
            assert!(
                (fourier.inverse(&fourier.forward(&places)?)? - places)?
                    .abs()?
                    .max_all()?
                    .to_scalar::<f32>()?
                    < 1e-4
            );
        }
        Ok(())
    }

    #[test]
    fn a_sine_around_the_globe_is_one_imaginary_wave() -> Result<()> {
        let fourier = Fourier::new(Plane { rows: 1, columns: 8, wraps: true })?;
        let sine = Tensor::from_iter((0..8).map(|column| (3.0 * TAU * column as f32 / 8.0).sin()), device())?;
        let waves = fourier.forward(&sine.reshape((1, 8, 1))?)?.flatten_all()?.to_vec1::<f32>()?;
        assert_eq!(waves.len(), 2 * 2 * 5);
        // [part, northward, eastward]. numpy.fft.rfft2(sine, (2, 8), norm="ortho") is -1j at wavenumber 3.
        for (index, wave) in waves.iter().enumerate() {
            assert!((wave + f32::from(index >= 10 && index % 5 == 3)).abs() < 1e-5, "{waves:?}");
        }
        Ok(())
    }
}
