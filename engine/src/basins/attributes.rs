//! The river model's attributes of a basin, from BasinATLAS.

use std::path::Path;

use feeds::TerrainFile;
use formats::BasinAtlas;
use gauges::Gauge;
use geo::MultiPolygon;
use learn::Progress;

use crate::terrain_cache::Cache;
use crate::{Project, Result};

/// The atlas that is named, or else that of the settings, or else a downloaded one.
pub(crate) fn open_atlas(
    project: &Project,
    named: Option<&Path>,
    progress: &Progress,
) -> Result<Option<BasinAtlas>> {
    let of_settings = project.settings.basins.atlas.as_ref().map(|path| project.folder.join(path));
    let downloaded =
        Some(Cache::of(project, progress).folder_of(TerrainFile::BasinAtlas)).filter(|path| path.exists());
    let path = named.map(Path::to_owned).or(of_settings).or(downloaded);
    Ok(path.as_deref().map(BasinAtlas::open).transpose()?)
}

pub(crate) async fn download_atlas(project: &Project, progress: &Progress) -> Result<()> {
    Cache::of(project, progress).fetch(TerrainFile::BasinAtlas).await.map(drop)
}

pub(crate) fn has_attributes(gauge: &Gauge) -> bool {
    gauge.attributes.keys().any(|name| name.starts_with(formats::datasets::hydroatlas::PREFIX))
}

pub(crate) fn describe(
    gauge: &mut Gauge,
    basin: &MultiPolygon,
    atlas: &BasinAtlas,
    progress: &Progress,
) -> Result<()> {
    let attributes = atlas.attributes(basin)?;
    if attributes.is_empty() {
        progress.warn(format_args!(
            "BasinATLAS does not cover the basin of {}, so it gets no attributes",
            gauge.id
        ));
    }
    gauge.attributes.extend(attributes);
    Ok(())
}
