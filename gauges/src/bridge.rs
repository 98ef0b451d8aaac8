//! Fills gaps in a gauge's recent weather, because sources seldom reach up to yesterday.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Correction, Date, DayWeather, MissingInput, Moments, Period, RECENT_DAYS, Record, Series, Variable,
    add_days, days_between,
};

/// Another source may fill gaps up to this many days before the issue date.
const MAX_FILL_DAYS: usize = 30;
/// A forecast with a longer lead is too uncertain to fill a gap.
const MAX_LEAD_DAYS: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Filling {
    /// Another source observed the day.
    Observed,
    /// An earlier forecast for the day.
    Forecast,
    /// The mean rain of the last 30 days, and the last known temperature.
    Persistence,
}

/// Days that the gauge's own weather source lacked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bridged {
    pub by: Filling,
    /// The source or forecast that filled the days.
    pub source: String,
    pub dates: Vec<chrono::NaiveDate>,
    pub correction: Option<Correction>,
}

/// Counts the filled days that no source observed.
pub fn guessed_days(bridged: &[Bridged]) -> usize {
    let guesses = bridged.iter().filter(|part| part.by != Filling::Observed);
    guesses.flat_map(|part| &part.dates).collect::<std::collections::BTreeSet<_>>().len()
}

/// The days before the issue date, and a log of how their gaps were filled.
struct GapFiller {
    days: Vec<(Date, DayWeather)>,
    bridged: Vec<Bridged>,
}

impl GapFiller {
    fn fill(
        &mut self,
        by: Filling,
        source: &str,
        correction: Option<Correction>,
        value: impl Fn(Date) -> DayWeather,
    ) {
        let (mut dates, reach) =
            (Vec::new(), if by == Filling::Observed { MAX_FILL_DAYS } else { RECENT_DAYS });
        for (date, day) in self.days[MAX_FILL_DAYS - reach..].iter_mut().filter(|(_, day)| !day.is_known()) {
            let filled = day.or(Correction::apply(correction, value(*date)));
            if Variable::WEATHER.iter().any(|&own| day.get(own).is_nan() && !filled.get(own).is_nan()) {
                *day = filled;
                dates.push(*date);
            }
        }
        if !dates.is_empty() {
            self.bridged.push(Bridged { by, source: source.to_owned(), dates, correction });
        }
    }
}

impl Record {
    /// The issue dates on which [`Record::bridge`] may fill a gap, in order.
    pub fn issue_dates_to_bridge(&self, source: &str, issue_dates: Period) -> Vec<Date> {
        let read = Period::before(issue_dates.from, MAX_FILL_DAYS).hull(issue_dates);
        let Some((rain, temperature)) = self.weather(source) else { return Vec::new() };
        let is_known: Vec<bool> = rain
            .window(read)
            .into_iter()
            .zip(temperature.window(read))
            .map(|(rain, temperature)| !(rain + temperature).is_nan())
            .collect();
        let dated = issue_dates.days().zip(is_known.windows(MAX_FILL_DAYS));
        dated
            .filter(|(_, days)| days.contains(&true) && days.contains(&false))
            .map(|(date, _)| date)
            .collect()
    }

    /// Fills the gaps of `source` before the issue date, and returns how they were filled. If too much is
    /// missing, it returns an error and changes nothing.
    pub fn bridge(
        &mut self,
        source: &str,
        issue_date: Date,
        max_guessed_days: usize,
    ) -> Result<Vec<Bridged>, MissingInput> {
        let period = Period::before(issue_date, MAX_FILL_DAYS);
        let own: Vec<_> = period.days().map(|date| (date, self.day(source, date))).collect();
        if own.iter().all(|(_, day)| day.is_known()) {
            return Ok(Vec::new());
        }
        if !own.iter().any(|(_, day)| day.is_known()) {
            return Err(MissingInput::NoRecentWeather { source: source.to_owned(), period });
        }
        let mut filler = GapFiller { days: own, bridged: Vec::new() };
        let mut others: Vec<&String> = self.sources.keys().filter(|name| *name != source).collect();
        // Rain gauges often have other hours as their day. Where they met a third source, some hours would be lost.
        others.sort_by_key(|name| {
            let rain_days = self.series(name, Variable::Precipitation).map(Series::count);
            std::cmp::Reverse((self.weather(name).is_some(), rain_days))
        });
        for other in others {
            let correction = Correction::of_source(self, other, source, issue_date);
            filler.fill(Filling::Observed, other, correction, |date| self.day(other, date));
        }
        for (name, archive) in &self.archives {
            let newest = |date: Date| {
                let weeks = archive.range(add_days(date, 1 - MAX_LEAD_DAYS)..=date).rev();
                weeks
                    .filter_map(|(&issued, days)| days.get(days_between(issued, date) as usize).copied())
                    .fold(DayWeather::MISSING, DayWeather::or)
            };
            filler.fill(
                Filling::Forecast,
                name,
                Correction::of_forecast(self, name, source, issue_date),
                newest,
            );
        }
        let known = filler.days.clone();
        let precipitation_mm = Moments::of(known.iter().map(|(_, day)| day.precipitation_mm)).mean;
        filler.fill(Filling::Persistence, source, None, |date| {
            let before = known.iter().rfind(|(earlier, day)| *earlier < date && !day.temperature_c.is_nan());
            DayWeather {
                precipitation_mm,
                temperature_c: before.map_or(f32::NAN, |(_, day)| day.temperature_c),
            }
        });

        let guessed = guessed_days(&filler.bridged);
        if guessed > max_guessed_days {
            let last =
                period.days().filter(|&date| !self.day(source, date).is_known()).last().unwrap_or(period.to);
            return Err(MissingInput::TooManyGuessedDays {
                source: source.to_owned(),
                last_missing: last,
                days: guessed,
                max_days: max_guessed_days,
            });
        }
        for variable in Variable::WEATHER {
            let filled =
                Series::new(period.from, filler.days.iter().map(|(_, day)| day.get(variable)).collect());
            self.insert(
                source,
                variable,
                filled.or(self.series(source, variable).unwrap_or(&Series::default())),
            );
        }
        Ok(filler.bridged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::new_year;

    #[test]
    fn a_weather_model_fills_the_last_days_before_a_longer_record_of_rain_gauges() {
        let (start, mut record) = (new_year(2000), Record::default());
        for (source, first_day, days) in [("reanalysis", 0, 95), ("recent", 90, 10)] {
            for variable in Variable::WEATHER {
                record.insert(source, variable, Series::new(add_days(start, first_day), vec![2.0; days]));
            }
        }
        record.insert("gauges", Variable::Precipitation, Series::new(start, vec![3.0; 98]));
        let bridged = record.bridge("reanalysis", add_days(start, 100), 0).unwrap();
        assert_eq!((bridged.len(), bridged[0].source.as_str(), bridged[0].dates.len()), (1, "recent", 5));
    }

    #[test]
    fn other_sources_come_first_then_forecasts_then_persistence() {
        let (start, mut record) = (new_year(2000), Record::default());
        for (source, days, rain, temperature) in [("own", 100, 2.0, 10.0), ("other", 105, 2.0, 13.0)] {
            record.insert(source, Variable::Precipitation, Series::new(start, vec![rain; days]));
            record.insert(source, Variable::Temperature, Series::new(start, vec![temperature; days]));
        }
        let week = vec![DayWeather { precipitation_mm: 31.0, temperature_c: 5.0 }; 7];
        record.archives.insert("model".into(), [(add_days(start, 103), week)].into());

        let refused = record.clone().bridge("own", add_days(start, 107), 1);
        assert!(matches!(refused, Err(MissingInput::TooManyGuessedDays { days: 2, max_days: 1, .. })));
        assert!(record.clone().bridge("own", add_days(start, 131), 14).is_err());
        let bridged = record.bridge("own", add_days(start, 107), 2).unwrap();
        let parts: Vec<_> = bridged.iter().map(|part| (part.by, part.dates.len())).collect();
        assert_eq!(parts, [(Filling::Observed, 5), (Filling::Forecast, 1), (Filling::Persistence, 1)]);
        let days = [104, 105, 106].map(|day| record.day("own", add_days(start, day)));
        assert_eq!(
            days.map(|day| [day.precipitation_mm, day.temperature_c]),
            [[2.0, 10.0], [31.0, 5.0], [3.0, 5.0]]
        );
    }
}
