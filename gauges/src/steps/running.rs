//! Rain that is written as a running total.

use super::{HOUR_SECONDS, Step, Steps};
use crate::Date;

/// Rain amounts fall about as often as they rise. A series with this many other steps for each fall is a
/// running total.
const STEPS_PER_FALL: usize = 20;
/// Repeats of smaller amounts are ignored, because a tipping bucket often gives them.
const MIN_HELD_MM: f64 = 1.0;
/// Real rain of at least this amount does not repeat exactly for many steps, but a counter does on a dry day.
const MIN_CONSTANT_MM: f64 = 5.0;
/// A weighing rain gauge can drift down by this much.
const DRIFT_MM: f64 = 1.0;

/// The kind of running total that the values look like, if any. `steps` must be in order of time.
pub fn apparent_total(steps: &[Step]) -> Option<Steps> {
    let known = || steps.iter().filter(|step| !step.value.is_nan());
    let (mut rises, mut holds, mut falls, mut falls_after_midnight) = (0, 0, 0, 0);
    for (before, now) in known().zip(known().skip(1)).filter(|(a, b)| a.instant() < b.instant()) {
        let is_sub_daily = now.instant() - before.instant() <= 12 * HOUR_SECONDS;
        if now.value > before.value {
            rises += 1;
        } else if now.value > 0.95 * before.value {
            holds += usize::from(now.value >= if is_sub_daily { MIN_HELD_MM } else { MIN_CONSTANT_MM });
        } else if is_sub_daily && before.stamp.is_midnight() {
            falls_after_midnight += 1;
        } else if before.value > 0.0 {
            // A counter that is reset at midnight falls once on every wet day.
            falls += usize::from(!(is_sub_daily && now.stamp.is_midnight()));
        }
    }
    let is_constant_counter = || {
        let (first, last) = (known().next()?, known().next_back()?);
        Some(
            first.value >= MIN_CONSTANT_MM
                && last.instant() - first.instant() <= holds as i64 * 3 * HOUR_SECONDS,
        )
    };
    let is_total = rises + holds >= STEPS_PER_FALL * falls.max(1) && (rises > 0 || is_constant_counter()?);
    is_total.then_some(if falls_after_midnight > falls { Steps::SinceMidnight } else { Steps::Running })
}

/// Removes a counter's resets, so that it keeps rising. Returns the number of resets, and the days whose rain
/// cannot be recovered.
pub(super) fn undo_resets(steps: &mut [Step]) -> (usize, Vec<Date>) {
    let (mut resets, mut lost, mut offset_mm, mut before) = (0, Vec::new(), 0.0, None::<Step>);
    for step in steps.iter_mut().filter(|step| !step.value.is_nan()) {
        if let Some(before) = before.replace(*step) {
            let is_reset = step.value < before.value / 2.0;
            if is_reset {
                (resets, offset_mm) = (resets + 1, offset_mm + before.value);
            }
            let is_soon_read = step.instant() - before.instant() <= HOUR_SECONDS;
            if if is_reset { !is_soon_read } else { step.value < before.value - DRIFT_MM } {
                lost.push(step.stamp.date);
            }
        }
        step.value += offset_mm;
    }
    (resets, lost)
}
