//! Time series of one or more points in NetCDF.

use std::path::Path;

use gauges::{
    names::key,
    steps::{Stamp, Stamps},
};

use super::{Sheet, id_headings};
use crate::{
    Result,
    arrays::{Arrays, RAIN_STANDARD_NAMES},
    dates, era5,
};

const MAX_VALUES: usize = 10_000_000;
/// Maps CF's standard names for river variables to floodcast's headings.
const RIVER_STANDARD_NAMES: [(&str, &str); 3] = [
    ("water_volume_transport_in_river_channel", "discharge"),
    ("river_discharge", "discharge"),
    ("water_surface_height_above_reference_datum", "level"),
];

/// The name of the time coordinate, and those of the dimension and variable that name the stations.
struct Axes {
    time: String,
    stations: Option<(String, String)>,
}

impl Axes {
    fn find(arrays: &Arrays) -> Result<Option<Self>> {
        let (mut time, mut stations, ids) =
            (None, None, id_headings(&["station", "stationname", "gauge", "site", "basin", "id"]));
        for name in arrays.names()? {
            let [(dimension, _)] = &arrays.dimensions(&name)?[..] else { continue };
            if arrays.unit(&name)?.contains(" since ") && (*dimension == name || time.is_none()) {
                time = Some(name);
            } else if arrays.text_attribute(&name, "cf_role")?.is_some()
                || stations.is_none() && ids.contains(&key(&name).as_str())
            {
                stations = Some((dimension.clone(), name));
            }
        }
        Ok(time.map(|time| Self { time, stations }))
    }

    /// Lists the variables whose only dimensions are the time and, optionally, the station.
    fn series(&self, arrays: &Arrays) -> Result<Vec<String>> {
        let (time, mut names) = (arrays.dimensions(&self.time)?.remove(0).0, Vec::new());
        let is_station = |name: &str| {
            self.stations.as_ref().is_some_and(|(dimension, _)| dimension == name && *dimension != time)
        };
        for name in arrays.names()? {
            let all = arrays.dimensions(&name)?;
            if all.iter().any(|(dimension, _)| *dimension == time)
                && all
                    .iter()
                    .all(|(dimension, size)| *dimension == time || *size == 1 || is_station(dimension))
                && !arrays.unit(&name)?.contains(" since ")
                && arrays.is_numeric(&name)?
            {
                names.push(name);
            }
        }
        Ok(names)
    }
}

/// Finds the axes and the variables of a file of point series. `None` for a grid or any other file.
fn find_series(arrays: &Arrays) -> Result<Option<(Axes, Vec<String>)>> {
    let is_field = |name: &String| {
        arrays
            .dimensions(name)
            .is_ok_and(|all| all.len() > 2 && all.iter().filter(|dimension| dimension.1 > 1).count() > 1)
    };
    if arrays.names()?.iter().any(is_field) {
        return Ok(None);
    }
    let Some(axes) = Axes::find(arrays)? else { return Ok(None) };
    let names = axes.series(arrays)?;
    Ok((!names.is_empty()).then_some((axes, names)))
}

pub fn has_points(arrays: &Arrays) -> Result<bool> {
    Ok(find_series(arrays)?.is_some())
}

/// Builds a row for each station and time. The row number serves as the line number.
pub fn sheets(path: &Path) -> Result<Vec<Sheet>> {
    let arrays = Arrays::open(path, "netCDF")?;
    arrays.check_length()?;
    let Some((axes, names)) = find_series(&arrays)? else {
        return Err(arrays.error("it has no time series of points; for a grid, use `floodcast import grid`"));
    };
    let (time, steps) = arrays.dimensions(&axes.time)?.remove(0);
    let ids = axes.stations.as_ref().filter(|(dimension, _)| *dimension != time).map(|(_, name)| name);
    let count = ids.map(|name| arrays.dimensions(name)).transpose()?.map_or(1, |all| all[0].1);
    if count.saturating_mul(steps).saturating_mul(names.len()) > MAX_VALUES {
        return Err(arrays.error(format!("it has more than the limit of {MAX_VALUES} values; split it")));
    }
    if axes.stations.is_some() && ids.is_none()
        || arrays.names()?.iter().any(|name| name.starts_with("row_size"))
    {
        return Err(arrays.error("its stations share one list of times; store them by station and time"));
    }
    let (mut headings, mut columns) =
        (vec![ids.map_or("", |_| "station_id").to_owned(), "date".into()], Vec::new());
    for name in &names {
        let standard = arrays.text_attribute(name, "standard_name")?;
        let mut known =
            RIVER_STANDARD_NAMES.into_iter().chain(RAIN_STANDARD_NAMES.map(|name| (name, "precipitation")));
        // ERA5's rain keeps its name, because later steps recognise it by that name.
        let standard_heading =
            known.find(|known| Some(known.0) == standard.as_deref() && name != era5::RAIN_NAME);
        let unit = Some(arrays.unit(name)?).filter(|unit| !unit.is_empty()).map(|unit| format!(" ({unit})"));
        let methods = arrays.text_attribute(name, "cell_methods")?.unwrap_or_default();
        let description = [standard.clone(), arrays.text_attribute(name, "long_name")?]
            .map(Option::unwrap_or_default)
            .join(" ")
            .to_lowercase()
            .replace('_', " ");
        let name_is_plain = !["max", "min", "tx", "tn"].iter().any(|word| name.to_lowercase().contains(word));
        let kind = [("time: max", "maximum "), ("time: min", "minimum ")]
            .into_iter()
            .find(|(method, _)| name_is_plain && methods.contains(method));
        let medium = ["water", "soil"]
            .into_iter()
            .find(|medium| description.contains(&format!("{medium} temp")))
            .map(|medium| format!("{medium} "));
        let name_shown = standard_heading.map_or(name.as_str(), |known| known.1);
        headings.push(
            [
                kind.map_or("", |kind| kind.1),
                &medium.unwrap_or_default(),
                name_shown,
                &unit.unwrap_or_default(),
            ]
            .concat(),
        );
        let sizes = arrays.dimensions(name)?;
        let stride = |axis: &str| {
            let at = sizes.iter().position(|(dimension, _)| dimension == axis);
            at.map_or(0, |at| sizes[at + 1..].iter().map(|dimension| dimension.1).product())
        };
        let strides = [axes.stations.as_ref().map_or(0, |(dimension, _)| stride(dimension)), stride(&time)];
        columns.push((arrays.all_numbers(name)?, strides));
    }
    let spans = arrays.spans(&axes.time, &time)?;
    let mut sheet = Sheet::with_header(0, headings);
    sheet.stamps = spans.iter().all(|[from, to]| from < to).then_some(Stamps::Start);
    let ids = ids.map_or(Ok(vec![String::new()]), |name| arrays.texts(name))?;
    for (station, id) in ids.iter().enumerate() {
        for (step, &[start, _]) in spans.iter().enumerate() {
            let values = columns.iter().map(|(values, [by_station, by_step]): &(Vec<f64>, [usize; 2])| {
                (values[station * by_station + step * by_step] as f32).to_string()
            });
            let cells = [id.clone(), dates::format(Stamp::at(start, 0))].into_iter().chain(values);
            sheet.rows.push(1 + station * steps + step, cells);
        }
    }
    Ok(vec![sheet])
}
