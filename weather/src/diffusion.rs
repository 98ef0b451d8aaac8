//! Denoising diffusion, for the emulator (as in GenCast, Price et al. 2025) and for seeds.
//!
//! A target x with noise of size σ is seen as (x + σε) / √(1 + σ²), and the network gives
//! (ε - σx) / √(1 + σ²), which is well scaled at every σ (Salimans and Ho 2022).

use candle_core::{Result, Tensor};
use learn::{Rng, device, normal};

use crate::network::Network;

/// The number of inputs that encode the noise level σ.
pub const LEVEL_WIDTH: usize = 3;
/// The wetness of a dry day. It is below zero so that residual noise does not turn into drizzle.
pub const DRY: f32 = -0.4;
/// The mean and the standard deviation of ln σ in training.
const TRAINING_LOG_SIGMA: [f32; 2] = [0.3, 1.5];
/// The first and last σ of sampling, with even steps of ln σ between. The first must hide a pattern that
/// spans all cells and days, whose norm is some tens. At 40 the members had too little spread.
const SAMPLING_SIGMAS: [f32; 2] = [300.0, 0.04];
const STEPS: usize = 20;

/// White noise `[samples, cells, width]`, each sample from its own generator.
fn white_noise(rngs: &mut [Rng], cells: usize, width: usize) -> Result<Tensor> {
    let samples = rngs.len();
    let values = rngs.iter_mut().flat_map(|rng| std::iter::repeat_with(|| normal(rng)).take(cells * width));
    Tensor::from_iter(values, device())?.reshape((samples, cells, width))
}

/// The coefficients of the target and of the noise in the network's input.
fn coefficients(sigma: f32) -> [f32; 2] {
    [1.0, sigma].map(|part| part / sigma.hypot(1.0))
}

fn predict(network: &Network, conditions: &[Tensor], input: &Tensor, sigmas: &[f32]) -> Result<Tensor> {
    let cells = input.dim(1)?;
    let levels: Vec<f32> = sigmas
        .iter()
        .flat_map(|&sigma| [coefficients(sigma)[0], coefficients(sigma)[1], sigma.ln() / 2.0].repeat(cells))
        .collect();
    let levels = Tensor::from_vec(levels, (sigmas.len(), cells, LEVEL_WIDTH), device())?;
    network.forward(&[conditions, &[input.clone(), levels]].concat())
}

/// The network's errors at a random σ for each sample of `targets [samples, cells, width]`.
pub fn errors(
    network: &Network,
    conditions: &[Tensor],
    targets: &Tensor,
    rngs: &mut [Rng],
) -> Result<Tensor> {
    let sigmas: Vec<f32> = rngs
        .iter_mut()
        .map(|rng| (TRAINING_LOG_SIGMA[0] + TRAINING_LOG_SIGMA[1] * normal(rng)).exp())
        .collect();
    let share = |part: usize| {
        Tensor::from_iter(sigmas.iter().map(|&sigma| coefficients(sigma)[part]), device())?.reshape((
            (),
            1,
            1,
        ))
    };
    let (clean, noisy, noise) = (share(0)?, share(1)?, white_noise(rngs, targets.dim(1)?, targets.dim(2)?)?);
    let input = (targets.broadcast_mul(&clean)? + noise.broadcast_mul(&noisy)?)?;
    predict(network, conditions, &input, &sigmas)?
        - (noise.broadcast_mul(&clean)? - targets.broadcast_mul(&noisy)?)?
}

/// One sample per generator, `[samples, cells, width]`. `mask [cells, width]` is 0 for absent fields.
pub fn sample(network: &Network, conditions: &[Tensor], mask: &Tensor, rngs: &mut [Rng]) -> Result<Tensor> {
    solve(&white_noise(rngs, mask.dim(0)?, mask.dim(1)?)?, mask, |input, sigma| {
        predict(network, conditions, input, &vec![sigma; rngs.len()])
    })
}

/// DPM-Solver++(2M) of Lu et al. (2022).
fn solve(noise: &Tensor, mask: &Tensor, predict: impl Fn(&Tensor, f32) -> Result<Tensor>) -> Result<Tensor> {
    let [first, last] = SAMPLING_SIGMAS;
    let ratio = (last / first).powf(1.0 / (STEPS - 1) as f32);
    let mut noisy = (noise * f64::from(first))?;
    let mut denoised = noise.zeros_like()?;
    for step in 0..STEPS {
        let sigma = first * ratio.powi(step as i32);
        let [clean, rest] = coefficients(sigma).map(f64::from);
        let input = (&noisy * clean)?;
        let earlier = std::mem::replace(
            &mut denoised,
            ((&input * clean)? - (predict(&input, sigma)? * rest)?)?.broadcast_mul(mask)?,
        );
        let extrapolated =
            if step == 0 { denoised.clone() } else { ((&denoised * 1.5)? - (earlier * 0.5)?)? };
        noisy = ((noisy * f64::from(ratio))? + (extrapolated * f64::from(1.0 - ratio))?)?;
    }
    Ok(denoised)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_perfect_denoiser_gives_back_its_normal_distribution() -> Result<()> {
        for (mean, std) in [(0.0, 1.0), (1.0, 0.4)] {
            let perfect = |input: &Tensor, sigma: f32| {
                let ([clean, rest], sigma) = (coefficients(sigma).map(f64::from), f64::from(sigma));
                let shrinkage = std * std / (std * std + sigma * sigma);
                ((input * clean)? - input.affine(shrinkage / clean, (1.0 - shrinkage) * mean)?)? / rest
            };
            let drawn =
                solve(&Tensor::new(&[0_f32, 1.0], device())?, &Tensor::new(1_f32, device())?, perfect)?
                    .to_vec1::<f32>()?;
            assert!(
                (f64::from(drawn[0]) - mean).abs() < 0.02
                    && (f64::from(drawn[1] - drawn[0]) / std - 1.0).abs() < 0.05,
                "{drawn:?}"
            );
        }
        Ok(())
    }
}
