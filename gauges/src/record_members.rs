//! Weather members that are taken from a gauge's record: observed weather, archived forecasts and climatology.

use crate::{
    ALERT_WINDOW_DAYS, Correction, Date, DayWeather, Member, Period, Record, add_days, continue_members,
    days_from, known_days, valid_date,
};

/// How far from the issue date's anniversary a climatological member may start, best first.
const SHIFTS_DAYS: [i64; 11] = [0, 7, -7, 14, -14, 4, -4, 11, -11, 18, -18];
const CLIMATOLOGY_YEARS: i32 = 30;
/// With fewer members, climatology would present one year's weather as a forecast.
pub const MIN_CLIMATOLOGY_MEMBERS: usize = 5;

/// What the named archives forecast `age_days` before `issue_date`, corrected to the climate of `source`.
/// Also returns the correction of the first archive.
pub fn corrected_forecasts(
    record: &Record,
    names: &[String],
    source: &str,
    issue_date: Date,
    age_days: usize,
    horizon_days: usize,
) -> (Vec<Member>, Option<Correction>) {
    let corrected = |name: &String| {
        let forecast = record.archives.get(name)?.get(&add_days(issue_date, -(age_days as i64)))?;
        let correction = Correction::of_forecast(record, name, source, issue_date);
        Some((
            Correction::apply_to_member(correction, &days_from(forecast, age_days, horizon_days)),
            correction,
        ))
    };
    let (forecasts, corrections): (_, Vec<_>) = names.iter().filter_map(corrected).unzip();
    (forecasts, corrections.first().copied().flatten())
}

/// What really happened from `issue_date` on, with NaN on days that the source lacks.
pub fn observed_member(record: &Record, source: &str, issue_date: Date, horizon_days: usize) -> Member {
    let Some((rain, temperature)) = record.weather(source) else {
        return vec![DayWeather::MISSING; horizon_days];
    };
    let period = Period { from: issue_date, to: valid_date(issue_date, horizon_days) };
    let days = rain.window(period).into_iter().zip(temperature.window(period));
    let days = days.map(|(precipitation_mm, temperature_c)| DayWeather { precipitation_mm, temperature_c });
    days.map(|day| if day.is_known() { day } else { DayWeather::MISSING }).collect()
}

/// Gives the days of a forecast that have only rain the temperature of the day before the issue date.
pub fn with_temperature(mut member: Member, yesterday: DayWeather) -> Member {
    for day in member.iter_mut().filter(|day| !day.precipitation_mm.is_nan()) {
        *day = day.or(yesterday);
    }
    member
}

/// What `archive` forecast on `issue_date`, if that covers the alert window. Where the forecast has only
/// precipitation, the temperature stays at what `source` observed on the day before.
pub fn archived_member(
    record: &Record,
    archive: &str,
    source: &str,
    issue_date: Date,
    horizon_days: usize,
) -> Option<Member> {
    let member = days_from(record.archives.get(archive)?.get(&issue_date)?, 0, horizon_days);
    let member = with_temperature(member, record.day(source, valid_date(issue_date, 0)));
    (known_days(&member) >= ALERT_WINDOW_DAYS.min(horizon_days)).then_some(member)
}

/// The days of the issue date's season in the years that are `years_before` it, best first.
pub fn season_starts(
    issue_date: Date,
    years_before: impl Iterator<Item = i32> + Clone,
) -> impl Iterator<Item = Date> {
    SHIFTS_DAYS.into_iter().flat_map(move |shift| {
        years_before
            .clone()
            .map(move |years| add_days(issue_date, shift - (365.25 * f64::from(years)) as i64))
    })
}

/// The days on which a climatological member may start, best first. Later years are left out, so that nothing
/// observed after the issue date reaches a forecast.
pub fn climatology_starts(issue_date: Date) -> impl Iterator<Item = Date> {
    season_starts(issue_date, 1..=CLIMATOLOGY_YEARS)
}

/// Up to `members` members from the same season of earlier years. They are chosen by their first week, so that the
/// horizon does not change it. A member with a later gap is continued with the days of another.
pub fn climatology(
    record: &Record,
    source: &str,
    issue_date: Date,
    members: usize,
    horizon_days: usize,
) -> Vec<Member> {
    let mut members: Vec<Member> = climatology_starts(issue_date)
        .map(|start| observed_member(record, source, start, horizon_days.max(ALERT_WINDOW_DAYS)))
        .filter(|member| known_days(member) >= ALERT_WINDOW_DAYS)
        .take(members)
        .collect();
    let is_complete = |member: &&Member| known_days(member) >= horizon_days;
    if !members.iter().all(|member| is_complete(&member)) {
        let complete: Vec<Member> = members.iter().filter(is_complete).cloned().collect();
        continue_members(&mut members, &complete);
    }
    for member in &mut members {
        member.truncate(horizon_days);
    }
    members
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
        let members = climatology(&record, "a", add_days(new_year(2001), 800), 50, 7);
        let starts: Vec<f32> = members.iter().map(|week| week[0].precipitation_mm).collect();
        assert_eq!(starts[..4], [435.0, 70.0, 442.0, 77.0]);
        assert_eq!(starts.len(), 22);
        assert!(starts.iter().all(|&day| day < 460.0));
    }

    #[test]
    fn a_gap_in_the_second_week_does_not_change_the_first() {
        let days = (0..3650).map(|day| if day == 445 { f32::NAN } else { day as f32 });
        let mut record = Record::default();
        for variable in Variable::WEATHER {
            record.insert("a", variable, Series::new(new_year(2001), days.clone().collect()));
        }
        let [short, long] =
            [7, 15].map(|days| climatology(&record, "a", add_days(new_year(2001), 800), 9, days));
        assert_eq!((short.len(), long.len(), long[0][0].precipitation_mm), (9, 9, 435.0));
        assert!(
            short.iter().zip(&long).all(|(short, long)| short[..] == long[..7] && known_days(long) == 15)
        );
    }
}
