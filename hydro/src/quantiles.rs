//! Inverts a mixture's CDF at all quantile levels at once, one per SIMD lane. Solving the levels one by one
//! would cost more than the LSTM.
#![expect(clippy::inline_always, reason = "only inlined code is compiled for the wider instruction sets")]

use std::array::from_fn;

use learn::simd::{exp, ln, vectorised};

use crate::component::Component;

pub const LANES: usize = 32;
/// A level has converged when its log-odds are this close, or when the flow changes only by rounding.
const TOLERANCE: f32 = 3e-5;
const ROUNDING: f32 = 2e-7;
/// About this many components are enough for a first guess.
const GUESSED_TERMS: usize = 24;

type Lanes = [f32; LANES];

/// A mixture component, rearranged for fast evaluation.
struct Term {
    location: f32,
    /// This field and the next are `[below the location, above the location]`.
    mass: [f32; 2],
    decay_rate: [f32; 2],
}

/// The flows at the `levels`, by Halley's method on the log-odds, which are nearly linear in both tails. Each
/// root stays bracketed. A flow is zero if the probability below zero already reaches its level.
pub fn solve(components: &[Component], levels: Lanes) -> Lanes {
    let term = |&Component { weight, location, scale, asymmetry: tau }: &Component| Term {
        location: location as f32,
        mass: [(weight * tau) as f32, (weight * (1.0 - tau)) as f32],
        decay_rate: [((1.0 - tau) / scale) as f32, (tau / scale) as f32],
    };
    let terms: Vec<Term> = components.iter().map(term).collect();
    vectorised(
        #[inline(always)]
        || halley(&terms, &levels),
    )
}

#[inline(always)]
fn halley(terms: &[Term], levels: &Lanes) -> Lanes {
    let ceiling = terms.iter().map(|term| term.location + 12.0 / term.decay_rate[1]).fold(0.0, f32::max);
    let (mut low, mut high, mut flows) = ([0.0; LANES], [ceiling; LANES], first_guess(terms, levels));
    // Zero stays a candidate until it has been tried.
    let (mut has_floor, mut is_done) = ([false; LANES], [false; LANES]);
    for attempt in 0..100 {
        let [below, above, density, density_slope] = evaluate(terms, &flows);
        // The method can oscillate between two modes, so after 8 attempts every other step bisects.
        let may_step = attempt < 8 || attempt % 2 == 1;
        for i in 0..LANES {
            let (flow, gap) = (flows[i], ln(below[i] * (1.0 - levels[i]) / (above[i] * levels[i])));
            (low[i], high[i]) = if gap < 0.0 { (flow, high[i]) } else { (low[i], flow) };
            has_floor[i] |= gap < 0.0;
            // Newton's step is corrected for the curvature of the log-odds, within limits.
            let slope = density[i] / (below[i] * above[i]);
            let curvature = density_slope[i] / density[i] - slope * (above[i] - below[i]);
            let newton = gap / slope;
            let step = flow - newton / (1.0 - 0.5 * newton * curvature).clamp(0.5, 8.0);
            let is_inside = low[i] < step && step < high[i];
            is_done[i] |=
                (gap.abs() < TOLERANCE) | ((step - flow).abs().min(high[i] - low[i]) <= ROUNDING * flow);
            let fallback = if has_floor[i] { 0.5 * (low[i] + high[i]) } else { 0.0 };
            let next = if is_inside & may_step { step } else { fallback };
            flows[i] = if is_done[i] { flow } else { next };
        }
        if is_done == [true; LANES] {
            break;
        }
    }
    flows
}

/// The weighted mean of the components' own quantiles.
#[inline(always)]
fn first_guess(terms: &[Term], levels: &Lanes) -> Lanes {
    let (log_below, log_above): (Lanes, Lanes) =
        (from_fn(|i| ln(levels[i])), from_fn(|i| ln(1.0 - levels[i])));
    // The members' components come in threes, so an odd step that three does not divide takes each kind.
    let (mut flows, mut total, step) = ([0.0; LANES], 1e-20, terms.len() / GUESSED_TERMS / 6 * 6 + 1);
    for Term { location, mass, decay_rate } in terms.iter().step_by(step) {
        let weight = mass[0] + mass[1];
        total += weight;
        let (tau, length) = (decay_rate[1] / (decay_rate[0] + decay_rate[1]), decay_rate.map(f32::recip));
        let (log_tau, log_rest) = (ln(tau), ln(1.0 - tau));
        for i in 0..LANES {
            let (down, up) = ((log_below[i] - log_tau) * length[0], (log_rest - log_above[i]) * length[1]);
            flows[i] += weight * (location + if levels[i] < tau { down } else { up });
        }
    }
    from_fn(|i| (flows[i] / total).max(0.0))
}

/// The probability below each flow, the probability above it, the density and its slope. Both probabilities are
/// summed directly, because computing one as 1 minus the other would lose the far tail.
#[inline(always)]
fn evaluate(terms: &[Term], flows: &Lanes) -> [Lanes; 4] {
    let [mut below, mut above, mut density, mut density_slope] = [[1e-20; LANES]; 4];
    for &Term { location, mass: [low_mass, high_mass], decay_rate: [low_rate, high_rate] } in terms {
        for i in 0..LANES {
            let distance = flows[i] - location;
            let (mass, rate) = if distance < 0.0 { (low_mass, low_rate) } else { (high_mass, high_rate) };
            let tail = mass * exp(rate * -distance.abs());
            let rest = low_mass + high_mass - tail;
            below[i] += if distance < 0.0 { tail } else { rest };
            above[i] += if distance < 0.0 { rest } else { tail };
            density[i] += tail * rate;
            density_slope[i] =
                (tail * rate).mul_add(if distance < 0.0 { rate } else { -rate }, density_slope[i]);
        }
    }
    [below, above, density, density_slope]
}
