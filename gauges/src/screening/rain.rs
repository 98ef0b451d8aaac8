//! Rain that is far beyond a place's climate, or that the other sources contradict.

use super::{Fault, Norms, Screening, Suspect};
use crate::{Date, Period, Record, Series, Variable, add_days, m3s_per_mm};

/// No smaller total is suspect.
pub const MIN_SUSPECT_RAIN_MM: f32 = 100.0;
/// Rain is suspect above this many times the year's wettest day.
const TIMES_HEAVY_ALONE: f32 = 4.5;
/// The lower multiple that applies if another source has a value for that day.
const TIMES_HEAVY_IF_CONTRADICTED: f32 = 2.0;
/// Another source confirms the rain if it has this share of it. Products differ widely on a storm's size, and
/// by a day on its date.
const CONFIRMING_SHARE: f32 = 0.2;
/// The river confirms the rain if its rise carries this share of it.
const RUNOFF_SHARE: f32 = 0.05;
/// The river must rise within this many days to confirm the rain.
const RESPONSE_DAYS: i64 = 2;

pub fn screen(record: &Record, flow_m3s: &Series, norms: &Norms, known: Period, screening: &mut Screening) {
    let heavy_mm = norms.heavy_rain_mm;
    let rains = || {
        let sources = record.sources.iter();
        sources.filter_map(|(source, series)| Some((source, series.get(&Variable::Precipitation)?)))
    };
    let highest = |series: &Series, from: Date, to: Date| {
        Period { from, to: to.min(known.to) }.days().filter_map(|day| series.get(day)).reduce(f32::max)
    };
    for (source, rain) in rains() {
        let least_mm = MIN_SUSPECT_RAIN_MM.max(TIMES_HEAVY_IF_CONTRADICTED * heavy_mm);
        for (date, value) in rain.days_above(least_mm).filter(|&(day, _)| known.contains(day)) {
            let others = || rains().filter(|(name, _)| *name != source).map(|(_, other)| other);
            if record.gauge.station.accepts(source, Variable::Precipitation, date)
                || value < TIMES_HEAVY_ALONE * heavy_mm && others().all(|other| other.get(date).is_none())
            {
                continue;
            }
            let is_confirmed_by = |last: Date| {
                let near = |other| highest(other, add_days(date, -1), last.min(add_days(date, 1)));
                let before_m3s = [-2, -1].into_iter().find_map(|days| flow_m3s.get(add_days(date, days)));
                let rise_m3s =
                    highest(flow_m3s, add_days(date, -1), last).zip(before_m3s).map(|(a, b)| a - b);
                let rise_mm = rise_m3s.unwrap_or(0.0) / m3s_per_mm(record.gauge.area_km2) as f32;
                rise_mm > RUNOFF_SHARE * value
                    || others().filter_map(near).any(|mm| mm > CONFIRMING_SHARE * value)
            };
            match (0..=RESPONSE_DAYS).find(|&days| is_confirmed_by(add_days(date, days))) {
                Some(0) => {}
                Some(days) => {
                    screening.undecided.push(Period { from: add_days(date, 1), to: add_days(date, days) });
                }
                None => {
                    screening.suspects.push(Suspect {
                        date,
                        fault: Fault::Rain,
                        value,
                        source: Some(source.clone()),
                    });
                }
            }
        }
    }
}
