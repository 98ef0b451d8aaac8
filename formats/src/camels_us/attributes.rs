//! The gauges and their attributes. `camels_hydro.txt` is never read: it is computed from the
//! flow, and would hand a model its answer.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use gauges::Gauge;

use super::name_of;
use crate::{
    DecimalMark, Error, Result, Spelling, TextFile,
    table::{Row, Table},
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

/// The gauges by id, from those of the `files` below `folder` that hold them.
pub fn read(folder: &Path, files: &[PathBuf]) -> Result<HashMap<String, Gauge>> {
    let open = |name: &str| {
        let path = files.iter().find(|path| name_of(path) == name);
        let file = TextFile::open(
            path.ok_or_else(|| Error::in_file(folder, format!("there is no {name} below it")))?,
        )?;
        let spelling = Spelling { decimal_mark: Some(DecimalMark::Point), date_order: None };
        Table::read(&file, spelling, "gauge_id", |heading| heading == "gauge_id")
    };
    let mut gauges = HashMap::new();
    let topo = open("camels_topo.txt")?;
    for row in &topo.rows {
        let required = |name, allowed: std::ops::RangeInclusive<f64>| {
            let value = topo.number(row, column(&topo, name)?)?.filter(|value| allowed.contains(value));
            value.ok_or_else(|| topo.error(row.line, format!("{name} is missing or out of range")))
        };
        let id = gauge_id(&topo, row)?.to_owned();
        let (lat, lon) = (required("gauge_lat", -90.0..=90.0)?, required("gauge_lon", -180.0..=180.0)?);
        // The gauge's surveyed area. The forcing files give their polygon's, which can be far off.
        let area_km2 = required("area_gages2", 0.01..=7e6)?;
        gauges.insert(id.clone(), Gauge { name: id.clone(), id, lat, lon, area_km2, ..Gauge::default() });
    }
    let names = open("camels_name.txt")?;
    for row in &names.rows {
        if let Some(gauge) = gauges.get_mut(gauge_id(&names, row)?) {
            row.text(column(&names, "gauge_name")?).clone_into(&mut gauge.name);
        }
    }
    for (file, set, attributes) in ATTRIBUTES {
        let table = open(file)?;
        for row in &table.rows {
            let Some(gauge) = gauges.get_mut(gauge_id(&table, row)?) else { continue };
            for name in attributes {
                let value = table.number(row, column(&table, name)?)?;
                gauge.attributes.extend(value.map(|value| (format!("{set}.{name}"), value as f32)));
            }
        }
    }
    Ok(gauges)
}

fn column(table: &Table, name: &str) -> Result<usize> {
    let found = table.column(name, |heading| heading == name)?;
    found.ok_or_else(|| table.error(table.header_line, format!("there is no column {name}")))
}

fn gauge_id<'a>(table: &Table, row: &'a Row) -> Result<&'a str> {
    Ok(row.text(column(table, "gauge_id")?))
}
