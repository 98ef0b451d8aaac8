//! Another model's flows, to be scored beside ours.

use std::collections::{BTreeMap, HashMap};

use gauges::{Date, Gauge, LEAD_DAYS, Series};

use crate::{
    Result, Spelling, TextFile,
    quantity::MODELLED_FLOW,
    series::{GAUGE_NAMES, daily_values},
    table::{Row, Table, is_named},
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
    pub fn read(file: &TextFile, gauges: &[Gauge]) -> Result<Self> {
        let expected = "gauge_id, date, discharge_m3s and optionally lead_days";
        let is_known = |heading: &str| {
            is_named(heading, &GAUGE_NAMES)
                || is_named(heading, &DATE_NAMES)
                || MODELLED_FLOW.is_heading(heading)
        };
        let table = Table::read(file, Spelling::default(), expected, is_known)?;
        let absent = || table.error(table.header_line, format!("expected the columns {expected}"));
        let named = |what, names: &[&str]| table.column(what, |heading| is_named(heading, names));
        let (ids, leads) = (named("gauge", &GAUGE_NAMES)?.ok_or_else(absent)?, named("lead", &["leaddays"])?);

        let gauges: HashMap<&str, &Gauge> = gauges.iter().map(|gauge| (gauge.id.as_str(), gauge)).collect();
        let mut groups: BTreeMap<_, Vec<(&Row, Date)>> = BTreeMap::new();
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
                groups.entry((row.text(ids), leads.map(lead).transpose()?)).or_default().push((row, date));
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
                &table.rows[0],
                ids,
                "is none of the gauges scored, and no other row is",
            ));
        }
        let series = |((id, lead), rows): ((&str, _), Vec<_>)| {
            let column = MODELLED_FLOW.find(&table, None, Some(gauges[id].area_km2))?.ok_or_else(absent)?;
            Ok(((id.to_owned(), lead), daily_values(&table, &column, &rows)?))
        };
        Ok(Self { flows_m3s: groups.into_iter().map(series).collect::<Result<_>>()?, warning })
    }

    pub fn flow_m3s(&self, gauge_id: &str, lead_days: usize) -> Option<&Series> {
        [Some(lead_days), None].into_iter().find_map(|lead| self.flows_m3s.get(&(gauge_id.to_owned(), lead)))
    }
}
