//! Averages the sub-basins of BasinATLAS (Linke et al. 2019) over an outline, by the area that each shares with it.
//! Caravan computes its attributes in this way.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use gauges::outline;
use gdal::{Dataset, vector::LayerAccess};
use geo::{BooleanOps, BoundingRect, CoordsIter, MultiPolygon, Rect};

use crate::{
    Error, Result,
    datasets::hydroatlas::{COLUMNS, attribute, is_known},
    gdal_files::open_vector,
};

const DRIVERS: [&str; 5] = ["OpenFileGDB", "ESRI Shapefile", "GPKG", "GeoJSON", "FlatGeobuf"];
/// Where the level-12 sub-basins are in the folder of each official download.
const IN_DOWNLOAD: [&str; 4] = [
    "BasinATLAS_v10.gdb",
    "BasinATLAS_Data_v10.gdb/BasinATLAS_v10.gdb",
    "BasinATLAS_v10_shp/BasinATLAS_v10_lev12.shp",
    "BasinATLAS_v10_lev12.shp",
];
/// An outline is cut into pieces of at most this many points, so that each intersection is quick.
const POINTS_PER_PIECE: usize = 300;
/// The sub-basins must cover this share of an outline.
const MIN_COVERED_SHARE: f64 = 0.8;

pub struct BasinAtlas {
    path: PathBuf,
    dataset: Dataset,
    layer: usize,
    /// The index of each of the `COLUMNS`.
    fields: Vec<usize>,
}

impl BasinAtlas {
    /// `path` is the geodatabase, a file of sub-basins, or the folder of the unpacked download.
    pub fn open(path: &Path) -> Result<Self> {
        path.metadata().map_err(|error| Error::in_file(path, error))?;
        let inner = IN_DOWNLOAD.iter().map(|name| path.join(name)).find(|inner| inner.exists());
        let refusal = |cause: &str| Error::in_file(path, cause);
        let dataset = open_vector(inner.as_deref().unwrap_or(path), &DRIVERS).map_err(|_| {
            refusal("it is not BasinATLAS as a geodatabase, Shapefile or GeoPackage; unpack a ZIP file first")
        })?;
        let is_finest =
            |name: String| name.ends_with("lev12") || dataset.layer_count() == 1 && !name.contains("_lev");
        let (layer, finest) = (dataset.layers().enumerate().find(|(_, layer)| is_finest(layer.name())))
            .ok_or_else(|| refusal("it has no layer of level 12, like BasinATLAS_v10_lev12"))?;
        if finest.spatial_ref().is_some_and(|system| system.is_projected()) {
            return Err(refusal("its sub-basins must be in longitude and latitude"));
        }
        let field = |name: &&str| {
            finest.defn().field_index(name).map_err(|_| refusal(&format!("it has no column {name}")))
        };
        let fields = COLUMNS.iter().map(field).collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), dataset, layer, fields })
    }

    /// The river model's attributes. There are none if the sub-basins do not cover the outline.
    pub fn attributes(&self, basin: &MultiPolygon) -> Result<BTreeMap<String, f32>> {
        let overlaps = self.overlaps(basin).map_err(|cause| Error::in_file(&self.path, cause))?;
        if overlaps.iter().map(|(km2, _)| km2).sum::<f64>() < MIN_COVERED_SHARE * outline::area_km2(basin) {
            return Ok(BTreeMap::new());
        }
        let mean = |(column, name): (usize, &&str)| {
            let known = overlaps
                .iter()
                .filter_map(|(km2, values)| Some((km2, values[column].filter(|&value| is_known(value))?)));
            let (sum, total_km2) =
                known.fold((0.0, 0.0), |(sum, total), (km2, value)| (sum + km2 * value, total + km2));
            attribute(name, sum / total_km2)
        };
        Ok(COLUMNS.iter().enumerate().filter_map(mean).collect())
    }

    /// The area of each overlap with a sub-basin, and that sub-basin's values.
    fn overlaps(&self, basin: &MultiPolygon) -> gdal::errors::Result<Vec<(f64, Vec<Option<f64>>)>> {
        let (mut layer, mut overlaps) = (self.dataset.layer(self.layer)?, Vec::new());
        for (bounds, piece) in pieces(basin.clone()) {
            layer.set_spatial_filter_rect(bounds.min().x, bounds.min().y, bounds.max().x, bounds.max().y);
            // Making the iterator counts the features, after which GDAL 3.6 finds none in a geodatabase until a reset.
            let features = layer.features();
            self.dataset.layer(self.layer)?.reset_feature_reading();
            for feature in features {
                let shape = feature.geometry().map(gdal::vector::Geometry::to_geo).transpose()?;
                if let Some(sub_basin) = shape.and_then(outline::from_geometry) {
                    let values = self.fields.iter().map(|&field| feature.field_as_double(field));
                    overlaps.push((
                        outline::area_km2(&sub_basin.intersection(&piece)),
                        values.collect::<std::result::Result<_, _>>()?,
                    ));
                }
            }
        }
        Ok(overlaps)
    }
}

fn pieces(shape: MultiPolygon) -> Vec<(Rect, MultiPolygon)> {
    let Some(bounds) = shape.bounding_rect() else { return Vec::new() };
    let size_deg = bounds.width().max(bounds.height());
    // A basin on the antimeridian has bounds around the whole globe.
    if size_deg < 0.01 || shape.coords_count() <= POINTS_PER_PIECE && size_deg < 10.0 {
        return vec![(bounds, shape)];
    }
    let halves = if bounds.width() == size_deg { bounds.split_x() } else { bounds.split_y() };
    halves.into_iter().flat_map(|half| pieces(shape.intersection(&half.to_polygon()))).collect()
}
