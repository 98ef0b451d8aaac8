//! Denoising diffusion, for the emulator (as in GenCast, Price et al. 2025) and for seeds.
//!
//! A target x with noise of size σ is seen as (x + σε) / √(1 + σ²), and the network gives
//! (ε - σx) / √(1 + σ²), which is well scaled at every σ (Salimans and Ho 2022).

use candle_core::{Result, Tensor};
use learn::{Rng, device, normal};

use crate::network::Network;

/// How the network is told σ.
pub const LEVEL_WIDTH: usize = 3;
/// A dry day is this far below zero wetness, so that what noise is left does not make it drizzle.
pub const DRY: f32 = -0.4;
/// The mean and the spread of ln σ in training.
const TRAINING_LEVELS: [f32; 2] = [0.3, 1.5];
/// Sampling goes from the first σ to the second, in even steps of ln σ. The first must drown a pattern
/// that spans all cells and days, which is some tens in size; at 40 the members had too little spread.
const SAMPLING_LEVELS: [f32; 2] = [300.0, 0.04];
const STEPS: usize = 20;

/// `[samples, cells, width]`, each sample from its own generator.
fn white(rngs: &mut [Rng], cells: usize, width: usize) -> Result<Tensor> {
    let samples = rngs.len();
    let values = rngs.iter_mut().flat_map(|rng| std::iter::repeat_with(|| normal(rng)).take(cells * width));
    Tensor::from_iter(values, device())?.reshape((samples, cells, width))
}

/// The shares of the target and of the noise.
fn shares(sigma: f32) -> [f32; 2] {
    [1.0, sigma].map(|part| part / sigma.hypot(1.0))
}

fn predict(network: &Network, conditions: &[Tensor], seen: &Tensor, sigmas: &[f32]) -> Result<Tensor> {
    let cells = seen.dim(1)?;
    let levels: Vec<f32> = sigmas
        .iter()
        .flat_map(|&sigma| [shares(sigma)[0], shares(sigma)[1], sigma.ln() / 2.0].repeat(cells))
        .collect();
    let levels = Tensor::from_vec(levels, (sigmas.len(), cells, LEVEL_WIDTH), device())?;
    network.forward(&[conditions, &[seen.clone(), levels]].concat())
}

/// The network's errors at a random σ for each sample of `targets [samples, cells, width]`.
pub fn errors(
    network: &Network,
    conditions: &[Tensor],
    targets: &Tensor,
    rngs: &mut [Rng],
) -> Result<Tensor> {
    let sigmas: Vec<f32> =
        rngs.iter_mut().map(|rng| (TRAINING_LEVELS[0] + TRAINING_LEVELS[1] * normal(rng)).exp()).collect();
    let share = |part: usize| {
        Tensor::from_iter(sigmas.iter().map(|&sigma| shares(sigma)[part]), device())?.reshape(((), 1, 1))
    };
    let (clean, noisy, noise) = (share(0)?, share(1)?, white(rngs, targets.dim(1)?, targets.dim(2)?)?);
    let seen = (targets.broadcast_mul(&clean)? + noise.broadcast_mul(&noisy)?)?;
    predict(network, conditions, &seen, &sigmas)?
        - (noise.broadcast_mul(&clean)? - targets.broadcast_mul(&noisy)?)?
}

/// One draw for each generator, `[samples, cells, width]`. `held [cells, width]` is 0 where the target never has a value.
pub fn sample(network: &Network, conditions: &[Tensor], held: &Tensor, rngs: &mut [Rng]) -> Result<Tensor> {
    solve(&white(rngs, held.dim(0)?, held.dim(1)?)?, held, |seen, sigma| {
        predict(network, conditions, seen, &vec![sigma; rngs.len()])
    })
}

/// DPM-Solver++(2M) of Lu et al. (2022).
fn solve(noise: &Tensor, held: &Tensor, predict: impl Fn(&Tensor, f32) -> Result<Tensor>) -> Result<Tensor> {
    let [first, last] = SAMPLING_LEVELS;
    let ratio = (last / first).powf(1.0 / (STEPS - 1) as f32);
    let mut noisy = (noise * f64::from(first))?;
    let mut guess = noise.zeros_like()?;
    for step in 0..STEPS {
        let sigma = first * ratio.powi(step as i32);
        let [clean, rest] = shares(sigma).map(f64::from);
        let seen = (&noisy * clean)?;
        let earlier = std::mem::replace(
            &mut guess,
            ((&seen * clean)? - (predict(&seen, sigma)? * rest)?)?.broadcast_mul(held)?,
        );
        let aim = if step == 0 { guess.clone() } else { ((&guess * 1.5)? - (earlier * 0.5)?)? };
        noisy = ((noisy * f64::from(ratio))? + (aim * f64::from(1.0 - ratio))?)?;
    }
    Ok(guess)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_perfect_denoiser_gives_back_its_normal_distribution() -> Result<()> {
        for (mean, std) in [(0.0, 1.0), (1.0, 0.4)] {
            let perfect = |seen: &Tensor, sigma: f32| {
                let ([clean, rest], sigma) = (shares(sigma).map(f64::from), f64::from(sigma));
                let trust = std * std / (std * std + sigma * sigma);
                ((seen * clean)? - seen.affine(trust / clean, (1.0 - trust) * mean)?)? / rest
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
