//! The element-wise part of one LSTM step. The loops are plain so that the compiler vectorises them, once for
//! each instruction set that `pulp` chooses from at run time.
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
    sigmoid(2.0 * x).mul_add(2.0, -1.0)
}

#[inline(always)]
fn flush_to_zero(x: f32) -> f32 {
    if x.abs() < NEGLIGIBLE { 0.0 } else { x }
}

#[inline(always)]
fn split(gates: &mut [f32], cells: usize) -> [&mut [f32]; 4] {
    let (input, rest) = gates.split_at_mut(cells);
    let (forget, rest) = rest.split_at_mut(cells);
    let (candidate, rest) = rest.split_at_mut(cells);
    [input, forget, candidate, &mut rest[..cells]]
}

/// Adds the `bias` to the `gates`, activates them in place, and advances the `cell` and `hidden` states by one step.
pub fn forward(gates: &mut [f32], bias: &[f32], cell: &mut [f32], hidden: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            let cells = cell.len();
            for (index, (gate, bias)) in
                gates.chunks_exact_mut(cells).zip(bias.chunks_exact(cells)).enumerate()
            {
                // The candidate's tanh is a stretched sigmoid.
                let (scale, shift) = if index == 2 { (2.0, -1.0) } else { (1.0, 0.0) };
                for (value, bias) in gate.iter_mut().zip(bias) {
                    *value = sigmoid(scale * (*value + bias)).mul_add(scale, shift);
                }
            }
            let ([input, forget, candidate, output], hidden) = (split(gates, cells), &mut hidden[..cells]);
            for i in 0..cells {
                cell[i] = flush_to_zero(forget[i].mul_add(cell[i], input[i] * candidate[i]));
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
                let (tanh_cell, output_gate) = (tanh(cell[i]), output[i]);
                d_cell[i] += d_hidden[i] * output_gate * (1.0 - tanh_cell * tanh_cell);
                output[i] = flush_to_zero(d_hidden[i] * tanh_cell * output_gate * (1.0 - output_gate));
            }
            for i in 0..cells {
                let (input_gate, new) = (input[i], candidate[i]);
                input[i] = flush_to_zero(d_cell[i] * new * input_gate * (1.0 - input_gate));
                candidate[i] = flush_to_zero(d_cell[i] * input_gate * (1.0 - new * new));
            }
            for i in 0..cells {
                let forget_gate = forget[i];
                forget[i] = flush_to_zero(d_cell[i] * cell_before[i] * forget_gate * (1.0 - forget_gate));
                d_cell[i] = flush_to_zero(d_cell[i] * forget_gate);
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
