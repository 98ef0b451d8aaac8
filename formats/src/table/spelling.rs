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
    /// Reads a column under another heading, like `Wert=discharge` or `column 2=discharge`; `Wert=` leaves it out
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    pub column: Vec<(String, String)>,
    /// Reads only the rows that have this text in a column, like `Type=mean`
    #[arg(long = "where", value_name = "COLUMN=TEXT", value_parser = renaming)]
    pub only: Vec<(String, String)>,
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
    let (old, new) =
        text.rsplit_once('=').ok_or("expected a heading, an equals sign and more, like Wert=discharge")?;
    Ok((old.trim().to_owned(), new.trim().to_owned()))
}

impl Spelling {
    /// The new name for a column or a parameter that goes by these.
    pub(crate) fn renaming<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<&str> {
        let is_same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        let found =
            names.into_iter().find_map(|name| self.column.iter().rfind(|(old, _)| is_same(old, name)));
        found.map(|(_, new)| new.as_str())
    }
}

/// A flag with its value, as a shell needs it.
pub fn flag(name: &str, value: &str) -> String {
    format!("--{name} '{}'", value.replace(char::is_control, " ").replace('\'', r"'\''"))
}
