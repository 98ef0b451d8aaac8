//! One step of one sequence, after its matrix product. The loops are plain so that the compiler
//! vectorises them, once for each instruction set that `pulp` chooses from at run time.
#![expect(clippy::inline_always, reason = "only inlined code is compiled for the wider instruction sets")]

use learn::simd::{exp, vectorised};

/// Gradients below this are dropped before they become denormal, which is very slow on many CPUs.
const NEGLIGIBLE: f32 = 1e-20;

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

#[inline(always)]
fn flushed(x: f32) -> f32 {
    if x.abs() < NEGLIGIBLE { 0.0 } else { x }
}

#[inline(always)]
fn split(gates: &mut [f32], cells: usize) -> [&mut [f32]; 4] {
    let (input, rest) = gates.split_at_mut(cells);
    let (forget, rest) = rest.split_at_mut(cells);
    let (candidate, rest) = rest.split_at_mut(cells);
    [input, forget, candidate, &mut rest[..cells]]
}

/// Activates `gates` in place, and moves the `cell` and `hidden` states one step on.
pub fn forward(gates: &mut [f32], cell: &mut [f32], hidden: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            let cells = cell.len();
            let ([input, forget, candidate, output], hidden) = (split(gates, cells), &mut hidden[..cells]);
            for gate in [&mut *input, &mut *forget, &mut *output] {
                for value in gate {
                    *value = sigmoid(*value);
                }
            }
            for value in &mut *candidate {
                *value = tanh(*value);
            }
            for i in 0..cells {
                cell[i] = flushed(forget[i] * cell[i] + input[i] * candidate[i]);
            }
            for i in 0..cells {
                hidden[i] = output[i] * tanh(cell[i]);
            }
        },
    );
}

/// Replaces the activated `gates` by the gradient of their inputs, and carries `d_cell` one step back.
pub fn backward(gates: &mut [f32], cell_before: &[f32], cell: &[f32], d_hidden: &[f32], d_cell: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            let cells = cell.len();
            let [input, forget, candidate, output] = split(gates, cells);
            let (cell_before, d_hidden, d_cell) =
                (&cell_before[..cells], &d_hidden[..cells], &mut d_cell[..cells]);
            for i in 0..cells {
                let (squashed, open) = (tanh(cell[i]), output[i]);
                d_cell[i] += d_hidden[i] * open * (1.0 - squashed * squashed);
                output[i] = flushed(d_hidden[i] * squashed * open * (1.0 - open));
            }
            for i in 0..cells {
                let (admitted, new) = (input[i], candidate[i]);
                input[i] = flushed(d_cell[i] * new * admitted * (1.0 - admitted));
                candidate[i] = flushed(d_cell[i] * admitted * (1.0 - new * new));
            }
            for i in 0..cells {
                let kept = forget[i];
                forget[i] = flushed(d_cell[i] * cell_before[i] * kept * (1.0 - kept));
                d_cell[i] = flushed(d_cell[i] * kept);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn activations_match_the_standard_library() {
        for x in (-5000..5000).map(|i| i as f32 / 50.0).chain([f32::MAX, f32::MIN]) {
            assert!((tanh(x) - x.tanh()).abs() < 5e-7, "tanh {x}");
            assert!((sigmoid(x) - 1.0 / (1.0 + (-x).exp())).abs() < 3e-7, "sigmoid {x}");
        }
        assert!(tanh(f32::NAN).is_nan());
    }
}
