//! The cells of a map in any projection.

use gdal::{
    GeoTransform, GeoTransformEx,
    errors::Result,
    spatial_ref::{AxisMappingStrategy, CoordTransform, SpatialRef},
};

#[derive(Clone, Debug, PartialEq)]
pub struct MapGrid {
    pub rows: usize,
    pub columns: usize,
    /// As well-known text.
    pub(super) projection: String,
    pub(super) transform: GeoTransform,
}

/// Converts places, given as columns and rows from the corner, from one grid to another.
struct Conversion {
    from: GeoTransform,
    projection: Option<CoordTransform>,
    to_inverse: GeoTransform,
}

impl Conversion {
    fn new(from: &MapGrid, to: &MapGrid) -> Result<Self> {
        let system = |grid: &MapGrid| -> Result<_> {
            let mut system = SpatialRef::from_definition(&grid.projection)?;
            system.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
            Ok(system)
        };
        let projection =
            (from.projection != to.projection).then(|| CoordTransform::new(&system(from)?, &system(to)?));
        Ok(Self {
            from: from.transform,
            projection: projection.transpose()?,
            to_inverse: to.transform.invert()?,
        })
    }

    fn apply(&self, places: impl Iterator<Item = (f64, f64)>) -> Result<Vec<(f64, f64)>> {
        let (mut xs, mut ys): (Vec<f64>, Vec<f64>) =
            places.map(|(column, row)| self.from.apply(column, row)).unzip();
        if let Some(projection) = &self.projection {
            projection.transform_coords(&mut xs, &mut ys, &mut [])?;
        }
        Ok(xs.into_iter().zip(ys).map(|(x, y)| self.to_inverse.apply(x, y)).collect())
    }
}

impl MapGrid {
    pub fn cell_count(&self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// The least and the greatest column and row that this grid's corners have on another grid.
    fn bounds_on(&self, other: &Self) -> Result<[f64; 4]> {
        let (columns, rows) = (self.columns as f64, self.rows as f64);
        let corners = Conversion::new(self, other)?
            .apply([(0.0, 0.0), (columns, 0.0), (0.0, rows), (columns, rows)].into_iter())?;
        let widen = |[left, top, right, bottom]: [f64; 4], (x, y): (f64, f64)| {
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        };
        Ok(corners.into_iter().fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], widen))
    }

    /// West, south, east and north, in degrees.
    pub(super) fn bounds_deg(&self) -> Result<[f64; 4]> {
        self.bounds_on(&Self {
            projection: "EPSG:4326".into(),
            transform: [0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
            ..*self
        })
    }

    /// This grid, with as many more cells as it takes to cover the other.
    pub(super) fn covering(&self, other: &Self) -> Result<Self> {
        let [left, top, right, bottom] = other.bounds_on(self)?.map(f64::round);
        let (left, top) = (left.min(0.0), top.min(0.0));
        let mut transform = self.transform;
        (transform[0], transform[3]) = self.transform.apply(left, top);
        let (columns, rows) = (right.max(self.columns as f64) - left, bottom.max(self.rows as f64) - top);
        Ok(Self {
            rows: rows as usize,
            columns: columns as usize,
            projection: self.projection.clone(),
            transform,
        })
    }

    /// Each cell of `target` takes the value under its centre, or NaN outside this grid.
    pub(super) fn resample(&self, values: &[f32], target: &Self) -> Result<Vec<f32>> {
        let (conversion, mut resampled) =
            (Conversion::new(target, self)?, Vec::with_capacity(target.cell_count()));
        let value = |(column, row): (f64, f64)| {
            let is_inside =
                (0.0..self.columns as f64).contains(&column) && (0.0..self.rows as f64).contains(&row);
            if is_inside { values[row as usize * self.columns + column as usize] } else { f32::NAN }
        };
        for row in 0..target.rows {
            let centres = (0..target.columns).map(|column| (column as f64 + 0.5, row as f64 + 0.5));
            resampled.extend(conversion.apply(centres)?.into_iter().map(value));
        }
        Ok(resampled)
    }
}
