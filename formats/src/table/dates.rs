//! Dates in their usual spellings.

use std::{ops::RangeInclusive, str::FromStr};

use chrono::Month;
use gauges::Date;

pub const YEARS: RangeInclusive<u32> = 1700..=2200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("expected dmy or mdy"),
        }
    }
}

impl DateOrder {
    /// The order in which alone this date can be read.
    pub(super) fn shown_by(text: &str) -> Option<Self> {
        match (parse(text, Some(Self::DayFirst)), parse(text, Some(Self::MonthFirst))) {
            (Ok(_), Err(_)) => Some(Self::DayFirst),
            (Err(_), Ok(_)) => Some(Self::MonthFirst),
            _ => None,
        }
    }
}

/// The calendar day as written; a time of day behind it is passed over.
pub fn parse(text: &str, order: Option<DateOrder>) -> Result<Date, &'static str> {
    const NO_DATE: &str = "is not a date with a four-digit year from 1700 to 2200, like 1984-02-08";
    let day = text
        .split_once(':')
        .and_then(|(start, _)| start.rsplit_once([' ', 'T']))
        .map_or(text, |(day, _)| day);
    let parts: Vec<&str> = match day.len() {
        8 if day.bytes().all(|b| b.is_ascii_digit()) => vec![&day[..4], &day[4..6], &day[6..]],
        _ => day.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).collect(),
    };
    let named = |part: &str| part.parse::<Month>().ok().map(|month| month.number_from_month());
    let date = |year: &str, month: &str, day: &str| {
        let year = year.parse().ok().filter(|year| YEARS.contains(year))? as i32;
        Date::from_ymd_opt(year, month.parse().ok().or_else(|| named(month))?, day.parse().ok()?)
    };
    match (parts.as_slice(), order) {
        (&[year, month, day], _) if year.len() == 4 && named(year).is_none() => date(year, month, day),
        (&[month, day, year], _) if named(month).is_some() => date(year, month, day),
        (&[day, month, year], _) if named(month).is_some() => date(year, month, day),
        (&[day, month, year], Some(DateOrder::DayFirst))
        | (&[month, day, year], Some(DateOrder::MonthFirst)) => date(year, month, day),
        (&[first, second, year], None) => match (date(year, first, second), date(year, second, first)) {
            (Some(a), Some(b)) if a != b => {
                return Err(
                    "could have the day or the month first; pass --date-order dmy or --date-order mdy",
                );
            }
            (a, b) => a.or(b),
        },
        _ => None,
    }
    .ok_or(NO_DATE)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn doubtful_dates_are_refused() {
        assert!(parse("01/02/1984", None).unwrap_err().contains("--date-order"));
        assert_eq!(DateOrder::shown_by("01/13/1984"), Some(DateOrder::MonthFirst));
        assert!(
            ["1983-02-29", "08.02.84", "30720", "0984-02-08", "1984-02", ""]
                .iter()
                .all(|text| parse(text, None).is_err())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_usual_spelling_comes_back(days in 0..80_000_i64) {
            let date = gauges::add_days(gauges::new_year(1850), days);
            for (format, order) in [
                ("%F", None), ("%Y%m%d", None), ("%Y/%-m/%-d", None), ("%FT00:00:00+01:00", None), ("%F 9:00", None),
                ("%d-%b-%Y", None), ("%B %-d, %Y", None), ("%d.%m.%Y", Some(DateOrder::DayFirst)),
                ("%-m/%-d/%Y 12:00 AM", Some(DateOrder::MonthFirst)),
            ] {
                prop_assert_eq!(parse(&date.format(format).to_string(), order), Ok(date), "{}", format);
            }
        }

        #[test]
        fn no_text_panics(text in "\\PC{0,12}") {
            prop_assert!(parse(&text, None).is_err());
        }
    }
}
