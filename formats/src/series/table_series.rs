//! Reads one gauge's series of one variable from a table, and combines it into days.

use std::collections::BTreeSet;

use gauges::{
    Gauge, Unit, Variable,
    names::key,
    steps::{HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamp, Stamps, Step, Steps, Timing, apparent_total},
};

use super::{Origin, ParsedSeries, UnfinishedDays, layout::SeriesColumns};
use crate::{
    ReadOptions, Result, era5,
    error::quoted,
    quantity::{Convention, FileZone, checked_days, keep_local_days, separate_repeated_hour},
    table::{Row, Table, TimeColumns, flag, is_time, name_and_brackets},
};

/// If two rows differ in a column whose heading has one of these words, they are revisions of one series.
const QUALITY_WORDS: [&str; 9] =
    ["qual", "stat", "flag", "sym", "approv", "remark", "comment", "note", "revis"];

/// The times of a table, which all its series share.
pub struct Times<'t> {
    time_columns: &'t TimeColumns,
    /// The time of each row.
    stamps: Vec<Stamp>,
    is_utc: bool,
    /// Which end of its step a time marks: as the file states it, and as the publisher usually does for rain.
    stated: Option<Stamps>,
    usual_for_rain: Option<Stamps>,
}

impl<'t> Times<'t> {
    pub fn of(table: &Table, time_columns: &'t TimeColumns) -> Result<Self> {
        Ok(Self {
            time_columns,
            stamps: table.stamps(time_columns)?,
            is_utc: time_columns.is_utc(table),
            stated: table.stamps.or_else(|| time_columns.ends_steps(table).then_some(Stamps::End)),
            usual_for_rain: Convention::of(table).rain_stamps,
        })
    }
}

pub struct TableSeries<'t, 'g> {
    pub table: &'t Table,
    pub times: &'t Times<'t>,
    /// The columns that are already used for dates, values, ids, sources or parameters.
    pub used: &'t BTreeSet<usize>,
    pub rows: &'t [u32],
    pub wanted: &'t SeriesColumns<'t, 'g>,
    pub gauge: &'g Gauge,
    pub source: &'t str,
}

impl TableSeries<'_, '_> {
    fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        self.rows.iter().map(|&index| self.table.rows.row(index as usize))
    }

    pub fn read(&self, options: &ReadOptions, unfinished: Option<&UnfinishedDays>) -> Result<ParsedSeries> {
        let Self { table, gauge, wanted: SeriesColumns { column, spread, .. }, .. } = *self;
        let (series_name, variable, mut warnings) = (column.description(), column.variable(), Vec::new());
        let cells = self
            .rows()
            .zip(self.rows)
            .flat_map(|(row, &index)| spread.cells(row, self.times.stamps[index as usize]));
        let mut steps = column.steps(
            table,
            &cells,
            self.rows.len() * spread.columns().len(),
            gauge,
            options,
            &mut warnings,
        )?;
        if variable == Variable::Precipitation {
            warnings.extend(self.drop_longer_totals(&mut steps));
        }
        let is_timed = self.rows().next().is_some_and(|row| self.times.time_columns.is_timed(row));
        if is_timed {
            let zone = FileZone { is_utc: self.times.is_utc, wanted_seconds: options.utc_offset };
            if !zone.is_utc && zone.wanted_seconds.is_none() {
                separate_repeated_hour(&mut steps, gauge);
            }
            keep_local_days(&mut steps, zone, gauge, &series_name, &mut warnings);
        }
        let timing = self.timing(&steps, is_timed, options)?;
        let origin = Origin { heading: column.heading.clone(), unit: column.read_as() };
        let mut read = ParsedSeries::new(variable, origin, if is_timed { &steps } else { &[] }, timing);
        let is_from_logger = is_regular(&steps);
        if let Some(unfinished) = unfinished {
            read.unfinished =
                unfinished.join([&gauge.id, self.source], variable, (is_timed, timing), &mut steps);
        }
        let days = checked_days(steps, (column.unit, timing), &series_name, gauge, &mut warnings);
        let (series, conflict) = days.map_err(|cause| column.error(table, cause))?;
        if let Some(conflict) = conflict {
            let advice = self.advice_for_mixed_series(conflict).or_else(|| {
                options.duplicates.is_none().then(|| "pass --duplicates first, last or mean".into())
            });
            advice.map_or(Ok(()), |advice| Err(column.conflict(table, conflict, &advice)))?;
        }
        // Without a whole day, only a logger's readings are kept, because a later file can finish them.
        if series.count() == 0 && !is_from_logger {
            read.unfinished = UnfinishedDays::default();
        }
        Ok(ParsedSeries { series, warnings, ..read })
    }

    /// Decides how to read the time steps: from the flags, then the file, then the publisher's convention.
    fn timing(&self, steps: &[Step], is_timed: bool, options: &ReadOptions) -> Result<Timing> {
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
        let stamps = options.step.stamps.or(self.times.stated.filter(|_| is_timed)).or(usual);
        let mut timing = Timing { stamps, steps: options.step.steps, duplicates: options.duplicates };
        if is_rain
            && timing.steps.is_none()
            && Some(column.unit) == Unit::of(Variable::Precipitation, "m")
            && key(&column.heading).starts_with(era5::RAIN_NAME)
        {
            if apparent_total(steps).is_none() {
                era5::check_step(gap).map_err(|cause| column.error(self.table, cause))?;
            }
            timing.stamps = Some(Stamps::End);
        }
        if timing.steps.is_some_and(Steps::ends_at_its_time) && is_rain {
            timing.stamps = Some(Stamps::End);
        }
        Ok(timing)
    }

    /// Drops rain totals of several days, which an observer writes after an absence, and returns a warning.
    /// They are marked by a day count or a flag in another column, or by a word on the days before.
    fn drop_longer_totals(&self, steps: &mut [Step]) -> Option<String> {
        let (table, column) = (self.table, &self.wanted.column);
        let is_count = |heading: &String| {
            let name = key(heading);
            name == "dapr"
                || name.contains("days")
                    && ["period", "accum", "measured"].iter().any(|word| name.contains(word))
        };
        // In a table with a column for each gauge, a count or flag column could belong to another gauge.
        let headings =
            || table.headings.iter().take(if self.wanted.gauge.is_some() { 0 } else { usize::MAX });
        let counts = headings().position(is_count);
        // Environment Canada's flag columns.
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
            column.description(),
            dates.len(),
            dates.first()?
        ))
    }

    /// Returns advice if two conflicting rows differ in a column that separates series, like a station.
    fn advice_for_mixed_series(&self, conflict: [Step; 2]) -> Option<String> {
        let table = self.table;
        let [first, second] = [table.rows.on_line(conflict[0].line)?, table.rows.on_line(conflict[1].line)?];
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

/// Whether the steps look like a logger's: within two days, mostly evenly spaced, and not all missing.
fn is_regular(steps: &[Step]) -> bool {
    let gaps = || steps.array_windows().map(|[a, b]| (b.instant() - a.instant()).abs());
    let is_even = |least: i64| 2 * gaps().filter(|&gap| gap == least).count() >= gaps().count();
    let is_short = steps
        .first()
        .zip(steps.last())
        .is_some_and(|(a, b)| (b.instant() - a.instant()).abs() < 48 * HOUR_SECONDS);
    is_short && gaps().min().is_none_or(is_even) && steps.iter().any(|step| !step.value.is_nan())
}
