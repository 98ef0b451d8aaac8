//! Why a gauge is `unknown`, or why its forecast is degraded.

use serde::{Deserialize, Serialize};

use crate::{
    Date, MissingInput, NoThresholds, OfficialLevelError, Reading, Severity,
    screening::{Suspect, WaterBalance},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    NoRun,
    NotInRun,
    GaugeRemoved,
    ShardMissing,
    OutOfDate {
        issued_on: Date,
    },
    IssuedInFuture {
        issued_on: Date,
    },
    NoThresholds(NoThresholds),

    Suspect(Suspect),
    /// A reading is above one of the model's levels, and the record is too short to fit its own.
    AboveModelLevel {
        reading: Reading,
        return_period_years: f64,
    },
    SilentAfterHighReading {
        reading: Reading,
        severity: Severity,
    },
    UnratedLevel {
        date: Date,
        level_m: f32,
        severity: Severity,
    },
    /// The water level is above an official level, but the flow that was given for the same day is not.
    LevelAboveFlow {
        date: Date,
        level_m: f32,
        severity: Severity,
    },
    /// The forecast passes the model's own thresholds, and no record relates its flows to the official levels.
    UncorrectedFlow,
    /// The forecast is lower than one that alerted, and has lost an input since.
    AlertHeld {
        severity: Severity,
        alerted_on: Date,
        loss: Loss,
    },
    /// A flood is possible, and the lost input could have shown it.
    NearAlert {
        loss: Loss,
    },

    Fallback {
        weather: String,
        age_days: usize,
        lack: MissingInput,
    },
    ShortForecast {
        days: usize,
    },
    GuessedWeather {
        days: usize,
    },
    LongStandIn {
        source: String,
        replaced: String,
        days: usize,
    },
    /// The forecast is not corrected from upstream, because this gauge lacks a reading or a forecast.
    NoUpstream(String),
    UnusableOfficialLevels(OfficialLevelError),
    WaterBalance(WaterBalance),
    RefusedFile(String),
    FromEarlierRun,

    /// The river model could not run.
    #[serde(untagged)]
    MissingInput(MissingInput),
}

impl Cause {
    /// A stable code for programs. It stays the same when the wording of the message changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::MissingInput(missing) => missing.code(),
            other => other.into(),
        }
    }
}

/// An input that an earlier forecast had and a later one lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    FutureWeather,
    PastWeather,
    /// The river model has changed, or reads fewer inputs.
    RiverModel,
    Reading,
    Upstream,
}
