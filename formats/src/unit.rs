//! The units in which people write each variable.

use gauges::{M3S_PER_CFS, Variable, m3s_per_mm};

use crate::table::key;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub name: &'static str,
    /// As [`key`] leaves them.
    spellings: &'static [&'static str],
    factor: f64,
    offset: f64,
}

const fn unit(name: &'static str, spellings: &'static [&'static str], factor: f64) -> Unit {
    Unit { name, spellings, factor, offset: 0.0 }
}

const MM: Unit = unit("mm", &["mm", "millimetres", "millimeters"], 1.0);
const INCHES: Unit = unit("inches", &["in", "inch", "inches"], 25.4);
const MM_PER_DAY: Unit = unit("mm/day", &["mmd", "mmday", "mmd1", "mmday1", "mmperday", "mmj"], 1.0);
const MM_PER_HOUR: Unit = unit("mm/h", &["mmh", "mmhr", "mmh1", "mmhour"], 24.0);
const FLOW: [Unit; 6] = [
    unit("m3/s", &["m3s", "m3s1", "m3sec", "cms", "cumec", "cumecs"], 1.0),
    unit("L/s", &["ls", "ls1", "lps"], 0.001),
    unit("ML/day", &["mld", "mlday"], 1.0 / 86.4),
    unit("cfs", &["cfs", "ft3s", "cusecs", "cubicfeetpersecond"], M3S_PER_CFS),
    MM_PER_DAY,
    MM,
];
const LEVEL: [Unit; 4] = [
    unit("m", &["m", "metres", "meters", "masl", "maod", "mnhn", "mngf", "mnap"], 1.0),
    unit("cm", &["cm"], 0.01),
    unit("mm", &["mm"], 0.001),
    unit("ft", &["ft", "feet"], 0.3048),
];
const RAIN: [Unit; 5] =
    [MM, MM_PER_DAY, MM_PER_HOUR, INCHES, unit("inches/day", &["inday", "inchesday"], 25.4)];
const TEMPERATURE: [Unit; 3] = [
    unit("°C", &["c", "oc", "degc", "celsius", "degreesc"], 1.0),
    Unit { offset: -273.15, ..unit("K", &["k", "kelvin", "degk"], 1.0) },
    Unit { offset: -160.0 / 9.0, ..unit("°F", &["f", "degf", "fahrenheit", "degreesf"], 5.0 / 9.0) },
];
const SHORTWAVE: [Unit; 1] = [unit("W/m2", &["wm2"], 1.0)];
const PRESSURE: [Unit; 1] = [unit("Pa", &["pa"], 1.0)];

pub fn is_unit(text: &str) -> bool {
    ["km2", "mi2", "ha"].contains(&key(text).as_str())
        || Variable::ALL.iter().any(|&variable| Unit::of(variable, text).is_ok())
}

impl Unit {
    /// Ours comes first.
    pub fn all(variable: Variable) -> &'static [Self] {
        match variable {
            Variable::Discharge => &FLOW,
            Variable::Level => &LEVEL,
            Variable::Precipitation => &RAIN,
            Variable::Temperature | Variable::TemperatureMax | Variable::TemperatureMin => &TEMPERATURE,
            Variable::Shortwave => &SHORTWAVE,
            Variable::VapourPressure => &PRESSURE,
        }
    }

    pub fn listed(variable: Variable) -> String {
        Self::all(variable).iter().map(|unit| unit.name).collect::<Vec<_>>().join(", ")
    }

    pub fn of(variable: Variable, text: &str) -> Result<Self, String> {
        let key = key(text);
        let found = Self::all(variable).iter().find(|unit| unit.spellings.contains(&key.as_str()));
        found.copied().ok_or_else(|| format!("expected one of {}", Self::listed(variable)))
    }

    /// Whether a day's values add up, where those of a rate or a state are averaged.
    pub fn is_amount(self) -> bool {
        [MM, INCHES].contains(&self)
    }

    /// Whether it is a depth of water, which as a flow needs the basin's area.
    pub fn is_depth(self) -> bool {
        [MM, MM_PER_DAY].contains(&self)
    }

    /// An hour's cloudburst is more than any day could keep up.
    pub fn steps_per_day(self) -> f64 {
        if self == MM_PER_HOUR { 24.0 } else { 1.0 }
    }

    pub fn agrees_with(self, other: Self) -> bool {
        (self.factor, self.offset, self.is_depth()) == (other.factor, other.offset, other.is_depth())
    }

    /// To the variable's own unit.
    pub fn convert(self, variable: Variable, value: f64, area_km2: Option<f64>) -> f64 {
        let per_mm =
            area_km2.filter(|_| variable == Variable::Discharge && self.is_depth()).map_or(1.0, m3s_per_mm);
        (value * self.factor + self.offset) * per_mm
    }
}
