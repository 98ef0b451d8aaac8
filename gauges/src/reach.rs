//! What a gauge's flood maps show, without their cells.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The floods from one map to the next are counted in this many steps. Step 0 is the smallest map.
pub const STEPS_PER_MAP: usize = 32;

/// The flood that a map shows, as it is measured at the gauge.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flood {
    ReturnPeriodYears(f64),
    DischargeM3s(f64),
    LevelM(f64),
}

impl fmt::Display for Flood {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ReturnPeriodYears(years) => write!(f, "the {years}-year flood"),
            Self::DischargeM3s(flow) => write!(f, "a flow of {flow} m³/s"),
            Self::LevelM(level) => write!(f, "a level of {level} m"),
        }
    }
}

/// It rises about as the flow does, and needs no record.
pub fn gumbel_variate(years: f64) -> f64 {
    -(-(1.0 - 1.0 / years).ln()).ln()
}

pub fn years_of_gumbel_variate(variate: f64) -> f64 {
    1.0 / (1.0 - (-(-variate).exp()).exp())
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum MapSource {
    Imported,
    Jrc,
    /// Solved on the user's elevation model.
    Solved,
    SolvedOnCopernicus,
}

/// The stretch of river that a gauge's flood maps cover.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    pub source: MapSource,
    /// The floods of its maps, the smallest first. There is at least one.
    pub floods: Vec<Flood>,
    pub population: Option<ReachPopulation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReachPopulation {
    /// The name of the population grid.
    pub source: String,
    /// The people in the flood of each step. The number never falls.
    pub people: Vec<u64>,
}

/// The people who live where the water goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PeopleCount {
    /// Null if no map shows so small a flood. That does not mean that nobody is flooded.
    pub people: Option<u64>,
    /// The maps show only a part of the flood.
    pub at_least: bool,
}

/// For the highest daily flow in the first week of a forecast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FloodedPeople {
    /// In the flood of the median flow.
    pub likely: PeopleCount,
    /// In the flood that is passed with a chance of 10 %.
    pub possible: PeopleCount,
}

/// A clinic, a camp or another place that a user wants counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Site {
    pub name: String,
    /// Like `clinic`. It may be empty.
    pub kind: String,
    pub lat: f64,
    pub lon: f64,
}

impl Site {
    /// It is the same for one site in several reaches.
    pub fn key(&self) -> (&str, &str, [u64; 2]) {
        (&self.kind, &self.name, [self.lon, self.lat].map(f64::to_bits))
    }
}
