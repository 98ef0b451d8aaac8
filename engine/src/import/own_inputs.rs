//! Imports a user's own attributes and daily inputs, which a river model can be trained on.

use std::path::Path;

use formats::{Document, FormatOptions};
use learn::Progress;
use store::Import;

use super::write::put_record;
use crate::{About, Project, Result};

pub async fn read_attributes(
    project: &Project,
    file: &Path,
    format: &FormatOptions,
    progress: &Progress,
) -> Result<Import> {
    let store = project.store().await?;
    let (names, gauges) =
        formats::read_own_attributes(Document::open(file)?, &store.gauges().await?, format)?;
    progress.note(format_args!("the attributes are named {}", names.join(", ")));
    let mut import = store.begin_import().await?;
    for gauge in &gauges {
        progress.check()?;
        import.put_gauge(gauge).await?;
    }
    Ok(import)
}

pub async fn read_series(
    project: &Project,
    file: &Path,
    gauge_id: Option<&str>,
    format: &FormatOptions,
    progress: &Progress,
) -> Result<Import> {
    let (store, gauges) = (project.store().await?, project.gauges(gauge_id).await?);
    let (names, records) =
        formats::read_own_series(Document::open(file)?, &gauges, gauge_id.and(gauges.first()), format)?;
    progress.note(format_args!("the daily inputs are named {}", names.join(", ")));
    let mut import = store.begin_import().await?;
    for record in &records {
        progress.check()?;
        put_record(&mut import, record, project.clock.now()).await.in_file(file)?;
    }
    Ok(import)
}
