//! From what a file calls a series, and the values that it writes, to a variable's days in our unit.

mod checks;
mod column;
mod conventions;
mod days;
mod names;
mod stated;
mod values;

pub use self::{
    checks::{check, is_missing_code},
    column::{Column, Label},
    conventions::Convention,
    days::{Clock, checked_days, keep_local_days, separate_repeated_hour},
    names::{DAILY, DAILY_FLOW, LEVEL, MODELLED_FLOW, PEAK_FLOW, Quantity},
    stated::{stated_units, variable_above},
    values::Cell,
};
use crate::{Hints, Result, table::Table};

impl Quantity {
    /// The column of this quantity, if the table has one.
    pub fn index_in(self, table: &Table) -> Result<Option<usize>> {
        let is_all =
            |heading: &str| self.is_heading(heading) && !Self::is_rain_alone(heading) && heading.len() > 3;
        let has_all = table.headings.iter().any(|heading| is_all(heading));
        table.column(self.name(), |heading| {
            self.is_heading(heading) && !(has_all && Self::is_rain_alone(heading))
        })
    }

    pub fn find(self, table: &Table, hints: &Hints) -> Result<Option<Column>> {
        self.index_in(table)?
            .map(|index| Column::new(table, self, &Label::of(table, index), hints))
            .transpose()
    }
}
