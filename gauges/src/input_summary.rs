//! How good a forecast's inputs were, so that a later forecast can tell whether it has lost any.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::{
    ALERT_WINDOW_DAYS, Date, ExcludedDays, GaugeForecast, Loss, Period, Station, Variable, days_between,
    guessed_days,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputSummary {
    pub issue_date: Date,
    /// The date of the newest reading that the model used.
    pub used_reading_on: Option<Date>,
    /// The date of the newest reading that the gauge had.
    pub last_reading_on: Option<Date>,
    /// The date of a reading that was above an alert level.
    pub high_reading_on: Option<Date>,
    pub guessed_days: usize,
    #[serde(default)]
    pub further_rain_days: usize,
    /// The source of the future weather, and how many better ones were passed over.
    pub weather: String,
    pub fallbacks: usize,
    pub weather_age_days: usize,
    pub lead_days: usize,
    pub model: String,
    pub excluded: ExcludedDays,
    #[serde(default)]
    pub has_upstream: bool,
}

impl InputSummary {
    pub fn of(forecast: &GaugeForecast, issue_date: Date, model: &str) -> Self {
        Self {
            issue_date,
            used_reading_on: forecast.inputs.reading.map(|reading| reading.date),
            last_reading_on: forecast.inputs.last_reading_on,
            high_reading_on: forecast.high_reading.map(|high| high.reading.date),
            guessed_days: guessed_days(&forecast.inputs.past_weather.bridged),
            further_rain_days: forecast.inputs.past_weather.further_rain_days,
            weather: forecast.inputs.future_weather.source.clone().unwrap_or_default(),
            fallbacks: forecast.inputs.future_weather.fallbacks,
            weather_age_days: forecast.inputs.future_weather.age_days,
            lead_days: forecast.alert_window().len(),
            model: model.to_owned(),
            excluded: forecast.inputs.excluded,
            has_upstream: !forecast.inputs.upstream.is_empty(),
        }
    }

    /// Whether `date` lies in this forecast's alert window.
    pub fn covers(&self, date: Date) -> bool {
        (0..ALERT_WINDOW_DAYS as i64).contains(&days_between(self.issue_date, date))
    }

    /// An input that the earlier forecast had and this one lacks. Values that the operator has since excluded
    /// do not count. A change of river model counts only if the earlier forecast `alerted`.
    pub fn loss_since(&self, earlier: &Self, alerted: bool, station: &Station) -> Option<Loss> {
        let age =
            |own: &Self, day: Option<Date>| day.map_or(i64::MAX, |day| days_between(day, own.issue_date));
        let has_older_reading = age(self, self.used_reading_on) > age(earlier, earlier.used_reading_on)
            || earlier.high_reading_on.is_some() && age(self, self.last_reading_on) > 1;
        let losses = [
            (Loss::FutureWeather, self.has_worse_weather_than(earlier)),
            (
                Loss::PastWeather,
                self.guessed_days > earlier.guessed_days + earlier.excluded_rain_days(station)
                    || self.further_rain_days + earlier.excluded_rain_days(station)
                        < earlier.further_rain_days,
            ),
            (Loss::RiverModel, alerted && self.model != earlier.model),
            (Loss::Reading, has_older_reading && !earlier.has_excluded_reading(station)),
            (
                Loss::Upstream,
                earlier.has_upstream && !self.has_upstream && !earlier.has_excluded_reading(station),
            ),
        ];
        losses.into_iter().find(|&(_, is_lost)| is_lost).map(|(loss, _)| loss)
    }

    fn has_worse_weather_than(&self, earlier: &Self) -> bool {
        // From best to worst: a weather service, the emulator, climatology.
        let rank = |own: &Self| ["emulator", "climatology"].iter().position(|name| *name == own.weather);
        // Pooled ensembles have their names joined by commas. One more of them is no loss.
        let has_all = earlier.weather.split(',').all(|name| self.weather.split(',').any(|own| own == name));
        let is_other_source = !has_all && self.fallbacks >= earlier.fallbacks;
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

    /// Whether the operator has since excluded this forecast's reading. A reading that replaced one from an
    /// already excluded source does not count.
    pub fn has_excluded_reading(&self, station: &Station) -> bool {
        let is_excluded = |day| station.excluded_days(Variable::Discharge, Period { from: day, to: day }) > 0;
        self.high_reading_on.or(self.used_reading_on).is_some_and(is_excluded)
            && ExcludedDays::of(station, self.issue_date).readings > self.excluded.readings
    }

    /// The number of recent days of rain that were excluded after this forecast was made.
    fn excluded_rain_days(&self, station: &Station) -> usize {
        ExcludedDays::of(station, self.issue_date).rain.saturating_sub(self.excluded.rain)
    }
}
