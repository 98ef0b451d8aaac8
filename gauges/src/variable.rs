//! The daily variables, with their units and the values that nature allows.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub const M3S_PER_CFS: f64 = 0.028_316_846_592;
pub const KM2_PER_MI2: f64 = 2.589_988;
/// No basin has been seen to yield more in a day.
const MAX_RUNOFF_MM: f64 = 1_500.0;
/// Weather models and packing give a little less than no rain. Further below zero it is a code or an error.
const LEAST_RAIN_MM: f64 = -5.0;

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
}

impl Variable {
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
    /// What a gauge measures of its river. All else is weather.
    pub const READINGS: [Self; 2] = [Self::Discharge, Self::Level];
    /// The weather that every forecast needs.
    pub const WEATHER: [Self; 2] = [Self::Precipitation, Self::Temperature];

    pub fn is_weather(self) -> bool {
        !Self::READINGS.contains(&self)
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
        }
    }

    /// A little wider than the world records.
    pub fn possible(self) -> RangeInclusive<f64> {
        match self {
            Self::Discharge => 0.0..=500_000.0,
            Self::Precipitation => 0.0..=2_000.0,
            Self::Temperature => -90.0..=50.0,
            Self::TemperatureMax | Self::TemperatureMin => -95.0..=60.0,
            Self::Shortwave => 0.0..=1_400.0,
            Self::VapourPressure => 0.0..=12_000.0,
            Self::Level => -450.0..=5_500.0,
        }
    }

    /// Refuses a value, in our unit, that cannot be.
    pub fn check(self, value: f64, area_km2: Option<f64>) -> Result<f64, String> {
        let possible = self.possible();
        if !possible.contains(&value) {
            return Err(format!(
                "cannot be: {} lies between {} and {}",
                self.name(),
                possible.start(),
                possible.end()
            ));
        }
        match area_km2.filter(|_| self == Self::Discharge) {
            Some(area) if value > MAX_RUNOFF_MM * crate::m3s_per_mm(area) => Err(format!(
                "is a runoff of {:.0} mm in a day from {area} km², more than any basin gives; check the unit and the area",
                value / crate::m3s_per_mm(area)
            )),
            // Adding zero turns a written -0 into 0.
            _ => Ok(value + 0.0),
        }
    }

    /// As [`Self::check`], for a weather model's value, which is NaN if missing.
    pub fn check_modelled(self, value: f64) -> Result<f32, String> {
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
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::ALL.into_iter().find(|v| v.name() == name).ok_or_else(|| format!("unknown variable {name}"))
    }
}
