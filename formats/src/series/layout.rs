//! Finds where a table keeps its series: in columns, in rows that name their parameter, or across the days of
//! a month or the months of a year.

use gauges::{Gauge, Unit, Variable};

use super::{
    spread::Spread,
    unknown::{MAIN_VARIABLES, infer_quantity, no_dates_error, no_values_error, unknown_column_message},
};
use crate::{
    ReadOptions, Result,
    error::quoted,
    quantity::{Column, Convention, DAILY, Label, Quantity, variable_above},
    table::{
        PARAMETER_NAMES, Table, TimeColumns, UNIT_NAMES, VALUE_NAMES, column_called, flag, is_named,
        name_and_brackets,
    },
};

/// A column with more distinct values than this cannot be a column of parameters.
const MAX_PARAMETERS: usize = 200;

pub struct SeriesColumns<'a, 'g> {
    pub column: Column,
    pub spread: Spread,
    /// Set if the heading names a gauge.
    pub gauge: Option<&'g Gauge>,
    /// If set, the series has only the rows with this text in the parameter column.
    pub parameter: Option<&'a str>,
}

pub struct Layout<'a, 'g> {
    pub time_columns: TimeColumns,
    pub series: Vec<SeriesColumns<'a, 'g>>,
    pub parameters: Option<usize>,
    /// A message, with advice, for each parameter that was not recognised.
    pub left_out: Vec<String>,
}

/// Whether a cell is a known heading of a series table. This separates the header from a title.
pub fn is_series_heading(heading: &str) -> bool {
    TimeColumns::is_heading(heading)
        || is_named(heading, &VALUE_NAMES)
        || DAILY.iter().any(|quantity| quantity.is_heading(heading))
}

impl<'a, 'g> Layout<'a, 'g> {
    /// `gauge_of` returns the gauge that a heading names, and whether to import it.
    pub fn of(
        table: &'a Table,
        options: &ReadOptions,
        gauge_of: impl Fn(&str) -> Option<(&'g Gauge, bool)>,
    ) -> Result<Self> {
        let spread = Spread::find(table, |heading| gauge_of(heading).is_some());
        let time_columns = table.time_columns_without(
            spread.as_ref().map(|(spread, _)| if matches!(spread, Spread::Months(_)) { 1 } else { 2 }),
        )?;
        let time_columns =
            time_columns.ok_or_else(|| no_dates_error(table, spread.as_ref().map(|found| &found.0)))?;
        if matches!(&spread, Some((Spread::Months(columns), _)) if !columns.is_sorted()) {
            let cause = "its months do not start with January, so a row may span two years; give it by calendar years";
            return Err(table.error(table.header_line, cause));
        }
        let mut layout = Self { time_columns, series: Vec::new(), parameters: None, left_out: Vec::new() };
        let mut named: Vec<(Option<Quantity>, Label)> = Vec::new();
        if let Some((spread, name)) = &spread {
            // The user renames all the spread columns at once, by their shared name or as `value`.
            let first = spread.columns()[0];
            let name = table.format.renaming([*name, "value"]).unwrap_or(name);
            let written = if name.is_empty() { "value" } else { name };
            let label = Label { index: first, written: written.into(), name: name.into(), is_alone: true };
            named.push((DAILY.into_iter().find(|quantity| quantity.is_heading(name)), label));
        } else {
            for quantity in DAILY {
                named
                    .extend(quantity.index_in(table)?.map(|index| (Some(quantity), Label::of(table, index))));
            }
            for (index, heading) in table.headings.iter().enumerate() {
                if let Some((gauge, true)) = gauge_of(heading) {
                    layout.add_gauge(table, index, gauge, options)?;
                }
            }
            if named.is_empty() && layout.series.is_empty() {
                let values = table.first_named("values", &VALUE_NAMES)?;
                named.push((
                    None,
                    Label::of(table, values.ok_or_else(|| no_values_error(table, &layout.time_columns))?),
                ));
            }
        }
        let is_alone = named.len() == 1;
        layout.parameters = table.first_named("parameter", &PARAMETER_NAMES)?.filter(|_| is_alone);
        for (quantity, label) in named {
            let label = Label { is_alone, ..label };
            let spread = spread.as_ref().map_or(Spread::One(label.index), |found| found.0.clone());
            if let Some(parameters) = layout.parameters {
                layout.add_parameters(table, parameters, (quantity, &label), &spread, options)?;
            } else {
                let quantity = quantity.or_else(|| infer_quantity(table, &label, options));
                let is_spread = !matches!(spread, Spread::One(_));
                let renaming = |new: &str| {
                    if is_spread {
                        flag("column", &format!("value={new}"))
                    } else {
                        table.renaming(label.index, new)
                    }
                };
                let quantity = quantity.ok_or_else(|| {
                    table.error(
                        table.header_line,
                        unknown_column_message(&column_called(&label.written), &label.written, renaming),
                    )
                })?;
                let column = Column::new(table, quantity, &label, options)?;
                layout.series.push(SeriesColumns { column, spread, gauge: None, parameter: None });
            }
        }
        layout.refuse_mixed_systems(table, options)?;
        Ok(layout)
    }

    fn add_gauge(
        &mut self,
        table: &Table,
        index: usize,
        gauge: &'g Gauge,
        options: &ReadOptions,
    ) -> Result<()> {
        let heading = &table.headings[index];
        let unit =
            if [&gauge.id, &gauge.name].contains(&heading) { "" } else { name_and_brackets(heading).1 };
        let mut fitting: Vec<Variable> = MAIN_VARIABLES
            .into_iter()
            .filter(|&variable| unit.is_empty() || Unit::of(variable, unit).is_some())
            .collect();
        // A length could be a level or rain. Inches are read as rain, and any other length as a level.
        let is_length = fitting == [Variable::Level, Variable::Precipitation];
        if is_length && options.level_unit.is_none() && options.precipitation_unit.is_none() {
            let is_inches = Unit::of(Variable::Level, unit) == Unit::of(Variable::Level, "inches");
            fitting.remove(usize::from(!is_inches));
        } else if fitting.len() > 1 {
            fitting.retain(|&variable| options.unit(variable).1.is_some());
        }
        let from_preamble = || variable_above(table).filter(|_| unit.is_empty());
        let Some(quantity) =
            (if let [variable] = fitting[..] { Some(Quantity::of(variable)) } else { from_preamble() })
        else {
            let cause = "is a gauge; say what it holds with just one of --flow-unit, --level-unit, --precipitation-unit and --temperature-unit";
            return Err(table.error(table.header_line, format!("column {} {cause}", quoted(heading))));
        };
        // The gauge's name is replaced, because it may end in something that looks like a unit.
        let written = format!("{} {unit}", quantity.name()).trim().to_owned();
        let mut column = Column::new(
            table,
            quantity,
            &Label { index, name: written.clone(), written, is_alone: true },
            options,
        )?;
        column.heading.clone_from(heading);
        self.series.push(SeriesColumns {
            column,
            spread: Spread::One(index),
            gauge: Some(gauge),
            parameter: None,
        });
        Ok(())
    }

    /// Adds a series for each parameter. It overrides the heading, so a level is never read as a flow.
    fn add_parameters(
        &mut self,
        table: &'a Table,
        parameters: usize,
        (from_heading, values): (Option<Quantity>, &Label),
        spread: &Spread,
        options: &ReadOptions,
    ) -> Result<()> {
        let mut texts: Vec<&str> = Vec::new();
        for row in table.rows.iter() {
            if !texts.contains(&row.text(parameters)) {
                texts.push(row.text(parameters));
            }
            if texts.len() > MAX_PARAMETERS {
                return Err(table.cell_error(
                    row,
                    parameters,
                    format!(
                        "is one of more than {MAX_PARAMETERS} parameters; if they are none, pass {}",
                        table.renaming(parameters, "")
                    ),
                ));
            }
        }
        let (units, convention) = (table.first_named("unit", &UNIT_NAMES)?, Convention::of(table));
        for &text in &texts {
            let rows = table.rows.iter().filter(|row| row.text(parameters) == text);
            let unit =
                units.map(|column| table.one_unit(column, rows)).transpose()?.filter(|unit| !unit.is_empty());
            let with_unit = |name: &str| {
                unit.map_or_else(
                    || format!("{name} {}", name_and_brackets(&values.written).1),
                    |unit| format!("{name} ({unit})"),
                )
                .trim()
                .to_owned()
            };
            let full = format!("{} {text}", table.written[parameters]);
            let renamed = table.format.renaming([text, &full]).or_else(|| convention.name(&full));
            let name = renamed.unwrap_or(text);
            let recognised =
                DAILY.into_iter().find(|quantity| quantity.is_name(name) || quantity.is_heading(name));
            let written = with_unit(if text.contains(char::is_alphabetic) { text } else { &full });
            let mut label =
                Label { written, name: renamed.map_or_else(|| with_unit(text), String::from), ..*values };
            // An unknown name could mean a maximum or a forecast, so its unit alone does not identify it.
            let sole = || {
                from_heading
                    .or_else(|| infer_quantity(table, &label, options).filter(|_| text.is_empty()))
                    .filter(|_| texts.len() == 1)
            };
            match recognised.or_else(sole) {
                _ if renamed == Some("") => {}
                Some(quantity) => {
                    if from_heading.is_some_and(|from_heading| from_heading.variable == quantity.variable)
                        && renamed.is_none_or(|name| quantity.is_name(name))
                        || recognised.is_none()
                    {
                        label.name.clone_from(&values.name);
                    }
                    let column = Column::new(table, quantity, &label, options)?;
                    self.series.push(SeriesColumns {
                        column,
                        spread: spread.clone(),
                        gauge: None,
                        parameter: Some(text),
                    });
                }
                None => {
                    let renaming = |new: &str| {
                        if text.is_empty() {
                            table.renaming(values.index, new)
                        } else {
                            flag("column", &format!("{full}={new}"))
                        }
                    };
                    self.left_out.push(unknown_column_message(
                        &format!(
                            "the parameter {} in column {}",
                            quoted(text),
                            quoted(&table.written[parameters])
                        ),
                        &label.written,
                        renaming,
                    ));
                }
            }
        }
        Ok(())
    }

    /// Refuses rain without a unit next to temperatures in °F, because such rain is probably in inches.
    fn refuse_mixed_systems(&self, table: &Table, options: &ReadOptions) -> Result<()> {
        let columns = || self.series.iter().map(|wanted| &wanted.column);
        let rain =
            columns().find(|column| column.variable() == Variable::Precipitation && column.is_unit_assumed());
        let is_fahrenheit = |column: &Column| Some(column.unit) == Unit::of(column.variable(), "°F");
        let Some(rain) = rain.filter(|_| columns().any(is_fahrenheit)) else {
            return Ok(());
        };
        let units: Vec<Unit> =
            ["inches", "mm"].iter().filter_map(|name| Unit::of(Variable::Precipitation, name)).collect();
        let cause = format!(
            "{} states no unit, and beside temperatures in °F it is likelier in inches than in mm; pass {}",
            rain.description(),
            rain.advice(table, options, &units)
        );
        Err(table.error(table.header_line, cause))
    }
}
