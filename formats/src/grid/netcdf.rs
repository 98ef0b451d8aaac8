//! The variables of a CF archive on a latitude-longitude grid.

use std::{collections::BTreeSet, path::Path};

use gauges::{Field, Unit, Variable, steps::Steps};

use super::{
    GridOptions, MAX_CELLS, Part, Storage,
    axes::Axes,
    rain::Amounts,
    slice::{Slice, VERSIONS},
    units::{self, Conversion},
};
use crate::{Result, arrays::Arrays};

const LEAD_NAMES: [&str; 3] = ["step", "forecast_period", "lead_time"];
const PRESSURE_UNITS: [&str; 5] = ["Pa", "hPa", "mbar", "millibar", "millibars"];

struct File<'a> {
    path: &'a Path,
    arrays: Arrays<'a>,
    axes: Axes,
    options: &'a GridOptions,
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

pub fn parts(path: &Path, options: &GridOptions, notes: &mut BTreeSet<String>) -> Result<Vec<Part>> {
    let arrays = open(path)?;
    if !path.is_dir() {
        arrays.check_length()?;
    }
    let axes = Axes::find(&arrays)?;
    if axes.layout.grid.cells() > MAX_CELLS {
        return Err(arrays.error(format!("it has more than {MAX_CELLS} cells; cut out your region")));
    }
    let mut file = File { path, arrays, axes, options, parts: Vec::new(), notes: Vec::new() };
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
                .error(format!("both {first} and {second} could be the {flag}; name one with --{flag}")));
        }
    }
    if file.parts.is_empty() {
        let cause = file
            .notes
            .pop()
            .unwrap_or_else(|| format!("it has no variable by {}", file.axes.names.join(", ")));
        return Err(file.arrays.error(cause));
    }
    notes.extend(file.notes);
    Ok(file.parts)
}

impl File<'_> {
    fn add_parts(&mut self, name: &str) -> Result<()> {
        let (arrays, dimensions, options) = (&self.arrays, self.arrays.dimensions(name)?, self.options);
        let has =
            |axis: &String| axis.is_empty() || dimensions.iter().any(|(dimension, _)| dimension == axis);
        if !self.axes.names.iter().all(has) {
            if self.axes.names[1..].iter().all(has) && dimensions.len() > 2 {
                self.notes.push(format!("{name} is left out: it is not by {}", self.axes.names[0]));
            }
            return Ok(());
        }
        let mut extra_dimensions: Vec<_> = dimensions
            .iter()
            .enumerate()
            .filter(|(_, (name, _))| !self.axes.names.contains(name) && name != VERSIONS)
            .collect();
        extra_dimensions.sort_by_key(|(_, (_, size))| std::cmp::Reverse(*size));
        if extra_dimensions.get(1).is_some_and(|(_, (_, size))| *size > 1) {
            self.notes.push(format!(
                "{name} is left out: it has more than levels beside time, latitude and longitude"
            ));
            return Ok(());
        }
        let text = |attribute| Ok(arrays.text_attribute(name, attribute)?.unwrap_or_default());
        let standard_name = text("standard_name")?;
        let coordinates = text("coordinates")?
            + " "
            + &extra_dimensions.iter().map(|(_, (name, _))| name.as_str()).collect::<Vec<_>>().join(" ");
        let coordinates: Vec<&str> = coordinates.split_whitespace().collect();
        self.refuse_forecast(name, &coordinates)?;
        let pressures: Vec<&str> = coordinates
            .iter()
            .copied()
            .filter(|name| arrays.unit(name).is_ok_and(|unit| PRESSURE_UNITS.contains(&unit.as_str())))
            .collect();
        let is_flat = extra_dimensions.iter().all(|(_, (_, size))| *size == 1);
        let is_named = |variable| units::is_named(variable, name, &standard_name, !pressures.is_empty());
        let variable = [
            (Variable::Precipitation, options.precipitation.as_deref()),
            (Variable::Temperature, options.temperature.as_deref()),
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
            arrays.error(format!("the unit of {name}, {unit:?}, is not one like mm, kg m-2 s-1, K or degC"))
        })?;
        let slice = |level| Slice { array: name.into(), axes: self.axes.names.clone(), level };
        let is_raw_reanalysis = !self.axes.is_in_days
            && !options.step.steps.is_some_and(Steps::is_daily)
            && self.axes.spans.iter().all(|[from, to]| from == to);
        let (steps, spans) = if conversion.is_amount {
            let amounts =
                Amounts { arrays, axes: &self.axes, slice: slice(None), mm_per_unit: conversion.factor };
            let steps = amounts.steps(options.step)?;
            (steps, amounts.spans(steps.is_some()))
        } else {
            let is_timed_rate = variable == Some(Variable::Precipitation) && !self.axes.is_bounded();
            (
                options.step.stamps.filter(|_| is_timed_rate).map(|stamps| (Steps::Each, stamps)),
                self.axes.spans.clone(),
            )
        };
        let levels = if variable.is_some() {
            vec![(None, String::new())]
        } else {
            self.levels(name, extra_dimensions.first().copied(), &pressures)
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
                layout: self.axes.layout.clone(),
                conversion,
                spans: spans.clone(),
                is_instant: is_raw_reanalysis && name == "t2m",
                storage: Storage::Array(slice(level)),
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
            return Err(arrays.error(format!(
                "{name} is a forecast, by its {lead}, and not an archive of past weather; import forecasts as GRIB2"
            )));
        }
        Ok(())
    }

    /// Lists an array's levels. Each has its (dimension, index) and the suffix for its field's name.
    fn levels(
        &self,
        name: &str,
        extra_dimensions: Option<(usize, &(String, usize))>,
        pressures: &[&str],
    ) -> Vec<(Option<(usize, usize)>, String)> {
        match (extra_dimensions, pressures) {
            (Some((position, (dimension, size))), _) => (0..)
                .zip(self.level_names(dimension, *size))
                .map(|(index, level)| (Some((position, index)), level))
                .collect(),
            // xarray lists all of a file's scalar levels on each variable, so several are ambiguous.
            (None, [pressure]) => vec![(
                None,
                self.level_names(pressure, 1).into_iter().filter(|level| !name.ends_with(level)).collect(),
            )],
            _ => vec![(None, String::new())],
        }
    }

    /// Names each level by its value, with pressures in hPa. Levels without a coordinate are numbered from 1.
    fn level_names(&self, dimension: &str, size: usize) -> Vec<String> {
        let divisor = if self.arrays.unit(dimension).is_ok_and(|unit| unit == "Pa") { 100.0 } else { 1.0 };
        let levels = self.arrays.all_numbers(dimension);
        let levels = levels.unwrap_or_else(|_| (1..=size).map(|level| level as f64).collect());
        levels.iter().map(|level| ((level / divisor) as f32).to_string()).collect()
    }
}
