//! The columns that say when.

use std::borrow::Cow;

use gauges::{Date, days_between, steps::Stamp, words::key};
use rayon::prelude::*;

use super::{DateOrder, Row, Spelling, Table, column_called, dates, is_named};
use crate::{Result, error::quoted};

/// In falling order of preference: a `Date` beside a `Time` or a `Day` is not in doubt.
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
/// These count only beside the other parts, since they are units too.
const PART_LETTERS: [&str; 3] = ["y", "m", "d"];
/// In the heading of the dates.
const END_WORDS: [&str; 5] = ["end", "ending", "ende", "bis", "fin"];
const DAY_OF_YEAR_NAMES: [&str; 5] = ["doy", "dayofyear", "yday", "jday", "julianday"];

/// Like `06:30` or `0630 UTC`. Digits alone may be anything.
pub fn is_time(text: &str) -> bool {
    (text.get(1..3).is_some_and(|start| start.contains(':')) || text.ends_with(" UTC") && text.len() <= 8)
        && dates::time_of_day(text).is_some()
}

/// Where a table says when.
pub struct When {
    date: DateColumns,
    time: Option<usize>,
    /// Beside a time that is just the hour.
    minute: Option<usize>,
}

enum DateColumns {
    Whole(usize),
    /// Year, month and day. One that is spread over the columns of values is taken as the first.
    Parts([Option<usize>; 3]),
    /// The year, and the day in it.
    Ordinal([usize; 2]),
}

impl When {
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

    /// Whether its heading, or a logger's or a database's own words above the header, say that a time ends its step.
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

    /// Whether the headings or the first time say so.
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
    pub fn when(&self) -> Result<Option<When>> {
        self.when_without(None)
    }

    /// `spread` is the part of the date that the headings give: 1 for the month, or 2 for the day.
    pub fn when_without(&self, spread: Option<usize>) -> Result<Option<When>> {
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
                .or_else(|| self.only_dates().filter(|_| parts[0].is_none()))
                .map(DateColumns::Whole),
        };
        let Some(mut when) = date.map(|date| When { date, time: None, minute: None }) else {
            return Ok(None);
        };
        let (taken, first) = (when.date_columns(), self.rows.row(0));
        // Under another heading, a time counts only right after a date that comes twice. It may be that of the day's peak.
        let early = || self.rows.iter().take(100).map(|row| when.written(row));
        let next = taken.iter().max().map(|last| last + 1).filter(|&next| {
            let heading = self.headings.get(next).map_or("", String::as_str);
            (is_time(first.text(next)) && !heading.is_empty() || is_named(heading, &["hr", "hh"]))
                && !when.is_timed(first)
                && early().zip(early().skip(1)).any(|(date, next)| date == next)
        });
        when.time = self.first_named("time", &TIME_NAMES)?.filter(|time| !taken.contains(time)).or(next);
        let hours = when.time.filter(|&time| first.text(time).len() <= 2);
        when.minute = hours.map(|hours| hours + 1).filter(|&next| {
            self.headings
                .get(next)
                .is_some_and(|heading| is_named(heading, &["minute", "minutes", "min", "mi"]))
        });
        Ok(Some(when))
    }

    /// The column of dates under a heading that we do not know, if there is just one.
    fn only_dates(&self) -> Option<usize> {
        let is_dates = |&column: &usize| {
            !self.headings[column].is_empty() && dates::is_date(self.rows.row(0).text(column))
        };
        let mut found = (0..self.headings.len()).filter(is_dates);
        found.next().filter(|_| found.next().is_none())
    }

    /// Where dates are written with points the day comes first, if that makes the rows follow each other day by day.
    fn order_with_points(&self, when: &When) -> Option<DateOrder> {
        let date = |row| {
            let written = Some(when.written(row))
                .filter(|written| written.get(1..3).is_some_and(|part| part.contains('.')))?;
            Some(dates::parse(&written, Some(DateOrder::DayFirst), self.spelling.first_year).ok()?.date)
        };
        let first = date(self.rows.row(0))?;
        let next = self.rows.iter().filter_map(date).find(|&date| date != first)?;
        (days_between(first, next).abs() == 1).then_some(DateOrder::DayFirst)
    }

    /// Those of every row. One date that shows the order of day and month settles it for all.
    pub fn stamps(&self, when: &When) -> Result<Vec<Stamp>> {
        let Spelling { date_order, first_year, .. } = self.spelling;
        let shown = || self.rows.iter().find_map(|row| DateOrder::shown_by(&when.written(row), first_year));
        let order = if matches!(when.date, DateColumns::Whole(_)) {
            date_order.or_else(shown).or_else(|| self.order_with_points(when))
        } else {
            None
        };
        let stamp = |row| {
            let written = when.written(row);
            let stamp = dates::parse(&written, order, first_year).map_err(|cause| {
                let heading = column_called(&self.written[when.date_columns()[0]]);
                self.error(row.line, format!("{} in {heading} {cause}", quoted(&written)))
            })?;
            let Some(column) = when.time.filter(|&column| row.text(column).contains(char::is_alphanumeric))
            else {
                return Ok(stamp);
            };
            let time = match when.minute {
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
            .find_map_first(|(index, own)| stamp(self.rows.row(index)).map(|read| *own = read).err());
        failure.map_or(Ok(stamps), Err)
    }

    pub fn dates(&self, column: usize) -> Result<Vec<Date>> {
        let stamps = self.stamps(&When { date: DateColumns::Whole(column), time: None, minute: None })?;
        Ok(stamps.iter().map(|stamp| stamp.date).collect())
    }
}
