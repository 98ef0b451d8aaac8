//! How good a forecast's inputs were, so that a later forecast can tell whether it has lost any.

use std::{cmp::Ordering, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    Date, GaugeForecast, LEAD_DAYS, Period, RECENT_DAYS, Station, Variable, add_days, days_between,
    guessed_days,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    FutureWeather,
    PastWeather,
    /// The river model is another one, or reads fewer inputs.
    RiverModel,
    Reading,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::FutureWeather => "worse weather for the days ahead",
            Self::PastWeather => "worse weather for the last days",
            Self::RiverModel => "another river model",
            Self::Reading => "older readings",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputSummary {
    pub issue_date: Date,
    /// The day of the newest reading that the model read,
    pub used_reading_on: Option<Date>,
    /// of the newest that the gauge had,
    pub last_reading_on: Option<Date>,
    /// and of one that was above an alert level.
    pub high_reading_on: Option<Date>,
    pub guessed_days: usize,
    /// The source of the future weather, and how many better ones were passed over.
    pub weather: String,
    pub fallbacks: usize,
    pub weather_age_days: usize,
    pub lead_days: usize,
    pub model: String,
    pub excluded: ExcludedDays,
}

/// How many of the days around an issue date the operator had excluded by then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExcludedDays {
    readings: usize,
    rain: usize,
}

impl ExcludedDays {
    pub fn of(station: &Station, issue_date: Date) -> Self {
        let recent = Period::before(issue_date, RECENT_DAYS);
        Self {
            readings: station
                .excluded_days(Variable::Discharge, Period { to: add_days(issue_date, 1), ..recent }),
            rain: station.excluded_days(Variable::Precipitation, recent),
        }
    }

    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

impl InputSummary {
    pub fn of(forecast: &GaugeForecast, issue_date: Date, model: &str) -> Self {
        Self {
            issue_date,
            used_reading_on: forecast.reading.map(|reading| reading.date),
            last_reading_on: forecast.last_reading_on,
            high_reading_on: forecast.high_reading.map(|high| high.reading.date),
            guessed_days: guessed_days(&forecast.bridged),
            weather: forecast.weather.clone().unwrap_or_default(),
            fallbacks: forecast.fallbacks,
            weather_age_days: forecast.weather_age_days,
            lead_days: forecast.days.len(),
            model: model.to_owned(),
            excluded: forecast.excluded,
        }
    }

    /// Whether the week of this forecast reaches to that day.
    pub fn covers(&self, date: Date) -> bool {
        (0..LEAD_DAYS as i64).contains(&days_between(self.issue_date, date))
    }

    /// What this forecast lacks and the earlier one had. A value that the operator has since excluded is no loss.
    /// Another river model counts only against a forecast that `alerted`.
    pub fn loss_since(&self, earlier: &Self, alerted: bool, station: &Station) -> Option<Loss> {
        let age =
            |own: &Self, day: Option<Date>| day.map_or(i64::MAX, |day| days_between(day, own.issue_date));
        let has_older_reading = age(self, self.used_reading_on) > age(earlier, earlier.used_reading_on)
            || earlier.high_reading_on.is_some() && age(self, self.last_reading_on) > 1;
        let losses = [
            (Loss::FutureWeather, self.has_worse_weather_than(earlier)),
            (
                Loss::PastWeather,
                self.guessed_days > earlier.guessed_days + earlier.excluded_rain_days(station),
            ),
            (Loss::RiverModel, alerted && self.model != earlier.model),
            (Loss::Reading, has_older_reading && !earlier.has_excluded_reading(station)),
        ];
        losses.into_iter().find(|&(_, is_lost)| is_lost).map(|(loss, _)| loss)
    }

    fn has_worse_weather_than(&self, earlier: &Self) -> bool {
        // A weather service knows more than the emulator, and that more than climatology.
        let rank = |own: &Self| ["emulator", "climatology"].iter().position(|name| *name == own.weather);
        let is_other_source = self.weather != earlier.weather && self.fallbacks >= earlier.fallbacks;
        let is_worse_source = match rank(self).cmp(&rank(earlier)) {
            Ordering::Less => false,
            Ordering::Greater => true,
            Ordering::Equal => is_other_source || self.weather_age_days > earlier.weather_age_days,
        };
        self.lead_days < earlier.lead_days || earlier.lead_days > 0 && is_worse_source
    }

    /// Whether the operator has since excluded a reading or recent rain that this forecast had.
    pub fn is_retracted(&self, station: &Station) -> bool {
        self.has_excluded_reading(station) || self.excluded_rain_days(station) > 0
    }

    /// A reading that stood in for an excluded source's was not excluded itself.
    pub fn has_excluded_reading(&self, station: &Station) -> bool {
        let is_excluded = |day| station.excluded_days(Variable::Discharge, Period { from: day, to: day }) > 0;
        self.high_reading_on.or(self.used_reading_on).is_some_and(is_excluded)
            && ExcludedDays::of(station, self.issue_date).readings > self.excluded.readings
    }

    /// Those that have been excluded since.
    fn excluded_rain_days(&self, station: &Station) -> usize {
        ExcludedDays::of(station, self.issue_date).rain.saturating_sub(self.excluded.rain)
    }
}
