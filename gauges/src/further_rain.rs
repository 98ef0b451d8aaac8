//! The rain of a source that the river model reads beside the main one.

use crate::{Period, Record, Series, Variable};

/// A source that has stayed dry through this much of the main source's rain is taken to be stuck.
const MAX_MISSED_MM: f32 = 30.0;

impl Record {
    /// NaN on each day that the source lacks.
    pub fn rain_mm(&self, source: &str, days: Period) -> Vec<f32> {
        self.series(source, Variable::Precipitation).unwrap_or(&Series::default()).window(days)
    }

    /// Also NaN while the source is stuck at zero, because a blocked rain gauge would hide the main source's storms.
    /// Each day is judged from the days before it alone.
    pub fn further_rain_mm(&self, source: &str, main: &str, days: Period) -> Vec<f32> {
        let mut missed_mm = 0.0;
        let day = |(own_mm, main_mm): (f32, f32)| {
            let is_stuck = own_mm <= 0.0 && missed_mm > MAX_MISSED_MM;
            missed_mm = if own_mm > 0.0 {
                0.0
            } else if own_mm.is_nan() {
                missed_mm
            } else {
                missed_mm + main_mm.max(0.0)
            };
            if is_stuck { f32::NAN } else { own_mm }
        };
        self.rain_mm(source, days).into_iter().zip(self.rain_mm(main, days)).map(day).collect()
    }
}
