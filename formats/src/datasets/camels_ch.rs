//! CAMELS-CH (Höge et al. 2023).

use std::path::Path;

use gauges::{Gauge, Record, Variable};

use super::{Basin, Found, files_below, name_of, tables};
use crate::{Error, Result};

const SOURCE: &str = "camels-ch";
const COLUMNS: [(&str, Variable); 5] = [
    ("discharge_vol(m3/s)", Variable::Discharge),
    ("precipitation(mm/d)", Variable::Precipitation),
    ("temperature_mean(degC)", Variable::Temperature),
    ("temperature_max(degC)", Variable::TemperatureMax),
    ("temperature_min(degC)", Variable::TemperatureMin),
];

pub fn find_basins(folder: &Path) -> Result<Found> {
    let files = files_below(folder)?;
    let table =
        tables::open(tables::find(folder, &files, "CAMELS_CH_topographic_attributes.csv")?, "gauge_id")?;
    let mut gauges = tables::gauges(&table, "area")?;
    let (water, kind) =
        (tables::column(&table, "water_body_name")?, tables::column(&table, "water_body_type")?);
    for row in table.rows.iter() {
        let id = tables::gauge_id(&table, row)?;
        if row.text(kind) == "lake" {
            gauges.remove(id);
        } else if let Some(gauge) = gauges.get_mut(id) {
            gauge.name = format!("{} at {}", row.text(water), gauge.name).replace('_', " ");
        }
    }
    let mut found = Found::default();
    for path in files {
        let id =
            name_of(&path).strip_prefix("CAMELS_CH_obs_based_").and_then(|name| name.strip_suffix(".csv"));
        match id.map(|id| (id.to_owned(), gauges.remove(id))) {
            Some((_, Some(gauge))) => {
                found.basins.push(Basin::new(gauge, None, move |gauge| read(gauge, &path)));
            }
            Some((id, None)) => found.left_out.push(format!("{id} is a lake, or has no attributes")),
            None => {}
        }
    }
    if found.basins.is_empty() {
        return Err(Error::in_file(folder, "there is no river's CAMELS_CH_obs_based_*.csv below it"));
    }
    Ok(found)
}

fn read(gauge: &Gauge, path: &Path) -> Result<Record> {
    let table = tables::open(path, "date")?;
    let (dates, mut record) = (tables::dates(&table)?, Record::new(gauge.clone()));
    for (heading, variable) in COLUMNS {
        let series =
            tables::series(&table, &dates, heading, |value| variable.check(value, Some(gauge.area_km2)))?;
        record.insert(SOURCE, variable, series);
    }
    Ok(record)
}
