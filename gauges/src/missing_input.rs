//! Why the river model lacks the past or the future weather of a gauge.

use serde::{Deserialize, Serialize};

use crate::{Date, Period};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MissingInput {
    NoWeather,
    /// Less than the year that the climate indices need.
    ShortWeatherRecord,
    NoRecentWeather {
        source: String,
        period: Period,
    },
    TooManyGuessedDays {
        source: String,
        last_missing: Date,
        days: usize,
        max_days: usize,
    },
    RecentWeatherGap {
        source: String,
        date: Date,
    },
    /// `days` counts the missing days in the last year.
    LongWeatherGap {
        source: String,
        days: usize,
        max_days: usize,
    },

    /// The project has neither a weather forecast nor an emulator.
    NoForecastSource,
    NoWeatherForecast {
        source: String,
        issue_date: Date,
    },
    NoEarlierWeatherForecast {
        source: String,
        max_age_days: usize,
    },
    NoClimatology,
    UnusableWeatherModel {
        source: String,
    },
    /// The weather model was loaded, but could not draw members. The text is its error.
    WeatherModelFailed(String),
    EmulatorOfOtherSource {
        source: String,
        emulator_source: String,
    },
    OutsideEmulatorGrid,
    NotInEmulator,
    NoEmulatorWeather {
        emulator_source: String,
        date: Date,
    },
    /// Correcting a grid's members to the basin needs both sources in the same season of earlier years.
    NoSharedSeason {
        source: String,
        emulator_source: String,
    },
    /// One reason for each source of future weather, the best source first.
    NoFutureWeather(Vec<MissingInput>),

    /// Schema 7 stored every cause as a sentence.
    #[serde(untagged)]
    Unclassified(String),
}

impl MissingInput {
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoFutureWeather(each) if each.len() == 1 => each[0].code(),
            other => other.into(),
        }
    }
}
