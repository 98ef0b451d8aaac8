//! Basin polygons, through GDAL.

use std::path::Path;

use gdal::{
    Dataset,
    errors::GdalError,
    spatial_ref::{AxisMappingStrategy, CoordTransform, SpatialRef},
    vector::LayerAccess,
};
use geo::{Geometry, MultiPolygon, Orient, orient::Direction};

use crate::{Error, Result};

/// Each feature's id, from the first of `id_fields` that the file has, and its outline in longitude
/// and latitude. A file with none of those fields holds no basins.
pub fn read_basins(path: &Path, id_fields: &[&str]) -> Result<Vec<(String, MultiPolygon)>> {
    let failed = |error: GdalError| Error::in_file(path, error);
    let dataset = Dataset::open(path).map_err(failed)?;
    let mut layer = dataset.layer(0).map_err(failed)?;
    let Some(field) = id_fields.iter().find_map(|name| layer.defn().field_index(name).ok()) else {
        return Ok(Vec::new());
    };
    let mut own = layer
        .spatial_ref()
        .ok_or_else(|| Error::in_file(path, "it has no projection; is its .prj file missing?"))?;
    let mut wgs84 = SpatialRef::from_epsg(4326).map_err(failed)?;
    for system in [&mut own, &mut wgs84] {
        system.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
    }
    let transform = CoordTransform::new(&own, &wgs84).map_err(failed)?;
    let mut basins = Vec::new();
    for feature in layer.features() {
        let id = feature.field_as_string(field).map_err(failed)?.unwrap_or_default();
        let outline = feature.geometry().map(|outline| outline.transform(&transform)?.to_geo());
        let outline = match outline.transpose().map_err(failed)? {
            Some(Geometry::Polygon(polygon)) => polygon.into(),
            Some(Geometry::MultiPolygon(polygons)) => polygons,
            _ => return Err(Error::in_file(path, format!("the feature {id:?} has no polygon"))),
        };
        basins.push((id, outline.orient(Direction::Default)));
    }
    Ok(basins)
}
