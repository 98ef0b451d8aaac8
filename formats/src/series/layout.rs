//! Where a table keeps its series: each in a column, in rows that name their parameter, or across the days
//! of a month or the months of a year.

use gauges::{Gauge, Unit, Variable};

use super::{
    spread::Spread,
    unknown::{MAIN, implied, no_dates, no_values, unnamed},
};
use crate::{
    Hints, Result,
    error::quoted,
    quantity::{Column, Convention, DAILY, Label, Quantity, variable_above},
    table::{
        PARAMETER_NAMES, Table, UNIT_NAMES, VALUE_NAMES, When, column_called, flag, is_named,
        name_and_brackets,
    },
};

/// More than these are no parameters.
const MAX_PARAMETERS: usize = 200;

pub struct Wanted<'a, 'g> {
    pub column: Column,
    pub spread: Spread,
    /// Set if its heading names one.
    pub gauge: Option<&'g Gauge>,
    /// Set if it has only the rows with this text in the column of parameters.
    pub parameter: Option<&'a str>,
}

pub struct Layout<'a, 'g> {
    pub when: When,
    pub series: Vec<Wanted<'a, 'g>>,
    pub parameters: Option<usize>,
    /// With the advice for each.
    pub left_out: Vec<String>,
}

/// A heading that tells a table of series from its title.
pub fn is_series_heading(heading: &str) -> bool {
    When::is_heading(heading)
        || is_named(heading, &VALUE_NAMES)
        || DAILY.iter().any(|quantity| quantity.is_heading(heading))
}

impl<'a, 'g> Layout<'a, 'g> {
    /// `gauge_of` gives the gauge that a heading names, and whether that is wanted.
    pub fn of(
        table: &'a Table,
        hints: &Hints,
        gauge_of: impl Fn(&str) -> Option<(&'g Gauge, bool)>,
    ) -> Result<Self> {
        let spread = Spread::find(table, |heading| gauge_of(heading).is_some());
        let when = table.when_without(
            spread.as_ref().map(|(spread, _)| if matches!(spread, Spread::Months(_)) { 1 } else { 2 }),
        )?;
        let when = when.ok_or_else(|| no_dates(table, spread.as_ref().map(|found| &found.0)))?;
        if matches!(&spread, Some((Spread::Months(columns), _)) if !columns.is_sorted()) {
            let cause = "its months do not start with January, so a row may span two years; give it by calendar years";
            return Err(table.error(table.header_line, cause));
        }
        let mut layout = Self { when, series: Vec::new(), parameters: None, left_out: Vec::new() };
        let mut named: Vec<(Option<Quantity>, Label)> = Vec::new();
        if let Some((spread, name)) = &spread {
            // Its columns are renamed together, by the name that they share or as `value`.
            let first = spread.columns()[0];
            let name = table.spelling.renaming([*name, "value"]).unwrap_or(name);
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
                    layout.add_gauge(table, index, gauge, hints)?;
                }
            }
            if named.is_empty() && layout.series.is_empty() {
                let values = table.first_named("values", &VALUE_NAMES)?;
                named.push((None, Label::of(table, values.ok_or_else(|| no_values(table, &layout.when))?)));
            }
        }
        let is_alone = named.len() == 1;
        layout.parameters = table.first_named("parameter", &PARAMETER_NAMES)?.filter(|_| is_alone);
        for (quantity, label) in named {
            let label = Label { is_alone, ..label };
            let spread = spread.as_ref().map_or(Spread::One(label.index), |found| found.0.clone());
            if let Some(parameters) = layout.parameters {
                layout.add_parameters(table, parameters, (quantity, &label), &spread, hints)?;
            } else {
                let quantity = quantity.or_else(|| implied(table, &label, hints));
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
                        unnamed(&column_called(&label.written), &label.written, renaming),
                    )
                })?;
                let column = Column::new(table, quantity, &label, hints)?;
                layout.series.push(Wanted { column, spread, gauge: None, parameter: None });
            }
        }
        layout.refuse_mixed_systems(table, hints)?;
        Ok(layout)
    }

    fn add_gauge(&mut self, table: &Table, index: usize, gauge: &'g Gauge, hints: &Hints) -> Result<()> {
        let heading = &table.headings[index];
        let unit =
            if [&gauge.id, &gauge.name].contains(&heading) { "" } else { name_and_brackets(heading).1 };
        let mut fitting: Vec<Variable> =
            MAIN.into_iter().filter(|&own| unit.is_empty() || Unit::of(own, unit).is_some()).collect();
        // Of the lengths, only inches are usual for rain, and mm for both.
        let is_length = fitting == [Variable::Level, Variable::Precipitation];
        if is_length && hints.level_unit.is_none() && hints.precipitation_unit.is_none() {
            let is_inches = Unit::of(Variable::Level, unit).is_some_and(|unit| unit.to_string() == "inches");
            fitting.remove(usize::from(!is_inches));
        } else if fitting.len() > 1 {
            fitting.retain(|&variable| hints.unit(variable).1.is_some());
        }
        let titled = || variable_above(table).filter(|_| unit.is_empty());
        let Some(quantity) =
            (if let [variable] = fitting[..] { Some(Quantity::of(variable)) } else { titled() })
        else {
            let cause = "is a gauge; say what it holds with just one of --flow-unit, --level-unit, --precipitation-unit and --temperature-unit";
            return Err(table.error(table.header_line, format!("column {} {cause}", quoted(heading))));
        };
        // A gauge's name may end in what looks like a unit.
        let written = format!("{} {unit}", quantity.name()).trim().to_owned();
        let mut column = Column::new(
            table,
            quantity,
            &Label { index, name: written.clone(), written, is_alone: true },
            hints,
        )?;
        column.heading.clone_from(heading);
        self.series.push(Wanted { column, spread: Spread::One(index), gauge: Some(gauge), parameter: None });
        Ok(())
    }

    /// What the rows say counts before the heading, so that a level never passes for a flow.
    fn add_parameters(
        &mut self,
        table: &'a Table,
        parameters: usize,
        (headed, values): (Option<Quantity>, &Label),
        spread: &Spread,
        hints: &Hints,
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
            let renamed = table.spelling.renaming([text, &full]).or_else(|| convention.name(&full));
            let name = renamed.unwrap_or(text);
            let own = DAILY.into_iter().find(|quantity| quantity.is_name(name) || quantity.is_heading(name));
            let written = with_unit(if text.contains(char::is_alphabetic) { text } else { &full });
            let mut label =
                Label { written, name: renamed.map_or_else(|| with_unit(text), String::from), ..*values };
            // A name that we do not know may be that of a maximum or a forecast, so its unit alone is not enough.
            let sole = || {
                headed
                    .or_else(|| implied(table, &label, hints).filter(|_| text.is_empty()))
                    .filter(|_| texts.len() == 1)
            };
            match own.or_else(sole) {
                _ if renamed == Some("") => {}
                Some(quantity) => {
                    if headed.is_some_and(|headed| headed.variable == quantity.variable)
                        && renamed.is_none_or(|name| quantity.is_name(name))
                        || own.is_none()
                    {
                        label.name.clone_from(&values.name);
                    }
                    let column = Column::new(table, quantity, &label, hints)?;
                    self.series.push(Wanted {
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
                    self.left_out.push(unnamed(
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

    /// Those who measure temperature in °F measure rain in inches.
    fn refuse_mixed_systems(&self, table: &Table, hints: &Hints) -> Result<()> {
        let columns = || self.series.iter().map(|wanted| &wanted.column);
        let rain =
            columns().find(|column| column.variable() == Variable::Precipitation && column.is_unit_assumed());
        let Some(rain) = rain.filter(|_| columns().any(|column| column.unit.to_string() == "°F")) else {
            return Ok(());
        };
        let units: Vec<Unit> =
            ["inches", "mm"].iter().filter_map(|name| Unit::of(Variable::Precipitation, name)).collect();
        let cause = format!(
            "{} states no unit, and beside temperatures in °F it is likelier in inches than in mm; pass {}",
            rain.what(),
            rain.advice(table, hints, &units)
        );
        Err(table.error(table.header_line, cause))
    }
}
