//! Recognises a grid's precipitation and temperature variables, and converts their units.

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
/// The CF standard name is not used for temperature, because maxima, minima and the upper air share it.
const TEMPERATURE_NAMES: [&str; 9] =
    ["tas", "t2m", "2t", "tg", "tmean", "tavg", "temperature", "temperature_c", "2m_temperature"];

pub fn is_named(variable: Variable, name: &str, standard_name: &str, is_upper_air: bool) -> bool {
    let name = name.to_lowercase();
    match variable {
        Variable::Precipitation => {
            RAIN_NAMES.contains(&name.as_str()) || RAIN_STANDARD_NAMES.contains(&standard_name)
        }
        _ => TEMPERATURE_NAMES.contains(&name.as_str()) && !(is_upper_air && name.starts_with("temperature")),
    }
}

/// Converts a value in a file to floodcast's unit.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub factor: f64,
    pub offset: f64,
    /// Whether each value is an amount for its step, so that a day's values are added up.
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
