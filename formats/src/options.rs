//! The options that say how to read an ambiguous file.

use std::str::FromStr;

use gauges::{
    Unit, Variable, parse_name,
    steps::{Duplicates, Stamps, Steps},
};

use crate::flags::{Flag, Flags};

const HEADING: &str = "Where a file is ambiguous";

/// How to read the values of a table.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub flow_unit: Option<Unit>,
    pub level_unit: Option<Unit>,
    pub precipitation_unit: Option<Unit>,
    pub temperature_unit: Option<Unit>,
    pub duplicates: Option<Duplicates>,
    pub step: StepOptions,
    /// The offset of local time from UTC, in seconds.
    pub utc_offset: Option<i32>,
    pub trace: Option<f64>,
    pub skip_impossible: bool,
    pub format: FormatOptions,
}

/// How to read the time steps of a table or a grid.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepOptions {
    pub stamps: Option<Stamps>,
    pub steps: Option<Steps>,
}

/// How a table writes its dates, numbers and headings.
#[derive(Clone, Debug, Default)]
pub struct FormatOptions {
    pub date_order: Option<DateOrder>,
    pub first_year: Option<u32>,
    pub decimal: Option<DecimalMark>,
    pub sheet: Option<String>,
    /// Pairs of a heading in the file and its new name.
    pub column: Vec<(String, String)>,
    /// Pairs of a heading and the text that a row must have in that column to be read.
    pub only: Vec<(String, String)>,
    pub missing: Vec<String>,
}

/// How to read the variables of a grid.
#[derive(Clone, Debug, Default)]
pub struct GridOptions {
    pub precipitation: Option<String>,
    pub temperature: Option<String>,
    pub step: StepOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
pub enum DateOrder {
    #[strum(serialize = "dmy")]
    DayFirst,
    #[strum(serialize = "mdy")]
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Debug, thiserror::Error)]
enum OptionError {
    #[error("expected a unit like {}", Unit::listed(*.0))]
    Unit(Variable),
    #[error("expected hours from -12 to 14, like 1 or 5.5")]
    UtcOffset,
    #[error("expected a year from 1700 to 2100")]
    FirstYear,
    #[error("expected a heading, an equals sign and more, like Wert=discharge")]
    Pair,
}

fn unit_of(variable: Variable) -> impl Fn(&str) -> Result<Unit, OptionError> {
    move |text| Unit::of(variable, text).ok_or(OptionError::Unit(variable))
}

fn offset_seconds(hours: &str) -> Result<i32, OptionError> {
    let hours = hours.parse::<f64>().ok().filter(|hours| (-12.0..=14.0).contains(hours));
    hours.map(|hours| 60 * (60.0 * hours).round() as i32).ok_or(OptionError::UtcOffset)
}

fn first_year(text: &str) -> Result<u32, OptionError> {
    text.parse().ok().filter(|year| (1700..=2100).contains(year)).ok_or(OptionError::FirstYear)
}

fn pair(text: &str) -> Result<(String, String), OptionError> {
    let (heading, value) = text.rsplit_once('=').ok_or(OptionError::Pair)?;
    Ok((heading.trim().to_owned(), value.trim().to_owned()))
}

impl Flags for ReadOptions {
    fn flags() -> Vec<Flag<Self>> {
        let flags: [Flag<Self>; _] = [
            Flag::new(
                ["flow-unit", "UNIT"],
                "The unit of a flow, if the file does not state it: m3/s, L/s, cfs, ML/day, mm/day and others",
                unit_of(Variable::Discharge),
                |options: &mut Self, unit| options.flow_unit = Some(unit),
            ),
            Flag::new(
                ["level-unit", "UNIT"],
                "The unit of a water level, if the file does not state it: m, cm, ft and others",
                unit_of(Variable::Level),
                |options: &mut Self, unit| options.level_unit = Some(unit),
            ),
            Flag::new(
                ["precipitation-unit", "UNIT"],
                "The unit of precipitation, if the file does not state it: 0.1mm, inches, m, mm/h and others [default: mm]",
                unit_of(Variable::Precipitation),
                |options: &mut Self, unit| options.precipitation_unit = Some(unit),
            ),
            Flag::new(
                ["temperature-unit", "UNIT"],
                "The unit of a temperature, if the file does not state it: F, K, 0.1C and others [default: C]",
                unit_of(Variable::Temperature),
                |options: &mut Self, unit| options.temperature_unit = Some(unit),
            ),
            Flag::new(
                ["duplicates", "KEEP"],
                "Which value to keep if a day or a time has two: first, last or mean",
                parse_name,
                |options: &mut Self, keep| options.duplicates = Some(keep),
            ),
            Flag::new(
                ["utc-offset", "HOURS"],
                "Convert times from UTC to the river's local time, which is this many hours ahead",
                offset_seconds,
                |options: &mut Self, seconds| options.utc_offset = Some(seconds),
            ),
            Flag::new(
                ["trace", "CODE"],
                "The code for rain that was too little to measure, like -1",
                f64::from_str,
                |options: &mut Self, code| options.trace = Some(code),
            ),
            Flag::switch(
                "skip-impossible",
                "Treat impossible values as missing and list them, instead of stopping",
                |options: &mut Self, ()| options.skip_impossible = true,
            ),
        ];
        let steps = StepOptions::flags_within(|options: &mut Self| &mut options.step);
        let format = FormatOptions::flags_within(|options: &mut Self| &mut options.format);
        flags.into_iter().chain(steps).chain(format).map(|flag| flag.under(HEADING)).collect()
    }
}

impl Flags for StepOptions {
    fn flags() -> Vec<Flag<Self>> {
        vec![
            Flag::new(
                ["stamps", "AT"],
                "Whether a time marks the start or the end of its step",
                parse_name,
                |options: &mut Self, at| options.stamps = Some(at),
            ),
            Flag::new(
                ["steps", "SPAN"],
                "The time that an amount of rain covers: each (its own step), daily, daily-mean (an average hour of \
                 its day), hourly (the hour before, as in ERA5), since-midnight (as in ERA5-Land) or running (a counter)",
                parse_name,
                |options: &mut Self, span| options.steps = Some(span),
            ),
        ]
    }
}

impl Flags for FormatOptions {
    fn flags() -> Vec<Flag<Self>> {
        let flags: [Flag<Self>; _] = [
            Flag::new(["date-order", "ORDER"], "The order in dates like 01/02/1984, if the file does not show it: dmy or mdy", parse_name, |options: &mut Self, order| options.date_order = Some(order)),
            Flag::new(["first-year", "YEAR"], "Read two-digit years, as in 08.02.84, as the hundred years that start with this year", first_year, |options: &mut Self, year| options.first_year = Some(year)),
            Flag::new(["decimal", "MARK"], "The decimal mark in numbers like 1,234, if the file does not show it: point or comma", parse_name, |options: &mut Self, mark| options.decimal = Some(mark)),
            Flag::new(["sheet", "NAME"], "The sheet to read, if a workbook has several", String::from_str, |options: &mut Self, name| options.sheet = Some(name)),
            Flag::new(["column", "OLD=NEW"], "Read a column under another heading, like `Wert=discharge` or `column 2=discharge`; `Wert=` leaves it out", pair, |options: &mut Self, pair| options.column.push(pair)).repeatable(),
            Flag::new(["where", "COLUMN=TEXT"], "Read only the rows that have this text in a column, like `Type=mean`", pair, |options: &mut Self, pair| options.only.push(pair)).repeatable(),
            Flag::new(["missing", "CODE"], "Another code for a missing value, like 9999; `none` says that the file has no such code", String::from_str, |options: &mut Self, code| options.missing.push(code)).repeatable(),
        ];
        flags.into_iter().map(|flag| flag.under(HEADING)).collect()
    }
}

impl Flags for GridOptions {
    fn flags() -> Vec<Flag<Self>> {
        let flags: [Flag<Self>; _] = [
            Flag::new(
                ["precipitation", "VARIABLE"],
                "The variable that holds precipitation, if its name is unusual",
                String::from_str,
                |options: &mut Self, name| options.precipitation = Some(name),
            ),
            Flag::new(
                ["temperature", "VARIABLE"],
                "The variable that holds the temperature at 2 m, if its name is unusual",
                String::from_str,
                |options: &mut Self, name| options.temperature = Some(name),
            ),
        ];
        flags.into_iter().chain(StepOptions::flags_within(|options: &mut Self| &mut options.step)).collect()
    }
}

impl FormatOptions {
    /// The new heading that `--column` gives to a column or a parameter with one of these names.
    pub(crate) fn renaming<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<&str> {
        let is_same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        let found =
            names.into_iter().find_map(|name| self.column.iter().rfind(|(old, _)| is_same(old, name)));
        found.map(|(_, new)| new.as_str())
    }
}

impl ReadOptions {
    /// The name of the flag that sets a variable's unit, if there is one, and the unit that the user gave.
    pub(crate) fn unit(&self, variable: Variable) -> (Option<&'static str>, Option<Unit>) {
        let (flag, unit) = match variable {
            Variable::Discharge => ("--flow-unit", self.flow_unit),
            Variable::Level => ("--level-unit", self.level_unit),
            Variable::Precipitation => ("--precipitation-unit", self.precipitation_unit),
            Variable::Temperature | Variable::TemperatureMax | Variable::TemperatureMin => {
                ("--temperature-unit", self.temperature_unit)
            }
            Variable::Shortwave | Variable::VapourPressure | Variable::OwnInput => return (None, None),
        };
        // One flag covers all three temperature variables, so the unit is rebuilt for this one.
        (Some(flag), unit.and_then(|unit| Unit::of(variable, &unit.to_string())))
    }
}
