//! What the user says of a table that is ambiguous in itself.

use clap::{Args, ValueEnum, value_parser};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Where a file is ambiguous")]
pub struct Spelling {
    /// For dates like 01/02/1984, where the file does not show the order
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// For dates like 08.02.84: two-digit years are the hundred from this one on
    #[arg(long, value_name = "YEAR", value_parser = value_parser!(u32).range(1700..=2100))]
    pub first_year: Option<u32>,
    /// For numbers like 1,234, where the file does not show the decimal mark
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// The sheet of a workbook that has several
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Reads a column under another heading, like `Wert=discharge_m3s`; `Wert=` leaves it out
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    pub column: Vec<(String, String)>,
    /// A further code for a missing value, like 9999; `none` says that there is no such code
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    pub missing: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DateOrder {
    #[value(name = "dmy")]
    DayFirst,
    #[value(name = "mdy")]
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.rsplit_once('=').ok_or("expected two headings, like Wert=discharge_m3s")?;
    Ok((old.trim().to_owned(), new.trim().to_owned()))
}
