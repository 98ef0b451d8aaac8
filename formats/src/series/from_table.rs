//! Imports series from tables. Gauges are identified by an id column, by headings or by sheet names.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use gauges::Gauge;
use rayon::prelude::*;

use super::{
    GaugeChoice, Reader,
    forecast_table::{is_forecast, is_forecast_heading},
    layout::{Layout, is_series_heading},
    table_series::{TableSeries, Times},
    unknown::EXPECTED,
};
use crate::{
    Document, Result,
    quantity::Convention,
    table::{Row, Table, UNIT_NAMES, column_called, id_headings, is_named, name_and_brackets},
};

pub static GAUGE_NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    id_headings(&["locationid", "gauge", "station", "site", "pegel", "estacion", "stationname", "id"])
});

/// Series with more rows than this are read one at a time, to save memory.
const MAX_PARALLEL_ROWS: usize = 1_000_000;

/// The row indices of a table, grouped by the text of their gauge, source and parameter cells.
type Groups<'t> = BTreeMap<[&'t str; 3], Vec<u32>>;

impl<'a> Reader<'a> {
    pub(super) fn read_tables(&mut self, document: Document) -> Result<()> {
        let is_known = |heading: &str| {
            is_series_heading(heading)
                || is_forecast_heading(heading)
                || self.heading_gauge(heading).is_some()
        };
        let mut tables = Table::read_all(document, &self.options.read.format, EXPECTED, is_known)?;
        tables.iter_mut().for_each(Convention::name_columns);
        let id_columns: Vec<Option<usize>> =
            tables.iter().map(|table| self.id_column(table)).collect::<Result<_>>()?;
        let mut ids = BTreeSet::new();
        for (table, column) in tables.iter().zip(&id_columns) {
            match (column, table.sheet.as_deref()) {
                (Some(column), _) => {
                    ids.extend(grouped(table, [Some(*column), None, None]).into_keys().map(|[id, ..]| id));
                }
                (None, Some(name)) if self.known.contains_key(name) => ids.extend([name]),
                (None, Some(_)) if tables.len() > 1 => return Err(Table::too_many(&tables)),
                _ => {}
            }
        }
        let named = if ids.is_empty() {
            None
        } else {
            Some(self.match_ids(&ids).map_err(|cause| tables[0].error(tables[0].header_line, cause))?)
        };
        let gauge_of = |id: &str| match (&named, self.options.gauge) {
            (Some(named), _) => named.get(id).copied(),
            (None, GaugeChoice::Only(gauge) | GaugeChoice::Named(Some(gauge))) => Some(gauge),
            (None, GaugeChoice::Named(None)) => None,
        };
        let gauges: BTreeMap<&str, &Gauge> =
            ids.iter().chain([&""]).filter_map(|&id| Some((id, gauge_of(id)?))).collect();
        tables.iter().zip(id_columns).try_for_each(|(table, ids)| self.read_table(table, ids, &gauges))
    }

    /// Finds the column of gauge ids. A plain `id` could number the rows, so it must hold known ids.
    fn id_column(&self, table: &Table) -> Result<Option<usize>> {
        let is_gauges = |&column: &usize| {
            !is_named(&table.headings[column], &["id"])
                || table.rows.iter().any(|row| self.known.contains_key(row.text(column)))
                    && (!table.first_text(column).bytes().all(|byte| byte.is_ascii_digit())
                        || table.rows.iter().all(|row| self.known.contains_key(row.text(column))))
        };
        Ok(table.first_named("gauge", &GAUGE_NAMES)?.filter(is_gauges))
    }

    fn heading_gauge(&self, heading: &str) -> Option<&'a Gauge> {
        let gauge = self.known.get(heading).or(self.known.get(name_and_brackets(heading).0));
        gauge.copied().filter(|_| !heading.is_empty() && !is_series_heading(heading))
    }

    /// `gauges` maps the table's ids to the gauges to import. The empty id is for a table without ids.
    fn read_table(
        &mut self,
        table: &Table,
        ids: Option<usize>,
        gauges: &BTreeMap<&str, &'a Gauge>,
    ) -> Result<()> {
        let options = self.options;
        let sheet = table.sheet.as_deref().filter(|name| self.known.contains_key(name)).unwrap_or_default();
        // `None` for a gauge that is not to be imported.
        let gauge_of = |id: &str| match gauges.get(if ids.is_some() { id } else { sheet }) {
            None if ids.is_none() && sheet.is_empty() => {
                Err(table.error(table.header_line, "it does not say which gauge it is of; pass --gauge"))
            }
            gauge => Ok(gauge.copied()),
        };
        if is_forecast(table) {
            return self
                .read_forecasts(table, |row: Row| gauge_of(ids.map_or("", |column| row.text(column))));
        }
        let is_wanted =
            |gauge: &Gauge| !matches!(options.gauge, GaugeChoice::Only(only) if only.id != gauge.id);
        let layout = Layout::of(table, options.read, |heading| {
            self.heading_gauge(heading).map(|gauge| (gauge, is_wanted(gauge)))
        })?;
        let sources = table.column("source", |heading| is_named(heading, &["source"]))?;
        let values = layout.series.iter().flat_map(|wanted| wanted.spread.columns()).copied();
        let used: BTreeSet<usize> = layout
            .time_columns
            .columns()
            .chain(values)
            .chain([ids, sources, layout.parameters].into_iter().flatten())
            .collect();
        table.check_widths(used.last().copied().unwrap_or(0))?;

        let (times, groups) =
            (Times::of(table, &layout.time_columns)?, grouped(table, [ids, sources, layout.parameters]));
        let mut all = Vec::new();
        for (&[id, source, parameter], rows) in &groups {
            for wanted in
                layout.series.iter().filter(|wanted| wanted.parameter.is_none_or(|name| name == parameter))
            {
                let Some(gauge) = wanted.gauge.map_or_else(|| gauge_of(id), |gauge| Ok(Some(gauge)))? else {
                    continue;
                };
                let source = if source.is_empty() { options.source } else { source };
                all.push(TableSeries { table, times: &times, used: &used, rows, wanted, gauge, source });
            }
        }
        let min_batch =
            if groups.values().any(|rows| rows.len() > MAX_PARALLEL_ROWS) { all.len() } else { 1 };
        let read: Vec<_> = all
            .par_iter()
            .with_min_len(min_batch)
            .map(|series| series.read(options.read, options.unfinished))
            .collect();
        for (series, read) in all.iter().zip(read) {
            self.add_series(series.gauge, series.source, read?)
                .map_err(|cause| table.error(table.header_line, cause))?;
        }
        self.file.warnings.extend(layout.left_out.iter().map(|cause| format!("{cause}. It is left out")));
        self.file.notes.extend(layout.series.iter().map(|wanted| wanted.column.note()));
        let unused = (0..table.headings.len())
            .filter(|index| !used.contains(index) && !table.headings[*index].is_empty());
        let unused = unused
            .filter(|&index| layout.parameters.is_none() || !is_named(&table.headings[index], &UNIT_NAMES));
        self.file
            .notes
            .extend(unused.map(|index| format!("{} is not used", column_called(&table.written[index]))));
        self.file.notes.extend(table.notes.iter().cloned());
        Ok(())
    }
}

/// Groups the rows by their text in these columns, run by run, since a group's rows are usually adjacent.
fn grouped(table: &Table, columns: [Option<usize>; 3]) -> Groups<'_> {
    let text = |index: usize, column: usize| table.rows.row(index).text(column);
    let (mut groups, mut start) = (Groups::new(), 0);
    while start < table.rows.len() {
        let group = columns.map(|column| column.map_or("", |column| text(start, column)));
        let differs = |&index: &usize| {
            columns
                .iter()
                .zip(group)
                .any(|(column, expected)| column.is_some_and(|column| text(index, column) != expected))
        };
        let end = (start + 1..table.rows.len()).find(differs).unwrap_or(table.rows.len());
        groups.entry(group).or_default().extend(start as u32..end as u32);
        start = end;
    }
    groups
}
