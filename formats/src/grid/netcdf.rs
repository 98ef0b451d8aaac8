//! The variables of a CF archive on a latitude-longitude grid.

use std::{collections::BTreeSet, ops::Range, path::Path};

use gauges::{Field, Unit, Variable, steps::Steps};

use super::{
    GridHints, MAX_CELLS, Part, Place,
    axes::{Axes, Frame},
    rain::Amounts,
    units::{self, Conversion},
};
use crate::{Result, arrays::Arrays};

const LEAD_NAMES: [&str; 3] = ["step", "forecast_period", "lead_time"];
const PRESSURE_UNITS: [&str; 5] = ["Pa", "hPa", "mbar", "millibar", "millibars"];
/// ERA5's older files hold final and preliminary values along this dimension, each missing where the other is not.
const VERSIONS: &str = "expver";

/// One level of an array.
pub struct Slice {
    pub array: String,
    /// The dimensions of time, latitude and longitude.
    axes: [String; 3],
    /// A further dimension, and the index along it.
    level: Option<(usize, usize)>,
}

struct File<'a> {
    path: &'a Path,
    arrays: Arrays<'a>,
    axes: Axes,
    hints: &'a GridHints,
    parts: Vec<Part>,
    notes: Vec<String>,
}

pub fn open(path: &Path) -> Result<Arrays<'_>> {
    if path.is_dir() {
        Arrays::open(path, "Zarr")
    } else {
        Arrays::open(path, "netCDF").or_else(|error| Arrays::open(path, "HDF5").or(Err(error)))
    }
}

pub fn parts(path: &Path, hints: &GridHints, notes: &mut BTreeSet<String>) -> Result<Vec<Part>> {
    let arrays = open(path)?;
    if !path.is_dir() {
        arrays.check_length()?;
    }
    let axes = Axes::find(&arrays)?;
    if axes.frame.grid.cells() > MAX_CELLS {
        return Err(arrays.refusal(format!("it has more than {MAX_CELLS} cells; cut out your region")));
    }
    let mut file = File { path, arrays, axes, hints, parts: Vec::new(), notes: Vec::new() };
    for name in file.arrays.names()? {
        file.add_parts(&name)?;
    }
    for (variable, flag) in
        [(Variable::Precipitation, "precipitation"), (Variable::Temperature, "temperature")]
    {
        let found = file.parts.iter().filter(|part| part.field.variable == Some(variable));
        if let [first, second, ..] = found.map(|part| &part.field.name).collect::<Vec<_>>()[..] {
            return Err(file
                .arrays
                .refusal(format!("both {first} and {second} could be the {flag}; name one with --{flag}")));
        }
    }
    if file.parts.is_empty() {
        let cause = file
            .notes
            .pop()
            .unwrap_or_else(|| format!("it has no variable by {}", file.axes.names.join(", ")));
        return Err(file.arrays.refusal(cause));
    }
    notes.extend(file.notes);
    Ok(file.parts)
}

impl File<'_> {
    fn add_parts(&mut self, name: &str) -> Result<()> {
        let (arrays, dimensions, hints) = (&self.arrays, self.arrays.dimensions(name)?, self.hints);
        let has =
            |axis: &String| axis.is_empty() || dimensions.iter().any(|(dimension, _)| dimension == axis);
        if !self.axes.names.iter().all(has) {
            if self.axes.names[1..].iter().all(has) && dimensions.len() > 2 {
                self.notes.push(format!("{name} is left out: it is not by {}", self.axes.names[0]));
            }
            return Ok(());
        }
        let mut further: Vec<_> = dimensions
            .iter()
            .enumerate()
            .filter(|(_, (name, _))| !self.axes.names.contains(name) && name != VERSIONS)
            .collect();
        further.sort_by_key(|(_, (_, size))| std::cmp::Reverse(*size));
        if further.get(1).is_some_and(|(_, (_, size))| *size > 1) {
            self.notes.push(format!(
                "{name} is left out: it has more than levels beside time, latitude and longitude"
            ));
            return Ok(());
        }
        let text = |attribute| Ok(arrays.text_attribute(name, attribute)?.unwrap_or_default());
        let standard_name = text("standard_name")?;
        let coordinates = text("coordinates")?
            + " "
            + &further.iter().map(|(_, (name, _))| name.as_str()).collect::<Vec<_>>().join(" ");
        let coordinates: Vec<&str> = coordinates.split_whitespace().collect();
        self.refuse_forecast(name, &coordinates)?;
        let pressures: Vec<&str> = coordinates
            .iter()
            .copied()
            .filter(|name| arrays.unit(name).is_ok_and(|unit| PRESSURE_UNITS.contains(&unit.as_str())))
            .collect();
        let is_flat = further.iter().all(|(_, (_, size))| *size == 1);
        let is_named = |variable| units::is_named(variable, name, &standard_name, !pressures.is_empty());
        let variable = [
            (Variable::Precipitation, hints.precipitation.as_deref()),
            (Variable::Temperature, hints.temperature.as_deref()),
        ]
        .into_iter()
        .find(|&(variable, asked)| is_flat && asked.map_or(is_named(variable), |asked| asked == name))
        .map(|(variable, _)| variable);

        let unit = if self.path.is_dir() {
            arrays
                .measured_unit(name, &dimensions.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>())?
        } else {
            arrays.unit(name)?
        };
        if Unit::is_flow(&unit) {
            self.notes.push(format!("{name} is river discharge, and only weather is read from grids; to score another model's flow, give it to `evaluate river --compare` as a table"));
            return Ok(());
        }
        let conversion = variable.map_or(Some(Conversion::NONE), |variable| Conversion::of(variable, &unit));
        let conversion = conversion.ok_or_else(|| {
            arrays.refusal(format!("the unit of {name}, {unit:?}, is not one like mm, kg m-2 s-1, K or degC"))
        })?;
        let slice = |level| Slice { array: name.into(), axes: self.axes.names.clone(), level };
        let is_delivered = !self.axes.counts_days
            && !hints.step.steps.is_some_and(Steps::is_daily)
            && self.axes.spans.iter().all(|[from, to]| from == to);
        let (steps, spans) = if conversion.is_amount {
            let amounts =
                Amounts { arrays, axes: &self.axes, slice: slice(None), mm_per_unit: conversion.factor };
            let steps = amounts.steps(hints.step)?;
            (steps, amounts.spans(steps.is_some()))
        } else {
            let is_timed_rate = variable == Some(Variable::Precipitation) && !self.axes.is_bounded();
            (
                hints.step.stamps.filter(|_| is_timed_rate).map(|stamps| (Steps::Each, stamps)),
                self.axes.spans.clone(),
            )
        };
        let levels = if variable.is_some() {
            vec![(None, String::new())]
        } else {
            self.levels(name, further.first().copied(), &pressures)
        };
        for (level, suffix) in levels {
            let field = Field {
                name: format!("{name}{suffix}"),
                unit: variable.map_or(unit.clone(), |variable| variable.unit().into()),
                variable,
            };
            self.parts.push(Part {
                path: self.path.to_owned(),
                given_path: self.path.to_owned(),
                steps,
                field,
                unit: unit.clone(),
                forecast: None,
                frame: self.axes.frame.clone(),
                conversion,
                spans: spans.clone(),
                is_instant: is_delivered && name == "t2m",
                place: Place::Array(slice(level)),
            });
        }
        Ok(())
    }

    fn refuse_forecast(&self, name: &str, coordinates: &[&str]) -> Result<()> {
        let arrays = &self.arrays;
        let is_lead = |name: &&&str| {
            LEAD_NAMES.contains(name)
                && arrays.all_numbers(name).is_ok_and(|leads| leads.iter().any(|&lead| lead != 0.0))
        };
        if let Some(lead) = coordinates.iter().find(is_lead) {
            return Err(arrays.refusal(format!(
                "{name} is a forecast, by its {lead}, and not an archive of past weather; import forecasts as GRIB2"
            )));
        }
        Ok(())
    }

    /// Each with its dimension and index, and the end of its field's name.
    fn levels(
        &self,
        name: &str,
        further: Option<(usize, &(String, usize))>,
        pressures: &[&str],
    ) -> Vec<(Option<(usize, usize)>, String)> {
        match (further, pressures) {
            (Some((place, (dimension, size))), _) => (0..)
                .zip(self.level_names(dimension, *size))
                .map(|(index, level)| (Some((place, index)), level))
                .collect(),
            // xarray lists all of a file's single levels on each variable, so one counts only if it is alone.
            (None, [pressure]) => vec![(
                None,
                self.level_names(pressure, 1).into_iter().filter(|level| !name.ends_with(level)).collect(),
            )],
            _ => vec![(None, String::new())],
        }
    }

    /// Pressures are given in hPa, and levels with no coordinate are counted.
    fn level_names(&self, dimension: &str, size: usize) -> Vec<String> {
        let divisor = if self.arrays.unit(dimension).is_ok_and(|unit| unit == "Pa") { 100.0 } else { 1.0 };
        let levels = self.arrays.all_numbers(dimension);
        let levels = levels.unwrap_or_else(|_| (1..=size).map(|level| level as f64).collect());
        levels.iter().map(|level| ((level / divisor) as f32).to_string()).collect()
    }
}

impl Slice {
    /// `[steps, cells]`. Only the window around the cells is read.
    pub fn values(
        &self,
        arrays: &Arrays,
        frame: &Frame,
        steps: Range<usize>,
        cells: &[usize],
    ) -> Result<Vec<f64>> {
        let (dimensions, [rows, columns]) = (arrays.dimensions(&self.array)?, frame.window(cells));
        let along = [steps.clone(), rows.clone(), columns.clone()];
        let range = |(index, (name, size)): (usize, &(String, usize))| match (
            self.axes.iter().position(|axis| axis == name),
            self.level,
        ) {
            (Some(axis), _) => along[axis].clone(),
            (None, Some((dimension, level))) if dimension == index => level..level + 1,
            _ => 0..if name == VERSIONS { *size } else { 1 },
        };
        let (start, size): (Vec<usize>, Vec<usize>) =
            dimensions.iter().enumerate().map(range).map(|range| (range.start, range.len())).unzip();
        let place = |wanted: &str| dimensions.iter().position(|(name, _)| name == wanted);
        let stride = |name: &str| place(name).map_or(0, |place| size[place + 1..].iter().product());
        let [step_stride, row_stride, column_stride]: [usize; 3] =
            self.axes.each_ref().map(|axis| stride(axis));
        let versions: Vec<usize> = (0..place(VERSIONS).map_or(1, |place| size[place]))
            .map(|version| version * stride(VERSIONS))
            .collect();
        let offset = |&cell: &usize| {
            let [row, column] = frame.in_file(cell);
            (row - rows.start) * row_stride + (column - columns.start) * column_stride
        };
        let (offsets, all): (Vec<usize>, _) =
            (cells.iter().map(offset).collect(), arrays.unpacked(&self.array, &start, size)?);
        let value = |at: usize| {
            versions.iter().map(|version| all[at + version]).find(|value| !value.is_nan()).unwrap_or(f64::NAN)
        };
        Ok((0..steps.len())
            .flat_map(|step| offsets.iter().map(move |offset| step * step_stride + offset))
            .map(value)
            .collect())
    }
}
