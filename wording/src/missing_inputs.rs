//! Why the river model could not run, or had to use other weather.

use gauges::{MissingInput, Period, RECENT_DAYS};

use crate::Describe;

impl Describe for MissingInput {
    fn describe(&self) -> String {
        match self {
            Self::NoWeather => {
                "the gauge has no precipitation, or no temperature where the river model needs one".into()
            }
            Self::ShortWeatherRecord => {
                "the gauge has less than a year of precipitation and temperature".into()
            }
            Self::NoRecentWeather { source, period: Period { from, to } } => {
                format!("source {source:?} has no precipitation and temperature from {from} to {to}")
            }
            Self::TooManyGuessedDays { source, last_missing, days, max_days } => format!(
                "source {source:?} has no precipitation and temperature for {last_missing}; {days} of the last {RECENT_DAYS} days lack them, and at most {max_days} can be bridged"
            ),
            Self::RecentWeatherGap { source, date } => format!(
                "source {source:?} has no precipitation and temperature for {date}; the {RECENT_DAYS} days before the issue date are needed"
            ),
            Self::LongWeatherGap { source, days, max_days } => format!(
                "source {source:?} has no precipitation and temperature on {days} of the last 365 days; at most {max_days} may be missing"
            ),
            Self::NoForecastSource => "the project has no usable weather forecast or emulator".into(),
            Self::NoWeatherForecast { source, issue_date } => {
                format!("{source} has no whole forecast for this basin issued on {issue_date}")
            }
            Self::NoEarlierWeatherForecast { source, max_age_days } => {
                format!("{source} has none of the {max_age_days} days before either")
            }
            Self::NoClimatology => {
                "earlier years have too little weather at this season for a climatology".into()
            }
            Self::UnusableWeatherModel { source } => {
                format!("the model file for {source} weather is missing or refused")
            }
            Self::EmulatorOfOtherSource { source, emulator_source } => {
                format!("the gauge's weather is from {source:?} and the emulator's from {emulator_source:?}")
            }
            Self::OutsideEmulatorGrid => "the basin lies outside the emulator's grid".into(),
            Self::NotInEmulator => "the emulator was trained without this gauge".into(),
            Self::NoEmulatorWeather { emulator_source, date } => {
                format!(
                    "the emulator's source {emulator_source:?} has no precipitation and temperature here on {date}"
                )
            }
            Self::NoSharedSeason { source, emulator_source } => format!(
                "to correct the grid to the basin, {emulator_source:?} and {source:?} both need this season in an earlier year"
            ),
            Self::NoFutureWeather(each) => each.iter().map(Self::describe).collect::<Vec<_>>().join("; "),
            Self::WeatherModelFailed(text) | Self::Unclassified(text) => text.clone(),
        }
    }
}
