//! The daily variables, with their units and the values that nature allows.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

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
}

impl Variable {
    pub const ALL: [Self; 7] = [
        Self::Discharge,
        Self::Precipitation,
        Self::Temperature,
        Self::TemperatureMax,
        Self::TemperatureMin,
        Self::Shortwave,
        Self::VapourPressure,
    ];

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
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Discharge => "m³/s",
            Self::Precipitation => "mm",
            Self::Temperature | Self::TemperatureMax | Self::TemperatureMin => "°C",
            Self::Shortwave => "W/m²",
            Self::VapourPressure => "Pa",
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
        }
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
