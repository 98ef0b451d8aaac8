//! Opens files with GDAL. Drivers that can follow a link to another file or to a server are never allowed.

use std::path::Path;

use gdal::{Dataset, DatasetOptions, GdalOpenFlags, config::set_thread_local_config_option, errors::Result};

fn open(
    name: impl AsRef<Path>,
    open_flags: GdalOpenFlags,
    drivers: &[&str],
    sibling_files: Option<&[&str]>,
) -> Result<Dataset> {
    let options = DatasetOptions {
        open_flags,
        allowed_drivers: Some(drivers),
        sibling_files,
        ..DatasetOptions::default()
    };
    Dataset::open_ex(name, options)
}

pub fn open_vector(name: impl AsRef<Path>, drivers: &[&str]) -> Result<Dataset> {
    open(name, GdalOpenFlags::GDAL_OF_VECTOR, drivers, None)
}

/// Opens a raster that has one band.
pub fn open_band(path: &Path) -> crate::Result<Dataset> {
    path.metadata().map_err(|error| crate::Error::in_file(path, error))?;
    let (drivers, refusal) = (["GTiff", "netCDF", "PCRaster", "AAIGrid", "EHdr", "HFA"], |cause: &str| {
        crate::Error::in_file(path, cause)
    });
    let dataset = open(path, GdalOpenFlags::GDAL_OF_RASTER, &drivers, None).map_err(|_| {
        refusal("it is not a raster in GeoTIFF, NetCDF, PCRaster or ESRI's ASCII or BIL format")
    })?;
    if dataset.raster_count() != 1 {
        return Err(refusal("it must have exactly one band or variable"));
    }
    Ok(dataset)
}

/// Opens a `GeoTIFF` on a web server, which is then read by byte range.
pub fn open_remote(url: &str, timeout_seconds: f64) -> Result<Dataset> {
    set_thread_local_config_option("GDAL_HTTP_TIMEOUT", &timeout_seconds.ceil().to_string())?;
    set_thread_local_config_option("GDAL_HTTP_MAX_RETRY", "3")?;
    // The folder's listing is long.
    open(format!("/vsicurl/{url}"), GdalOpenFlags::GDAL_OF_RASTER, &["GTiff"], Some(&[""]))
}
