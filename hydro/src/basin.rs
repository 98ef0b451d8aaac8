//! A gauge's record as the network reads it.

use chrono::Datelike;
use gauges::{
    Adaptation, Climate, Date, Driver, MissingInput, Period, RECENT_DAYS, RainSource, Reading, Record,
    Series, WarmState, add_days, days_between, new_year,
};

use crate::inputs::Inputs;

/// A forecast may lack weather on this many of the last 365 days. Training includes gaps up to this length.
pub const MAX_GAP_DAYS: usize = 30;
/// A forecast whose latest reading is older than this does not count as using readings.
pub const READING_MAX_AGE_DAYS: usize = 8;

/// Every forecast of a year starts its hindcast on the same day, so that a live run and a reforecast agree.
pub fn hindcast_start(issue_date: Date) -> Date {
    new_year(issue_date.year() - 1)
}

#[derive(Clone)]
pub struct Basin<'a> {
    pub record: &'a Record,
    /// The forcing source, which supplies the required precipitation and temperature.
    pub source: &'a str,
    pub climate: &'a Climate,
    pub(crate) rain_sources: &'a [RainSource],
    pub(crate) adaptation: Option<&'a Adaptation>,
    /// The state that an earlier forecast has left, if any.
    pub warm_state: Option<&'a WarmState>,
    pub discharge_m3s: Series,
    /// The days that both precipitation and temperature span.
    pub weather_period: Option<Period>,
    /// The cumulative count of days with both variables, before each day of `weather_period` and at its end.
    complete_days_before: Vec<u32>,
}

impl<'a> Basin<'a> {
    pub fn of_driver(record: &'a Record, driver: &'a Driver) -> Self {
        let basin = Self::new(record, &driver.weather_source, &driver.climate);
        Self { rain_sources: &driver.rain_sources, ..basin }.with_adaptation(driver.adaptation.as_ref())
    }

    pub(crate) fn with_adaptation(self, adaptation: Option<&'a Adaptation>) -> Self {
        Self { adaptation, ..self }
    }

    pub(crate) fn new(record: &'a Record, source: &'a str, climate: &'a Climate) -> Self {
        let weather = record.weather(source);
        let shared = weather.and_then(|(rain, temperature)| rain.period()?.overlap(temperature.period()?));
        let days = weather.zip(shared).into_iter().flat_map(|((rain, temperature), days)| {
            rain.window(days).into_iter().zip(temperature.window(days))
        });
        let counts = days.scan(0, |count, (rain, temperature)| {
            *count += u32::from(!rain.is_nan() && !temperature.is_nan());
            Some(*count)
        });
        let complete_days_before = [0].into_iter().chain(counts).collect();
        Self {
            record,
            source,
            climate,
            rain_sources: &[],
            adaptation: None,
            warm_state: None,
            discharge_m3s: record.discharge_m3s(),
            weather_period: shared,
            complete_days_before,
        }
    }

    /// How many of the `days` days before the issue date lack precipitation or temperature.
    fn missing_days(&self, issue_date: Date, days: usize) -> usize {
        let end = self.weather_period.map_or(0, |period| days_between(period.from, issue_date));
        let before = |day: i64| {
            self.complete_days_before[(day.max(0) as usize).min(self.complete_days_before.len() - 1)]
        };
        days - (before(end) - before(end - days as i64)) as usize
    }

    /// How many of the 365 days before the issue date lack weather, or an error if that prevents a forecast.
    pub fn weather_gap_days(&self, issue_date: Date) -> Result<usize, MissingInput> {
        if self.missing_days(issue_date, RECENT_DAYS) > 0 {
            let age = (1..RECENT_DAYS).find(|&days| self.missing_days(issue_date, days) > 0);
            return Err(MissingInput::RecentWeatherGap {
                source: self.source.to_owned(),
                date: add_days(issue_date, -(age.unwrap_or(RECENT_DAYS) as i64)),
            });
        }
        match self.missing_days(issue_date, 365) {
            days if days > MAX_GAP_DAYS => Err(MissingInput::LongWeatherGap {
                source: self.source.to_owned(),
                days,
                max_days: MAX_GAP_DAYS,
            }),
            days => Ok(days),
        }
    }

    /// The newest reading before the issue date, if it is fresh enough to count.
    pub fn latest_reading(&self, issue_date: Date) -> Option<Reading> {
        let mut dates = (1..=READING_MAX_AGE_DAYS).map(|age| add_days(issue_date, -(age as i64)));
        dates.find_map(|date| Some(Reading { date, discharge_m3s: self.discharge_m3s.get(date)? }))
    }

    /// The factor that converts the network's scaled flow to m³/s.
    pub(crate) fn unit_m3s(&self, inputs: &Inputs) -> f64 {
        f64::from(inputs.runoff_std_mm) * gauges::m3s_per_mm(self.record.gauge.area_km2)
    }
}

#[cfg(test)]
mod tests {
    use gauges::Variable;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn gap_counts_match_a_day_by_day_count(
            holes in prop::collection::vec((0..2_usize, 0..480_usize, 1..20_usize), 0..5),
            issued in -10..530_i64,
        ) {
            let mut values = [vec![1.0; 500], vec![1.0; 500]];
            for (variable, from, days) in holes {
                values[variable][from..from + days].fill(f32::NAN);
            }
            let mut record = Record::default();
            for (variable, values) in Variable::WEATHER.into_iter().zip(values) {
                record.insert("a", variable, Series::new(new_year(2000), values));
            }
            let issue_date = add_days(new_year(2000), issued);
            let (rain, temperature) = record.weather("a").unwrap();
            let is_missing = |&day: &Date| rain.get(day).and(temperature.get(day)).is_none();
            let missing: Vec<Date> = Period::before(issue_date, 365).days().filter(is_missing).collect();
            let expected = match missing.last() {
                Some(&day) if days_between(day, issue_date) <= 14 => Err(MissingInput::RecentWeatherGap { source: "a".into(), date: day }),
                _ if missing.len() > 30 => Err(MissingInput::LongWeatherGap { source: "a".into(), days: missing.len(), max_days: 30 }),
                _ => Ok(missing.len()),
            };
            let climate = Climate { period: Period::ALL, indices: [0.0; 8] };
            prop_assert_eq!(Basin::new(&record, "a", &climate).weather_gap_days(issue_date), expected);
        }
    }
}
