//! Caravan MultiMet (Shalev and Kratzert 2024): further weather products and archived forecasts for
//! Caravan's basins, each a Zarr store.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    path::Path,
};

use gauges::{Date, DayWeather, Gauge, MAX_HORIZON_DAYS, Record, Series, Variable};

use super::{caravan_ids, files_below, name_of};
use crate::{Error, Result, arrays::Arrays};

/// The number of basins in one compressed chunk of a store.
const BASINS_PER_READ: usize = 128;
/// A missing unit is assumed to be MultiMet's. Temperature needs no list: kelvin fails the value check.
const RAIN_UNITS: [&str; 7] = ["", "mm", "mm/day", "mm/d", "mm day-1", "mm d-1", "kg m-2"];

/// A group of adjacent basins in one store, which is read on demand.
pub struct Part {
    store: std::path::PathBuf,
    product: String,
    /// Each gauge with its index in the store, sorted by that index.
    gauges: Vec<(usize, Gauge)>,
}

/// Finds the parts that hold any of these gauges, in every `PRODUCT/timeseries.zarr` below the folder.
pub fn find_parts(folder: &Path, gauges: &[Gauge]) -> Result<Vec<Part>> {
    let (files, mut parts) = (files_below(folder)?, Vec::new());
    let stores: BTreeSet<&Path> = files
        .iter()
        .filter_map(|file| file.ancestors().find(|up| name_of(up) == "timeseries.zarr"))
        .collect();
    for store in stores {
        if store.join("zarr.json").exists() {
            return Err(Error::in_file(
                store,
                "it is Zarr version 3; write it as MultiMet is, with zarr_format=2",
            ));
        }
        let whole_path = store.canonicalize().unwrap_or_default();
        let product = whole_path.parent().map_or("", name_of).to_lowercase().replace('_', "-");
        let indices: HashMap<String, usize> =
            Arrays::open(store, "Zarr")?.texts("basin")?.into_iter().zip(0..).collect();
        let index =
            |gauge: &Gauge| Some((*caravan_ids(gauge).find_map(|id| indices.get(&id))?, gauge.clone()));
        let mut indexed: Vec<(usize, Gauge)> = gauges.iter().filter_map(index).collect();
        indexed.sort_by_key(|(index, _)| *index);
        let chunks = indexed.chunk_by(|a, b| a.0 / BASINS_PER_READ == b.0 / BASINS_PER_READ);
        parts.extend(chunks.map(|indexed| Part {
            store: store.to_owned(),
            product: product.clone(),
            gauges: indexed.to_vec(),
        }));
    }
    Ok(parts)
}

impl Part {
    pub fn read(&self) -> Result<Vec<Record>> {
        let arrays = Arrays::open(&self.store, "Zarr")?;
        let (names, dates) = (arrays.names()?, arrays.dates("date")?);
        let leads = names.iter().any(|name| name == "lead_time").then(|| leads(&arrays)).transpose()?;
        let dimensions = &["basin", "date", "lead_time"][..2 + usize::from(leads.is_some())];
        let indices: Range<usize> = self.gauges[0].0..self.gauges[self.gauges.len() - 1].0 + 1;

        let mut records: Vec<Record> =
            self.gauges.iter().map(|(_, gauge)| Record::new(gauge.clone())).collect();
        for (name, variable) in variables(&arrays, &names)? {
            let unit = arrays.measured_unit(name, dimensions)?;
            if variable == Variable::Precipitation && !RAIN_UNITS.contains(&unit.as_str()) {
                return Err(arrays.error(format!("{name} is in {unit:?}, and MultiMet's is in mm")));
            }
            let values = arrays.numbers(name, dimensions, Some(indices.clone()))?;
            let per_basin = values.len() / indices.len();
            for (record, (index, gauge)) in records.iter_mut().zip(&self.gauges) {
                let checked = |&value: &f64| {
                    variable
                        .check_modelled(value)
                        .map_err(|cause| arrays.error(format!("{name} of {}, {value}, {cause}", gauge.id)))
                };
                let basin_values =
                    values[(index - indices.start) * per_basin..][..per_basin].iter().map(checked);
                let basin_values: Vec<f32> = basin_values.collect::<Result<_>>()?;
                if let Some(leads) = &leads {
                    let archive = record.archives.entry(self.product.clone()).or_default();
                    fill_archive(archive, variable, &dates, leads, &basin_values);
                } else {
                    // These are UTC days. A separate source keeps them apart from Caravan's local days.
                    let days: Vec<_> = dates.iter().copied().zip(basin_values).collect();
                    record.insert(&format!("multimet-{}", self.product), variable, Series::from_days(&days));
                }
            }
        }
        Ok(records)
    }
}

/// Finds the rain variable, like `hres_total_precipitation`, and `hres_temperature_2m` if it exists. The
/// whole name must match, because the dew point's has the same ending.
fn variables<'a>(arrays: &Arrays, names: &'a [String]) -> Result<Vec<(&'a String, Variable)>> {
    let rain = names.iter().find_map(|name| match name.split_once('_')? {
        (product, "precipitation" | "total_precipitation") => Some((product, name)),
        _ => None,
    });
    let (product, rain) =
        rain.ok_or_else(|| arrays.error("there is no variable like hres_total_precipitation"))?;
    let temperature = names.iter().filter(|name| name.strip_prefix(product) == Some("_temperature_2m"));
    Ok([(rain, Variable::Precipitation)]
        .into_iter()
        .chain(temperature.map(|name| (name, Variable::Temperature)))
        .collect())
}

/// Reads the lead times in days. As in floodcast, lead 1 is valid on the issue date.
fn leads(arrays: &Arrays) -> Result<Vec<usize>> {
    let (unit, leads) = (arrays.unit("lead_time")?, arrays.numbers("lead_time", &["lead_time"], None)?);
    if unit != "days" || leads.is_empty() || leads.iter().any(|&lead| lead < 1.0 || lead.fract() != 0.0) {
        return Err(arrays.error(format!("its lead times, in {unit:?}, are not whole days from 1 on")));
    }
    Ok(leads.into_iter().map(|lead| lead as usize).collect())
}

/// `values` are `[dates, leads]`.
fn fill_archive(
    archive: &mut BTreeMap<Date, gauges::Member>,
    variable: Variable,
    dates: &[Date],
    leads: &[usize],
    values: &[f32],
) {
    for (&date, row) in dates.iter().zip(values.chunks(leads.len())) {
        for (&lead, &value) in
            leads.iter().zip(row).filter(|(lead, value)| **lead <= MAX_HORIZON_DAYS && !value.is_nan())
        {
            let days = archive.entry(date).or_default();
            days.resize(days.len().max(lead), DayWeather::MISSING);
            *days[lead - 1].get_mut(variable) = value;
        }
    }
}
