//! Another model's flows, to be scored beside ours.

use std::collections::{BTreeMap, HashMap};

use gauges::{Date, Gauge, LEAD_DAYS, Series, Variable, days_between, steps::Stamp};

use crate::{
    Document, Error, Hints, Result,
    fews::{self, PiSeries},
    quantity::{Cell, MODELLED_FLOW},
    series::GAUGE_NAMES,
    table::{Table, is_named},
};

const DATE_NAMES: [&str; 2] = ["date", "validdate"];

pub struct OtherModel {
    /// By gauge id and lead. Flows with no lead stand for every lead.
    flows_m3s: HashMap<(String, Option<usize>), Series>,
    /// Set if rows were passed over, as when a spreadsheet has cut the ids' leading zeros.
    pub warning: Option<String>,
}

impl OtherModel {
    /// Rows of other gauges than these are passed over.
    pub fn read(file: Document, gauges: &[Gauge]) -> Result<Self> {
        let gauges: HashMap<&str, &Gauge> = gauges.iter().map(|gauge| (gauge.id.as_str(), gauge)).collect();
        if let Some(series) = fews::read(&file) {
            return Self::from_fews(&series?, &gauges).map_err(|cause| Error::in_file(&file.path, cause));
        }
        let hints = Hints::default();
        let expected = "gauge_id, date, discharge_m3s and optionally lead_days";
        let is_known = |heading: &str| {
            is_named(heading, &GAUGE_NAMES)
                || is_named(heading, &DATE_NAMES)
                || MODELLED_FLOW.is_heading(heading)
        };
        let table = Table::read(file, &hints.spelling, expected, is_known)?;
        let absent = || table.error(table.header_line, format!("expected the columns {expected}"));
        let named = |what, names: &[&str]| table.column(what, |heading| is_named(heading, names));
        let (ids, leads) =
            (table.first_named("gauge", &GAUGE_NAMES)?.ok_or_else(absent)?, named("lead", &["leaddays"])?);

        let mut groups: BTreeMap<_, Vec<Cell>> = BTreeMap::new();
        let column = MODELLED_FLOW.find(&table, &hints)?.ok_or_else(absent)?;
        if column.is_unit_assumed() {
            return Err(table.error(
                table.header_line,
                format!("{} has no unit; write it in the heading, as in discharge_m3s", column.what()),
            ));
        }
        for (row, date) in
            table.rows.iter().zip(table.dates(named("date", &DATE_NAMES)?.ok_or_else(absent)?)?)
        {
            let lead = |column| {
                let lead = row.text(column).parse().ok().filter(|&lead| lead <= LEAD_DAYS);
                lead.ok_or_else(|| {
                    table.cell_error(row, column, format!("is not a lead from 0 to {LEAD_DAYS}"))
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
                &hints,
                &mut Vec::new(),
            )?;
            Ok(((id.to_owned(), lead), column.days(&table, steps, gauges[id])?))
        };
        Ok(Self { flows_m3s: groups.into_iter().map(series).collect::<Result<_>>()?, warning })
    }

    /// An ensemble counts with its mean.
    fn from_fews(all: &[PiSeries], gauges: &HashMap<&str, &Gauge>) -> std::result::Result<Self, String> {
        let (hints, mut members) = (Hints::default(), HashMap::<_, BTreeMap<Date, Vec<f32>>>::new());
        for series in all.iter().filter(|series| {
            series.variable(&hints) == Some(Variable::Discharge)
                && series.is_modelled()
                && !series.is_quantile()
        }) {
            let Some(gauge) = gauges.get(series.header.location_id.as_str()) else { continue };
            let issue_date = series.issue_date()?;
            for (day, flow) in series.daily(Variable::Discharge, gauge, &hints, &mut Vec::new())?.0.days() {
                let lead = issue_date
                    .map(|issued| usize::try_from(days_between(issued, day) + 1).unwrap_or(usize::MAX));
                members.entry((gauge.id.clone(), lead)).or_default().entry(day).or_default().push(flow);
            }
        }
        if members.is_empty() {
            return Err("it has no whole day of modelled flow at any of the gauges scored".into());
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

    pub fn flow_m3s(&self, gauge_id: &str, lead_days: usize) -> Option<&Series> {
        [Some(lead_days), None].into_iter().find_map(|lead| self.flows_m3s.get(&(gauge_id.to_owned(), lead)))
    }
}
