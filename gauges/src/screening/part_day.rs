//! The readings of a day that is not over, which can show a flood before the day has a mean.

use super::{Fault, Norms, Suspect};
use crate::{Date, Reading, Record, Series, TimedReading, Variable, add_days};

/// A reading is confirmed if the one before or after it has this share of its flow.
const CONFIRMING_SHARE: f32 = 1.0 / 3.0;

#[derive(Default)]
pub struct PartDay {
    pub highest: Option<Reading>,
    /// The newest reading, if it is a spike that nothing has confirmed yet.
    pub suspect: Option<Suspect>,
}

impl Record {
    /// Screens the timed readings since the last whole day before `issue_date`. `suspects` are the suspect
    /// daily values.
    pub fn part_day(&self, norms: &Norms, issue_date: Date, suspects: &[Suspect]) -> PartDay {
        let (station, daily_m3s, mut part) = (&self.gauge.station, self.discharge_m3s(), PartDay::default());
        // East of Greenwich, the file's clock can be a date ahead.
        // The newest reading counts even if its day has a mean, because a late rise hardly shows in that mean.
        // An official level is a height that the river must not reach at any time, so there all readings count.
        let is_new = |date: Date, is_newest: bool| {
            (add_days(issue_date, -1)..=add_days(issue_date, 1)).contains(&date)
                && (date >= issue_date
                    || is_newest
                    || !station.official.is_empty()
                    || daily_m3s.get(date).is_none())
                && suspects.iter().all(|suspect| !suspect.is_flow() || suspect.date != date)
        };
        let is_stuck = |flow: f32| suspects.iter().any(|own| own.fault == Fault::Stuck && own.value == flow);
        for ((source, variable), readings) in &self.timed {
            let flow = |&TimedReading { time, value }: &TimedReading| {
                let date = Some(time.date()).filter(|&date| !station.excludes(source, *variable, date))?;
                let discharge_m3s = match variable {
                    Variable::Level => station.rating_on(date)?.discharge_m3s(value.into()).ok()? as f32,
                    _ => value,
                };
                Some(Reading { date, discharge_m3s })
            };
            let flows: Vec<Reading> = readings.iter().filter_map(flow).collect();
            for (index, &reading @ Reading { date, discharge_m3s }) in flows.iter().enumerate() {
                if !is_new(date, index + 1 == flows.len()) || is_stuck(discharge_m3s) {
                    continue;
                }
                let mut neighbours =
                    [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| flows.get(at));
                let is_confirmed = station.accepts(source, *variable, date)
                    || neighbours.any(|other| other.discharge_m3s >= CONFIRMING_SHARE * discharge_m3s);
                if !is_confirmed && index + 1 < flows.len() {
                    continue;
                }
                if !is_confirmed && self.would_be_spike(norms, reading) {
                    part.suspect =
                        Some(Suspect { date, fault: Fault::Spike, value: discharge_m3s, source: None });
                } else if part.highest.is_none_or(|highest| discharge_m3s > highest.discharge_m3s) {
                    part.highest = Some(reading);
                }
            }
        }
        part
    }

    /// Whether the reading would be a spike if it were its day's mean.
    fn would_be_spike(&self, norms: &Norms, Reading { date, discharge_m3s }: Reading) -> bool {
        let mut record = self.clone();
        record.insert("", Variable::Discharge, Series::new(date, vec![discharge_m3s]));
        let suspects = record.screening(norms, add_days(date, 1)).suspects;
        suspects.iter().any(|suspect| suspect.date == date && suspect.fault == Fault::Spike)
    }
}
