//! A CF NetCDF archive on a latitude-longitude grid, read as daily fields, some days at a time.

mod axes;
mod time;
mod units;

use std::path::Path;

use gauges::{Field, Grid, Period, Variable, add_days, days_between};

use self::{axes::Axes, units::Conversion};
use crate::{Result, arrays::Arrays, quantity::check_modelled};

const VALUES_PER_READ: usize = 1 << 23;
/// A little more than a global grid of 0.1°.
const MAX_CELLS: usize = 7_000_000;

const LEAD_NAMES: [&str; 3] = ["step", "forecast_period", "lead_time"];
const PRESSURE_UNITS: [&str; 5] = ["Pa", "hPa", "mbar", "millibar", "millibars"];

/// The variables that are daily precipitation and mean temperature, where their names do not say.
#[derive(Clone, Copy, Default)]
pub struct Roles<'a> {
    pub precipitation: Option<&'a str>,
    pub temperature: Option<&'a str>,
}

/// One level of one variable.
pub struct Layer {
    pub field: Field,
    /// In the file.
    pub unit: String,
    array: String,
    /// An index along each of the array's dimensions; those of the three axes are not used.
    start: Vec<usize>,
    conversion: Conversion,
}

pub struct GridFile<'a> {
    arrays: Arrays<'a>,
    axes: Axes,
    pub layers: Vec<Layer>,
    /// From the first whole day to the last.
    pub period: Period,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
}

impl<'a> GridFile<'a> {
    pub fn open(path: &'a Path, roles: Roles) -> Result<Self> {
        let arrays = Arrays::open(path, "netCDF")?;
        arrays.check_length()?;
        let axes = Axes::find(&arrays)?;
        if axes.grid.cells() > MAX_CELLS {
            return Err(arrays.refusal(format!("it has more than {MAX_CELLS} cells; cut out your region")));
        }
        let Some((&from, &to)) = axes.days.keys().next().zip(axes.days.keys().next_back()) else {
            return Err(arrays.refusal("it covers no whole day"));
        };
        let mut file =
            Self { arrays, axes, layers: Vec::new(), period: Period { from, to }, notes: Vec::new() };
        if file.axes.partial_days > 0 {
            file.notes
                .push(format!("days that it covers only in part are missing: {}", file.axes.partial_days));
        }
        for name in file.arrays.names()? {
            file.add_layers(&name, roles)?;
        }
        for (variable, flag) in
            [(Variable::Precipitation, "precipitation"), (Variable::Temperature, "temperature")]
        {
            let found = file.layers.iter().filter(|layer| layer.field.variable == Some(variable));
            if let [first, second, ..] = found.map(|layer| &layer.field.name).collect::<Vec<_>>()[..] {
                return Err(file.arrays.refusal(format!(
                    "both {first} and {second} could be the {flag}; name one with --{flag}"
                )));
            }
        }
        if file.layers.is_empty() {
            return Err(file.arrays.refusal(
                file.notes
                    .pop()
                    .unwrap_or_else(|| format!("it has no variable by {}", file.axes.names.join(", "))),
            ));
        }
        Ok(file)
    }

    pub fn grid(&self) -> &Grid {
        &self.axes.grid
    }

    fn add_layers(&mut self, name: &str, roles: Roles) -> Result<()> {
        let (arrays, dimensions) = (&self.arrays, self.arrays.dimensions(name)?);
        let has = |axis: &String| dimensions.iter().any(|(dimension, _)| dimension == axis);
        if !self.axes.names.iter().all(has) {
            if self.axes.names[1..].iter().all(has) && dimensions.len() > 2 {
                self.notes.push(format!("{name} is left out: it is not by {}", self.axes.names[0]));
            }
            return Ok(());
        }
        let mut further: Vec<_> =
            dimensions.iter().enumerate().filter(|(_, (name, _))| !self.axes.names.contains(name)).collect();
        further.sort_by_key(|(_, (_, size))| std::cmp::Reverse(*size));
        if further.get(1).is_some_and(|(_, (_, size))| *size > 1) {
            self.notes.push(format!(
                "{name} is left out: it has more than levels beside time, latitude and longitude"
            ));
            return Ok(());
        }
        let text = |attribute| Ok(arrays.text_attribute(name, attribute)?.unwrap_or_default());
        let (standard_name, methods) = (text("standard_name")?, text("cell_methods")?);
        let coordinates = text("coordinates")?
            + " "
            + &further.iter().map(|(_, (name, _))| name.as_str()).collect::<Vec<_>>().join(" ");
        let coordinates: Vec<&str> = coordinates.split_whitespace().collect();
        let is_lead = |name: &&&str| {
            LEAD_NAMES.contains(name)
                && arrays.all_numbers(name).is_ok_and(|leads| leads.iter().any(|&lead| lead != 0.0))
        };
        if let Some(lead) = coordinates.iter().find(is_lead) {
            return Err(arrays.refusal(format!(
                "{name} is a forecast, by its {lead}, and not an archive of past weather"
            )));
        }
        let pressures: Vec<&str> = coordinates
            .iter()
            .copied()
            .filter(|name| arrays.unit(name).is_ok_and(|unit| PRESSURE_UNITS.contains(&unit.as_str())))
            .collect();
        let is_flat = further.iter().all(|(_, (_, size))| *size == 1);
        let is_named = |variable| units::is_named(variable, name, &standard_name, !pressures.is_empty());
        let variable =
            [(Variable::Precipitation, roles.precipitation), (Variable::Temperature, roles.temperature)]
                .into_iter()
                .find(|&(variable, asked)| is_flat && asked.map_or(is_named(variable), |asked| asked == name))
                .map(|(variable, _)| variable);

        let unit = arrays.unit(name)?;
        let conversion = variable.map_or(Some(Conversion::NONE), |variable| Conversion::of(variable, &unit));
        let conversion = conversion.ok_or_else(|| {
            arrays.refusal(format!("the unit of {name}, {unit:?}, is not one like mm, kg m-2 s-1, K or degC"))
        })?;
        if conversion.is_amount && (!self.axes.amounts_add_up || methods.contains("time: mean")) {
            self.notes.push(format!("{name} is left out: it is an amount, and the file does not show that its steps add up to whole days; give daily totals"));
            return Ok(());
        }
        let levels = match (further.first(), pressures.as_slice()) {
            _ if variable.is_some() => vec![(None, String::new())],
            (Some(&(place, (dimension, size))), _) => (0..)
                .zip(self.level_names(dimension, *size))
                .map(|(index, level)| (Some((place, index)), level))
                .collect(),
            // xarray lists all of a file's single levels on each variable, so one counts only if it is alone.
            (None, [pressure]) => vec![(
                None,
                self.level_names(pressure, 1).into_iter().filter(|level| !name.ends_with(level)).collect(),
            )],
            _ => vec![(None, String::new())],
        };
        for (level, suffix) in levels {
            let start = (0..dimensions.len())
                .map(|dimension| level.filter(|level| level.0 == dimension).map_or(0, |level| level.1));
            let field = Field {
                name: format!("{name}{suffix}"),
                unit: variable.map_or(unit.clone(), |variable| variable.unit().into()),
                variable,
            };
            self.layers.push(Layer {
                field,
                unit: unit.clone(),
                array: name.into(),
                start: start.collect(),
                conversion,
            });
        }
        Ok(())
    }

    /// Pressures are given in hPa, and levels with no coordinate are counted.
    fn level_names(&self, dimension: &str, size: usize) -> Vec<String> {
        let divisor = if self.arrays.unit(dimension).is_ok_and(|unit| unit == "Pa") { 100.0 } else { 1.0 };
        let levels = self.arrays.all_numbers(dimension);
        let levels = levels.unwrap_or_else(|_| (1..=size).map(|level| level as f64).collect());
        levels.iter().map(|level| ((level / divisor) as f32).to_string()).collect()
    }

    /// The period in runs of days that are small enough to be read at once.
    pub fn runs(&self) -> impl Iterator<Item = Period> + use<> {
        self.period.chunks(VALUES_PER_READ / (self.axes.grid.cells() * self.axes.steps_per_day))
    }

    /// `[days, cells]`
    pub fn read(&self, layer: &Layer, days: Period) -> Result<Vec<f32>> {
        let (Axes { names, grid, rows, columns, .. }, to) = (&self.axes, layer.conversion);
        let mut daily = vec![f32::NAN; days.len_days() * grid.cells()];
        let held = || self.axes.days.range(days.from..add_days(days.to, 1));
        let Some((first, last)) = held().next().zip(held().next_back()) else { return Ok(daily) };

        let (dimensions, mut start) = (self.arrays.dimensions(&layer.array)?, layer.start.clone());
        let places =
            names.each_ref().map(|axis| dimensions.iter().take_while(|(name, _)| name != axis).count());
        let mut size: Vec<usize> =
            dimensions.iter().map(|(name, size)| if names.contains(name) { *size } else { 1 }).collect();
        (start[places[0]], size[places[0]]) = (first.1.start, last.1.end - first.1.start);
        let [step_stride, row_stride, column_stride] =
            places.map(|place| size[place + 1..].iter().product::<usize>());
        let values = self.arrays.unpacked(&layer.array, &start, size)?;

        for (&day, steps) in held() {
            let cells = rows
                .iter()
                .flat_map(|row| columns.iter().map(move |column| row * row_stride + column * column_stride));
            let own = &mut daily[days_between(days.from, day) as usize * grid.cells()..];
            for (cell, offset) in own.iter_mut().zip(cells) {
                let sum: f64 =
                    steps.clone().map(|step| values[(step - first.1.start) * step_stride + offset]).sum();
                let value = to.offset + to.factor * if to.is_amount { sum } else { sum / steps.len() as f64 };
                *cell = match layer.field.variable {
                    Some(variable) => check_modelled(variable, value).map_err(|cause| {
                        self.arrays.refusal(format!(
                            "{} on {day}, {value:.1} once converted from {:?}, {cause}",
                            layer.array, layer.unit
                        ))
                    })?,
                    None => value as f32,
                };
            }
        }
        Ok(daily)
    }
}
