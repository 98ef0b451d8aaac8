//! A series in one column, or across the days of a month or the months of a year.

use std::collections::BTreeMap;

use chrono::Datelike;
use gauges::steps::Stamp;

use crate::{
    dates,
    quantity::Cell,
    table::{Row, Table},
};

/// The columns of one series' values.
#[derive(Clone)]
pub enum Spread {
    One(usize),
    /// A column for each day of the month, from the 1st.
    Days(Vec<usize>),
    /// A column for each month, from January.
    Months(Vec<usize>),
}

impl Spread {
    pub fn columns(&self) -> &[usize] {
        match self {
            Self::One(column) => std::slice::from_ref(column),
            Self::Days(columns) | Self::Months(columns) => columns,
        }
    }

    /// Lists a row's cells with their dates. Days that the month does not have are skipped.
    pub fn cells<'a>(&'a self, row: Row<'a>, stamp: Stamp) -> impl Iterator<Item = Cell<'a>> + Clone {
        (1..).zip(self.columns()).filter_map(move |(count, &column)| {
            let date = match self {
                Self::One(_) => stamp.date,
                Self::Days(_) => stamp.date.with_day(count)?,
                Self::Months(_) => stamp.date.with_month(count)?,
            };
            Some((row, column, Stamp { date, ..stamp }))
        })
    }

    /// Finds columns for all days of a month or all months of a year. Also returns the name that they share.
    pub fn find(table: &Table, is_gauge: impl Fn(&str) -> bool) -> Option<(Self, &str)> {
        let mut numbered: BTreeMap<&str, BTreeMap<u32, usize>> = BTreeMap::new();
        let mut months = BTreeMap::new();
        for (column, heading) in table.headings.iter().enumerate().filter(|(_, heading)| !is_gauge(heading)) {
            let name = heading.trim_end_matches(|c: char| c.is_ascii_digit());
            if let Ok(day) = heading[name.len()..].parse() {
                numbered.entry(name).or_default().insert(day, column);
            } else if let Some(month) = dates::month_named(heading).filter(|_| heading.len() <= 10) {
                months.insert(month, column);
            }
        }
        let days = numbered.into_iter().find(|(_, days)| days.keys().copied().eq(1..=31));
        let days = days.map(|(name, days)| {
            (Self::Days(days.into_values().collect()), name.trim_end_matches([' ', '_']))
        });
        days.or_else(|| (months.len() == 12).then(|| (Self::Months(months.into_values().collect()), "")))
    }
}
