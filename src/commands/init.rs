//! `floodcast init`.

use std::{fs, io::Write};

use anyhow::{Context, Result};

use crate::{operation::inbox, output::say, project::Project, settings::TEMPLATE};

pub async fn run(project: &Project) -> Result<()> {
    let path = project.settings_path();
    project.store_or_new().await?;
    fs::create_dir_all(inbox::folder(project))?;
    let written = fs::File::create_new(&path).and_then(|mut file| file.write_all(TEMPLATE.as_bytes()));
    written.with_context(|| format!("{} is left as it is", path.display()))?;
    say!(
        "Wrote {} and made the inbox. Next, add a river:\n  floodcast add usgs:01031500\n  floodcast add ID --lat LAT --lon LON --area-km2 AREA\n  floodcast import gauges FILE",
        path.display()
    );
    Ok(())
}
