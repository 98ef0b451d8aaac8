//! Combines the time steps of many files into daily fields.

use std::collections::{BTreeMap, BTreeSet};

use gauges::{
    Date, Field, Grid, Period, Variable, add_days, days_between,
    steps::{DAY_SECONDS, HOUR_SECONDS, Span, Steps, day_of, means, midnight, totals},
};

use super::{Forecast, Part, units::Conversion};
use crate::{Error, Result, era5};

const VALUES_PER_READ: usize = 1 << 23;

/// One level of one variable, across all the files.
pub struct Layer {
    /// Never empty.
    pub(super) parts: Vec<Part>,
    /// Each day is a weighted sum of time steps, listed as (part, step, weight).
    days: BTreeMap<Date, Vec<(usize, usize, f64)>>,
    /// The number of days that the files cover only in part.
    pub partial_days: usize,
}

impl Layer {
    pub(super) fn new(mut parts: Vec<Part>) -> Result<Self> {
        place_steps(&mut parts)?;
        let first = &parts[0];
        if let Some(other) = parts.iter().find(|part| part.field != first.field) {
            let cause = format!(
                "it has {} in {:?}, and {} has it in {:?}",
                other.field.name,
                other.unit,
                first.given_path.display(),
                first.unit
            );
            return Err(Error::in_file(&other.given_path, cause));
        }
        let steps: Vec<(usize, usize)> = parts
            .iter()
            .zip(0..)
            .flat_map(|(part, index)| (0..part.spans.len()).map(move |step| (index, step)))
            .collect();
        let spans: Vec<Span> = steps.iter().map(|&(part, step)| parts[part].spans[step]).collect();
        let days = if first.conversion.is_amount {
            totals(&spans)
        } else {
            let needs_several = first.field.variable.is_some() && parts.iter().any(|part| part.is_instant);
            means(&spans, if needs_several { DAY_SECONDS / 2 } else { DAY_SECONDS }, first.forecast.is_some())
        };
        let touched: BTreeSet<Date> = spans.iter().map(|&[from, to]| day_of(from.max(to - 1))).collect();
        let terms = |terms: Vec<(usize, f64)>| {
            terms.into_iter().map(|(index, weight)| (steps[index].0, steps[index].1, weight)).collect()
        };
        Ok(Self {
            partial_days: touched.iter().filter(|day| !days.contains_key(day)).count(),
            days: days.into_iter().map(|(day, all)| (day, terms(all))).collect(),
            parts,
        })
    }

    pub fn field(&self) -> &Field {
        &self.parts[0].field
    }

    /// The unit as the files state it.
    pub fn unit(&self) -> &str {
        &self.parts[0].unit
    }

    pub fn forecast(&self) -> Option<&Forecast> {
        self.parts[0].forecast.as_ref()
    }

    pub fn grid(&self) -> &Grid {
        &self.parts[0].layout.grid
    }

    /// The period from the first whole day to the last.
    pub fn period(&self) -> Option<Period> {
        let period = Period { from: *self.days.keys().next()?, to: *self.days.keys().next_back()? };
        let kept = self.forecast().map(|run| Period {
            from: run.issue_date(),
            to: add_days(
                run.issue_date(),
                (gauges::MAX_HORIZON_DAYS + gauges::ENSEMBLE_RESERVE_DAYS) as i64 - 1,
            ),
        });
        period.overlap(kept.unwrap_or(period))
    }

    /// Splits the period into chunks that are small enough to read at once.
    pub fn runs(&self, cells: usize) -> impl Iterator<Item = Period> + use<> {
        self.period().into_iter().flat_map(move |period| period.chunks(VALUES_PER_READ / cells.max(1)))
    }

    /// Reads the daily values of the given cells, as `[days, cells]`.
    pub fn read(&self, days: Period, cells: &[usize]) -> Result<Vec<f32>> {
        let start = |day: Date| days_between(days.from, day) as usize * cells.len();
        let (mut sums, mut uses) =
            (vec![f64::NAN; days.len_days() * cells.len()], BTreeMap::<_, Vec<_>>::new());
        for (&day, terms) in self.days.range(days.from..=days.to) {
            sums[start(day)..][..cells.len()].fill(0.0);
            for &(part, step, weight) in terms {
                uses.entry((part, step)).or_default().push((start(day), weight));
            }
        }
        let uses: Vec<_> = uses.into_iter().collect();
        let adjoining = uses.chunk_by(|(a, _), (b, _)| (a.0, a.1 + 1) == *b);
        let at_once = (VALUES_PER_READ / self.parts[0].layout.window_cells(cells)).max(1);
        for run in adjoining.flat_map(|run| run.chunks(at_once)) {
            let ((part, first), _) = run[0];
            let (part, Conversion { factor, offset, .. }) = (&self.parts[part], self.parts[part].conversion);
            for (values, (_, uses)) in
                part.values(first..first + run.len(), cells)?.chunks(cells.len()).zip(run)
            {
                for &(start, weight) in uses {
                    sums[start..]
                        .iter_mut()
                        .zip(values)
                        .for_each(|(sum, value)| *sum += weight * (offset + factor * value));
                }
            }
        }
        let checked = |(index, value): (usize, f64)| {
            self.field()
                .variable
                .map_or(Ok(value as f32), |variable: Variable| variable.check_modelled(value))
                .map_err(|cause| {
                    let day = add_days(days.from, (index / cells.len()) as i64);
                    let part = &self.parts[self.days[&day][0].0];
                    let cause =
                        self.describe_decrease(day, cells[index % cells.len()]).unwrap_or_else(|| {
                            format!(
                                "{} on {day}, {value:.1} once converted from {:?}, {cause}",
                                part.field.name, part.unit
                            )
                        });
                    Error::in_file(&part.given_path, cause)
                })
        };
        sums.into_iter().enumerate().map(checked).collect()
    }

    /// If a running total decreases on this day, returns a message that says when.
    fn describe_decrease(&self, day: Date, cell: usize) -> Option<String> {
        let steps = self
            .parts
            .iter()
            .flat_map(|part| part.spans.iter().enumerate().map(move |(step, span)| (*span, part, step)));
        let mut near: Vec<_> =
            steps.filter(|([_, to], ..)| day_of(*to) == day || day_of(to - 1) == day).collect();
        near.sort_by_key(|step| step.0);
        let value = |&(_, part, step): &(Span, &Part, usize)| {
            part.values(step..step + 1, &[cell]).ok().map(|values| values[0])
        };
        let [before, after] = near.array_windows().find(|[a, b]| a.0[0] == b.0[0] && value(b) < value(a))?;
        let start = self.forecast().map_or(midnight(before.0[1]), |run| run.made_at);
        let [from, to] = [before, after].map(|step| (step.0[1] - start) / HOUR_SECONDS);
        let since = if self.forecast().is_some() { "the run".into() } else { day.to_string() };
        Some(format!(
            "the running total of {} falls between hours {from} and {to} of {since}, so the rain of {day} cannot be known",
            self.field().name
        ))
    }
}

/// Computes the spans of steps that have only a time. It uses all parts, because one file alone may not show
/// the length of a step.
fn place_steps(parts: &mut [Part]) -> Result<()> {
    let timed = parts.iter().filter(|part| part.steps.is_some());
    let times: BTreeSet<i64> = timed.flat_map(|part| part.spans.iter().map(|span| span[1])).collect();
    let (times, mut placed): (Vec<i64>, Vec<(_, Vec<Span>)>) = (times.into_iter().collect(), Vec::new());
    let has_several_a_day = times.array_windows().any(|[a, b]| day_of(*a) == day_of(*b));
    for part in parts {
        let Some(kind @ (steps, stamps)) = part.steps else { continue };
        if steps.is_daily() && has_several_a_day {
            // ERA5's steps cannot simply be added up, so the usual advice would be wrong.
            let advice = if part.field.name == era5::RAIN_NAME {
                "leave out --steps"
            } else {
                "to add them up, pass --stamps start instead if each time is the start of its step, or --stamps end"
            };
            let cause =
                format!("{} has several steps a day, so they cannot be daily; {advice}", part.field.name);
            return Err(Error::in_file(&part.given_path, cause));
        }
        if steps == Steps::Each && times.len() == 1 {
            return Err(Error::in_file(
                &part.given_path,
                "one step does not show how long it is; give all of a day's steps at once",
            ));
        }
        if placed.iter().all(|known| known.0 != kind) {
            placed.push((kind, steps.spans(&times, stamps, DAY_SECONDS)));
        }
        let spans = placed.iter().find(|known| known.0 == kind).map_or(&[][..], |known| &known.1);
        part.spans.iter_mut().for_each(|span| *span = spans[times.partition_point(|&time| time < span[1])]);
        part.conversion.factor *= steps.factor();
    }
    Ok(())
}
