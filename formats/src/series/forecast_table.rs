//! Reads a table of forecasts: a row for each gauge, issue date, lead and member, with weather or a flow.

use std::collections::{BTreeMap, BTreeSet};

use gauges::{
    Date, Gauge, MAX_HORIZON_DAYS, Variable, days_between,
    steps::{Stamp, Steps},
    valid_date,
};

use super::Reader;
use crate::{
    ReadOptions, Result, StepOptions,
    quantity::{Column, MODELLED_FLOW, Quantity},
    table::{Row, Table, is_named, name_and_brackets},
};

const ISSUE_NAMES: [&str; 6] =
    ["issuedate", "issuetime", "issued", "initdate", "inittime", "forecastreferencetime"];
const LEAD_NAMES: [&str; 5] = ["leaddays", "leadday", "lead", "leadtimedays", "leadtime"];
const VALID_NAMES: [&str; 3] = ["validdate", "validtime", "date"];
const MEMBER_NAMES: [&str; 4] = ["member", "ensemblemember", "memberid", "realization"];
const EXPECTED: &str =
    "a forecast needs the columns issue_date and lead_days, and precipitation_mm or discharge_m3s";

pub(super) fn is_forecast_heading(heading: &str) -> bool {
    is_named(heading, &ISSUE_NAMES) || is_named(heading, &LEAD_NAMES)
}

/// A record of observations may have a column like `issued` or `lead` too, but not both.
pub(super) fn is_forecast(table: &Table) -> bool {
    let has = |names: &[&str]| table.headings.iter().any(|heading| is_named(heading, names));
    has(&[ISSUE_NAMES[0], LEAD_NAMES[0]]) || has(&ISSUE_NAMES) && (has(&LEAD_NAMES) || has(&VALID_NAMES[..2]))
}

/// Where one row's values belong.
#[derive(Clone, Copy)]
struct Slot<'t> {
    row: Row<'t>,
    source: &'t str,
    issue_date: Date,
    member: Option<u32>,
    lead_days: usize,
}

/// The value and the line of each lead.
type Leads = BTreeMap<usize, (f32, usize)>;
/// By source, issue date and member.
type Forecasts<'t> = BTreeMap<(&'t str, Date, Option<u32>), Leads>;

impl<'a> Reader<'a> {
    /// `gauge_of` gives a row's gauge, or `None` if the row is to be left out.
    pub(super) fn read_forecasts(
        &mut self,
        table: &Table,
        gauge_of: impl Fn(Row) -> Result<Option<&'a Gauge>>,
    ) -> Result<()> {
        let options = self.options;
        let quantities =
            [Quantity::of(Variable::Precipitation), Quantity::of(Variable::Temperature), MODELLED_FLOW];
        let found = quantities.iter().filter_map(|quantity| quantity.find(table, options.read).transpose());
        let columns: Vec<Column> = found.collect::<Result<_>>()?;
        if columns.iter().all(|column| column.variable() == Variable::Temperature) {
            return Err(table.error(table.header_line, EXPECTED));
        }
        table.check_widths(columns.iter().map(|column| column.index).max().unwrap_or(0))?;

        let (mut by_gauge, mut later_rows) = (BTreeMap::<&str, (&Gauge, Vec<Slot>)>::new(), 0);
        for slot in slots(table, options.source)? {
            match gauge_of(slot.row)? {
                Some(_) if slot.lead_days > MAX_HORIZON_DAYS => later_rows += 1,
                Some(gauge) => by_gauge.entry(&gauge.id).or_insert((gauge, Vec::new())).1.push(slot),
                None => {}
            }
        }
        // Running totals start again with each forecast, so they are handled here and not as those of a series.
        let step = StepOptions { steps: Some(Steps::Each), ..options.read.step };
        let (read, mut all) = (ReadOptions { step, ..options.read.clone() }, Vec::new());
        for (gauge, slots) in by_gauge.into_values() {
            for column in &columns {
                let cell = |slot: &Slot<'_>| Stamp::start_of(valid_date(slot.issue_date, slot.lead_days));
                let cells = slots.iter().map(|slot| (slot.row, column.index, cell(slot)));
                let steps =
                    column.steps(table, &cells, slots.len(), gauge, &read, &mut self.file.warnings)?;
                let values = slots.iter().zip(steps).map(|(slot, step)| (*slot, step.value as f32));
                all.push((gauge, column.variable(), forecasts(table, column, values)?));
            }
        }
        let rain = all.iter().filter(|(_, variable, _)| *variable == Variable::Precipitation);
        if options.read.step.steps.is_none() && are_running_totals(rain.flat_map(|(.., each)| each.values()))
        {
            return Err(table.error(
                table.header_line,
                "the rain never falls from one lead to the next, like a total since the forecast's start. If it is \
                 one, pass --steps running. If each value is the rain of its own day, pass --steps each",
            ));
        }
        for (gauge, variable, forecasts) in all {
            self.add_forecasts(gauge, variable, forecasts);
        }
        if self.records.is_empty() {
            return Err(table.error(table.header_line, "the forecast has no values"));
        }
        if later_rows > 0 {
            self.file.notes.push(format!("rows after lead {MAX_HORIZON_DAYS} are left out: {later_rows}"));
        }
        if columns
            .iter()
            .map(Column::variable)
            .filter(|variable| variable.is_weather())
            .eq([Variable::Precipitation])
        {
            self.file.warnings.push(
                "the forecast has no temperature, so that of the day before its issue date will be used"
                    .into(),
            );
        }
        self.file.notes.extend(columns.iter().map(Column::note).chain(table.notes.iter().cloned()));
        Ok(())
    }

    fn add_forecasts(&mut self, gauge: &'a Gauge, variable: Variable, forecasts: Forecasts) {
        let is_running =
            variable == Variable::Precipitation && self.options.read.step.steps == Some(Steps::Running);
        for ((source, issue_date, member), leads) in forecasts {
            let (record, last_lead) = (self.record(gauge), leads.keys().last().copied().unwrap_or(0));
            let at = |lead| leads.get(&lead).map_or(f32::NAN, |&(value, _)| value);
            // `clamp` keeps a NaN, and `max` would make it a dry day.
            let of_day = |lead| (at(lead) - at(lead - 1)).clamp(0.0, f32::MAX);
            let values =
                (1..=last_lead).map(|lead| if is_running && lead > 1 { of_day(lead) } else { at(lead) });
            if variable == Variable::Discharge {
                let flows = record.other_models.entry(source.to_owned()).or_default();
                flows.forecasts.entry(issue_date).or_default().push(values.collect());
            } else {
                let series = gauges::Series::new(issue_date, values.collect());
                record.insert_forecast(source, issue_date, member, variable, &series);
            }
        }
    }
}

/// Whether no wet lead is followed by a drier one, although there are enough of them.
fn are_running_totals<'l>(rain_mm: impl Iterator<Item = &'l Leads>) -> bool {
    const WET_MM: f32 = 1.0;
    const ROUNDING_MM: f32 = 0.15;
    const ENOUGH_LEADS: usize = 5;
    let pairs = rain_mm.flat_map(|leads| leads.values().zip(leads.values().skip(1)));
    let mut wet = pairs.filter(|((before, _), _)| *before >= WET_MM);
    let count =
        wet.try_fold(0, |count, ((before, _), (mm, _))| (*mm >= before - ROUNDING_MM).then_some(count + 1));
    count >= Some(ENOUGH_LEADS)
}

/// Groups the values that are not missing. Two different values for one lead are an error.
fn forecasts<'t>(
    table: &Table,
    column: &Column,
    values: impl Iterator<Item = (Slot<'t>, f32)>,
) -> Result<Forecasts<'t>> {
    let mut all = Forecasts::new();
    for (Slot { row, source, issue_date, member, lead_days }, value) in
        values.filter(|(_, value)| !value.is_nan())
    {
        let leads = all.entry((source, issue_date, member)).or_default();
        let &mut (first, line) = leads.entry(lead_days).or_insert((value, row.line));
        if first != value {
            return Err(table.cell_error(
                row,
                column.index,
                format!(
                    "is a second value for lead {lead_days} of the forecast of {issue_date}, after line {line}. Give \
                     one value for each day, and number an ensemble's members in a column named member"
                ),
            ));
        }
    }
    Ok(all)
}

fn slots<'t>(table: &'t Table, default_source: &'t str) -> Result<Vec<Slot<'t>>> {
    let absent = || table.error(table.header_line, EXPECTED);
    let issue_dates = table.dates(table.first_named("issue date", &ISSUE_NAMES)?.ok_or_else(absent)?)?;
    let lead_column = table.first_named("lead", &LEAD_NAMES)?;
    let valid_dates =
        table.first_named("valid date", &VALID_NAMES)?.map(|column| table.dates(column)).transpose()?;
    let (sources, members) = (table.first_named("source", &["source"])?, member_numbers(table)?);
    let slot = |(index, row): (usize, Row<'t>)| {
        let issue_date = issue_dates[index];
        let by_date = valid_dates.as_ref().map(|dates| days_between(issue_date, dates[index]) + 1);
        let written = lead_column.map(|column| whole_number(table, row, column)).transpose()?;
        let refuse =
            |cause: String| Err(table.error(row.line, format!("{cause}. Lead 1 is the issue date itself")));
        let lead_days = match (written.or(by_date).ok_or_else(absent)?, by_date) {
            (lead @ ..1, _) => {
                return refuse(format!("the row has lead {lead}, but a forecast starts at lead 1"));
            }
            (lead, Some(by_date)) if lead != by_date => {
                return refuse(format!("the row has lead {lead}, but its dates give lead {by_date}"));
            }
            (lead, _) => lead as usize,
        };
        let source = sources.map(|column| row.text(column)).filter(|name| !name.is_empty());
        let member = members.as_ref().map(|numbers| numbers[index]);
        Ok(Slot { row, source: source.unwrap_or(default_source), issue_date, member, lead_days })
    };
    let slots: Vec<Slot> = table.rows.iter().enumerate().map(slot).collect::<Result<_>>()?;
    if let Some(heading) = lead_column.map(|column| &table.headings[column])
        && !counts_days(heading, slots.iter().map(|slot| slot.lead_days).max().unwrap_or(0))
    {
        let cause = "the leads may not count days. Give one row for each day, and name the column lead_days";
        return Err(table.error(table.header_line, cause));
    }
    if let Some(first) = slots.iter().min_by_key(|slot| slot.lead_days).filter(|slot| slot.lead_days > 1) {
        return Err(table.error(
            first.row.line,
            format!(
                "the first lead is {}, but a forecast must start at lead 1, which is its issue date. Leads count \
                 days. If the first day is the day after the run, give that day as the issue date",
                first.lead_days
            ),
        ));
    }
    Ok(slots)
}

/// Leads without a unit that go on much longer than weather forecasts do are probably hours.
fn counts_days(heading: &str, last_lead: usize) -> bool {
    let (name, brackets) = name_and_brackets(heading);
    match brackets.trim_matches(|c: char| !c.is_alphabetic()) {
        "" => name.to_lowercase().contains("day") || last_lead <= MAX_HORIZON_DAYS + 2,
        unit => is_named(unit, &["d", "day", "days"]),
    }
}

fn whole_number(table: &Table, row: Row, column: usize) -> Result<i64> {
    let number = table.number(row, column)?.filter(|number| number.fract() == 0.0);
    Ok(number.ok_or_else(|| table.cell_error(row, column, "is not a whole number of days"))? as i64)
}

/// Each row's member. Members with names, like `control` or `p01`, are numbered in the order of their names.
fn member_numbers(table: &Table) -> Result<Option<Vec<u32>>> {
    let Some(column) = table.first_named("member", &MEMBER_NAMES)? else { return Ok(None) };
    let names = || table.rows.iter().map(|row| row.text(column));
    let distinct: Vec<&str> = names().collect::<BTreeSet<_>>().into_iter().collect();
    let numbered = names().map(|name| name.parse::<u16>().ok().map(u32::from)).collect::<Option<_>>();
    let by_name = || names().map(|name| distinct.partition_point(|other| *other < name) as u32).collect();
    Ok((distinct != [""]).then(|| numbered.unwrap_or_else(by_name)))
}
