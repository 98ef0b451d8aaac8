//! Reads the gauges and their attributes. `camels_hydro.txt` is never read: it is computed from the flow, so
//! it would leak the target to a model.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use gauges::Gauge;

use crate::{
    Result,
    datasets::tables::{self, column, gauge_id},
};

/// These indices were computed over 1989-2009, whatever years a model is trained on.
pub const CLIMATE_SET: &str = "camels_climate";
const LANDSCAPE_SET: &str = "camels_landscape";

/// File, attribute set, columns.
const ATTRIBUTES: [(&str, &str, &[&str]); 5] = [
    ("camels_topo.txt", LANDSCAPE_SET, &["elev_mean", "slope_mean"]),
    ("camels_vege.txt", LANDSCAPE_SET, &["frac_forest", "lai_max", "lai_diff", "gvf_max", "gvf_diff"]),
    ("camels_geol.txt", LANDSCAPE_SET, &["carbonate_rocks_frac", "geol_permeability"]),
    (
        "camels_soil.txt",
        LANDSCAPE_SET,
        &[
            "soil_depth_pelletier",
            "soil_depth_statsgo",
            "soil_porosity",
            "soil_conductivity",
            "max_water_content",
            "sand_frac",
            "silt_frac",
            "clay_frac",
        ],
    ),
    (
        "camels_clim.txt",
        CLIMATE_SET,
        &[
            "p_mean",
            "pet_mean",
            "p_seasonality",
            "frac_snow",
            "aridity",
            "high_prec_freq",
            "high_prec_dur",
            "low_prec_freq",
            "low_prec_dur",
        ],
    ),
];

/// Reads the gauges, keyed by id, from the attribute tables among `files`.
pub fn read(folder: &Path, files: &[PathBuf]) -> Result<HashMap<String, Gauge>> {
    let open = |name| tables::open(tables::find(folder, files, name)?, "gauge_id");
    // Use the surveyed area. The forcing files give the polygon's area, which can be very different.
    let mut gauges = tables::gauges(&open("camels_topo.txt")?, "area_gages2")?;
    let names = open("camels_name.txt")?;
    for row in names.rows.iter() {
        if let Some(gauge) = gauges.get_mut(gauge_id(&names, row)?) {
            row.text(column(&names, "gauge_name")?).clone_into(&mut gauge.name);
        }
    }
    for (file, set, attributes) in ATTRIBUTES {
        let table = open(file)?;
        for row in table.rows.iter() {
            let Some(gauge) = gauges.get_mut(gauge_id(&table, row)?) else { continue };
            for name in attributes {
                let value = table.number(row, column(&table, name)?)?;
                gauge.attributes.extend(value.map(|value| (format!("{set}.{name}"), value as f32)));
            }
        }
    }
    Ok(gauges)
}
