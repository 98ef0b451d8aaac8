//! Reads points, lines and polygons with their attributes, using GDAL.

use std::{fs::File, io::Read, path::Path};

use gauges::outline::normalised;
use gdal::{
    errors::GdalError,
    spatial_ref::{AxisMappingStrategy, CoordTransform, SpatialRef},
    vector::{FieldValue, LayerAccess, OGRwkbGeometryType},
};
use geo::{CoordsIter, Geometry, MultiLineString, MultiPolygon, Point};

use crate::{
    Error, Result,
    gdal_files::open_vector,
    table::{Rows, Sheet, unambiguous},
};

const DRIVERS: [&str; 4] = ["ESRI Shapefile", "GPKG", "GeoJSON", "FlatGeobuf"];
/// The heading of an extra last column, which is a placeholder for the geometry.
pub(crate) const SHAPE: &str = "(shape)";
const EXTENSIONS: [&str; 6] = ["shp", "gpkg", "geojson", "json", "fgb", "zip"];

/// A geometry in longitude and latitude.
pub enum Shape {
    Point(Point),
    Line(MultiLineString),
    Outline(MultiPolygon),
}

#[derive(Debug, thiserror::Error)]
enum ShapeError {
    #[error("is not on the globe; does the file name its projection rightly?")]
    OffGlobe,
    #[error("is not a point, a line or a polygon")]
    Unsupported,
}

/// One layer of a vector file. In `attributes`, the header is line 0 and the first shape is line 1.
pub(crate) struct Layer {
    pub attributes: Sheet,
    pub shapes: Vec<Option<Shape>>,
}

pub fn is_vector_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub(crate) fn read_layers(path: &Path) -> Result<Vec<Layer>> {
    let failed = |error: GdalError| Error::in_file(path, error);
    let mut start = [0; 2];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .map_err(|error| Error::in_file(path, error))?;
    let name =
        if &start == b"PK" { format!("/vsizip/{{{}}}", path.display()).into() } else { path.to_owned() };
    let dataset = open_vector(name, &DRIVERS).map_err(|error| {
        Error::in_file(path, format!("it cannot be read as a Shapefile, GeoPackage or GeoJSON ({error})"))
    })?;
    let mut layers = Vec::new();
    for mut layer in dataset.layers() {
        if layer.defn().geometry_type() == OGRwkbGeometryType::wkbNone {
            continue;
        }
        let mut projection = layer
            .spatial_ref()
            .ok_or_else(|| Error::in_file(path, "it has no projection; is its .prj file missing?"))?;
        let mut wgs84 = SpatialRef::from_epsg(4326).map_err(failed)?;
        for system in [&mut projection, &mut wgs84] {
            system.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
        }
        let transform = CoordTransform::new(&projection, &wgs84).map_err(failed)?;
        let (mut rows, mut shapes) = (Rows::default(), Vec::new());
        // The placeholder cell stops a row without attributes from being dropped as empty.
        let ended = |cells: Vec<String>| cells.into_iter().chain([SHAPE.into()]);
        rows.push(0, ended(layer.defn().fields().map(|field| field.name()).collect()));
        for (line, feature) in (1..).zip(layer.features()) {
            rows.push(line, ended(feature.fields().map(|(_, value)| text_of(value)).collect()));
            let geometry = feature.geometry().filter(|geometry| !geometry.is_empty()).map(|geometry| {
                let mut flat = geometry.transform(&transform)?;
                flat.flatten_to_2d();
                flat.to_geo()
            });
            let shape = geometry.transpose().map_err(failed)?.map(shape).transpose();
            shapes.push(shape.map_err(|cause| Error::in_file(path, format!("feature {line} {cause}")))?);
        }
        let attributes = Sheet { rows, ..Sheet::default() };
        layers.push(Layer { attributes, shapes });
    }
    Ok(layers)
}

fn text_of(value: Option<FieldValue>) -> String {
    match value {
        Some(FieldValue::StringValue(text)) => text.trim().to_owned(),
        Some(FieldValue::RealValue(number)) => unambiguous(number),
        Some(FieldValue::IntegerValue(number)) => number.to_string(),
        Some(FieldValue::Integer64Value(number)) => number.to_string(),
        _ => String::new(),
    }
}

fn shape(geometry: Geometry) -> std::result::Result<Shape, ShapeError> {
    if geometry.coords_iter().any(|point| !(point.x.abs() <= 360.0 && point.y.abs() <= 90.0)) {
        return Err(ShapeError::OffGlobe);
    }
    match geometry {
        Geometry::Point(point) => Ok(Shape::Point(point)),
        Geometry::MultiPoint(points) if points.len() == 1 => Ok(Shape::Point(points.0[0])),
        Geometry::LineString(line) => Ok(Shape::Line(line.into())),
        Geometry::MultiLineString(lines) => Ok(Shape::Line(lines)),
        Geometry::Polygon(polygon) => Ok(Shape::Outline(normalised(&polygon.into()))),
        Geometry::MultiPolygon(polygons) => Ok(Shape::Outline(normalised(&polygons))),
        _ => Err(ShapeError::Unsupported),
    }
}

/// Reads each polygon with its id, from the first of `id_fields` that exists. Without one, the id is empty.
pub fn read_basins(path: &Path, id_fields: &[&str]) -> Result<Vec<(String, MultiPolygon)>> {
    let mut basins = Vec::new();
    for Layer { attributes: Sheet { rows, .. }, shapes } in read_layers(path)? {
        let column = id_fields
            .iter()
            .find_map(|name| rows.row(0).cells().position(|cell| cell.eq_ignore_ascii_case(name)));
        for (row, shape) in rows.iter().skip(1).zip(shapes) {
            if let Some(Shape::Outline(outline)) = shape {
                basins.push((column.map_or("", |column| row.text(column)).to_owned(), outline));
            }
        }
    }
    Ok(basins)
}

/// All lines of a file.
pub fn read_lines(path: &Path) -> Result<MultiLineString> {
    let shapes = read_layers(path)?.into_iter().flat_map(|layer| layer.shapes);
    let lines =
        shapes.filter_map(|shape| if let Some(Shape::Line(lines)) = shape { Some(lines) } else { None });
    let lines: MultiLineString = lines.flatten().collect();
    if lines.0.is_empty() { Err(Error::in_file(path, "it has no lines")) } else { Ok(lines) }
}
