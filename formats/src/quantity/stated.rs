//! The units that a file states: in a heading, or in the rows above its header.

use gauges::{Unit, Variable, words::key};

use super::Quantity;
use crate::table::{Table, UNIT_NAMES, YEARS, numbers::is_number};

/// More words than these are prose, and no label.
const MAX_WORDS: usize = 60;
/// A line with a word that starts so gives the unit of something else: the station's height, a statistic, or what the
/// values once were.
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

/// Whether it says that the values are scaled, as in `Q (m3/s) x 1000`. That can mean either way.
pub fn has_multiplier(heading: &str) -> bool {
    let heading = heading.to_lowercase().replace(' ', "");
    ["x10", "×10", "*10", ")/10", "]/10", "10^"].iter().any(|mark| heading.contains(mark))
}

/// Those that may speak of the table's own values.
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

/// In prose, a unit stands in brackets, after `in`, or alone after a colon.
fn units_in_prose(line: &str) -> impl Iterator<Item = &str> {
    stated_units(line).into_iter().filter(move |text| {
        let before = line.strip_suffix(text).unwrap_or_default().trim_end();
        before.is_empty() || [" in", " en", " em", ":", "="].iter().any(|end| before.ends_with(end))
    })
}

/// What follows the label in a line like `Unit: m3/s`, `Unit symbol: cumec` or `All values in cm`.
fn labelled_units(line: &str) -> impl Iterator<Item = &str> {
    let is_label = |word: &str| {
        let word = key(word);
        UNIT_NAMES.iter().any(|name| word.contains(name)) || VALUE_WORDS.contains(&word.as_str())
    };
    let ends = line.match_indices([' ', ':', '=']).map(|(at, _)| line.split_at(at + 1));
    // A number before the unit is a scale, or a fact about the station.
    let ends = ends.take_while(|(start, _)| !start.contains(|c: char| c.is_ascii_digit()));
    ends.filter(move |(start, _)| start.split([' ', ':', '=']).take(3).any(is_label)).map(|(_, unit)| unit)
}

/// From a legend of the column, from a line that gives the unit, or from a title like `Daily flow (m3/s)`.
pub fn unit_above(table: &Table, quantity: Quantity, heading: &str, is_alone: bool) -> Option<Unit> {
    let unit = |text: &str| Unit::of(quantity.variable, text);
    let in_legend = |line: String| {
        let start = line.trim_start_matches(|c: char| !c.is_alphabetic());
        let legend = start.strip_prefix(heading).filter(|rest| rest.starts_with([' ', ':', '=']))?;
        units_in_prose(legend).filter(|_| !is_fact(legend)).find_map(unit)
    };
    // Beside other series, a length could be that of any.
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
        titles.find_map(|title| quantity.unit_in(title)).or_else(of_flow).filter(|_| !is_fact(&line))
    };
    lines(table)
        .find_map(in_legend)
        .or_else(|| lines(table).find_map(labelled))
        .or_else(|| lines(table).find_map(in_title))
}

/// Whether it gives a number for the station, as `Warning level (m): 2.5` and `Mean flow 12 m3/s` do.
fn is_fact(line: &str) -> bool {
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

/// For values under no name: the one variable that the rows above the header name, with its unit. Temperature is
/// left out, since it is as often the water's.
pub fn variable_above(table: &Table) -> Option<Quantity> {
    let text = lines(table).collect::<Vec<_>>().join(" ");
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3 && *word != "height").collect();
    let is_it = |quantity: &Quantity| {
        let unit = unit_above(table, *quantity, "\n", true);
        unit.is_some_and(|unit| {
            Unit::is_flow(&unit.to_string()) || words.iter().any(|word| quantity.is_name(word))
        })
    };
    let mut named = [Variable::Discharge, Variable::Level, Variable::Precipitation]
        .map(Quantity::of)
        .into_iter()
        .filter(is_it);
    named.next().filter(|_| named.next().is_none())
}
