//! Gives outlines and attributes to the gauges that lack them.

use std::path::PathBuf;

use learn::Progress;
use store::Import;

use crate::{
    Project, Result,
    basins::{Outliner, attributes},
};

#[derive(Default)]
pub struct BasinImportOptions {
    /// By default the file of the settings, or else HydroSHEDS.
    pub directions: Option<PathBuf>,
    /// By default the atlas of the settings, or else a downloaded one.
    pub atlas: Option<PathBuf>,
    /// The user has agreed to the download of 2.7 GB.
    pub download_atlas: bool,
}

pub async fn read(project: &Project, options: &BasinImportOptions, progress: &Progress) -> Result<Import> {
    let store = project.store().await?;
    if options.download_atlas {
        attributes::download_atlas(project, progress).await?;
    }
    let atlas = attributes::open_atlas(project, options.atlas.as_deref(), progress)?;
    let (gauges, mut changes) = (store.gauges().await?, Vec::new());
    let mut outliner = Outliner::new(project, options.directions.clone(), progress);
    let task = progress.task("drawing basins", gauges.len());
    for mut gauge in gauges {
        let stored = store.basin(&gauge.id).await?;
        let drawn = if stored.is_none() { outliner.outline(&gauge).await? } else { None };
        let basin = stored.as_ref().or(drawn.as_ref()).filter(|_| !attributes::has_attributes(&gauge));
        if let Some((atlas, basin)) = atlas.as_ref().zip(basin) {
            attributes::describe(&mut gauge, basin, atlas, progress)?;
        }
        changes.push((gauge, drawn));
        task.advance(1)?;
    }
    // The store is locked only now, because the downloads can take long.
    let mut import = store.begin_import().await?;
    for (gauge, drawn) in changes {
        import.put_gauge(&gauge).await?;
        if let Some(outline) = drawn {
            import.put_outline(&gauge.id, &outline).await?;
        }
    }
    Ok(import)
}
