//! The units that a file states: in a heading, or in the rows above its header.

use gauges::{Unit, Variable, words::key};

use super::Quantity;
use crate::table::{Table, UNIT_NAMES};

/// More words than these are prose, and no label.
const MAX_WORDS: usize = 60;

/// What a text may give as a unit: all that stands in brackets, or else its last words, the longest run first.
pub fn stated_units(text: &str) -> Vec<&str> {
    let bracketed: Vec<&str> =
        text.split(['(', '[']).skip(1).filter_map(|rest| rest.split([')', ']']).next()).collect();
    if bracketed.is_empty() {
        text.match_indices([' ', '_']).take(MAX_WORDS).map(|(at, _)| &text[at + 1..]).collect()
    } else {
        bracketed
    }
}

fn lines(table: &Table) -> impl Iterator<Item = String> {
    let words = table
        .preamble
        .iter()
        .map(|cells| cells.iter().flat_map(|cell| cell.split_whitespace()).collect::<Vec<_>>());
    words.filter(|words| words.len() <= MAX_WORDS).map(|words| words.join(" "))
}

/// What follows the word in a line like `Unit: m3/s`.
fn labelled_unit(line: &str) -> Option<&str> {
    let mut words = line.split_inclusive([' ', ':', '=']);
    let label = words.by_ref().position(|word| UNIT_NAMES.contains(&key(word).as_str()))?;
    let rest = &line[line.len() - words.map(str::len).sum::<usize>()..];
    Some(rest.trim_start_matches([' ', ':', '=']).trim_start_matches("of measure")).filter(|_| label < 3)
}

/// From a legend of the column, from a title like `Daily flow (m3/s)`, or, if the table holds nothing else,
/// from a line that gives the unit.
pub fn unit_above(table: &Table, quantity: Quantity, heading: &str, is_alone: bool) -> Option<Unit> {
    let in_legend = |line: String| {
        let start = line.trim_start_matches(|c: char| !c.is_alphabetic());
        let legend = start.strip_prefix(heading).filter(|rest| rest.starts_with([' ', ':', '=']))?;
        stated_units(legend).into_iter().find_map(|text| Unit::of(quantity.variable, text))
    };
    // A number after it makes it a fact about the station, as in `Warning level (m): 2.5`.
    let in_title = |line: String| {
        let end = line.find([')', ']']).map_or(line.len(), |bracket| bracket + 1);
        let is_fact = line[end..].trim_start_matches([' ', ':', '=']).parse::<f64>().is_ok();
        let starts = line[..end].match_indices(' ').map(|(at, _)| at + 1).chain([0]).filter(|_| !is_fact);
        starts
            .map(|start| &line[start..end])
            .filter(|title| title.bytes().take(3).all(|byte| byte.is_ascii_alphabetic()))
            .find_map(|title| quantity.unit_in(title))
    };
    let labelled = |line: String| Unit::of(quantity.variable, labelled_unit(&line).filter(|_| is_alone)?);
    lines(table)
        .find_map(in_legend)
        .or_else(|| lines(table).find_map(labelled))
        .or_else(|| lines(table).find_map(in_title))
}

/// For values under no name: the one variable that the rows above the header name. Temperature is left out, since it
/// is as often the water's.
pub fn variable_above(table: &Table) -> Option<Quantity> {
    let text = lines(table).collect::<Vec<_>>().join(" ");
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3 && *word != "height").collect();
    let mut named = [Variable::Discharge, Variable::Level, Variable::Precipitation]
        .map(Quantity::of)
        .into_iter()
        .filter(|quantity| words.iter().any(|word| quantity.is_name(word)))
        .filter(|&quantity| unit_above(table, quantity, "\n", true).is_some());
    let has_flow_unit = || lines(table).any(|line| labelled_unit(&line).is_some_and(Unit::is_flow));
    named
        .next()
        .filter(|_| named.next().is_none())
        .or_else(|| has_flow_unit().then(|| Quantity::of(Variable::Discharge)))
}
