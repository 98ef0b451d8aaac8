//! Finds flow readings with implausible spikes, drops or repeated values.

use super::{Fault, Norms, Screening, Suspect, WaterBalance};
use crate::{Date, Period, Record, Series, Variable, add_days, m3s_per_mm};

/// A reading is compared with one that is at most this many days older.
const MAX_GAP_DAYS: usize = 3;

/// A rise by a smaller factor than this is never a spike.
const MIN_JUMP: f32 = 4.0;
/// In dry weather, a rise by this factor is a spike.
const DRY_JUMP: f32 = 8.0;
/// A rise by this factor is a spike unless there was a storm.
const GREAT_JUMP: f32 = 50.0;
/// The limits of dry weather and of a storm, as shares of the year's wettest day.
const DRY_SHARE: f32 = 0.1;
const STORM_SHARE: f32 = 0.3;
/// A day without rain data is taken to have had a small storm.
const UNKNOWN_RAIN_SHARE: f32 = 0.3;
/// The highest accepted [`Rise::anomaly`]: for any rise, for a rise to a high flow that is gone the next day,
/// and for a very large rise to an ordinary flow. The first is lenient, because rejecting a real flood costs
/// most.
const MAX_ANOMALY: f32 = 10.0;
const MAX_ANOMALY_IF_BRIEF: f32 = 2.0;
const MAX_ANOMALY_IF_LOW: f32 = 0.3;
/// The rain and snowmelt of this many days can cause a day's rise.
const WATER_DAYS: usize = 4;
/// The highest snowmelt rate, in mm per day and °C. Only half of the melt is subtracted from the snowpack.
const MELT_MM_PER_DEGREE: f32 = 4.0;
/// The next reading confirms a rise if it is still this many times the flow before it.
const CONFIRMING_FACTOR: f32 = 1.5;

/// A fall is suspect if it leaves less than this share of what the river's fastest recession would.
const DROP_SHARE: f32 = 0.2;
/// After this many days a river may really have fallen to a flow that it sometimes has.
const RECESSION_DAYS: usize = 7;

/// A run of equal readings is suspect at this many times the gauge's usual longest run.
const REPEAT_FACTOR: f32 = 2.0;
/// A run of equal readings must normally last this long to be suspect.
const MIN_STUCK_DAYS: usize = 7;
/// At high flow, or through heavy rain, this many days are enough.
const MIN_STUCK_FLOOD_DAYS: usize = 4;
/// A river whose flow usually stays the same for this long is regulated, and need not respond to rain.
const REGULATED_DAYS: f32 = 30.0;

/// Daily values from `first_day`, with NaN for missing ones.
struct Days<'a> {
    record: &'a Record,
    norms: &'a Norms,
    first_day: Date,
    flow_m3s: Vec<f32>,
    /// The highest value of any source or forecast.
    rain_mm: Vec<f32>,
    /// The highest value of any source.
    temperature_c: Vec<f32>,
}

/// The rise from the last trusted reading to a new one.
struct Rise {
    factor: f32,
    is_high: bool,
    /// The rain and snowmelt before it, as a share of the year's wettest day.
    wetness: f32,
    /// The rise as a share of that rain and snowmelt, times its factor as a share of the year's steepest rise.
    anomaly: f32,
}

impl Rise {
    fn is_spike(&self) -> bool {
        self.anomaly > MAX_ANOMALY
            || self.is_high && self.factor > DRY_JUMP && self.wetness < DRY_SHARE
            || self.factor > GREAT_JUMP
                && (self.wetness < STORM_SHARE || !self.is_high && self.anomaly > MAX_ANOMALY_IF_LOW)
    }
}

/// Screen the rain first, because this ignores the rain that `screening` lists as suspect.
pub fn screen(record: &Record, flow_m3s: &Series, norms: &Norms, known: Period, screening: &mut Screening) {
    let Some(read) = flow_m3s.period().and_then(|period| period.overlap(known)) else { return };
    // Start early enough to accumulate the previous winter's snow.
    let period = Period { from: add_days(read.from, -180), ..read };
    let days = Days {
        record,
        norms,
        first_day: period.from,
        flow_m3s: flow_m3s.window(period),
        rain_mm: most_rain_mm(record, period, &screening.suspects),
        temperature_c: highest(record, Variable::Temperature, period),
    };
    let mut faults = vec![None; days.flow_m3s.len()];
    days.find_stuck(&mut faults, &mut screening.undecided);
    days.find_jumps(&mut faults, &mut screening.undecided);
    for (day, fault) in faults.into_iter().enumerate() {
        if let Some(fault) = fault {
            let (date, value) = (days.date(day), days.flow_m3s[day]);
            screening.suspects.push(Suspect { date, fault, value, source: None });
        }
    }
}

fn highest(record: &Record, variable: Variable, period: Period) -> Vec<f32> {
    let mut highest = vec![f32::NAN; period.len_days()];
    for series in record.sources.values().filter_map(|source| source.get(&variable)) {
        highest.iter_mut().zip(series.window(period)).for_each(|(held, value)| *held = held.max(value));
    }
    highest
}

/// Includes forecasts, because a rain gauge or a reanalysis can miss a storm that was forecast.
fn most_rain_mm(record: &Record, period: Period, suspect_rain: &[Suspect]) -> Vec<f32> {
    let mut rain_mm = highest(record, Variable::Precipitation, period);
    let index = |date| crate::days_between(period.from, date) as usize;
    for suspect in suspect_rain.iter().filter(|suspect| period.contains(suspect.date)) {
        rain_mm[index(suspect.date)] = f32::NAN;
    }
    for (&issued, week) in record.archives.values().flat_map(|archive| archive.range(period.from..=period.to))
    {
        rain_mm[index(issued)] = rain_mm[index(issued)].max(week[0].precipitation_mm);
    }
    rain_mm
}

impl Days<'_> {
    fn date(&self, day: usize) -> Date {
        add_days(self.first_day, day as i64)
    }

    /// The issue dates whose previous day lies in `first..=last`.
    fn issue_dates_after(&self, first: usize, last: usize) -> Period {
        Period { from: self.date(first + 1), to: self.date(last + 1) }
    }

    fn is_accepted(&self, day: usize) -> bool {
        self.record.gauge.station.accepts("", Variable::Discharge, self.date(day))
    }

    /// The rain and snowmelt that may have reached the ground on each day. It errs on the wet side.
    fn water_mm(&self) -> Vec<f32> {
        let mut snow_mm = 0.0;
        let day = |(&rain_mm, &temperature_c): (&f32, &f32)| {
            if rain_mm.is_nan() {
                return UNKNOWN_RAIN_SHARE * self.norms.heavy_rain_mm;
            }
            let melt_mm = (MELT_MM_PER_DEGREE * temperature_c.max(0.0)).min(snow_mm);
            snow_mm += if temperature_c < 1.0 { rain_mm } else { 0.0 } - 0.5 * melt_mm;
            rain_mm + melt_mm
        };
        self.rain_mm.iter().zip(&self.temperature_c).map(day).collect()
    }

    fn find_stuck(&self, faults: &mut [Option<Fault>], undecided: &mut Vec<Period>) {
        let Norms { repeat_days, median_flow_m3s, high_flow_m3s, heavy_rain_mm, .. } = *self.norms;
        let mut end = 0;
        for run in self.flow_m3s.chunk_by(|a, b| a == b) {
            let first = end;
            end += run.len();
            if run.len() < MIN_STUCK_FLOOD_DAYS || run[0] == 0.0 {
                continue;
            }
            let usual_days = repeat_days[usize::from(Some(run[0]) > median_flow_m3s)];
            let is_stuck_after = |&days: &usize| {
                // Allow the river one day to respond to rain.
                let is_rain = |&day: &usize| self.temperature_c[day] > 3.0;
                let rain_mm: f32 =
                    (first..first + days - 1).filter(is_rain).map(|day| self.rain_mm[day].max(0.0)).sum();
                let should_move = high_flow_m3s.is_some_and(|high| run[0] > high) || rain_mm > heavy_rain_mm;
                should_move && days as f32 > usual_days && usual_days < REGULATED_DAYS
                    || days >= MIN_STUCK_DAYS && days as f32 >= REPEAT_FACTOR * usual_days
            };
            if let Some(days) = (MIN_STUCK_FLOOD_DAYS..=run.len()).find(is_stuck_after) {
                // The first reading of the run was still correct.
                for day in (first + 1..end).filter(|&day| !self.is_accepted(day)) {
                    faults[day] = Some(Fault::Stuck);
                }
                undecided.push(self.issue_dates_after(first + 1, first + days - 2));
            }
        }
    }

    /// Compares each reading with the last trusted one. If it looks wrong, the next reading decides.
    fn find_jumps(&self, faults: &mut [Option<Fault>], undecided: &mut Vec<Period>) {
        let (flow_m3s, water_mm) = (&self.flow_m3s, self.water_mm());
        let mut days = (0..flow_m3s.len()).filter(|&day| !flow_m3s[day].is_nan()).peekable();
        let Some(mut trusted) = days.next() else { return };
        let mut dropped_to_m3s = None;
        while let Some(day) = days.next() {
            let next = days.peek().copied().filter(|next| next - day <= MAX_GAP_DAYS);
            let (before_m3s, next_m3s) = (flow_m3s[trusted], next.map(|next| flow_m3s[next]));
            // The fault found without the next reading, and the fault found with it.
            let (first, last) = if let Some(rise) = self.rise(trusted, day, &water_mm) {
                let is_confirmed = next_m3s.map(|next| self.confirms_rise(before_m3s, flow_m3s[day], next));
                let is_spike = match is_confirmed {
                    None => rise.is_spike(),
                    Some(true) => false,
                    Some(false) => rise.is_spike() || rise.is_high && rise.anomaly > MAX_ANOMALY_IF_BRIEF,
                };
                (rise.is_spike().then_some(Fault::Spike), is_spike.then_some(Fault::Spike))
            } else if self.is_drop(trusted, day, dropped_to_m3s) {
                let is_confirmed =
                    next_m3s.is_some_and(|next| self.confirms_drop(before_m3s, flow_m3s[day], next));
                (Some(Fault::Drop), (!is_confirmed).then_some(Fault::Drop))
            } else {
                (None, None)
            };
            let fault = last.filter(|_| !self.is_accepted(day));
            if let Some(next) = next.filter(|_| first != last) {
                undecided.push(self.issue_dates_after(day, next - 1));
            }
            faults[day] = fault.or(faults[day]);
            dropped_to_m3s = (fault == Some(Fault::Drop)).then_some(flow_m3s[day]);
            if fault.is_none() {
                trusted = day;
            }
        }
    }

    /// `None` for a rise that is too small to examine.
    fn rise(&self, before: usize, day: usize, water_mm: &[f32]) -> Option<Rise> {
        let Norms { median_flow_m3s, high_flow_m3s, steepest_rise, heavy_rain_mm, balance, .. } = *self.norms;
        let flow = self.flow_m3s[day];
        // The river may have risen during a gap, but probably not beyond its high flows.
        let base = if day - before > MAX_GAP_DAYS { high_flow_m3s? } else { self.flow_m3s[before] };
        if flow <= MIN_JUMP * base || Some(flow) <= median_flow_m3s {
            return None;
        }
        // A rise from zero flow has no defined factor.
        let factor = if base > 0.0 { flow / base } else { MIN_JUMP };
        let steepness = if base > 0.0 { factor / steepest_rise } else { 1.0 };
        let water_mm: f32 = water_mm
            [(before + 2).saturating_sub(WATER_DAYS).max(day.saturating_sub(2 * WATER_DAYS))..=day]
            .iter()
            .sum();
        // Where the record's unit or area is wrong, every rise would look too large.
        let excess = balance.map_or(1.0, WaterBalance::runoff_ratio).max(1.0);
        let rise_mm = (flow - base) / m3s_per_mm(self.record.gauge.area_km2) as f32 / excess;
        Some(Rise {
            factor,
            is_high: Some(flow) > high_flow_m3s,
            wetness: water_mm / heavy_rain_mm,
            anomaly: rise_mm / (water_mm + 2.0) * steepness,
        })
    }

    /// A real flood recedes gradually, so the next reading must still be high.
    fn confirms_rise(&self, before_m3s: f32, flow_m3s: f32, next_m3s: f32) -> bool {
        next_m3s > CONFIRMING_FACTOR * before_m3s
            && next_m3s > DROP_SHARE * self.norms.fastest_recession * flow_m3s
    }

    /// `dropped_to_m3s` is set if the reading before was a suspect drop.
    fn is_drop(&self, before: usize, day: usize, dropped_to_m3s: Option<f32>) -> bool {
        let Norms { median_flow_m3s, high_flow_m3s, fastest_recession, .. } = *self.norms;
        let (base, flow, days) = (self.flow_m3s[before], self.flow_m3s[day], day - before);
        if let Some(dropped_to) = dropped_to_m3s {
            return flow <= dropped_to && (days <= RECESSION_DAYS || self.is_unusually_low(flow));
        }
        // A river that runs dry does so from a low flow.
        let was_above = |usual_m3s: Option<f32>| usual_m3s.is_none_or(|usual| base > 0.25 * usual);
        days <= RECESSION_DAYS
            && (was_above(high_flow_m3s) || was_above(median_flow_m3s) && self.is_unusually_low(flow))
            && flow < DROP_SHARE * fastest_recession.powi(days as i32) * base
    }

    /// The next reading confirms a drop if it is still low but different. A failed sensor repeats its value,
    /// and one that has recovered reads high again.
    fn confirms_drop(&self, before_m3s: f32, flow_m3s: f32, next_m3s: f32) -> bool {
        flow_m3s > 0.0
            && next_m3s != flow_m3s
            && next_m3s < 0.5 * before_m3s
            && !self.is_unusually_low(flow_m3s)
    }

    fn is_unusually_low(&self, flow_m3s: f32) -> bool {
        self.norms.low_flow_m3s.is_some_and(|low| flow_m3s < 0.5 * low)
    }
}
