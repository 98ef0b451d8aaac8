//! Caravan MultiMet (Shalev and Kratzert 2024): further weather products and archived forecasts for
//! Caravan's basins, each a Zarr store.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    path::Path,
};

use gauges::{Date, DayWeather, Gauge, LEAD_DAYS, Record, Series, Variable};

use super::{caravan_ids, files_below, name_of};
use crate::{Error, Result, arrays::Arrays};

/// As many as the stores keep in one compressed chunk.
const BASINS_PER_READ: usize = 128;
/// A unit that is not stated is taken to be MultiMet's. Kelvin would not pass the check of the values.
const RAIN_UNITS: [&str; 7] = ["", "mm", "mm/day", "mm/d", "mm day-1", "mm d-1", "kg m-2"];

/// Some neighbouring basins of one store, which are read only when asked for.
pub struct Part {
    store: std::path::PathBuf,
    product: String,
    /// With their places in the store, rising.
    gauges: Vec<(usize, Gauge)>,
}

/// The parts that hold any of these gauges, in every `PRODUCT/timeseries.zarr` below the folder.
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
        let places: HashMap<String, usize> =
            Arrays::open(store, "Zarr")?.texts("basin")?.into_iter().zip(0..).collect();
        let place =
            |gauge: &Gauge| Some((*caravan_ids(gauge).find_map(|id| places.get(&id))?, gauge.clone()));
        let mut held: Vec<(usize, Gauge)> = gauges.iter().filter_map(place).collect();
        held.sort_by_key(|(place, _)| *place);
        let chunks = held.chunk_by(|a, b| a.0 / BASINS_PER_READ == b.0 / BASINS_PER_READ);
        parts.extend(chunks.map(|held| Part {
            store: store.to_owned(),
            product: product.clone(),
            gauges: held.to_vec(),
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
        let places: Range<usize> = self.gauges[0].0..self.gauges[self.gauges.len() - 1].0 + 1;

        let mut records: Vec<Record> =
            self.gauges.iter().map(|(_, gauge)| Record::new(gauge.clone())).collect();
        for (name, variable) in variables(&arrays, &names)? {
            let unit = arrays.measured_unit(name, dimensions)?;
            if variable == Variable::Precipitation && !RAIN_UNITS.contains(&unit.as_str()) {
                return Err(arrays.refusal(format!("{name} is in {unit:?}, and MultiMet's is in mm")));
            }
            let values = arrays.numbers(name, dimensions, Some(places.clone()))?;
            let per_basin = values.len() / places.len();
            for (record, (place, gauge)) in records.iter_mut().zip(&self.gauges) {
                let checked = |&value: &f64| {
                    variable
                        .check_modelled(value)
                        .map_err(|cause| arrays.refusal(format!("{name} of {}, {value}, {cause}", gauge.id)))
                };
                let own = values[(place - places.start) * per_basin..][..per_basin].iter().map(checked);
                let own: Vec<f32> = own.collect::<Result<_>>()?;
                if let Some(leads) = &leads {
                    let archive = record.archives.entry(self.product.clone()).or_default();
                    fill_archive(archive, variable, &dates, leads, &own);
                } else {
                    // These are UTC days, so they must not be laid over Caravan's local ones.
                    let days: Vec<_> = dates.iter().copied().zip(own).collect();
                    record.insert(&format!("multimet-{}", self.product), variable, Series::from_days(&days));
                }
            }
        }
        Ok(records)
    }
}

/// Such as `hres_total_precipitation`, and `hres_temperature_2m` if it is there. Other names, like
/// that of the dew point, end in the same way.
fn variables<'a>(arrays: &Arrays, names: &'a [String]) -> Result<Vec<(&'a String, Variable)>> {
    let rain = names.iter().find_map(|name| match name.split_once('_')? {
        (product, "precipitation" | "total_precipitation") => Some((product, name)),
        _ => None,
    });
    let (product, rain) =
        rain.ok_or_else(|| arrays.refusal("there is no variable like hres_total_precipitation"))?;
    let heat = names.iter().filter(|name| name.strip_prefix(product) == Some("_temperature_2m"));
    Ok([(rain, Variable::Precipitation)]
        .into_iter()
        .chain(heat.map(|name| (name, Variable::Temperature)))
        .collect())
}

/// In days. As with ours, lead 1 is valid on the issue date.
fn leads(arrays: &Arrays) -> Result<Vec<usize>> {
    let (unit, leads) = (arrays.unit("lead_time")?, arrays.numbers("lead_time", &["lead_time"], None)?);
    if unit != "days" || leads.is_empty() || leads.iter().any(|&lead| lead < 1.0 || lead.fract() != 0.0) {
        return Err(arrays.refusal(format!("its lead times, in {unit:?}, are not whole days from 1 on")));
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
            leads.iter().zip(row).filter(|(lead, value)| **lead <= LEAD_DAYS && !value.is_nan())
        {
            let day = &mut archive.entry(date).or_insert([DayWeather::MISSING; LEAD_DAYS])[lead - 1];
            *if variable == Variable::Precipitation {
                &mut day.precipitation_mm
            } else {
                &mut day.temperature_c
            } = value;
        }
    }
}
