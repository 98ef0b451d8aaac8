//! The names and units under which people write each variable, and the way to ours.

use std::str::FromStr;

use gauges::Variable;

use crate::{
    Result,
    error::quoted,
    table::{Row, Table, is_named, key},
};

pub const M3S_PER_CFS: f64 = 0.028_316_846_592;
/// No basin has been seen to yield more in a day.
const MAX_RUNOFF_MM: f64 = 1_500.0;
const MISSING_CODES: [f64; 7] = [-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub name: &'static str,
    /// As [`key`] leaves them.
    spellings: &'static [&'static str],
    factor: f64,
    offset: f64,
}

const fn unit(name: &'static str, spellings: &'static [&'static str], factor: f64, offset: f64) -> Unit {
    Unit { name, spellings, factor, offset }
}

const MM_PER_DAY: Unit = unit("mm/day", &["mm", "mmd", "mmday", "mmd1", "mmperday"], 1.0, 0.0);
const FLOW_UNITS: [Unit; 4] = [
    unit("m3/s", &["m3s", "m3s1", "m3sec", "cms", "cumecs"], 1.0, 0.0),
    unit("L/s", &["ls", "ls1", "lps"], 0.001, 0.0),
    unit("cfs", &["cfs", "ft3s", "cusecs"], M3S_PER_CFS, 0.0),
    MM_PER_DAY,
];
const RAIN_UNITS: [Unit; 2] = [MM_PER_DAY, unit("inches", &["in", "inch", "inches", "inday"], 25.4, 0.0)];
const TEMPERATURE_UNITS: [Unit; 3] = [
    unit("°C", &["c", "degc", "celsius"], 1.0, 0.0),
    unit("K", &["k", "kelvin"], 1.0, -273.15),
    unit("°F", &["f", "degf", "fahrenheit"], 5.0 / 9.0, -160.0 / 9.0),
];

pub fn is_unit(text: &str) -> bool {
    let mut units = FLOW_UNITS.iter().chain(&RAIN_UNITS).chain(&TEMPERATURE_UNITS);
    key(text) == "km2" || units.any(|unit| unit.spellings.contains(&key(text).as_str()))
}

/// The unit of a flow column whose heading has none.
#[derive(Clone, Copy, Debug)]
pub struct FlowUnit(Unit);

impl FromStr for FlowUnit {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let found = FLOW_UNITS.into_iter().find(|unit| unit.spellings.contains(&key(text).as_str()));
        found.map(Self).ok_or("expected m3/s, L/s, cfs or mm/day")
    }
}

#[derive(Clone, Copy)]
pub struct Quantity {
    pub variable: Variable,
    names: &'static [&'static str],
    /// The first is taken where the heading gives none, except for flow.
    units: &'static [Unit],
}

const fn quantity(variable: Variable, names: &'static [&'static str], units: &'static [Unit]) -> Quantity {
    Quantity { variable, names, units }
}

pub const DAILY_FLOW: Quantity = quantity(
    Variable::Discharge,
    &["discharge", "flow", "streamflow", "runoff", "q", "qo", "qobs", "debit", "abfluss", "caudal"],
    &FLOW_UNITS,
);
pub const PEAK_FLOW: Quantity = quantity(
    Variable::Discharge,
    &["peak", "peakflow", "peakdischarge", "annualpeak", "annualmaximum", "amax", "qmax"],
    &FLOW_UNITS,
);
pub const MODELLED_FLOW: Quantity =
    quantity(Variable::Discharge, &["discharge", "flow", "streamflow", "q", "qsim", "mean"], &FLOW_UNITS);
pub const DAILY: [Quantity; 7] = [
    DAILY_FLOW,
    quantity(
        Variable::Precipitation,
        &["precipitation", "precip", "prec", "prcp", "rain", "rainfall", "pr", "p"],
        &RAIN_UNITS,
    ),
    quantity(
        Variable::Temperature,
        &["temperature", "temp", "tmean", "tavg", "meantemperature", "tas", "t"],
        &TEMPERATURE_UNITS,
    ),
    quantity(Variable::TemperatureMax, &["temperaturemax", "maxtemperature", "tmax"], &TEMPERATURE_UNITS),
    quantity(Variable::TemperatureMin, &["temperaturemin", "mintemperature", "tmin"], &TEMPERATURE_UNITS),
    quantity(Variable::Shortwave, &["shortwave", "srad"], &[unit("W/m2", &["wm2"], 1.0, 0.0)]),
    quantity(Variable::VapourPressure, &["vapourpressure", "vp"], &[unit("Pa", &["pa"], 1.0, 0.0)]),
];

/// A column of a table, and how its values become ours.
pub struct Column {
    pub index: usize,
    pub variable: Variable,
    pub unit: Unit,
    area_km2: Option<f64>,
}

impl Quantity {
    fn unit_in(&self, heading: &str) -> Option<Unit> {
        let key = key(heading);
        let mut rests = self.names.iter().filter_map(|name| key.strip_prefix(name));
        rests.find_map(|rest| self.units.iter().find(|unit| unit.spellings.contains(&rest)).copied())
    }

    pub fn is_heading(&self, heading: &str) -> bool {
        is_named(heading, self.names) || self.unit_in(heading).is_some()
    }

    pub fn find(
        &self,
        table: &Table,
        flow_unit: Option<FlowUnit>,
        area_km2: Option<f64>,
    ) -> Result<Option<Column>> {
        let Some(index) = table.column(self.names[0], |heading| self.is_heading(heading))? else {
            return Ok(None);
        };
        let heading = &table.headings[index];
        let refuse =
            |cause: &str| Err(table.error(table.header_line, format!("column {} {cause}", quoted(heading))));
        let is_flow = self.variable == Variable::Discharge;
        let unit = match (self.unit_in(heading), flow_unit.filter(|_| is_flow)) {
            (Some(own), Some(FlowUnit(given))) if own != given => {
                return refuse(&format!("is in {}, but --flow-unit says {}", own.name, given.name));
            }
            (Some(unit), _) | (None, Some(FlowUnit(unit))) => unit,
            (None, None) if !self.names.contains(&key(heading).as_str()) => {
                let known: Vec<_> = self.units.iter().map(|unit| unit.name).collect();
                return refuse(&format!("has a unit that is not one of {}", known.join(", ")));
            }
            (None, None) if is_flow => {
                return refuse("has no unit; pass --flow-unit m3/s, L/s, cfs or mm/day");
            }
            (None, None) => self.units[0],
        };
        if is_flow && unit == MM_PER_DAY && area_km2.is_none() {
            return refuse("is in mm/day, which needs the basin's area; pass --area-km2");
        }
        Ok(Some(Column { index, variable: self.variable, unit, area_km2 }))
    }
}

impl Column {
    /// The row's value in our unit, or `None` if it is missing.
    pub fn value(&self, table: &Table, row: &Row) -> Result<Option<f64>> {
        let Some(written) = table.number(row, self.index)?.filter(|value| !MISSING_CODES.contains(value))
        else {
            return Ok(None);
        };
        let mut value = written * self.unit.factor + self.unit.offset;
        if let (Variable::Discharge, MM_PER_DAY, Some(area_km2)) = (self.variable, self.unit, self.area_km2) {
            value *= gauges::m3s_per_mm(area_km2);
        }
        let refuse =
            |cause| table.cell_error(row, self.index, format!("(read as {}) {cause}", self.unit.name));
        check(self.variable, value, self.area_km2).map(Some).map_err(refuse)
    }
}

/// Weather models and packing give a little less than no rain. Further below zero it is a code or an error.
const LEAST_RAIN_MM: f64 = -5.0;

/// As [`check`], for a weather model's value, which is NaN if missing.
pub fn check_modelled(variable: Variable, value: f64) -> std::result::Result<f32, String> {
    let is_rounding = variable == Variable::Precipitation && (LEAST_RAIN_MM..0.0).contains(&value);
    Ok(if value.is_nan() { value } else { check(variable, if is_rounding { 0.0 } else { value }, None)? }
        as f32)
}

/// Refuses a value, in our unit, that cannot be.
pub fn check(variable: Variable, value: f64, area_km2: Option<f64>) -> std::result::Result<f64, String> {
    let possible = variable.possible();
    if !possible.contains(&value) {
        return Err(format!(
            "cannot be: {} lies between {} and {}",
            variable.name(),
            possible.start(),
            possible.end()
        ));
    }
    match area_km2.filter(|_| variable == Variable::Discharge) {
        Some(area) if value > MAX_RUNOFF_MM * gauges::m3s_per_mm(area) => Err(format!(
            "is a runoff of {:.0} mm in a day from {area} km², more than any basin gives; check the unit and the area",
            value / gauges::m3s_per_mm(area)
        )),
        // Adding zero turns a written -0 into 0.
        _ => Ok(value + 0.0),
    }
}
