//! Why a gauge is `unknown`, or why its forecast is degraded.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Date, LEAD_DAYS, Loss, Reading, Severity,
    screening::{Suspect, WaterBalance},
    words::counted,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    NoThresholds(String),

    Suspect(Suspect),
    /// The record is too short for levels of its own.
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
    /// The model sees a flood by its own history, and no record relates its flows to the official levels.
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
        lack: String,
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
    UnusableOfficialLevels(String),
    WaterBalance(WaterBalance),
    RefusedFile(String),
    FromEarlierRun,

    /// Why the river model could not run, in the words of the step that failed. Runs of schema 7 hold all
    /// their causes in this form.
    #[serde(untagged)]
    Described(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Self::NoRun => "no forecast has been issued yet".into(),
            Self::NotInRun => {
                "the gauge was added after this forecast was issued, or its forecast is no longer kept".into()
            }
            Self::GaugeRemoved => "the gauge has been removed".into(),
            Self::ShardMissing => "its shard of the forecast did not finish in time".into(),
            Self::OutOfDate { issued_on } => {
                format!("the latest forecast is out of date: it was issued on {issued_on}")
            }
            Self::IssuedInFuture { issued_on } => {
                format!("the latest forecast is dated {issued_on}, which has not come yet, so a clock is wrong")
            }
            Self::Suspect(suspect) => suspect.to_string(),
            Self::AboveModelLevel { reading: Reading { date, discharge_m3s }, return_period_years } => format!(
                "the reading of {discharge_m3s} m³/s on {date} is above the model's {return_period_years}-year flow, and the record is too short to tell how rare it is"
            ),
            Self::SilentAfterHighReading { reading: Reading { date, discharge_m3s }, severity } => format!(
                "its last reading, {discharge_m3s} m³/s on {date}, was above the level for {}, and none has come since",
                severity.name()
            ),
            Self::UnratedLevel { date, level_m, severity } => format!(
                "the level of {level_m} m on {date} is above the official one for {}, but there is no rating table",
                severity.name()
            ),
            Self::UncorrectedFlow => "the model sees a flood by its own history, and without a flow record its flows cannot be compared with the official levels".into(),
            Self::AlertHeld { severity, alerted_on, loss } => format!(
                "the {} alert is held: the forecast is lower, but it has {loss} than the one that alerted on {alerted_on}",
                severity.name()
            ),
            Self::NearAlert { loss } => {
                format!("a flood is possible, and the forecast has {loss} than those of the last days")
            }
            Self::Fallback { weather, age_days: 0, lack } => format!("it fell back on {weather} weather: {lack}"),
            Self::Fallback { weather, age_days, lack } => {
                format!("it fell back on {weather} weather that is {} old: {lack}", counted(*age_days, "day"))
            }
            Self::ShortForecast { days } => format!("its weather covers only {days} of the {LEAD_DAYS} days ahead"),
            Self::GuessedWeather { days } => {
                format!("the weather of {} is guessed, since no source observed it", counted(*days, "recent day"))
            }
            Self::LongStandIn { source, replaced, days } => format!("{source} stands in for {replaced} on {days} days"),
            Self::UnusableOfficialLevels(why) => format!("its official levels cannot be used: {why}"),
            Self::WaterBalance(balance) => balance.to_string(),
            Self::RefusedFile(name) => {
                format!("yesterday's reading is missing, and may be in {name}, which the inbox refused")
            }
            Self::FromEarlierRun => format!("{}, so this is from an earlier run of that day", Self::ShardMissing),
            Self::NoThresholds(text) | Self::Described(text) => text.clone(),
        };
        f.write_str(&text)
    }
}
