//! Functions without library calls or branches, so that the compiler can vectorise loops over them.
#![expect(clippy::inline_always, reason = "only inlined code is compiled for the wider instruction sets")]

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Runs `work`, which must be `#[inline(always)]`, with the widest instructions that the CPU has.
///
/// A closure passed directly to `pulp` is called through a shim that is not inlined, so it only uses SSE.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// eˣ, as a power of two times a Taylor series of the remainder. The result is clamped to [e⁻³⁰, e³⁰].
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to a whole number, which is left in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-30.0, 30.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let rest = (ROUNDER - rounded).mul_add(LN_2, x);
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.into_iter().fold(1.0 / 720.0, |sum: f32, term| sum.mul_add(rest, term));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// The logarithm of a positive number to within 0.0001, and to full precision near 1.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let power = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 23;
    let rest = f32::from_bits(x.to_bits().wrapping_sub(power.cast_unsigned() << 23));
    let ratio = (rest - 1.0) / (rest + 1.0);
    power as f32 * LN_2 + 2.0 * ratio * (1.0 + ratio * ratio / 3.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for x in (-2900..2900).map(|i| i as f32 / 100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 2e-6, "exp {x}");
            assert!((ln(x.exp()) - x).abs() < 1e-4, "ln {x}");
        }
    }
}
