//! The units that a file states: in a heading, or in the rows above its header.

use gauges::{Unit, Variable, names::key};

use super::Quantity;
use crate::{
    dates::YEARS,
    table::{Table, UNIT_NAMES, numbers::is_number},
};

/// A line with more words than this is prose, and not a label.
const MAX_WORDS: usize = 60;
/// A line with a word that starts like this gives the unit of something else: the station's height, a
/// statistic, or the values before a conversion.
const OTHER_WORDS: [&str; 16] = [
    "conver",
    "multipl",
    "divid",
    "original",
    "factor",
    "annual",
    "monthly",
    "elevation",
    "altitud",
    "zero",
    "nullpunkt",
    "pegelnull",
    "warning",
    "danger",
    "alert",
    "threshold",
];
const VALUE_WORDS: [&str; 6] = ["values", "data", "werte", "angaben", "valeurs", "valores"];

/// Lists the parts of a text that could be a unit: those in brackets, or else its last words, longest first.
pub fn stated_units(text: &str) -> Vec<&str> {
    let bracketed: Vec<&str> =
        text.split(['(', '[']).skip(1).filter_map(|rest| rest.split([')', ']']).next()).collect();
    if bracketed.is_empty() {
        text.match_indices([' ', '_']).take(MAX_WORDS).map(|(at, _)| &text[at + 1..]).collect()
    } else {
        bracketed
    }
}

/// The lines of the preamble that could describe the table's values.
fn lines(table: &Table) -> impl Iterator<Item = String> {
    let words = table
        .preamble
        .iter()
        .map(|cells| cells.iter().flat_map(|cell| cell.split_whitespace()).collect::<Vec<_>>());
    let is_of_others = |word: &&str| OTHER_WORDS.iter().any(|start| key(word).starts_with(start));
    words
        .filter(move |words| words.len() <= MAX_WORDS && !words.iter().any(is_of_others))
        .map(|words| words.join(" "))
}

/// Lists the possible units in a sentence: in brackets, after `in`, or alone after a colon.
fn units_in_prose(line: &str) -> impl Iterator<Item = &str> {
    stated_units(line).into_iter().filter(move |text| {
        let before = line.strip_suffix(text).unwrap_or_default().trim_end();
        before.is_empty() || [" in", " en", " em", ":", "="].iter().any(|end| before.ends_with(end))
    })
}

/// The text after the label in a line like `Unit: m3/s`, `Unit symbol: cumec` or `All values in cm`.
fn labelled_units(line: &str) -> impl Iterator<Item = &str> {
    let is_label = |word: &str| {
        let word = key(word);
        UNIT_NAMES.iter().any(|name| word.contains(name)) || VALUE_WORDS.contains(&word.as_str())
    };
    let ends = line.match_indices([' ', ':', '=']).map(|(at, _)| line.split_at(at + 1));
    // A number before the unit is a scale factor or a property of the station, so the search stops there.
    let ends = ends.take_while(|(start, _)| !start.contains(|c: char| c.is_ascii_digit()));
    ends.filter(move |(start, _)| start.split([' ', ':', '=']).take(3).any(is_label)).map(|(_, unit)| unit)
}

/// Finds a unit above the header: in the column's legend, a unit line, or a title like `Daily flow (m3/s)`.
pub fn unit_above(table: &Table, quantity: Quantity, heading: &str, is_alone: bool) -> Option<Unit> {
    let unit = |text: &str| Unit::of(quantity.variable, text);
    let in_legend = |line: String| {
        let start = line.trim_start_matches(|c: char| !c.is_alphabetic());
        let legend = start.strip_prefix(heading).filter(|rest| rest.starts_with([' ', ':', '=']))?;
        units_in_prose(legend).filter(|_| !is_station_property(legend)).find_map(unit)
    };
    // If the table has several series, a unit of length could belong to any of them.
    let labelled = |line: String| {
        labelled_units(&line)
            .filter(|text| is_alone || Unit::of(Variable::Precipitation, text).is_none())
            .find_map(unit)
    };
    let in_title = |line: String| {
        let end = line.find([')', ']']).map_or(line.len(), |bracket| bracket + 1);
        let titles =
            line[..end].match_indices(' ').map(|(at, _)| at + 1).chain([0]).map(|start| &line[start..end]);
        let mut titles = titles.filter(|title| title.bytes().take(3).all(|byte| byte.is_ascii_alphabetic()));
        let of_flow = || units_in_prose(&line).filter(|text| Unit::is_flow(text)).find_map(unit);
        titles
            .find_map(|title| quantity.unit_in(title))
            .or_else(of_flow)
            .filter(|_| !is_station_property(&line))
    };
    lines(table)
        .find_map(in_legend)
        .or_else(|| lines(table).find_map(labelled))
        .or_else(|| lines(table).find_map(in_title))
}

/// Whether a line gives a property of the station, like `Warning level (m): 2.5` or `Mean flow 12 m3/s`.
fn is_station_property(line: &str) -> bool {
    let words: Vec<&str> = line.split([' ', ':', '=']).filter(|word| !word.is_empty()).collect();
    let is_amount = |word: &str| is_number(word) && !word.parse().is_ok_and(|year| YEARS.contains(&year));
    let after_unit = line
        .split_once([')', ']'])
        .and_then(|(_, after)| after.split([' ', ':', '=']).find(|word| !word.is_empty()));
    match words[..] {
        _ if after_unit.is_some_and(is_amount) => true,
        [.., last] if is_amount(last) => true,
        [.., word, number, unit] => {
            is_amount(number) && Unit::is_any(unit) && !["in", "en"].contains(&word) && !word.starts_with('(')
        }
        _ => false,
    }
}

/// Finds the only variable that the preamble names with a unit, for a column without a name. Temperature is
/// excluded, because it is often the water temperature.
pub fn variable_above(table: &Table) -> Option<Quantity> {
    let text = lines(table).collect::<Vec<_>>().join(" ");
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3 && *word != "height").collect();
    let is_match = |quantity: &Quantity| {
        let unit = unit_above(table, *quantity, "\n", true);
        unit.is_some_and(|unit| {
            unit.variable() == Variable::Discharge && !unit.is_depth()
                || words.iter().any(|word| quantity.is_name(word))
        })
    };
    let mut named = [Variable::Discharge, Variable::Level, Variable::Precipitation]
        .map(Quantity::of)
        .into_iter()
        .filter(is_match);
    named.next().filter(|_| named.next().is_none())
}
