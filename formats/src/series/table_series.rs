//! One gauge's series of one variable in a table, from its cells to its days.

use std::collections::BTreeSet;

use gauges::{
    Gauge, Variable,
    steps::{HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamp, Stamps, Step, Steps, Timing, apparent_total},
    words::key,
};

use super::{Origin, Read, Unfinished, layout::Wanted};
use crate::{
    Hints, Result,
    error::quoted,
    grid::era5_doubt,
    quantity::{Clock, Convention, checked_days, keep_local_days, separate_repeated_hour},
    table::{Row, Table, When, flag, is_time, name_and_brackets},
};

/// Rows that differ in a column with one of these words are revisions of one series.
const QUALITY_WORDS: [&str; 9] =
    ["qual", "stat", "flag", "sym", "approv", "remark", "comment", "note", "revis"];

/// What a table says of its times, which holds for all its series.
pub struct Times<'t> {
    when: &'t When,
    /// Of all its rows.
    stamps: Vec<Stamp>,
    is_utc: bool,
    /// Which end of its step a time is: by the file, and for rain by its publisher's habit.
    stated: Option<Stamps>,
    usual_for_rain: Option<Stamps>,
}

impl<'t> Times<'t> {
    pub fn of(table: &Table, when: &'t When) -> Result<Self> {
        Ok(Self {
            when,
            stamps: table.stamps(when)?,
            is_utc: when.is_utc(table),
            stated: table.stamps.or_else(|| when.ends_steps(table).then_some(Stamps::End)),
            usual_for_rain: Convention::of(table).rain_stamps,
        })
    }
}

pub struct TableSeries<'t, 'g> {
    pub table: &'t Table,
    pub times: &'t Times<'t>,
    /// The table's columns that have a meaning.
    pub used: &'t BTreeSet<usize>,

    pub rows: &'t [u32],
    pub wanted: &'t Wanted<'t, 'g>,
    pub gauge: &'g Gauge,
    pub source: &'t str,
}

impl TableSeries<'_, '_> {
    fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        self.rows.iter().map(|&index| self.table.rows.row(index as usize))
    }

    pub fn read(&self, hints: &Hints, held: Option<&Unfinished>) -> Result<Read> {
        let Self { table, gauge, wanted: Wanted { column, spread, .. }, .. } = *self;
        let (what, variable, mut warnings) = (column.what(), column.variable(), Vec::new());
        let cells = self
            .rows()
            .zip(self.rows)
            .flat_map(|(row, &index)| spread.cells(row, self.times.stamps[index as usize]));
        let mut steps = column.steps(
            table,
            &cells,
            self.rows.len() * spread.columns().len(),
            gauge,
            hints,
            &mut warnings,
        )?;
        if variable == Variable::Precipitation {
            warnings.extend(self.drop_longer_totals(&mut steps));
        }
        let is_timed = self.rows().next().is_some_and(|row| self.times.when.is_timed(row));
        if is_timed {
            let clock = Clock { is_utc: self.times.is_utc, wanted_seconds: hints.utc_offset };
            if !clock.is_utc && clock.wanted_seconds.is_none() {
                separate_repeated_hour(&mut steps, gauge);
            }
            keep_local_days(&mut steps, clock, gauge, &what, &mut warnings);
        }
        let timing = self.timing(&steps, is_timed, hints)?;
        let origin = Origin { heading: column.heading.clone(), unit: column.read_as() };
        let mut read = Read::new(variable, origin, if is_timed { &steps } else { &[] }, timing);
        let is_loggers = is_regular(&steps);
        if let Some(held) = held {
            read.unfinished = held.join([&gauge.id, self.source], variable, (is_timed, timing), &mut steps);
        }
        let days = checked_days(steps, (column.unit, timing), &what, gauge, &mut warnings);
        let (series, clash) = days.map_err(|cause| table.error(table.header_line, cause))?;
        if let Some(clash) = clash {
            let advice = self.two_series(clash).or_else(|| {
                hints.duplicates.is_none().then(|| "pass --duplicates first, last or mean".into())
            });
            advice.map_or(Ok(()), |advice| Err(column.clash(table, clash, &advice)))?;
        }
        // With no whole day, it counts only as a part that a later file can finish.
        if series.count() == 0 && !is_loggers {
            read.unfinished = Unfinished::default();
        }
        Ok(Read { series, warnings, ..read })
    }

    /// The flags come first, then the format, then the publisher's habit.
    fn timing(&self, steps: &[Step], is_timed: bool, hints: &Hints) -> Result<Timing> {
        let column = &self.wanted.column;
        let is_rain = column.variable() == Variable::Precipitation;
        let gap = steps
            .array_windows()
            .filter(|_| is_rain)
            .map(|[a, b]| (b.instant() - a.instant()).abs())
            .filter(|&gap| gap > 0)
            .min();
        let is_sub_daily = gap.is_some_and(|gap| gap < MIN_DAILY_STEP_SECONDS);
        let usual = self.times.usual_for_rain.filter(|_| is_rain && is_sub_daily);
        let stamps = hints.step.stamps.or(self.times.stated.filter(|_| is_timed)).or(usual);
        let mut timing = Timing { stamps, steps: hints.step.steps, duplicates: hints.duplicates };
        if is_rain
            && timing.steps.is_none()
            && column.unit.to_string() == "m"
            && key(&column.heading).starts_with("tp")
        {
            let is_total = apparent_total(steps).is_some();
            match era5_doubt(gap).filter(|_| !is_total) {
                Some(doubt) => {
                    return Err(self
                        .table
                        .error(self.table.header_line, format!("{} {doubt}", column.what())));
                }
                None => timing.stamps = Some(Stamps::End),
            }
        }
        if timing.steps.is_some_and(Steps::ends_at_its_time) && is_rain {
            timing.stamps = Some(Stamps::End);
        }
        Ok(timing)
    }

    /// An observer who was away writes the total of several days on the last. A column beside it gives their number or
    /// a flag, or the days before have a word for it.
    fn drop_longer_totals(&self, steps: &mut [Step]) -> Option<String> {
        let (table, column) = (self.table, &self.wanted.column);
        let is_count = |heading: &String| {
            let name = key(heading);
            name == "dapr"
                || name.contains("days")
                    && ["period", "accum", "measured"].iter().any(|word| name.contains(word))
        };
        // The columns beside another gauge's would not be its own.
        let headings =
            || table.headings.iter().take(if self.wanted.gauge.is_some() { 0 } else { usize::MAX });
        let counts = headings().position(is_count);
        // Those of Environment Canada.
        let flags = headings().position(|heading| {
            heading.starts_with("Total ")
                && *heading == format!("{} Flag", name_and_brackets(&column.heading).0)
        });
        let (mut is_carried, mut dates) = (false, Vec::new());
        let is_one_a_row = steps.len() == self.rows.len();
        for (step, row) in steps.iter_mut().zip(self.rows()).filter(|_| is_one_a_row) {
            if step.value.is_nan() {
                is_carried |= key(row.text(column.index)).ends_with("cum");
            } else if std::mem::take(&mut is_carried)
                || counts.is_some_and(|counts| {
                    step.value > 0.0 && table.parsed(row.text(counts)).is_ok_and(|days| days > Some(1.0))
                })
                || flags.is_some_and(|flags| ["A", "C", "F", "L"].contains(&row.text(flags)))
            {
                step.value = f64::NAN;
                dates.push(step.stamp.date);
            }
        }
        Some(format!(
            "{} has totals of several days, and those days are missing: {}, the first on {}",
            column.what(),
            dates.len(),
            dates.first()?
        ))
    }

    /// The advice, if two rows of one time differ in a column that sorts the rows into kinds, such as stations.
    fn two_series(&self, clash: [Step; 2]) -> Option<String> {
        let table = self.table;
        let [first, second] = [table.rows.on_line(clash[0].line)?, table.rows.on_line(clash[1].line)?];
        let is_kind = |column: usize, text: &str| {
            !text.is_empty()
                && !text.contains(['.', ','])
                && self.rows().filter(|row| row.text(column) == text).nth(1).is_some()
        };
        let column = (0..table.headings.len()).find(|column| {
            let (name, texts) = (key(&table.headings[*column]), [first, second].map(|row| row.text(*column)));
            !self.used.contains(column)
                && !name.is_empty()
                && (name.starts_with("station")
                    || name.starts_with("statist")
                    || !QUALITY_WORDS.iter().any(|word| name.contains(word)))
                && texts[0] != texts[1]
                && texts.iter().all(|text| is_kind(*column, text))
        })?;
        if [first, second].iter().all(|row| is_time(row.text(column))) {
            return Some(format!(
                "if column {} is the time of day, pass {}",
                quoted(&table.written[column]),
                table.renaming(column, "time")
            ));
        }
        let [one, other] = [first, second]
            .map(|row| flag("where", &format!("{}={}", table.written[column], row.text(column))));
        Some(format!(
            "the two rows differ in column {}, so the file seems to hold several series. Read one with {one} or {other}; if they are one series, pass {}",
            quoted(&table.written[column]),
            table.renaming(column, "")
        ))
    }
}

/// Whether the steps are those of a logger over a day or so: some are known, and most lie equally far apart.
fn is_regular(steps: &[Step]) -> bool {
    let gaps = || steps.array_windows().map(|[a, b]| (b.instant() - a.instant()).abs());
    let is_even = |least: i64| 2 * gaps().filter(|&gap| gap == least).count() >= gaps().count();
    let is_short = steps
        .first()
        .zip(steps.last())
        .is_some_and(|(a, b)| (b.instant() - a.instant()).abs() < 48 * HOUR_SECONDS);
    is_short && gaps().min().is_none_or(is_even) && steps.iter().any(|step| !step.value.is_nan())
}
