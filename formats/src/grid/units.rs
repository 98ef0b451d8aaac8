//! Which of a grid's variables are precipitation and temperature, and their units.

use gauges::{Unit, Variable};

use crate::arrays::RAIN_STANDARD_NAMES;

const RAIN_NAMES: [&str; 14] = [
    "precipitationcal",
    "pr",
    "tp",
    "rr",
    "prcp",
    "prate",
    "precip",
    "precipitation",
    "precipitation_mm",
    "total_precipitation",
    "rain",
    "rainfall",
    "rainfall_amount",
    "precipitation_amount",
];
/// The standard name is no help here: maxima, minima and the upper air share it.
const HEAT_NAMES: [&str; 9] =
    ["tas", "t2m", "2t", "tg", "tmean", "tavg", "temperature", "temperature_c", "2m_temperature"];

pub fn is_named(variable: Variable, name: &str, standard_name: &str, is_aloft: bool) -> bool {
    let name = name.to_lowercase();
    match variable {
        Variable::Precipitation => {
            RAIN_NAMES.contains(&name.as_str()) || RAIN_STANDARD_NAMES.contains(&standard_name)
        }
        _ => HEAT_NAMES.contains(&name.as_str()) && !(is_aloft && name.starts_with("temperature")),
    }
}

/// From a step's value to our unit.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub factor: f64,
    pub offset: f64,
    /// An amount in each step, which has to be added up.
    pub is_amount: bool,
}

impl Conversion {
    pub const NONE: Self = Self { factor: 1.0, offset: 0.0, is_amount: false };

    pub fn of(variable: Variable, unit: &str) -> Option<Self> {
        let unit = Unit::of(variable, unit)?;
        let [offset, one] = [0.0, 1.0].map(|value| unit.convert(value, None));
        Some(Self { factor: one - offset, offset, is_amount: unit.is_amount() })
    }
}
