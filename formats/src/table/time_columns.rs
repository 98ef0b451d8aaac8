//! Finds and reads the date and time columns of a table.

use std::borrow::Cow;

use gauges::{Date, days_between, names::key, steps::Stamp};
use rayon::prelude::*;

use super::{DateOrder, FormatOptions, Row, Table, column_called, is_named};
use crate::{Result, dates, error::quoted};

/// Earlier names are preferred, so a `Date` column wins over a `Time` or a `Day` column.
const DATE_NAMES: [&str; 23] = [
    "date",
    "datetime",
    "timestamp",
    "dateutc",
    "datetimeutc",
    "datum",
    "fecha",
    "dateheure",
    "zeitpunkt",
    "zeitstempel",
    "messdatum",
    "validtime",
    "fechayhora",
    "fechahora",
    "datahora",
    "dato",
    "dateobselab",
    "startofinterval",
    "representativtdygn",
    "yyyymmdd",
    "data",
    "time",
    "day",
];
const TIME_NAMES: [&str; 16] = [
    "time",
    "timeutc",
    "timegmt",
    "timelocal",
    "localtime",
    "hour",
    "stunde",
    "hhmm",
    "uhrzeit",
    "zeit",
    "heure",
    "hora",
    "horautc",
    "ora",
    "tid",
    "tijd",
];
const PART_NAMES: [&[&str]; 3] = [
    &["year", "yr", "yyyy", "jahr", "annee", "ano", "anno", "jaar", "rok", "vuosi"],
    &["month", "mnth", "mon", "mo", "mm", "monat", "mois", "mes", "mese", "maand", "miesic", "miesiac", "kk"],
    &["day", "dy", "dd", "tag", "jour", "dia", "giorno", "dag", "dzie", "dzien", "pv"],
];
/// These are also units, so they count as date parts only if the other parts are present.
const PART_LETTERS: [&str; 3] = ["y", "m", "d"];
/// In a date heading, these words mean that each time marks the end of its step.
const END_WORDS: [&str; 5] = ["end", "ending", "ende", "bis", "fin"];
const DAY_OF_YEAR_NAMES: [&str; 5] = ["doy", "dayofyear", "yday", "jday", "julianday"];

/// Whether the text is a time like `06:30` or `0630 UTC`. Bare digits do not count: they could be anything.
pub fn is_time(text: &str) -> bool {
    (text.get(1..3).is_some_and(|start| start.contains(':')) || text.ends_with(" UTC") && text.len() <= 8)
        && dates::time_of_day(text).is_some()
}

/// The columns of a table that hold the date and the time.
pub struct TimeColumns {
    date: DateColumns,
    time: Option<usize>,
    /// Set if the time column holds only the hour, and the minutes follow it.
    minute: Option<usize>,
}

enum DateColumns {
    Whole(usize),
    /// Year, month and day. A part that is spread over the value columns is `None`, and is read as 1.
    Parts([Option<usize>; 3]),
    /// The year, and the day of the year.
    Ordinal([usize; 2]),
}

impl TimeColumns {
    pub fn is_heading(heading: &str) -> bool {
        [&DATE_NAMES[..], &DAY_OF_YEAR_NAMES].iter().chain(&PART_NAMES).any(|names| is_named(heading, names))
    }

    pub fn is_year_heading(heading: &str) -> bool {
        is_named(heading, PART_NAMES[0]) || is_named(heading, &["wateryear", "wy"])
    }

    fn date_columns(&self) -> Vec<usize> {
        match self.date {
            DateColumns::Whole(column) => vec![column],
            DateColumns::Parts(parts) => parts.into_iter().flatten().collect(),
            DateColumns::Ordinal(both) => both.into(),
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.date_columns().into_iter().chain(self.time).chain(self.minute)
    }

    pub fn is_timed(&self, row: Row) -> bool {
        let has_time = |text: &str| {
            text.contains(':') || text.len() > 9 && text.bytes().take(8).all(|b| b.is_ascii_digit())
        };
        self.time.is_some_and(|column| !row.text(column).is_empty())
            || matches!(self.date, DateColumns::Whole(column) if has_time(row.text(column)))
    }

    /// Whether the heading, or a logger's or database's preamble, says that a time ends its step.
    pub fn ends_steps(&self, table: &Table) -> bool {
        let mut words = self
            .columns()
            .flat_map(|column| table.written[column].split(|c: char| !c.is_alphabetic()))
            .map(key);
        let mut lines = table.preamble.iter().map(|cells| key(&cells.concat()));
        words.any(|word| END_WORDS.contains(&word.as_str()))
            || lines.any(|line| line.starts_with("toa5") || line.starts_with("interpolationtypepreceding"))
    }

    pub fn is_day_heading(heading: &str) -> bool {
        is_named(heading, PART_NAMES[2])
    }

    /// Whether the headings or the first time say that the times are in UTC.
    pub fn is_utc(&self, table: &Table) -> bool {
        self.columns().any(|column| {
            let mut words = table.written[column].split(|c: char| !c.is_alphabetic()).map(key);
            words.any(|word| ["utc", "gmt", "tu"].contains(&word.as_str()))
                || ["Z", "+00:00", "+0000", "+00", "UTC", "GMT"]
                    .iter()
                    .any(|end| table.first_text(column).ends_with(end))
        })
    }

    fn written<'a>(&self, row: Row<'a>) -> Cow<'a, str> {
        match self.date {
            DateColumns::Whole(column) => row.text(column).into(),
            DateColumns::Parts(parts) => parts
                .map(|part| part.map_or("1", |column| row.text(column).trim_end_matches(".0")))
                .join("-")
                .into(),
            DateColumns::Ordinal([year, day]) => {
                let text = [year, day].map(|column| row.text(column).trim_end_matches(".0")).join("-");
                Date::parse_from_str(&text, "%Y-%j").map_or(text, |date| date.to_string()).into()
            }
        }
    }
}

impl Table {
    pub fn time_columns(&self) -> Result<Option<TimeColumns>> {
        self.time_columns_without(None)
    }

    /// `spread` is the part of the date that the headings give: 1 for the month, or 2 for the day.
    pub fn time_columns_without(&self, spread: Option<usize>) -> Result<Option<TimeColumns>> {
        let is_part = |text: &str| text.len() <= 3 || is_time(text);
        let mut parts = [None; 3];
        for ((part, names), letter) in parts.iter_mut().zip(PART_NAMES).zip(PART_LETTERS) {
            *part = self
                .first_named("date", names)?
                .or(self.headings.iter().position(|heading| heading.eq_ignore_ascii_case(letter)));
        }
        let has_parts = (0..3).all(|part| parts[part].is_some() != (Some(part) == spread));
        let ordinal = parts[0].zip(self.first_named("date", &DAY_OF_YEAR_NAMES)?);
        let date = match (self.first_named("date", &DATE_NAMES[..DATE_NAMES.len() - 3])?, ordinal) {
            (None, _) if has_parts => Some(DateColumns::Parts(parts)),
            _ if spread == Some(1) => None,
            (None, Some(both)) => Some(DateColumns::Ordinal(both.into())),
            // A `Day` or a `Time` may be only a part of a date.
            _ => self
                .first_named("date", &DATE_NAMES)?
                .filter(|&column| {
                    is_named(&self.headings[column], &DATE_NAMES[..DATE_NAMES.len() - 3])
                        || !is_part(self.first_text(column))
                })
                .or_else(|| self.sole_date_column().filter(|_| parts[0].is_none()))
                .map(DateColumns::Whole),
        };
        let Some(mut time_columns) = date.map(|date| TimeColumns { date, time: None, minute: None }) else {
            return Ok(None);
        };
        let (taken, first) = (time_columns.date_columns(), self.rows.row(0));
        // A time under an unknown heading is used only if it directly follows a date that repeats. Otherwise
        // it could be the time of the day's peak.
        let early = || self.rows.iter().take(100).map(|row| time_columns.written(row));
        let next = taken.iter().max().map(|last| last + 1).filter(|&next| {
            let heading = self.headings.get(next).map_or("", String::as_str);
            (is_time(first.text(next)) && !heading.is_empty() || is_named(heading, &["hr", "hh"]))
                && !time_columns.is_timed(first)
                && early().zip(early().skip(1)).any(|(date, next)| date == next)
        });
        time_columns.time =
            self.first_named("time", &TIME_NAMES)?.filter(|time| !taken.contains(time)).or(next);
        let hours = time_columns.time.filter(|&time| first.text(time).len() <= 2);
        time_columns.minute = hours.map(|hours| hours + 1).filter(|&next| {
            self.headings
                .get(next)
                .is_some_and(|heading| is_named(heading, &["minute", "minutes", "min", "mi"]))
        });
        Ok(Some(time_columns))
    }

    /// Finds a date column with an unknown heading, if there is exactly one.
    fn sole_date_column(&self) -> Option<usize> {
        let is_dates = |&column: &usize| {
            !self.headings[column].is_empty() && dates::is_date(self.rows.row(0).text(column))
        };
        let mut found = (0..self.headings.len()).filter(is_dates);
        found.next().filter(|_| found.next().is_none())
    }

    /// Infers day-first order for dates with points, if that makes the first two dates consecutive days.
    fn order_with_points(&self, time_columns: &TimeColumns) -> Option<DateOrder> {
        let date = |row| {
            let written = Some(time_columns.written(row))
                .filter(|written| written.get(1..3).is_some_and(|part| part.contains('.')))?;
            Some(dates::parse(&written, Some(DateOrder::DayFirst), self.format.first_year).ok()?.date)
        };
        let first = date(self.rows.row(0))?;
        let next = self.rows.iter().filter_map(date).find(|&date| date != first)?;
        (days_between(first, next).abs() == 1).then_some(DateOrder::DayFirst)
    }

    /// Parses the time of every row. One unambiguous date decides the order of day and month for all rows.
    pub fn stamps(&self, time_columns: &TimeColumns) -> Result<Vec<Stamp>> {
        let FormatOptions { date_order, first_year, .. } = self.format;
        let inferred =
            || self.rows.iter().find_map(|row| DateOrder::infer(&time_columns.written(row), first_year));
        let order = if matches!(time_columns.date, DateColumns::Whole(_)) {
            date_order.or_else(inferred).or_else(|| self.order_with_points(time_columns))
        } else {
            None
        };
        let stamp = |row| {
            let written = time_columns.written(row);
            let stamp = dates::parse(&written, order, first_year).map_err(|cause| {
                let heading = column_called(&self.written[time_columns.date_columns()[0]]);
                self.error(row.line, format!("{} in {heading} {cause}", quoted(&written)))
            })?;
            let Some(column) =
                time_columns.time.filter(|&column| row.text(column).contains(char::is_alphanumeric))
            else {
                return Ok(stamp);
            };
            let time = match time_columns.minute {
                Some(minute) => dates::time_of_day(&[row.text(column), row.text(minute)].join(":")),
                None => dates::time_of_day(row.text(column)),
            };
            let (second, zone_seconds) =
                time.ok_or_else(|| self.cell_error(row, column, "is not a time like 06:30"))?;
            Ok(Stamp { second, zone_seconds, ..stamp })
        };
        let mut stamps = vec![Stamp::start_of(Date::MIN); self.rows.len()];
        let failure = stamps
            .par_iter_mut()
            .enumerate()
            .find_map_first(|(index, slot)| stamp(self.rows.row(index)).map(|parsed| *slot = parsed).err());
        failure.map_or(Ok(stamps), Err)
    }

    pub fn dates(&self, column: usize) -> Result<Vec<Date>> {
        let stamps =
            self.stamps(&TimeColumns { date: DateColumns::Whole(column), time: None, minute: None })?;
        Ok(stamps.iter().map(|stamp| stamp.date).collect())
    }
}
