//! What each step's amount of rain covers. ERA5, ERA5-Land and their daily statistics write the same header, and mean
//! different things.

use gauges::steps::{DAY_SECONDS, HOUR_SECONDS, Span, Stamps, Steps, midnight};

use super::{axes::Axes, netcdf::Slice};
use crate::{Result, arrays::Arrays, hints::StepHints};

/// Packing can make a running total fall by this much.
const ROUNDING_MM: f64 = 0.05;
/// So many rises with no fall show a running total, and so many more are not worth reading.
const TELLING_RISES: std::ops::Range<usize> = 8..100;
const UNKNOWN: &str = "is an amount, and the file does not show what time each step covers";

/// A variable whose unit is an amount of rain.
pub struct Amounts<'a> {
    pub arrays: &'a Arrays<'a>,
    pub axes: &'a Axes,
    pub slice: Slice,
    pub mm_per_unit: f64,
}

impl Amounts<'_> {
    /// What each step covers, unless its bounds say so.
    pub fn steps(&self, hints: StepHints) -> Result<Option<(Steps, Stamps)>> {
        let is_mean = self.attribute("cell_methods")?.contains("time: mean");
        let steps = match hints.steps {
            Some(Steps::DailyMean) => Steps::DailyMean,
            _ if self.axes.is_bounded() && (!is_mean || hints.steps.is_some()) => return Ok(None),
            Some(steps) => steps,
            None if is_mean => return self.refuse(
                "is an amount, but a mean of some shorter steps. If it is the day's mean of hourly amounts, pass --steps \
                 daily-mean; if it is the day's total, pass --steps daily",
            ),
            None if self.slice.array == "tp" && self.mm_per_unit == 1000.0 => self.steps_of_ecmwf()?,
            None => self.steps_of_others(hints.stamps)?,
        };
        if steps == Steps::Each && hints.stamps.is_none() {
            let is_lone = self.step_seconds().is_none() && hints.steps.is_none();
            return self.refuse(&format!(
                "{UNKNOWN}. If each time is the start of its step, pass --stamps start; if it is the end, pass --stamps end{}",
                if is_lone { "; if it is a day's total, pass --steps daily" } else { "" }
            ));
        }
        Ok(Some((steps, hints.stamps.unwrap_or(Stamps::Start))))
    }

    /// The file's own. One that [`Steps`] is to place is just the middle of its bounds.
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

    fn refuse<T>(&self, cause: &str) -> Result<T> {
        Err(self.arrays.refusal(format!("{} {cause}", self.slice.array)))
    }

    fn attribute(&self, name: &str) -> Result<String> {
        Ok(self.arrays.text_attribute(&self.slice.array, name)?.unwrap_or_default())
    }

    fn step_seconds(&self) -> Option<i64> {
        self.axes.spans.array_windows().map(|[a, b]| b[1] - a[1]).min()
    }

    fn steps_of_others(&self, stamps: Option<Stamps>) -> Result<Steps> {
        let is_daily = match self.step_seconds() {
            Some(step) => step >= DAY_SECONDS,
            // A lone step may as well be one file of 24.
            None => self.attribute("long_name")?.to_lowercase().contains("daily"),
        };
        if self.rises(|_| true)?.is_some_and(|rises| rises >= 2 * TELLING_RISES.start) {
            self.refuse("never falls, so it looks like a running total. If it is one, pass --steps running; if not, pass --steps each")
        } else if self.rises_within_days()?.is_some_and(|rises| rises >= TELLING_RISES.start) {
            self.refuse(
                "never falls within a day, so it looks like a total since 00 UTC. If it is one, pass --steps since-midnight; \
                 if not, pass --steps each",
            )
        } else {
            Ok(if is_daily && stamps.is_none() { Steps::Daily } else { Steps::Each })
        }
    }

    /// By the statistic that the file names, else by whether it ever falls within a day, else by the size of the cells.
    fn steps_of_ecmwf(&self) -> Result<Steps> {
        let (step, lats) = (self.step_seconds(), &self.axes.frame.grid.lats);
        let said =
            self.arrays.file_attribute("history")?.unwrap_or_default() + &self.attribute("cell_methods")?;
        let has_cells_of = |degrees: f64| (lats[1] - lats[0] - degrees).abs() < 1e-3;
        let (is_daily, rises) = (step.is_none_or(|step| step >= DAY_SECONDS), self.rises_within_days()?);
        match era5_doubt(step) {
            _ if is_daily && said.contains("daily_mean") => Ok(Steps::DailyMean),
            _ if is_daily && (said.contains("daily_sum") || said.contains("time: sum")) => Ok(Steps::Daily),
            Some(doubt) if is_daily && self.axes.counts_days => self.refuse(&doubt),
            _ if rises.is_some_and(|rises| rises >= TELLING_RISES.start || has_cells_of(0.1)) => {
                Ok(Steps::SinceMidnight)
            }
            None if rises.is_none() || has_cells_of(0.25) => Ok(Steps::Hourly),
            Some(doubt) if step.is_some() => self.refuse(&doubt),
            _ => self.refuse(&format!(
                "{UNKNOWN}; for ERA5 pass --steps hourly, and for ERA5-Land --steps since-midnight"
            )),
        }
    }

    fn rises_within_days(&self) -> Result<Option<usize>> {
        let day = |step: usize| midnight(self.axes.spans[step][1] - 1);
        self.rises(|step| day(step - 1) == day(step))
    }

    /// How many of these steps are wetter somewhere than the one before. `None` if one is drier anywhere.
    fn rises(&self, is_compared: impl Fn(usize) -> bool) -> Result<Option<usize>> {
        let (frame, mut rises) = (&self.axes.frame, 0);
        let cells: Vec<usize> = (0..frame.grid.cells()).collect();
        for step in (1..self.axes.spans.len()).filter(|&step| is_compared(step)) {
            let both = self.slice.values(self.arrays, frame, step - 1..step + 1, &cells)?;
            let changes_mm = || {
                both[cells.len()..].iter().zip(&both).map(|(now, before)| self.mm_per_unit * (now - before))
            };
            if changes_mm().any(|change| change < -ROUNDING_MM) {
                return Ok(None);
            }
            rises += usize::from(changes_mm().any(|change| change > ROUNDING_MM));
            if rises == TELLING_RISES.end {
                break;
            }
        }
        Ok(Some(rises))
    }
}

/// Why ERA5's `tp` cannot be added up as it is, if its steps are so far apart or it has just one.
pub fn era5_doubt(step_seconds: Option<i64>) -> Option<String> {
    match step_seconds {
        Some(..=HOUR_SECONDS) => None,
        Some(step @ ..DAY_SECONDS) => Some(format!(
            "is ERA5's rain of just the hour before each time, and the file has {} of each day's 24 hours; download all of them",
            DAY_SECONDS / step
        )),
        _ => Some(format!(
            "{UNKNOWN}. For the Climate Data Store's daily mean, pass --steps daily-mean; for its daily sum, pass --steps daily; \
             for ERA5-Land at 00 UTC, pass --steps since-midnight. One hour of ERA5 cannot stand for its day"
        )),
    }
}
