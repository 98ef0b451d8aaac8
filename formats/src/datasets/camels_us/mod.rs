//! CAMELS-US (Newman et al. 2015, Addor et al. 2017), in its publishers' folder layout.

mod attributes;
mod daily;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use gauges::{Gauge, Record, Variable};

pub use self::attributes::CLIMATE_SET;
use super::{Basin, Found, files_below, name_of};
use crate::{Error, Result, basins::read_basins, series::add_mean_temperature};

pub fn find_basins(folder: &Path) -> Result<Found> {
    let files = files_below(folder)?;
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
                let flow = flow.clone();
                found
                    .basins
                    .push(Basin::new(gauge, outlines.remove(id), move |gauge| read(gauge, &flow, &forcings)));
            }
            _ => found.left_out.push(format!("{id} has no attributes or no forcing")),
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

/// `forcings` maps each source (`daymet`, `maurer`, `nldas`) to its file.
fn read(gauge: &Gauge, flow: &Path, forcings: &BTreeMap<String, PathBuf>) -> Result<Record> {
    let mut record = Record::new(gauge.clone());
    record.insert("usgs", Variable::Discharge, daily::read_flow(flow, gauge.area_km2)?);
    for (source, path) in forcings {
        for (variable, series) in daily::read_forcing(path)? {
            record.insert(source, variable, series);
        }
        add_mean_temperature(&mut record, source);
    }
    Ok(record)
}
