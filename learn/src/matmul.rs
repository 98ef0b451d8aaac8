//! Matrix products on plain slices, which avoid the per-call overhead of tensors.

/// A row-major matrix, or the transpose of one.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: isize,
    column_stride: isize,
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, row_stride: columns as isize, column_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self { values, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    /// A row-major copy.
    pub fn to_vec(self) -> Vec<f32> {
        let at =
            |row, column| self.values[row * self.row_stride as usize + column * self.column_stride as usize];
        (0..self.rows).flat_map(|row| (0..self.columns).map(move |column| at(row, column))).collect()
    }
}

/// `sum += left × right`, on this thread.
pub fn add_product(sum: &mut [f32], left: Matrix, right: Matrix) {
    multiply(sum, left, right, true);
}

/// `product = left × right`, on this thread.
pub fn set_product(product: &mut [f32], left: Matrix, right: Matrix) {
    multiply(product, left, right, false);
}

#[expect(unsafe_code, reason = "gemm takes raw pointers")]
fn multiply(sum: &mut [f32], left: Matrix, right: Matrix, adds: bool) {
    assert_eq!((left.columns, sum.len()), (right.rows, left.rows * right.columns));
    // SAFETY: a `Matrix` never reaches past its slice, and the assertion checks that the three shapes agree.
    unsafe {
        gemm::gemm(
            left.rows,
            right.columns,
            left.columns,
            sum.as_mut_ptr(),
            1,
            right.columns as isize,
            adds,
            left.values.as_ptr(),
            left.column_stride,
            left.row_stride,
            right.values.as_ptr(),
            right.column_stride,
            right.row_stride,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
