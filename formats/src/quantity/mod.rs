//! Turns the heading and the values of a series into daily values of a variable, in floodcast's unit.

mod checks;
mod column;
mod conventions;
mod days;
mod names;
mod stated;
mod values;

pub use self::{
    checks::{CheckError, check, is_missing_code},
    column::{Column, Label},
    conventions::Convention,
    days::{DaysError, FileZone, checked_days, is_local_midnight, keep_local_days, separate_repeated_hour},
    names::{DAILY, DAILY_FLOW, LEVEL, MODELLED_FLOW, PEAK_FLOW, Quantity},
    stated::{stated_units, variable_above},
    values::Cell,
};
use crate::{ReadOptions, Result, table::Table};

impl Quantity {
    /// Finds the column of this quantity, if the table has one.
    pub fn index_in(self, table: &Table) -> Result<Option<usize>> {
        let is_total =
            |heading: &str| self.is_heading(heading) && !Self::excludes_snow(heading) && heading.len() > 3;
        let has_total = table.headings.iter().any(|heading| is_total(heading));
        table.column(self.name(), |heading| {
            self.is_heading(heading) && !(has_total && Self::excludes_snow(heading))
        })
    }

    pub fn find(self, table: &Table, options: &ReadOptions) -> Result<Option<Column>> {
        self.index_in(table)?
            .map(|index| Column::new(table, self, &Label::of(table, index), options))
            .transpose()
    }
}
