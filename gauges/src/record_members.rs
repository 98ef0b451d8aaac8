//! Weather members that are taken from a gauge's record: observed weather, archived forecasts and climatology.

use crate::{
    ALERT_WINDOW_DAYS, Correction, Date, DayWeather, Member, Record, add_days, days_from, known_days,
    valid_date,
};

/// How far from the issue date's anniversary a climatological member may start, best first.
const SHIFTS_DAYS: [i64; 11] = [0, 7, -7, 14, -14, 4, -4, 11, -11, 18, -18];
const CLIMATOLOGY_YEARS: i32 = 30;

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
    let days = (1..=horizon_days).map(|lead| record.day(source, valid_date(issue_date, lead)));
    days.map(|day| if day.is_known() { day } else { DayWeather::MISSING }).collect()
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
    let mut member = days_from(record.archives.get(archive)?.get(&issue_date)?, 0, horizon_days);
    for day in member.iter_mut().filter(|day| day.temperature_c.is_nan() && !day.precipitation_mm.is_nan()) {
        day.temperature_c = record.weather(source)?.1.get(valid_date(issue_date, 0))?;
    }
    (known_days(&member) >= ALERT_WINDOW_DAYS.min(horizon_days)).then_some(member)
}

/// Up to `members` complete members from the same season of earlier years. Later years are left
/// out, so that nothing observed after the issue date reaches a forecast.
pub fn climatology(
    record: &Record,
    source: &str,
    issue_date: Date,
    members: usize,
    horizon_days: usize,
) -> Vec<Member> {
    let starts = SHIFTS_DAYS.into_iter().flat_map(|shift| {
        (1..=CLIMATOLOGY_YEARS)
            .map(move |years| add_days(issue_date, shift - (365.25 * f64::from(years)) as i64))
    });
    starts
        .map(|start| observed_member(record, source, start, horizon_days))
        .filter(|member| known_days(member) == horizon_days)
        .take(members)
        .collect()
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
}
