//! What each step's amount of rain covers. ERA5 and ERA5-Land write the same header, and mean different things.

use clap::ValueEnum;

use super::{
    plan::Span,
    time::{DAY_SECONDS, HOUR_SECONDS},
};
use crate::Result;

/// Packing can make a running total fall by this much.
const ROUNDING_MM: f64 = 0.05;
/// So many rises with no fall show a running total, and so many more are not worth reading.
const TELLING_RISES: std::ops::Range<usize> = 8..100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Steps {
    /// The day of its time; its temperature is that day's mean
    Daily,
    /// The hour before its time, as in ERA5
    Hourly,
    /// From 00 UTC to its time, as in ERA5-Land
    SinceMidnight,
}

impl Steps {
    pub fn span(self, time: i64) -> Span {
        let midnight = |time: i64| time - time.rem_euclid(DAY_SECONDS);
        match self {
            Self::Daily => [midnight(time), midnight(time) + DAY_SECONDS],
            Self::Hourly => [time - HOUR_SECONDS, time],
            Self::SinceMidnight => [midnight(time - 1), time],
        }
    }

    /// For ECMWF's `tp`: by whether it ever falls within a day, else by the size of the cells.
    pub fn of_reanalysis(
        times: &[i64],
        cell_degrees: f64,
        step_mm: impl Fn(usize) -> Result<Vec<f64>>,
    ) -> Result<Option<Self>> {
        let same_day = |&step: &usize| {
            Self::SinceMidnight.span(times[step - 1])[0] == Self::SinceMidnight.span(times[step])[0]
        };
        let (mut rises, mut has_pairs) = (0, false);
        for step in (1..times.len()).filter(same_day) {
            let changes: Vec<f64> =
                step_mm(step)?.iter().zip(step_mm(step - 1)?).map(|(now, before)| now - before).collect();
            if changes.iter().any(|&change| change < -ROUNDING_MM) {
                return Ok(Some(Self::Hourly));
            }
            (rises, has_pairs) =
                (rises + usize::from(changes.iter().any(|&change| change > ROUNDING_MM)), true);
            if rises == TELLING_RISES.end {
                break;
            }
        }
        let has_cells_of = |degrees: f64| (cell_degrees - degrees).abs() < 1e-3;
        Ok(if rises >= TELLING_RISES.start || has_cells_of(0.1) {
            Some(Self::SinceMidnight)
        } else {
            Some(Self::Hourly).filter(|_| has_pairs && has_cells_of(0.25))
        })
    }
}
