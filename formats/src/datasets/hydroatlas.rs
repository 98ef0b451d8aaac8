//! HydroATLAS attributes (Linke et al. 2019), as Caravan averages them over its basins.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use gauges::Gauge;

use super::{caravan_ids, files_below, name_of, tables};
use crate::{Error, Result};

/// Relief, soil, land cover, water bodies and long-term evaporation and snow. Discharge and runoff are left
/// out: they come from a model that was fitted to gauges, so they would leak the target.
pub(crate) const COLUMNS: [&str; 20] = [
    "ele_mt_sav",
    "ele_mt_smx",
    "slp_dg_sav",
    "sgr_dk_sav",
    "cly_pc_sav",
    "slt_pc_sav",
    "snd_pc_sav",
    "soc_th_sav",
    "kar_pc_sse",
    "gwt_cm_sav",
    "for_pc_sse",
    "crp_pc_sse",
    "urb_pc_sse",
    "ire_pc_sse",
    "gla_pc_sse",
    "prm_pc_sse",
    "lka_pc_sse",
    "inu_pc_smx",
    "pet_mm_syr",
    "snw_pc_syr",
];

pub const PREFIX: &str = "hydroatlas.";

/// The atlas writes -999 for a missing value.
pub(crate) fn is_known(value: f64) -> bool {
    value > -999.0
}

/// A column's value as a gauge's attribute.
pub(crate) fn attribute(column: &str, value: f64) -> Option<(String, f32)> {
    is_known(value).then(|| (format!("{PREFIX}{column}"), value as f32))
}

/// Reads the attributes of each basin, keyed by its Caravan id.
pub(super) fn read(files: &[PathBuf]) -> Result<HashMap<String, BTreeMap<String, f32>>> {
    let mut basins = HashMap::new();
    for path in files.iter().filter(|path| name_of(path).starts_with("attributes_hydroatlas_")) {
        let table = tables::open(path, "gauge_id")?;
        let columns: Vec<usize> =
            COLUMNS.iter().map(|name| tables::column(&table, name)).collect::<Result<_>>()?;
        for row in table.rows.iter() {
            let mut attributes = BTreeMap::new();
            for (name, &column) in COLUMNS.iter().zip(&columns) {
                attributes.extend(table.number(row, column)?.and_then(|value| attribute(name, value)));
            }
            basins.insert(tables::gauge_id(&table, row)?.to_owned(), attributes);
        }
    }
    Ok(basins)
}

/// Returns the gauges that appear in the tables below the folder, with their attributes set.
pub fn describe(folder: &Path, gauges: Vec<Gauge>) -> Result<Vec<Gauge>> {
    let basins = read(&files_below(folder)?)?;
    let described = gauges.into_iter().filter_map(|gauge| {
        let attributes = caravan_ids(&gauge).find_map(|id| basins.get(&id))?.clone();
        Some(Gauge { attributes, ..gauge })
    });
    let described = Some(described.collect::<Vec<_>>()).filter(|gauges| !gauges.is_empty());
    described.ok_or_else(|| {
        Error::in_file(folder, "no attributes_hydroatlas_*.csv below it has a gauge of the project")
    })
}
