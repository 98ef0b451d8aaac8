//! CAMELS-US (Newman et al. 2015, Addor et al. 2017), as its publishers lay it out.

mod attributes;
mod daily;

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
};

use gauges::{Gauge, Record, Variable};
use geo::MultiPolygon;

pub use self::attributes::CLIMATE_SET;
use crate::{Error, Result, basins::read_basins, series::add_mean_temperature};

const MAX_FOLDER_DEPTH: usize = 6;

/// One basin's files. They are read one basin at a time, so that memory stays small.
pub struct Basin {
    gauge: Gauge,
    pub outline: Option<MultiPolygon>,
    flow: PathBuf,
    /// By source: `daymet`, `maurer`, `nldas`.
    forcings: BTreeMap<String, PathBuf>,
}

#[derive(Default)]
pub struct Found {
    pub basins: Vec<Basin>,
    /// Gauges with a flow file, but without attributes or without forcing.
    pub incomplete: Vec<String>,
}

pub fn find_basins(folder: &Path) -> Result<Found> {
    let mut files = Vec::new();
    list_files(folder, MAX_FOLDER_DEPTH, &mut files)?;
    files.sort();
    let mut flows = BTreeMap::new();
    let mut forcings: HashMap<&str, BTreeMap<String, PathBuf>> = HashMap::new();
    let mut outlines = HashMap::new();
    for path in &files {
        let name = name_of(path);
        if let Some(id) = name.strip_suffix("_streamflow_qc.txt") {
            flows.insert(id, path);
        } else if let Some((id, _)) =
            name.strip_suffix("_forcing_leap.txt").and_then(|stem| stem.split_once("_lump_"))
        {
            let source =
                path.ancestors().find(|up| up.parent().is_some_and(|up| name_of(up) == "basin_mean_forcing"));
            forcings
                .entry(id)
                .or_default()
                .extend(source.map(|source| (name_of(source).to_owned(), path.clone())));
        } else if path.extension().is_some_and(|extension| extension == "shp") {
            // One edition writes ids as numbers, without their leading zero; another adds a prefix.
            let basins = read_basins(path, &["gauge_id", "hru_id"])?.into_iter();
            outlines.extend(
                basins.map(|(id, outline)| (format!("{:0>8}", id.trim_start_matches("camels_")), outline)),
            );
        }
    }
    if flows.is_empty() {
        return Err(Error::in_file(
            folder,
            "this is not CAMELS-US: there is no *_streamflow_qc.txt file below it",
        ));
    }
    let mut gauges = attributes::read(folder, &files)?;
    let mut found = Found::default();
    for (id, flow) in flows {
        match (gauges.remove(id), forcings.remove(id)) {
            (Some(gauge), Some(forcings)) => {
                found.basins.push(Basin {
                    gauge,
                    outline: outlines.remove(id),
                    flow: flow.clone(),
                    forcings,
                });
            }
            _ => found.incomplete.push(id.to_owned()),
        }
    }
    if found.basins.is_empty() {
        return Err(Error::in_file(
            folder,
            "no gauge has both a row in camels_topo.txt and a file below basin_mean_forcing",
        ));
    }
    Ok(found)
}

impl Basin {
    pub fn read(&self) -> Result<Record> {
        let mut record = Record::new(self.gauge.clone());
        record.insert("usgs", Variable::Discharge, daily::read_flow(&self.flow, self.gauge.area_km2)?);
        for (source, path) in &self.forcings {
            for (variable, series) in daily::read_forcing(path)? {
                record.insert(source, variable, series);
            }
            add_mean_temperature(&mut record, source);
        }
        Ok(record)
    }
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn list_files(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder).map_err(|error| Error::in_file(folder, error))? {
        let path = entry.map_err(|error| Error::in_file(folder, error))?.path();
        if name_of(&path).starts_with('.') {
            continue;
        }
        if !path.is_dir() {
            files.push(path);
        } else if depth > 0 {
            list_files(&path, depth - 1, files)?;
        }
    }
    Ok(())
}
