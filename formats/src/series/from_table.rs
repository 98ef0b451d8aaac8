//! Series in tables: with a row for each gauge and time, a column for each gauge, or a sheet for each.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use gauges::{Gauge, Variable};

use super::{Reader, Whose};
use crate::{
    Document, Result,
    error::quoted,
    quantity::{Column, DAILY},
    table::{Row, Stamp, Table, When, id_headings, is_named, name_and_brackets},
    unit::Unit,
};

pub static GAUGE_NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    id_headings(&["locationid", "gauge", "station", "site", "pegel", "estacion", "stationname", "id"])
});
const EXPECTED: &str = "date and any of discharge_m3s, level_m, precipitation_mm and temperature_c";

pub fn is_series_heading(heading: &str) -> bool {
    When::is_heading(heading) || DAILY.iter().any(|quantity| quantity.is_heading(heading))
}

/// A column, with its gauge if the heading names one.
type Wanted<'a> = (Column, Option<&'a Gauge>);

impl<'a> Reader<'a> {
    pub(super) fn read_tables(&mut self, document: Document) -> Result<()> {
        let is_known = |heading: &str| is_series_heading(heading) || self.heading_gauge(heading).is_some();
        let tables = Table::read_all(document, &self.options.hints.spelling, EXPECTED, is_known)?;
        let id_columns: Vec<Option<usize>> =
            tables.iter().map(|table| self.id_column(table)).collect::<Result<_>>()?;
        let mut ids = BTreeSet::new();
        for (table, column) in tables.iter().zip(&id_columns) {
            match (column, table.sheet.as_deref()) {
                (Some(column), _) => ids.extend(table.rows.iter().map(|row| row.text(*column))),
                (None, Some(name)) if self.known.contains_key(name) => ids.extend([name]),
                _ if tables.len() > 1 => return Err(Table::too_many(&tables)),
                _ => {}
            }
        }
        let named = if ids.is_empty() {
            None
        } else {
            Some(self.match_ids(&ids).map_err(|cause| tables[0].error(tables[0].header_line, cause))?)
        };
        let (Whose::Only(gauge) | Whose::Named(Some(gauge))) = self.options.whose else {
            return self.read_each(&tables, &id_columns, |id| named.as_ref()?.get(id).copied());
        };
        self.read_each(&tables, &id_columns, |id| {
            named.as_ref().map_or(Some(gauge), |named| named.get(id).copied())
        })
    }

    /// A bare `id` may number the rows, and counts only if it holds a gauge's.
    fn id_column(&self, table: &Table) -> Result<Option<usize>> {
        let is_gauges = |&column: &usize| {
            !is_named(&table.headings[column], &["id"])
                || table.rows.iter().all(|row| self.known.contains_key(row.text(column)))
        };
        Ok(table.first_named("gauge", &GAUGE_NAMES)?.filter(is_gauges))
    }

    fn heading_gauge(&self, heading: &str) -> Option<&'a Gauge> {
        let gauge = self.known.get(heading).or(self.known.get(name_and_brackets(heading).0));
        gauge.copied().filter(|_| !is_series_heading(heading))
    }

    fn columns(&self, table: &Table) -> Result<Vec<Wanted<'a>>> {
        let hints = self.options.hints;
        let found = DAILY.iter().filter_map(|quantity| quantity.find(table, hints).transpose());
        let mut columns: Vec<Wanted> = found.map(|column| Ok((column?, None))).collect::<Result<_>>()?;
        for (index, heading) in table.headings.iter().enumerate() {
            let is_wanted =
                |gauge: &&Gauge| !matches!(self.options.whose, Whose::Only(only) if only.id != gauge.id);
            let Some(gauge) = self.heading_gauge(heading).filter(is_wanted) else { continue };
            let unit =
                if self.known.contains_key(heading.as_str()) { "" } else { name_and_brackets(heading).1 };
            let variables =
                [Variable::Discharge, Variable::Level, Variable::Precipitation, Variable::Temperature];
            let mut fitting: Vec<Variable> =
                variables.into_iter().filter(|&own| unit.is_empty() || Unit::of(own, unit).is_ok()).collect();
            if fitting.len() > 1 {
                fitting.retain(|&variable| hints.unit(variable).1.is_some());
            }
            let [variable] = fitting[..] else {
                let cause = "is a gauge; say what it holds with one of --flow-unit, --level-unit, --precipitation-unit and --temperature-unit";
                return Err(table.error(table.header_line, format!("column {} {cause}", quoted(heading))));
            };
            columns.push((
                Column::new(table, index, variable, Unit::of(variable, unit).ok().map(Ok), hints)?,
                Some(gauge),
            ));
        }
        Ok(columns)
    }

    /// `gauge_of` takes what the table calls a row's gauge, which may be nothing.
    fn read_each(
        &mut self,
        tables: &[Table],
        id_columns: &[Option<usize>],
        gauge_of: impl Fn(&str) -> Option<&'a Gauge>,
    ) -> Result<()> {
        for (table, &ids) in tables.iter().zip(id_columns) {
            let (columns, refusal) =
                (self.columns(table)?, |cause: String| table.error(table.header_line, cause));
            let Some(when) = table.when()?.filter(|_| !columns.is_empty()) else {
                let found = quoted(&table.headings.join(", "));
                return Err(refusal(format!(
                    "expected the columns {EXPECTED}, found {found}; name yours like --column 'Value=discharge_m3s'"
                )));
            };
            let sources = table.column("source", |heading| is_named(heading, &["source"]))?;
            let mut groups: BTreeMap<[&str; 2], Vec<(&Row, Stamp)>> = BTreeMap::new();
            for (row, stamp) in table.rows.iter().zip(table.stamps(&when)?) {
                let id = ids.map_or(table.sheet.as_deref().unwrap_or_default(), |column| row.text(column));
                let source = sources.map(|column| row.text(column)).filter(|name| !name.is_empty());
                groups.entry([id, source.unwrap_or(self.options.source)]).or_default().push((row, stamp));
            }
            for (&[id, source], rows) in &groups {
                for (column, gauge) in &columns {
                    let gauge = match gauge.or_else(|| gauge_of(id)) {
                        Some(gauge) => gauge,
                        None if ids.is_some() || self.known.contains_key(id) => continue,
                        None => {
                            return Err(refusal("it does not say which gauge it is of; pass --gauge".into()));
                        }
                    };
                    let hints = self.options.hints;
                    let mut readings = column.values(table, rows, gauge, hints, &mut self.file.warnings)?;
                    let is_timed = when.is_timed(rows[0].0);
                    if is_timed {
                        self.put_timed(gauge, source, column.variable, &readings);
                    }
                    if let Some(held) = self.options.unfinished {
                        self.file.unfinished.extend(held.join(
                            [&gauge.id, source],
                            column.variable,
                            is_timed,
                            &mut readings,
                        ));
                    }
                    let series = column.days(table, readings, gauge, hints, &mut self.file.warnings)?;
                    self.put(gauge, source, column.variable, &series).map_err(refusal)?;
                }
            }
            let is_told = |index: usize| {
                !when.has(index)
                    && ![ids, sources].contains(&Some(index))
                    && !table.headings[index].is_empty()
            };
            self.file.notes.extend((0..table.headings.len()).filter(|&index| is_told(index)).map(|index| {
                let column = columns.iter().find(|(column, _)| column.index == index);
                column.map_or_else(
                    || format!("column {} is not used", quoted(&table.headings[index])),
                    |(column, _)| column.note(table),
                )
            }));
        }
        Ok(())
    }
}
