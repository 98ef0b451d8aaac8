//! The daily variables, with their units and physically possible ranges.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub const M3S_PER_CFS: f64 = 0.028_316_846_592;
pub const KM2_PER_MI2: f64 = 2.589_988;
/// No basin has been seen to yield more in a day.
const MAX_RUNOFF_MM: f64 = 1_500.0;
/// Weather models and packed values can give slightly negative rain. A value below this is a missing-value
/// code or an error.
const LEAST_RAIN_MM: f64 = -5.0;

/// The flow that a runoff of 1 mm/day from this area gives.
pub fn m3s_per_mm(area_km2: f64) -> f64 {
    area_km2 / 86.4
}

/// Why a value is impossible. The message continues a sentence that starts with the value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ValueError {
    #[error("cannot be: {} lies between {} and {}", .0.name(), .0.possible().start(), .0.possible().end())]
    OutOfRange(Variable),
    #[error(
        "is a runoff of {runoff_mm:.0} mm in a day from {area_km2} km², more than any basin gives; check the unit and the area"
    )]
    Runoff { runoff_mm: f64, area_km2: f64 },
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("unknown variable {0}")]
pub struct UnknownVariable(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Variable {
    Discharge,
    Precipitation,
    /// The daily mean.
    Temperature,
    TemperatureMax,
    TemperatureMin,
    Shortwave,
    VapourPressure,
    /// The height of the water, which only a rating table can turn into a flow.
    Level,
    /// A user's own input to the river model, in any unit. Its source is its name.
    OwnInput,
}

impl Variable {
    /// All that have a known meaning and unit.
    pub const ALL: [Self; 8] = [
        Self::Discharge,
        Self::Precipitation,
        Self::Temperature,
        Self::TemperatureMax,
        Self::TemperatureMin,
        Self::Shortwave,
        Self::VapourPressure,
        Self::Level,
    ];
    /// The variables that a gauge measures in the river.
    pub const READINGS: [Self; 2] = [Self::Discharge, Self::Level];
    /// The weather that every forecast needs.
    pub const WEATHER: [Self; 2] = [Self::Precipitation, Self::Temperature];

    pub fn is_weather(self) -> bool {
        !Self::READINGS.contains(&self) && self != Self::OwnInput
    }

    pub fn is_temperature(self) -> bool {
        matches!(self, Self::Temperature | Self::TemperatureMax | Self::TemperatureMin)
    }

    /// The name in files and in the store. It ends in the unit.
    pub fn name(self) -> &'static str {
        match self {
            Self::Discharge => "discharge_m3s",
            Self::Precipitation => "precipitation_mm",
            Self::Temperature => "temperature_c",
            Self::TemperatureMax => "temperature_max_c",
            Self::TemperatureMin => "temperature_min_c",
            Self::Shortwave => "shortwave_wm2",
            Self::VapourPressure => "vapour_pressure_pa",
            Self::Level => "level_m",
            Self::OwnInput => "own_input",
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Discharge => "m³/s",
            Self::Precipitation => "mm",
            Self::Temperature | Self::TemperatureMax | Self::TemperatureMin => "°C",
            Self::Shortwave => "W/m²",
            Self::VapourPressure => "Pa",
            Self::Level => "m",
            Self::OwnInput => "",
        }
    }

    /// The range of possible values, a little wider than the world records.
    pub fn possible(self) -> RangeInclusive<f64> {
        match self {
            Self::Discharge => 0.0..=500_000.0,
            Self::Precipitation => 0.0..=2_000.0,
            Self::Temperature => -90.0..=50.0,
            Self::TemperatureMax | Self::TemperatureMin => -95.0..=60.0,
            Self::Shortwave => 0.0..=1_400.0,
            Self::VapourPressure => 0.0..=12_000.0,
            Self::Level => -450.0..=5_500.0,
            Self::OwnInput => -1e15..=1e15,
        }
    }

    /// Rejects a physically impossible value. `value` is in the variable's standard unit.
    pub fn check(self, value: f64, area_km2: Option<f64>) -> Result<f64, ValueError> {
        if !self.possible().contains(&value) {
            return Err(ValueError::OutOfRange(self));
        }
        match area_km2.filter(|_| self == Self::Discharge) {
            Some(area_km2) if value > MAX_RUNOFF_MM * m3s_per_mm(area_km2) => {
                Err(ValueError::Runoff { runoff_mm: value / m3s_per_mm(area_km2), area_km2 })
            }
            // Adding zero turns a written -0 into 0.
            _ => Ok(value + 0.0),
        }
    }

    /// As [`Self::check`], for a weather model's value, which is NaN if missing.
    pub fn check_modelled(self, value: f64) -> Result<f32, ValueError> {
        let is_rounding = self == Self::Precipitation && (LEAST_RAIN_MM..0.0).contains(&value);
        Ok(if value.is_nan() { value } else { self.check(if is_rounding { 0.0 } else { value }, None)? }
            as f32)
    }
}

impl From<Variable> for &str {
    fn from(variable: Variable) -> Self {
        variable.name()
    }
}

impl TryFrom<String> for Variable {
    type Error = UnknownVariable;

    fn try_from(name: String) -> Result<Self, UnknownVariable> {
        Self::ALL.into_iter().chain([Self::OwnInput]).find(|v| v.name() == name).ok_or(UnknownVariable(name))
    }
}
