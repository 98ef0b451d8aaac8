//! Why a gauge is `unknown` or degraded.

use gauges::{ALERT_WINDOW_DAYS, Cause, GaugeForecast, Loss, Reading};

use crate::{Describe, counted};

/// The causes of a forecast as sentences.
pub trait Reasons {
    fn reason_text(&self) -> Option<String>;
    fn degraded_texts(&self) -> Vec<String>;
}

impl Reasons for GaugeForecast {
    fn reason_text(&self) -> Option<String> {
        self.reason.as_ref().map(Cause::describe)
    }

    fn degraded_texts(&self) -> Vec<String> {
        self.degraded.iter().map(Cause::describe).collect()
    }
}

fn lost(loss: Loss) -> &'static str {
    match loss {
        Loss::FutureWeather => "worse weather for the days ahead",
        Loss::PastWeather => "worse weather for the last days",
        Loss::RiverModel => "another river model",
        Loss::Reading => "older readings",
        Loss::Upstream => "fewer readings from upstream",
    }
}

impl Describe for Cause {
    fn describe(&self) -> String {
        match self {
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
            Self::Suspect(suspect) => suspect.describe(),
            Self::AboveModelLevel { reading: Reading { date, discharge_m3s }, return_period_years } => format!(
                "the reading of {discharge_m3s} m³/s on {date} is above the model's {return_period_years}-year flow, and the record is too short to tell how rare it is"
            ),
            Self::SilentAfterHighReading { reading: Reading { date, discharge_m3s }, severity } => format!(
                "its last reading, {discharge_m3s} m³/s on {date}, was above the level for {}, and none has come since",
                severity.into_str()
            ),
            Self::UnratedLevel { date, level_m, severity } => format!(
                "the level of {level_m} m on {date} is above the official one for {}, but there is no rating table",
                severity.into_str()
            ),
            Self::LevelAboveFlow { date, level_m, severity } => format!(
                "the level of {level_m} m on {date} is above the official one for {}, but the flow that was given for that day is not",
                severity.into_str()
            ),
            Self::UncorrectedFlow => "the model sees a flood by its own history, and without a flow record its flows cannot be compared with the official levels".into(),
            Self::AlertHeld { severity, alerted_on, loss } => format!(
                "the {} alert is held: the forecast is lower, but it has {} than the one that alerted on {alerted_on}",
                severity.into_str(),
                lost(*loss)
            ),
            Self::NearAlert { loss } => {
                format!("a flood is possible, and the forecast has {} than those of the last days", lost(*loss))
            }
            Self::Fallback { weather, age_days: 0, lack } => format!("it fell back on {weather} weather: {}", lack.describe()),
            Self::Fallback { weather, age_days, lack } => {
                format!("it fell back on {weather} weather that is {} old: {}", counted(*age_days, "day"), lack.describe())
            }
            Self::ShortForecast { days } => format!("its weather covers only {days} of the {ALERT_WINDOW_DAYS} days ahead"),
            Self::GuessedWeather { days } => {
                format!("the weather of {} is guessed, since no source observed it", counted(*days, "recent day"))
            }
            Self::LongStandIn { source, replaced, days } => format!("{source} stands in for {replaced} on {days} days"),
            Self::NoUpstream(id) => format!("it does not use the gauges upstream, because {id} lacks a recent reading or a forecast"),
            Self::UnusableOfficialLevels(why) => format!("its official levels cannot be used: {why}"),
            Self::WaterBalance(balance) => balance.describe(),
            Self::RefusedFile(name) => {
                format!("yesterday's reading is missing, and may be in {name}, which the inbox refused")
            }
            Self::FromEarlierRun => format!("{}, so this is from an earlier run of that day", Self::ShardMissing.describe()),
            Self::NoThresholds(error) => error.to_string(),
            Self::MissingInput(missing) => missing.describe(),
        }
    }
}
