//! Future weather at a gauge, where the emulator and the river model meet.

use std::collections::BTreeMap;

use crate::{Correction, Date, LEAD_DAYS, Record, Variable, add_days, valid_date};

/// How far from the issue date's anniversary a climatological member may start, best first.
const SHIFTS_DAYS: [i64; 11] = [0, 7, -7, 14, -14, 4, -4, 11, -11, 18, -18];
const CLIMATOLOGY_YEARS: i32 = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DayWeather {
    pub precipitation_mm: f32,
    pub temperature_c: f32,
}

impl DayWeather {
    pub const MISSING: Self = Self { precipitation_mm: f32::NAN, temperature_c: f32::NAN };

    pub fn is_known(self) -> bool {
        self.precipitation_mm.is_finite() && self.temperature_c.is_finite()
    }

    /// Of [`Variable::WEATHER`].
    pub fn get(mut self, variable: Variable) -> f32 {
        *self.get_mut(variable)
    }

    pub fn get_mut(&mut self, variable: Variable) -> &mut f32 {
        if variable == Variable::Precipitation { &mut self.precipitation_mm } else { &mut self.temperature_c }
    }

    /// With what it lacks taken from `other`.
    pub fn or(self, other: Self) -> Self {
        let [precipitation_mm, temperature_c] =
            Variable::WEATHER.map(|own| if self.get(own).is_nan() { other } else { self }.get(own));
        Self { precipitation_mm, temperature_c }
    }
}

/// One possible week at one gauge: leads 1 to 7.
pub type Member = [DayWeather; LEAD_DAYS];

/// An ensemble is kept for two days beyond its week, so that it can stand in when the next ones fail.
pub const ENSEMBLE_DAYS: usize = LEAD_DAYS + 2;
/// A weather service's members by their numbers, each from the issue date on.
pub type Ensemble = BTreeMap<u32, [DayWeather; ENSEMBLE_DAYS]>;

/// The week that starts so many days into a forecast. The days past its end are missing.
pub fn days_from(days: &[DayWeather], age_days: usize) -> Member {
    std::array::from_fn(|day| days.get(age_days + day).copied().unwrap_or(DayWeather::MISSING))
}

/// How many days a member has before its first gap.
pub fn known_days(member: &Member) -> usize {
    member.iter().take_while(|day| day.is_known()).count()
}

/// The members from so many days into the ensemble. All have the same days: as many as half of them reach.
pub fn ensemble_members(ensemble: &Ensemble, age_days: usize) -> Vec<Member> {
    let mut members: Vec<Member> = ensemble.values().map(|days| days_from(days, age_days)).collect();
    members.retain(|member| known_days(member) > 0);
    let mut lengths: Vec<usize> = members.iter().map(known_days).collect();
    lengths.sort_unstable();
    let length = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
    members
        .iter()
        .filter(|member| known_days(member) >= length)
        .map(|member| days_from(&member[..length], 0))
        .collect()
}

/// Without those that are copies of another. Only a dry week can have the same rain by chance.
pub fn distinct_members(members: &[Member]) -> Vec<Member> {
    let mut seen = std::collections::HashSet::new();
    let is_new = |member: &&Member| {
        let is_wet = member.iter().any(|day| day.precipitation_mm > 1.0);
        seen.insert(member.map(|day| {
            [day.precipitation_mm, if is_wet { 0.0 } else { day.temperature_c }].map(f32::to_bits)
        }))
    };
    members.iter().filter(is_new).copied().collect()
}

pub fn ensemble_mean(ensemble: &Ensemble) -> Member {
    std::array::from_fn(|day| {
        let [precipitation_mm, temperature_c] = Variable::WEATHER.map(|variable| {
            let known = ensemble.values().map(|days| days[day].get(variable)).filter(|value| !value.is_nan());
            known.clone().sum::<f32>() / known.count() as f32
        });
        DayWeather { precipitation_mm, temperature_c }
    })
}

/// What these archives forecast `age_days` before `issue_date` for the days from then on, brought to the climate
/// of `source`, and the first one's correction.
pub fn corrected_weeks(
    record: &Record,
    names: &[String],
    source: &str,
    issue_date: Date,
    age_days: usize,
) -> (Vec<Member>, Option<Correction>) {
    let corrected = |name: &String| {
        let week =
            days_from(record.archives.get(name)?.get(&add_days(issue_date, -(age_days as i64)))?, age_days);
        let correction = Correction::of_forecast(record, name, source, issue_date);
        Some((week.map(|day| Correction::apply(correction, day)), correction))
    };
    let (weeks, corrections): (_, Vec<_>) = names.iter().filter_map(corrected).unzip();
    (weeks, corrections.first().copied().flatten())
}

/// What really happened from `issue_date` on, with NaN on days that the source lacks.
pub fn observed_member(record: &Record, source: &str, issue_date: Date) -> Member {
    let week = std::array::from_fn(|day| record.day(source, valid_date(issue_date, day + 1)));
    week.map(|day| if day.is_known() { day } else { DayWeather::MISSING })
}

/// What `archive` forecast on `issue_date`, if that covers the week. Where it gave precipitation
/// alone, the temperature stays at what `source` observed on the day before.
pub fn archived_member(record: &Record, archive: &str, source: &str, issue_date: Date) -> Option<Member> {
    let mut week = *record.archives.get(archive)?.get(&issue_date)?;
    for day in week.iter_mut().filter(|day| day.temperature_c.is_nan()) {
        day.temperature_c = record.weather(source)?.1.get(valid_date(issue_date, 0))?;
    }
    week.iter().all(|day| day.is_known()).then_some(week)
}

/// Up to `members` complete weeks from the same season of earlier years. Later years are left
/// out, so that nothing observed after the issue date reaches a forecast.
pub fn climatology(record: &Record, source: &str, issue_date: Date, members: usize) -> Vec<Member> {
    let starts = SHIFTS_DAYS.into_iter().flat_map(|shift| {
        (1..=CLIMATOLOGY_YEARS)
            .map(move |years| add_days(issue_date, shift - (365.25 * f64::from(years)) as i64))
    });
    starts
        .map(|start| observed_member(record, source, start))
        .filter(|week| week.iter().all(|day| day.is_known()))
        .take(members)
        .collect()
}

/// For each day: the tenth percentile, the mean and the ninetieth of the members' precipitation, to 0.1 mm.
pub fn rain_spread_mm(members: &[Member]) -> Vec<[f32; 3]> {
    let of_day = |day: usize| {
        let mut rain: Vec<f32> = members.iter().map(|week| week[day].precipitation_mm).collect();
        rain.sort_unstable_by(f32::total_cmp);
        let (tenth, mean) = (rain.len() / 10, rain.iter().sum::<f32>() / rain.len() as f32);
        mean.is_finite()
            .then(|| [rain[tenth], mean, rain[rain.len() - 1 - tenth]].map(|mm| (10.0 * mm).round() / 10.0))
    };
    (0..LEAD_DAYS).map_while(of_day).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Series;
    use crate::{Variable, new_year};

    #[test]
    fn climatology_takes_the_same_season_of_earlier_years_only() {
        let day_numbers = Series::new(new_year(2001), (0..3650).map(|day| day as f32).collect());
        let mut record = Record::default();
        record.insert("a", Variable::Precipitation, day_numbers.clone());
        record.insert("a", Variable::Temperature, day_numbers);
        let members = climatology(&record, "a", add_days(new_year(2001), 800), 50);
        let starts: Vec<f32> = members.iter().map(|week| week[0].precipitation_mm).collect();
        assert_eq!(starts[..4], [435.0, 70.0, 442.0, 77.0]);
        assert_eq!(starts.len(), 22);
        assert!(starts.iter().all(|&day| day < 460.0));
    }
}
