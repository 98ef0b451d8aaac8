//! Two ways to alert that need no model.

use super::river::River;
use crate::{
    ALERT_WINDOW_DAYS, Date, Period, add_days,
    skill::truth::{by_season, pentad},
    valid_date,
};

/// Whether the river would pass the level within the week if its last daily rise went on. To repeat only the last
/// reading would never warn, because a flood starts from below the level.
pub fn persistence_alerts(river: River, issue_date: Date) -> bool {
    let [before, last] = [-2, -1].map(|days| river.flow_m3s.get(add_days(issue_date, days)));
    last.is_some_and(|last| {
        let rise = before.map_or(0.0, |before| (last - before).max(0.0));
        f64::from(last + ALERT_WINDOW_DAYS as f32 * rise) > river.level_m3s
    })
}

/// For an issue date: the share of the weeks of that season in which the river passed the level. Weeks that have a
/// `scored` day are left out. Returns `None` if no season has enough other years.
pub fn climatology(river: River, scored: Period) -> Option<impl Fn(Date) -> f64> {
    let outcome = |(from, _)| {
        let week = Period { from, to: valid_date(from, ALERT_WINDOW_DAYS) };
        let has_passed = river.passes_level(week).filter(|_| week.overlap(scored).is_none())?;
        Some((from, f32::from(has_passed)))
    };
    let share = |weeks: Vec<f32>| f64::from(weeks.iter().sum::<f32>()) / weeks.len() as f64;
    let chances = by_season(river.flow_m3s.days().filter_map(outcome), share);
    chances.iter().any(Option::is_some).then_some(move |date| chances[pentad(date)].unwrap_or(0.0))
}
