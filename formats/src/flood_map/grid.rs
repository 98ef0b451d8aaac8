//! The cells of a map in any projection.

use gauges::outline::normalised;
use gdal::{
    Dataset, DriverManager, GeoTransform, GeoTransformEx,
    raster::rasterize,
    spatial_ref::{AxisMappingStrategy, CoordTransform, SpatialRef},
    vector::ToGdal,
};
use geo::{Coord, Distance, Geodesic, Geometry, LineString, MultiPolygon, Point, Polygon, Rect};

use super::in_map;
use crate::Result;

/// A place on a grid is a column and a row, counted from the grid's corner.
#[derive(Clone, Debug, PartialEq)]
pub struct MapGrid {
    pub rows: usize,
    pub columns: usize,
    /// As well-known text.
    pub(super) projection: String,
    pub(super) transform: GeoTransform,
}

/// Converts places from one grid to another.
pub struct Conversion {
    from: GeoTransform,
    projection: Option<CoordTransform>,
    to_inverse: GeoTransform,
}

impl Conversion {
    pub fn points(&self, places: impl IntoIterator<Item = (f64, f64)>) -> Result<Vec<(f64, f64)>> {
        let (mut xs, mut ys): (Vec<f64>, Vec<f64>) =
            places.into_iter().map(|(column, row)| self.from.apply(column, row)).unzip();
        if let Some(projection) = self.projection.as_ref().filter(|_| !xs.is_empty()) {
            projection.transform_coords(&mut xs, &mut ys, &mut []).map_err(in_map)?;
        }
        Ok(xs.into_iter().zip(ys).map(|(x, y)| self.to_inverse.apply(x, y)).collect())
    }

    pub fn line(&self, line: &LineString) -> Result<LineString> {
        Ok(self.points(line.coords().map(Coord::x_y))?.into())
    }

    pub fn polygons(&self, all: &MultiPolygon) -> Result<MultiPolygon> {
        let polygon = |own: &Polygon| {
            let holes = own.interiors().iter().map(|ring| self.line(ring)).collect::<Result<_>>()?;
            Ok(Polygon::new(self.line(own.exterior())?, holes))
        };
        all.iter().map(polygon).collect()
    }
}

impl MapGrid {
    /// The grid on which a place is a longitude and a latitude.
    pub fn degrees() -> Self {
        Self {
            rows: 0,
            columns: 0,
            projection: "EPSG:4326".into(),
            transform: [0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        }
    }

    pub(super) fn of(dataset: &Dataset) -> gdal::errors::Result<Self> {
        let (columns, rows) = dataset.raster_size();
        Ok(Self {
            rows,
            columns,
            projection: dataset.spatial_ref()?.to_wkt()?,
            transform: dataset.geo_transform()?,
        })
    }

    pub fn cell_count(&self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// The index of the cell at a place.
    pub fn cell_at(&self, (column, row): (f64, f64)) -> Option<usize> {
        let is_inside =
            (0.0..self.columns as f64).contains(&column) && (0.0..self.rows as f64).contains(&row);
        is_inside.then(|| row as usize * self.columns + column as usize)
    }

    pub fn centre_of(&self, cell: usize) -> (f64, f64) {
        ((cell % self.columns) as f64 + 0.5, (cell / self.columns) as f64 + 0.5)
    }

    pub fn to(&self, other: &Self) -> Result<Conversion> {
        let system = |grid: &Self| -> gdal::errors::Result<_> {
            let mut system = SpatialRef::from_definition(&grid.projection)?;
            system.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
            Ok(system)
        };
        let projection = (self.projection != other.projection)
            .then(|| CoordTransform::new(&system(self)?, &system(other)?));
        let (projection, to_inverse) =
            (projection.transpose().map_err(in_map)?, other.transform.invert().map_err(in_map)?);
        Ok(Conversion { from: self.transform, projection, to_inverse })
    }

    /// Where a longitude and latitude lies on this grid.
    pub fn place_of(&self, position: [f64; 2]) -> Result<(f64, f64)> {
        Ok(Self::degrees().to(self)?.points([position.into()])?[0])
    }

    /// Converts polygons on this grid to longitude and latitude, to a tenth of a metre.
    pub fn in_degrees<'a>(
        &self,
        all: impl IntoIterator<Item = &'a MultiPolygon>,
    ) -> Result<Vec<MultiPolygon>> {
        let (conversion, rounded) =
            (self.to(&Self::degrees())?, |degrees: f64| (degrees * 1e6).round() / 1e6);
        let convert = |own| {
            Ok(geo::MapCoords::map_coords(&normalised(&conversion.polygons(own)?), |point| {
                (rounded(point.x), rounded(point.y)).into()
            }))
        };
        all.into_iter().map(convert).collect()
    }

    pub fn border(&self) -> MultiPolygon {
        Rect::new((0.0, 0.0), (self.columns as f64, self.rows as f64)).to_polygon().into()
    }

    /// The least and the greatest column and row that this grid's corners have on another grid.
    pub fn bounds_on(&self, other: &Self) -> Result<[f64; 4]> {
        let (columns, rows) = (self.columns as f64, self.rows as f64);
        let corners = self.to(other)?.points([(0.0, 0.0), (columns, 0.0), (0.0, rows), (columns, rows)])?;
        let widen = |[left, top, right, bottom]: [f64; 4], (x, y): (f64, f64)| {
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        };
        Ok(corners.into_iter().fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], widen))
    }

    /// The width and the height on the ground of the cell at a place.
    pub fn cell_m(&self, (column, row): (f64, f64)) -> Result<[f64; 2]> {
        let corners =
            self.to(&Self::degrees())?.points([(column, row), (column + 1.0, row), (column, row + 1.0)])?;
        Ok([1, 2].map(|other| Geodesic.distance(Point::from(corners[0]), Point::from(corners[other]))))
    }

    /// The part between these columns and rows, which may reach beyond this grid. Each of its cells joins so many
    /// columns and rows.
    pub fn window(&self, [left, top, right, bottom]: [f64; 4], [across, down]: [f64; 2]) -> Self {
        let ((x, y), own) = (self.transform.apply(left, top), self.transform);
        Self {
            rows: ((bottom - top) / down) as usize,
            columns: ((right - left) / across) as usize,
            projection: self.projection.clone(),
            transform: [x, own[1] * across, own[2] * down, y, own[4] * across, own[5] * down],
        }
    }

    /// The whole columns and rows that are up to this far from a longitude and latitude, even beyond this grid.
    pub fn bounds_around(&self, position: [f64; 2], radius_km: f64) -> Result<[f64; 4]> {
        let (column, row) = self.place_of(position)?;
        let [across, down] = self.cell_m((column, row))?.map(|side_m| 1000.0 * radius_km / side_m);
        Ok([column - across, row - down, column + across, row + down].map(f64::round))
    }

    /// Cuts bounds to this grid.
    pub fn clip(&self, [left, top, right, bottom]: [f64; 4]) -> [f64; 4] {
        let [left, right] = [left, right].map(|column| column.clamp(0.0, self.columns as f64));
        let [top, bottom] = [top, bottom].map(|row| row.clamp(0.0, self.rows as f64));
        [left, top, right, bottom]
    }

    /// This grid, with as many more cells as it takes to cover the other.
    pub fn covering(&self, other: &Self) -> Result<Self> {
        let [left, top, right, bottom] = other.bounds_on(self)?.map(f64::round);
        let bounds =
            [left.min(0.0), top.min(0.0), right.max(self.columns as f64), bottom.max(self.rows as f64)];
        Ok(self.window(bounds, [1.0; 2]))
    }

    /// Each cell of `target` takes the value under its centre, if there is one that is not NaN.
    pub(super) fn copy_onto(&self, values: &[f32], target: &Self, copies: &mut [f32]) -> Result<()> {
        let conversion = target.to(self)?;
        for (row, copies) in copies.chunks_mut(target.columns).enumerate() {
            let centres = (0..target.columns).map(|column| (column as f64 + 0.5, row as f64 + 0.5));
            for (copy, place) in copies.iter_mut().zip(conversion.points(centres)?) {
                *copy = self
                    .cell_at(place)
                    .map(|cell| values[cell])
                    .filter(|value| !value.is_nan())
                    .unwrap_or(*copy);
            }
        }
        Ok(())
    }

    /// For each cell, the number from 1 of the last shape that covers it, or else 0. The shapes are in columns and rows.
    pub fn numbers_of(&self, shapes: &[Geometry]) -> Result<Vec<u16>> {
        let draw = || -> gdal::errors::Result<_> {
            let memory = DriverManager::get_driver_by_name("MEM")?;
            let mut dataset = memory.create_with_band_type::<u16, _>("", self.columns, self.rows, 1)?;
            dataset.set_geo_transform(&Self::degrees().transform)?;
            let shapes: Vec<_> = shapes.iter().map(ToGdal::to_gdal).collect::<gdal::errors::Result<_>>()?;
            rasterize(
                &mut dataset,
                &[1],
                &shapes,
                &(1..=shapes.len()).map(|number| number as f64).collect::<Vec<_>>(),
                None,
            )?;
            Ok(dataset.rasterband(1)?.read_band_as()?.into_shape_and_vec().1)
        };
        if shapes.is_empty() { Ok(vec![0; self.cell_count()]) } else { draw().map_err(in_map) }
    }
}
