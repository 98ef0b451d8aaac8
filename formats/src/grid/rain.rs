//! What each step's amount of rain covers. ERA5, ERA5-Land and their daily statistics write the same header, and mean
//! different things.

use gauges::steps::{DAY_SECONDS, HOUR_SECONDS, Span, Stamps, Steps};

use super::{axes::Axes, netcdf::Slice};
use crate::{Result, arrays::Arrays, hints::StepHints};

/// Packing can make a running total fall by this much.
const ROUNDING_MM: f64 = 0.05;
/// So many rises with no fall show a running total, and so many more are not worth reading.
const TELLING_RISES: std::ops::Range<usize> = 8..100;

/// What each step's amount covers, unless its bounds say so.
pub fn rain_steps(
    arrays: &Arrays,
    axes: &Axes,
    slice: &Slice,
    hints: StepHints,
) -> Result<Option<(Steps, Stamps)>> {
    let (Axes { spans, frame, counts_days, .. }, name) = (axes, &slice.array);
    let is_ecmwfs = name == "tp" && arrays.unit(name)? == "m";
    let refuse = |cause: &str| Err(arrays.refusal(format!("{name} {cause}")));
    let text = |attribute| Ok::<_, crate::Error>(arrays.text_attribute(name, attribute)?.unwrap_or_default());
    let history = arrays.file_attribute("history")?.unwrap_or_default();
    let times: Vec<i64> = spans.iter().map(|span| span[1]).collect();
    let step = times.array_windows().map(|[a, b]| b - a).min();
    let is_daily = step.is_none_or(|step| step >= DAY_SECONDS);
    let is_mean = text("cell_methods")?.contains("time: mean");
    let steps = match hints.steps {
        Some(Steps::DailyMean) => Steps::DailyMean,
        _ if axes.is_bounded() && (!is_mean || hints.steps.is_some()) => return Ok(None),
        Some(steps) => steps,
        None if is_ecmwfs && is_daily && history.contains("daily_mean") => Steps::DailyMean,
        None if is_mean => {
            return refuse(
                "is an amount, but a mean of some shorter steps. If it is the day's mean of hourly amounts, pass --steps daily-mean; if it is the day's total, pass --steps daily",
            );
        }
        None if is_daily
            && (history.contains("daily_sum") || text("cell_methods")?.contains("time: sum")) =>
        {
            Steps::Daily
        }
        None if is_ecmwfs => {
            let cells: Vec<usize> = (0..frame.grid.cells()).collect();
            let step_mm = |step| {
                Ok(slice
                    .values(arrays, frame, step..step + 1, &cells)?
                    .iter()
                    .map(|metres| 1000.0 * metres)
                    .collect())
            };
            let cell_degrees = frame.grid.lats[1] - frame.grid.lats[0];
            let found = if *counts_days && is_daily {
                None
            } else {
                steps_of_reanalysis(&times, cell_degrees, step_mm)?
            };
            match (found, era5_doubt(step)) {
                (Some(Steps::SinceMidnight), _) => Steps::SinceMidnight,
                (Some(steps), None) => steps,
                (None, _) if step.is_none() || !is_daily && era5_doubt(step).is_none() => {
                    return refuse(
                        "is an amount, and the file does not show what time each step covers; for ERA5 pass --steps hourly, for ERA5-Land --steps since-midnight, and for a day's total --steps daily",
                    );
                }
                (_, doubt) => return refuse(&doubt.unwrap_or_default()),
            }
        }
        None if hints.stamps.is_some() => Steps::Each,
        // A lone step may as well be one file of 24.
        None if is_daily && (step.is_some() || text("long_name")?.to_lowercase().contains("daily")) => {
            Steps::Daily
        }
        None => Steps::Each,
    };
    if steps == Steps::Each && hints.stamps.is_none() {
        let daily = if is_daily && hints.steps.is_none() {
            "; if it is a day's total, pass --steps daily"
        } else {
            ""
        };
        return refuse(&format!(
            "is an amount, and the file does not show what time each step covers. If each time is the start of its step, pass --stamps start; if it is the end, pass --stamps end{daily}"
        ));
    }
    Ok(Some((steps, hints.stamps.unwrap_or(Stamps::Start))))
}

/// The file's own. Those that are to be placed by [`Steps`] are the middle of their bounds.
pub fn rain_spans(axes: &Axes, is_placed: bool) -> Vec<Span> {
    let span = |&[from, to]: &Span| {
        let (middle, midnight) = (from.midpoint(to), from.midpoint(to).div_euclid(DAY_SECONDS) * DAY_SECONDS);
        // The bounds of a day often end at its last hour, or run from morning to morning.
        match 4 * (to - from) >= 3 * DAY_SECONDS {
            _ if is_placed => [middle; 2],
            true => [midnight, midnight + DAY_SECONDS],
            false => [from, to],
        }
    };
    axes.spans.iter().map(span).collect()
}

/// For ECMWF's `tp`: by whether it ever falls within a day, else by the size of the cells.
fn steps_of_reanalysis(
    times: &[i64],
    cell_degrees: f64,
    step_mm: impl Fn(usize) -> Result<Vec<f64>>,
) -> Result<Option<Steps>> {
    let day = |step: usize| (times[step] - 1).div_euclid(DAY_SECONDS);
    let (mut rises, mut has_pairs) = (0, false);
    for step in (1..times.len()).filter(|&step| day(step - 1) == day(step)) {
        let changes: Vec<f64> =
            step_mm(step)?.iter().zip(step_mm(step - 1)?).map(|(now, before)| now - before).collect();
        if changes.iter().any(|&change| change < -ROUNDING_MM) {
            return Ok(Some(Steps::Hourly));
        }
        (rises, has_pairs) = (rises + usize::from(changes.iter().any(|&change| change > ROUNDING_MM)), true);
        if rises == TELLING_RISES.end {
            break;
        }
    }
    let has_cells_of = |degrees: f64| (cell_degrees - degrees).abs() < 1e-3;
    Ok(if rises >= TELLING_RISES.start || has_cells_of(0.1) {
        Some(Steps::SinceMidnight)
    } else {
        Some(Steps::Hourly).filter(|_| has_pairs && has_cells_of(0.25))
    })
}

/// Why ERA5's `tp` cannot be added up as it is, if its steps are so far apart or it has just one.
pub fn era5_doubt(step_seconds: Option<i64>) -> Option<String> {
    match step_seconds {
        Some(..=HOUR_SECONDS) => None,
        Some(step @ ..DAY_SECONDS) => Some(format!(
            "is ERA5's rain of just the hour before each time, and the file has {} of each day's 24 hours; download all of them",
            DAY_SECONDS / step
        )),
        _ => Some(
            "is an amount, and the file does not show what time each step covers. For the Climate Data Store's daily mean, \
             pass --steps daily-mean; for its daily sum, pass --steps daily; for ERA5-Land at 00 UTC, pass --steps since-midnight. \
             One hour of ERA5 cannot stand for its day"
                .into(),
        ),
    }
}
