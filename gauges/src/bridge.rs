//! Filling the last days of a gauge's weather, which seldom reaches up to yesterday.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Correction, Date, DayWeather, Moments, Period, Record, Series, Variable, add_days, days_between,
};

/// A forecast needs every one of this many days of weather before its issue date.
pub const RECENT_DAYS: usize = 14;
/// Another source may stand in for days as far back as this.
const STAND_IN_DAYS: usize = 30;
/// An older forecast says too little about a day to stand in for it.
const MAX_LEAD_DAYS: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Filling {
    /// Another source observed the day.
    Observed,
    /// What had been forecast for the day.
    Forecast,
    /// The mean rain of the last 30 days, and the last known temperature.
    Persistence,
}

/// Days that the gauge's own weather source lacked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bridged {
    pub by: Filling,
    /// The source or forecast that stood in.
    pub source: String,
    pub dates: Vec<chrono::NaiveDate>,
    pub correction: Option<Correction>,
}

/// The days that no source observed.
pub fn guessed_days(bridged: &[Bridged]) -> usize {
    let guesses = bridged.iter().filter(|part| part.by != Filling::Observed);
    guesses.flat_map(|part| &part.dates).collect::<std::collections::BTreeSet<_>>().len()
}

/// The days before the issue date, as they are filled.
struct Span {
    days: Vec<(Date, DayWeather)>,
    bridged: Vec<Bridged>,
}

impl Span {
    fn fill(
        &mut self,
        by: Filling,
        source: &str,
        correction: Option<Correction>,
        value: impl Fn(Date) -> DayWeather,
    ) {
        let (mut dates, reach) =
            (Vec::new(), if by == Filling::Observed { STAND_IN_DAYS } else { RECENT_DAYS });
        for (date, day) in self.days[STAND_IN_DAYS - reach..].iter_mut().filter(|(_, day)| !day.is_known()) {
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
    /// Those of the issue dates on which [`Record::bridge`] may fill something, in order.
    pub fn issue_dates_to_bridge(&self, source: &str, issue_dates: Period) -> Vec<Date> {
        let read = Period::before(issue_dates.from, STAND_IN_DAYS).hull(issue_dates);
        let Some((rain, heat)) = self.weather(source) else { return Vec::new() };
        let is_known: Vec<bool> = rain
            .window(read)
            .into_iter()
            .zip(heat.window(read))
            .map(|(rain, heat)| !(rain + heat).is_nan())
            .collect();
        let dated = issue_dates.days().zip(is_known.windows(STAND_IN_DAYS));
        dated
            .filter(|(_, days)| days.contains(&true) && days.contains(&false))
            .map(|(date, _)| date)
            .collect()
    }

    /// Fills what `source` lacks before the issue date, and says how. Past a limit it changes nothing.
    pub fn bridge(
        &mut self,
        source: &str,
        issue_date: Date,
        max_guessed_days: usize,
    ) -> Result<Vec<Bridged>, String> {
        let period = Period::before(issue_date, STAND_IN_DAYS);
        let own: Vec<_> = period.days().map(|date| (date, self.day(source, date))).collect();
        if own.iter().all(|(_, day)| day.is_known()) {
            return Ok(Vec::new());
        }
        if !own.iter().any(|(_, day)| day.is_known()) {
            return Err(format!(
                "source {source:?} has no precipitation and temperature from {} to {}",
                period.from, period.to
            ));
        }
        let mut span = Span { days: own, bridged: Vec::new() };
        let mut others: Vec<&String> = self.sources.keys().filter(|name| *name != source).collect();
        others.sort_by_key(|name| {
            std::cmp::Reverse(self.series(name, Variable::Precipitation).map(Series::count))
        });
        for other in others {
            let correction = Correction::of_source(self, other, source, issue_date);
            span.fill(Filling::Observed, other, correction, |date| self.day(other, date));
        }
        for (name, archive) in &self.archives {
            let newest = |date: Date| {
                let weeks = archive.range(add_days(date, 1 - MAX_LEAD_DAYS)..=date).rev();
                weeks
                    .map(|(&issued, week)| week[days_between(issued, date) as usize])
                    .fold(DayWeather::MISSING, DayWeather::or)
            };
            span.fill(
                Filling::Forecast,
                name,
                Correction::of_forecast(self, name, source, issue_date),
                newest,
            );
        }
        let known = span.days.clone();
        let precipitation_mm = Moments::of(known.iter().map(|(_, day)| day.precipitation_mm)).mean;
        span.fill(Filling::Persistence, source, None, |date| {
            let before = known.iter().rfind(|(earlier, day)| *earlier < date && !day.temperature_c.is_nan());
            DayWeather {
                precipitation_mm,
                temperature_c: before.map_or(f32::NAN, |(_, day)| day.temperature_c),
            }
        });

        let guessed = guessed_days(&span.bridged);
        if guessed > max_guessed_days {
            let last =
                period.days().filter(|&date| !self.day(source, date).is_known()).last().unwrap_or(period.to);
            return Err(format!(
                "source {source:?} has no precipitation and temperature for {last}; {guessed} of the last {RECENT_DAYS} days lack them, and at most {max_guessed_days} can be bridged"
            ));
        }
        for variable in Variable::WEATHER {
            let filled =
                Series::new(period.from, span.days.iter().map(|(_, day)| day.get(variable)).collect());
            self.insert(
                source,
                variable,
                filled.or(self.series(source, variable).unwrap_or(&Series::default())),
            );
        }
        Ok(span.bridged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LEAD_DAYS, new_year};

    #[test]
    fn other_sources_come_first_then_forecasts_then_persistence() {
        let (start, mut record) = (new_year(2000), Record::default());
        for (source, days, rain, heat) in [("own", 100, 2.0, 10.0), ("other", 105, 2.0, 13.0)] {
            record.insert(source, Variable::Precipitation, Series::new(start, vec![rain; days]));
            record.insert(source, Variable::Temperature, Series::new(start, vec![heat; days]));
        }
        let week = [DayWeather { precipitation_mm: 31.0, temperature_c: 5.0 }; LEAD_DAYS];
        record.archives.insert("model".into(), [(add_days(start, 103), week)].into());

        assert!(
            record.clone().bridge("own", add_days(start, 107), 1).unwrap_err().contains("2 of the last 14")
        );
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
