//! Reads the values of one level of a NetCDF or Zarr array.

use std::ops::Range;

use super::axes::GridLayout;
use crate::{Result, arrays::Arrays};

/// ERA5's older files split final and preliminary values along this dimension. Each value is in only one.
pub const VERSIONS: &str = "expver";

/// One level of an array.
pub struct Slice {
    pub array: String,
    /// The dimension names of time, latitude and longitude.
    pub axes: [String; 3],
    /// The position of the level dimension, and the index of the level along it.
    pub level: Option<(usize, usize)>,
}

impl Slice {
    /// Reads values as `[steps, cells]`. Only the window around the cells is read from the file.
    pub fn values(
        &self,
        arrays: &Arrays,
        layout: &GridLayout,
        steps: Range<usize>,
        cells: &[usize],
    ) -> Result<Vec<f64>> {
        let (dimensions, [rows, columns]) = (arrays.dimensions(&self.array)?, layout.window(cells));
        let along = [steps.clone(), rows.clone(), columns.clone()];
        let range = |(index, (name, size)): (usize, &(String, usize))| match (
            self.axes.iter().position(|axis| axis == name),
            self.level,
        ) {
            (Some(axis), _) => along[axis].clone(),
            (None, Some((dimension, level))) if dimension == index => level..level + 1,
            _ => 0..if name == VERSIONS { *size } else { 1 },
        };
        let (start, size): (Vec<usize>, Vec<usize>) =
            dimensions.iter().enumerate().map(range).map(|range| (range.start, range.len())).unzip();
        let position = |wanted: &str| dimensions.iter().position(|(name, _)| name == wanted);
        let stride = |name: &str| position(name).map_or(0, |position| size[position + 1..].iter().product());
        let [step_stride, row_stride, column_stride]: [usize; 3] =
            self.axes.each_ref().map(|axis| stride(axis));
        let versions: Vec<usize> = (0..position(VERSIONS).map_or(1, |position| size[position]))
            .map(|version| version * stride(VERSIONS))
            .collect();
        let offset = |&cell: &usize| {
            let [row, column] = layout.in_file(cell);
            (row - rows.start) * row_stride + (column - columns.start) * column_stride
        };
        let (offsets, all): (Vec<usize>, _) =
            (cells.iter().map(offset).collect(), arrays.unpacked(&self.array, &start, size)?);
        let value = |at: usize| {
            versions.iter().map(|version| all[at + version]).find(|value| !value.is_nan()).unwrap_or(f64::NAN)
        };
        Ok((0..steps.len())
            .flat_map(|step| offsets.iter().map(move |offset| step * step_stride + offset))
            .map(value)
            .collect())
    }
}
