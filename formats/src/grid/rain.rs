//! Works out the time that each amount of rain covers. ERA5, ERA5-Land and their daily statistics have the
//! same header but different meanings.

use std::fmt::Display;

use gauges::steps::{DAY_SECONDS, Span, Stamps, Steps, midnight};

use super::{axes::Axes, slice::Slice};
use crate::{
    Result,
    arrays::Arrays,
    era5::{self, UNKNOWN_SPAN},
    options::StepOptions,
};

/// The rounding of packed values can make a running total decrease by this much.
const ROUNDING_MM: f64 = 0.05;
/// `start` rises without a fall indicate a running total. Reading stops after `end` rises.
const RISES_OF_A_TOTAL: std::ops::Range<usize> = 8..100;

/// A variable whose unit is an amount of rain, and not a rate.
pub struct Amounts<'a> {
    pub arrays: &'a Arrays<'a>,
    pub axes: &'a Axes,
    pub slice: Slice,
    pub mm_per_unit: f64,
}

impl Amounts<'_> {
    /// Decides what time each step covers. `None` if the file's time bounds already say so.
    pub fn steps(&self, options: StepOptions) -> Result<Option<(Steps, Stamps)>> {
        let is_mean = self.attribute("cell_methods")?.contains("time: mean");
        let steps = match options.steps {
            Some(Steps::DailyMean) => Steps::DailyMean,
            _ if self.axes.is_bounded() && (!is_mean || options.steps.is_some()) => return Ok(None),
            Some(steps) => steps,
            None if is_mean => return self.refuse(
                "is an amount, but a mean of some shorter steps. If it is the day's mean of hourly amounts, pass --steps \
                 daily-mean; if it is the day's total, pass --steps daily",
            ),
            None if self.slice.array == era5::RAIN_NAME && self.mm_per_unit == 1000.0 => self.infer_era5_steps()?,
            None => self.infer_steps(options.stamps)?,
        };
        if steps == Steps::Each && options.stamps.is_none() {
            let is_single_step = self.step_seconds().is_none() && options.steps.is_none();
            return self.refuse(format!(
                "{UNKNOWN_SPAN}. If each time is the start of its step, pass --stamps start; if it is the end, pass --stamps end{}",
                if is_single_step { "; if it is a day's total, pass --steps daily" } else { "" }
            ));
        }
        Ok(Some((steps, options.stamps.unwrap_or(Stamps::Start))))
    }

    /// The spans in the file, or only their midpoints if [`Steps`] will set them later (`is_placed`).
    pub fn spans(&self, is_placed: bool) -> Vec<Span> {
        let span = |&[from, to]: &Span| {
            let middle = from.midpoint(to);
            // The bounds of a day often end at its last hour, or run from morning to morning.
            match 4 * (to - from) >= 3 * DAY_SECONDS {
                _ if is_placed => [middle; 2],
                true => [midnight(middle), midnight(middle) + DAY_SECONDS],
                false => [from, to],
            }
        };
        self.axes.spans.iter().map(span).collect()
    }

    fn refuse<T>(&self, cause: impl Display) -> Result<T> {
        Err(self.arrays.error(format!("{} {cause}", self.slice.array)))
    }

    fn attribute(&self, name: &str) -> Result<String> {
        Ok(self.arrays.text_attribute(&self.slice.array, name)?.unwrap_or_default())
    }

    fn step_seconds(&self) -> Option<i64> {
        self.axes.spans.array_windows().map(|[a, b]| b[1] - a[1]).min()
    }

    fn infer_steps(&self, stamps: Option<Stamps>) -> Result<Steps> {
        let is_daily = match self.step_seconds() {
            Some(step) => step >= DAY_SECONDS,
            // A file with a single step could also be one of 24 hourly files.
            None => self.attribute("long_name")?.to_lowercase().contains("daily"),
        };
        if self.rises(|_| true)?.is_some_and(|rises| rises >= 2 * RISES_OF_A_TOTAL.start) {
            self.refuse("never falls, so it looks like a running total. If it is one, pass --steps running; if not, pass --steps each")
        } else if self.rises_within_days()?.is_some_and(|rises| rises >= RISES_OF_A_TOTAL.start) {
            self.refuse(
                "never falls within a day, so it looks like a total since 00 UTC. If it is one, pass --steps since-midnight; \
                 if not, pass --steps each",
            )
        } else {
            Ok(if is_daily && stamps.is_none() { Steps::Daily } else { Steps::Each })
        }
    }

    /// Decides from the statistic that the file names, then from whether the values ever fall within a day,
    /// then from the cell size.
    fn infer_era5_steps(&self) -> Result<Steps> {
        let (step, lats) = (self.step_seconds(), &self.axes.layout.grid.lats);
        let metadata =
            self.arrays.file_attribute("history")?.unwrap_or_default() + &self.attribute("cell_methods")?;
        let has_cells_of = |degrees: f64| (lats[1] - lats[0] - degrees).abs() < 1e-3;
        let (is_daily, rises) = (step.is_none_or(|step| step >= DAY_SECONDS), self.rises_within_days()?);
        match era5::check_step(step) {
            _ if is_daily && metadata.contains("daily_mean") => Ok(Steps::DailyMean),
            _ if is_daily && (metadata.contains("daily_sum") || metadata.contains("time: sum")) => {
                Ok(Steps::Daily)
            }
            Err(cause) if is_daily && self.axes.is_in_days => self.refuse(cause),
            _ if rises.is_some_and(|rises| rises >= RISES_OF_A_TOTAL.start || has_cells_of(0.1)) => {
                Ok(Steps::SinceMidnight)
            }
            Ok(()) if rises.is_none() || has_cells_of(0.25) => Ok(Steps::Hourly),
            Err(cause) if step.is_some() => self.refuse(cause),
            _ => self.refuse(format!(
                "{UNKNOWN_SPAN}; for ERA5 pass --steps hourly, and for ERA5-Land --steps since-midnight"
            )),
        }
    }

    fn rises_within_days(&self) -> Result<Option<usize>> {
        let day = |step: usize| midnight(self.axes.spans[step][1] - 1);
        self.rises(|step| day(step - 1) == day(step))
    }

    /// Counts the compared steps in which some cell exceeds the step before. `None` if any cell decreases.
    fn rises(&self, is_compared: impl Fn(usize) -> bool) -> Result<Option<usize>> {
        let (layout, mut rises) = (&self.axes.layout, 0);
        let cells: Vec<usize> = (0..layout.grid.cells()).collect();
        for step in (1..self.axes.spans.len()).filter(|&step| is_compared(step)) {
            let both = self.slice.values(self.arrays, layout, step - 1..step + 1, &cells)?;
            let changes_mm = || {
                both[cells.len()..].iter().zip(&both).map(|(now, before)| self.mm_per_unit * (now - before))
            };
            if changes_mm().any(|change| change < -ROUNDING_MM) {
                return Ok(None);
            }
            rises += usize::from(changes_mm().any(|change| change > ROUNDING_MM));
            if rises == RISES_OF_A_TOTAL.end {
                break;
            }
        }
        Ok(Some(rises))
    }
}
