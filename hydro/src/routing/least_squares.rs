//! Weighted least squares with a small ridge.

/// As a share of each input's own sum of squares, so that it does not depend on units.
const RIDGE: f64 = 3e-4;

pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Each row has its inputs, its target and its weight. An input that is always zero gets the coefficient zero.
pub(super) fn solve<'a>(rows: impl Iterator<Item = (&'a [f32], f32, f32)>, size: usize) -> Vec<f32> {
    // The lower triangle of the normal equations, with their right side as the last row: [size + 1, size].
    let mut matrix = vec![vec![0.0_f64; size]; size + 1];
    for (inputs, target, weight) in rows {
        for (index, (row, &value)) in matrix.iter_mut().zip(inputs.iter().chain([&target])).enumerate() {
            let factor = f64::from(weight) * f64::from(value);
            if factor != 0.0 {
                for (sum, &input) in row.iter_mut().zip(&inputs[..size.min(index + 1)]) {
                    *sum += factor * f64::from(input);
                }
            }
        }
    }
    // Cholesky's factorisation in place. In the last row, it is the forward substitution.
    for column in 0..size {
        matrix[column][column] = matrix[column][column] * (1.0 + RIDGE) + 1e-30;
        for row in column..=size {
            let known: f64 = (0..column).map(|earlier| matrix[row][earlier] * matrix[column][earlier]).sum();
            let rest = matrix[row][column] - known;
            matrix[row][column] = if row == column { rest.sqrt() } else { rest / matrix[column][column] };
        }
    }
    let mut solution = matrix[size].clone();
    for index in (0..size).rev() {
        let known: f64 = (index + 1..size).map(|later| matrix[later][index] * solution[later]).sum();
        solution[index] = (solution[index] - known) / matrix[index][index];
    }
    solution.into_iter().map(|value| value as f32).collect()
}
