//! Imports the published data sets.

use std::{collections::BTreeSet, path::Path};

use formats::datasets::{self, Basin, Found, multimet};
use gauges::{Gauge, Record};
use learn::Progress;
use rayon::prelude::*;
use store::Import;

use super::{
    error::ImportError,
    write::{put_gauge, put_record},
};
use crate::{Project, Result, ensure};

/// This many basins are read in parallel before they are written.
const BASINS_PER_CHUNK: usize = 16;

#[derive(Clone, Copy, Debug)]
pub enum DatasetKind {
    CamelsUs,
    CamelsCh,
    Caravan,
    /// Caravan's attributes, for gauges that the project already has.
    Hydroatlas,
    /// Caravan's weather and archived forecasts, for gauges that the project already has.
    Multimet,
}

pub async fn read(
    project: &Project,
    kind: DatasetKind,
    folder: &Path,
    progress: &Progress,
) -> Result<Import> {
    match kind {
        DatasetKind::CamelsUs => {
            put_basins(project, datasets::camels_us::find_basins(folder)?, progress).await
        }
        DatasetKind::CamelsCh => {
            put_basins(project, datasets::camels_ch::find_basins(folder)?, progress).await
        }
        DatasetKind::Caravan => {
            let found = datasets::caravan::find_basins(folder)?;
            let gauges: Vec<Gauge> = found.basins.iter().map(|basin| basin.gauge.clone()).collect();
            let parts = multimet::find_parts(folder, &gauges)?;
            put_multimet(project, put_basins(project, found, progress).await?, &parts, progress).await
        }
        DatasetKind::Multimet => {
            let store = project.store().await?;
            let parts = multimet::find_parts(folder, &store.gauges().await?)?;
            ensure!(!parts.is_empty(), ImportError::NoGaugesInMultimet(folder.to_owned()));
            put_multimet(project, store.begin_import().await?, &parts, progress).await
        }
        DatasetKind::Hydroatlas => {
            let store = project.store().await?;
            let gauges = datasets::hydroatlas::describe(folder, store.gauges().await?)?;
            let mut import = store.begin_import().await?;
            for gauge in &gauges {
                put_gauge(&mut import, gauge, progress).await?;
            }
            Ok(import)
        }
    }
}

async fn put_basins(project: &Project, found: Found, progress: &Progress) -> Result<Import> {
    found.left_out.iter().for_each(|reason| progress.warn(format_args!("left out: {reason}")));
    let mut import = project.store_or_new().await?.begin_import().await?;
    let task = progress.task("importing", found.basins.len());
    for basins in found.basins.chunks(BASINS_PER_CHUNK) {
        let records: formats::Result<Vec<Record>> = if found.needs_one_thread {
            basins.iter().map(Basin::read).collect()
        } else {
            basins.par_iter().map(Basin::read).collect()
        };
        for (basin, record) in basins.iter().zip(&records?) {
            put_gauge(&mut import, &record.gauge, progress).await?;
            put_record(&mut import, record, project.clock.now()).await?;
            if let Some(outline) = &basin.outline {
                import.put_outline(&record.gauge.id, outline).await?;
            }
        }
        task.advance(basins.len())?;
    }
    Ok(import)
}

async fn put_multimet(
    project: &Project,
    mut import: Import,
    parts: &[multimet::Part],
    progress: &Progress,
) -> Result<Import> {
    let (task, mut archives) = (progress.task("importing MultiMet", parts.len()), BTreeSet::new());
    for part in parts {
        for record in part.read()? {
            put_record(&mut import, &record, project.clock.now()).await?;
            archives.extend(record.archives.into_keys());
        }
        task.advance(1)?;
    }
    for name in archives {
        progress.note(format_args!("{name} is an archive of forecasts; use it with --weather {name}"));
    }
    Ok(import)
}
