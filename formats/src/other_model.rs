//! Reads another model's flows, to compare its scores with floodcast's.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use gauges::{Date, Gauge, MAX_HORIZON_DAYS, Series, Variable, days_between, steps::Stamp};

use crate::{
    Document, Error, ReadOptions, Result,
    fews::{self, PiSeries},
    quantity::{Cell, MODELLED_FLOW},
    series::GAUGE_NAMES,
    table::{Table, is_named},
};

const DATE_NAMES: [&str; 2] = ["date", "validdate"];

#[derive(Default)]
pub struct OtherModel {
    /// Keyed by gauge id and lead. Flows without a lead are used for every lead.
    flows_m3s: HashMap<(String, Option<usize>), Series>,
    /// Set if rows were skipped, for example because a spreadsheet removed the leading zeros of the ids.
    pub warning: Option<String>,
}

impl OtherModel {
    /// Rows of gauges that are not in `gauges` are skipped.
    pub fn read(file: Document, gauges: &[Gauge]) -> Result<Self> {
        let gauges: HashMap<&str, &Gauge> = gauges.iter().map(|gauge| (gauge.id.as_str(), gauge)).collect();
        if let Some(series) = fews::read(&file) {
            return Self::from_fews(&file.path, &series?, &gauges);
        }
        let options = ReadOptions::default();
        let expected = "gauge_id, date, discharge_m3s and optionally lead_days";
        let is_known = |heading: &str| {
            is_named(heading, &GAUGE_NAMES)
                || is_named(heading, &DATE_NAMES)
                || MODELLED_FLOW.is_heading(heading)
        };
        let table = Table::read(file, &options.format, expected, is_known)?;
        let absent = || table.error(table.header_line, format!("expected the columns {expected}"));
        let named = |what, names: &[&str]| table.column(what, |heading| is_named(heading, names));
        let (ids, leads) =
            (table.first_named("gauge", &GAUGE_NAMES)?.ok_or_else(absent)?, named("lead", &["leaddays"])?);

        let mut groups: BTreeMap<_, Vec<Cell>> = BTreeMap::new();
        let column = MODELLED_FLOW.find(&table, &options)?.ok_or_else(absent)?;
        if column.is_unit_assumed() {
            return Err(table.error(
                table.header_line,
                format!("{} has no unit; write it in the heading, as in discharge_m3s", column.description()),
            ));
        }
        for (row, date) in
            table.rows.iter().zip(table.dates(named("date", &DATE_NAMES)?.ok_or_else(absent)?)?)
        {
            let lead = |column| {
                let lead = row.text(column).parse().ok().filter(|&lead| lead <= MAX_HORIZON_DAYS);
                lead.ok_or_else(|| {
                    table.cell_error(row, column, format!("is not a lead from 0 to {MAX_HORIZON_DAYS}"))
                })
            };
            if gauges.contains_key(row.text(ids)) {
                groups.entry((row.text(ids), leads.map(lead).transpose()?)).or_default().push((
                    row,
                    column.index,
                    Stamp::start_of(date),
                ));
            }
        }
        let mut unknown = table.rows.iter().filter(|row| !gauges.contains_key(row.text(ids)));
        let warning = unknown.next().map(|row| {
            let cause =
                format!("is none of the gauges scored; rows passed over for that: {}", 1 + unknown.count());
            table.cell_error(row, ids, cause).to_string()
        });
        if groups.is_empty() {
            return Err(table.cell_error(
                table.rows.row(0),
                ids,
                "is none of the gauges scored, and no other row is",
            ));
        }
        let series = |((id, lead), rows): ((&str, _), Vec<_>)| {
            let steps = column.steps(
                &table,
                &rows.iter().copied(),
                rows.len(),
                gauges[id],
                &options,
                &mut Vec::new(),
            )?;
            Ok(((id.to_owned(), lead), column.days(&table, steps, gauges[id])?))
        };
        Ok(Self { flows_m3s: groups.into_iter().map(series).collect::<Result<_>>()?, warning })
    }

    /// An ensemble is reduced to its mean.
    fn from_fews(path: &Path, all: &[PiSeries], gauges: &HashMap<&str, &Gauge>) -> Result<Self> {
        let in_file = |cause| Error::in_file(path, cause);
        let (options, mut members) = (ReadOptions::default(), HashMap::<_, BTreeMap<Date, Vec<f32>>>::new());
        for series in all.iter().filter(|series| {
            series.variable(&options) == Some(Variable::Discharge)
                && series.is_modelled()
                && !series.is_quantile()
        }) {
            let Some(gauge) = gauges.get(series.header.location_id.as_str()) else { continue };
            let issue_date = series.issue_date().map_err(in_file)?;
            let (daily, _) =
                series.daily(Variable::Discharge, gauge, &options, &mut Vec::new()).map_err(in_file)?;
            for (day, flow) in daily.days() {
                let lead = issue_date
                    .map(|issued| usize::try_from(days_between(issued, day) + 1).unwrap_or(usize::MAX));
                members.entry((gauge.id.clone(), lead)).or_default().entry(day).or_default().push(flow);
            }
        }
        if members.is_empty() {
            return Err(Error::in_file(
                path,
                "it has no whole day of modelled flow at any of the gauges scored",
            ));
        }
        let means = |days: BTreeMap<Date, Vec<f32>>| {
            Series::from_days(
                &days
                    .into_iter()
                    .map(|(day, flows)| (day, gauges::Moments::of(flows).mean))
                    .collect::<Vec<_>>(),
            )
        };
        Ok(Self {
            flows_m3s: members.into_iter().map(|(key, days)| (key, means(days))).collect(),
            warning: None,
        })
    }

    pub fn insert(&mut self, gauge_id: &str, lead_days: usize, flow_m3s: Series) {
        self.flows_m3s.insert((gauge_id.to_owned(), Some(lead_days)), flow_m3s);
    }

    pub fn flow_m3s(&self, gauge_id: &str, lead_days: usize) -> Option<&Series> {
        [Some(lead_days), None].into_iter().find_map(|lead| self.flows_m3s.get(&(gauge_id.to_owned(), lead)))
    }
}
