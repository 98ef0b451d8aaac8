//! A table of gauges.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
};

use gauges::Gauge;

use crate::{
    Error, Result, Spelling, TextFile,
    error::quoted,
    table::{Row, Table, is_named, key},
};

const MAX_TEXT_CHARS: usize = 200;
const ID: &[&str] = &["id", "gaugeid", "stationid", "siteid", "siteno", "code"];
const NAME: &[&str] = &["name", "gaugename", "stationname", "sitename"];
const LAT: &[&str] = &["lat", "latitude", "gaugelat"];
const LON: &[&str] = &["lon", "long", "lng", "longitude", "gaugelon"];
/// With the unit, because an area in mi² or ha would pass for one in km² and scale every flow.
const AREA: &[&str] = &["areakm2", "basinareakm2", "catchmentareakm2", "drainageareakm2"];
const WATER_YEAR: &[&str] = &["wateryearstartmonth"];

fn is_heading(heading: &str, names: &[&str]) -> bool {
    names.contains(&key(heading).as_str()) || is_named(heading, names)
}

pub fn read_gauges(file: &TextFile, spelling: Spelling) -> Result<Vec<Gauge>> {
    let expected = "id, name, lat, lon and area_km2";
    let is_known = |heading: &str| [ID, NAME, LAT, LON, AREA].iter().any(|names| is_heading(heading, names));
    let table = Table::read(file, spelling, expected, is_known)?;
    let optional = |what, names| table.column(what, |heading| is_heading(heading, names));
    let required = |what, names| {
        let absent =
            || table.error(table.header_line, format!("there is no column {what}; expected {expected}"));
        optional(what, names)?.ok_or_else(absent)
    };
    let (id, lat, lon) = (required("id", ID)?, required("lat", LAT)?, required("lon", LON)?);
    let (area, name) = (required("area_km2", AREA)?, optional("name", NAME)?);
    let water_year = optional("water_year_start_month", WATER_YEAR)?;

    let mut lines = HashMap::new();
    let mut gauges = Vec::new();
    for row in &table.rows {
        let id_text = text(&table, row, id)?;
        if id_text.is_empty() {
            return Err(table.error(row.line, "the gauge has no id"));
        }
        if let Some(line) = lines.insert(id_text.clone(), row.line) {
            return Err(table.cell_error(row, id, format!("is also on line {line}")));
        }
        let name = name.map(|column| text(&table, row, column)).transpose()?.filter(|name| !name.is_empty());
        let month = water_year.filter(|&column| !row.text(column).is_empty());
        let month = month.map(|column| number(&table, row, column, 1.0..=12.0)).transpose()?;
        gauges.push(Gauge {
            name: name.unwrap_or_else(|| id_text.clone()),
            id: id_text,
            lat: number(&table, row, lat, -90.0..=90.0)?,
            lon: number(&table, row, lon, -180.0..=180.0)?,
            area_km2: number(&table, row, area, gauges::POSSIBLE_AREA_KM2)?,
            water_year_start_month: month.map(|month| month as u32),
            ..Gauge::default()
        });
    }
    Ok(gauges)
}

/// An id on each line, or a table's id column. Every one must be known.
pub fn read_gauge_ids(file: &TextFile, is_known: impl Fn(&str) -> bool) -> Result<HashSet<String>> {
    let is_id = |heading: &str| is_heading(heading, ID);
    let has_header = file.text.split([',', ';', '\t', '|', '\n']).any(is_id);
    let listed: Vec<(usize, String)> = if has_header {
        let table = Table::read(file, Spelling::default(), "id", is_id)?;
        let column = table.column("id", is_id)?.unwrap_or_default();
        table.rows.iter().map(|row| (row.line, row.text(column).to_owned())).collect()
    } else {
        let lines = (1..).zip(file.text.lines().map(|line| line.trim().to_owned()));
        lines.filter(|(_, id)| !id.is_empty() && !id.starts_with('#')).collect()
    };
    match listed.iter().find(|(_, id)| !is_known(id)) {
        Some((line, id)) => {
            Err(Error::at_line(&file.path, *line, format!("the project has no gauge {}", quoted(id))))
        }
        None => Ok(listed.into_iter().map(|(_, id)| id).collect()),
    }
}

/// On one line, and with nothing that a terminal would act on.
fn text(table: &Table, row: &Row, column: usize) -> Result<String> {
    let text = row.text(column).split_whitespace().collect::<Vec<_>>().join(" ");
    if text.chars().count() > MAX_TEXT_CHARS || text.contains(char::is_control) {
        let cause = format!("is longer than {MAX_TEXT_CHARS} characters or holds a control character");
        return Err(table.cell_error(row, column, cause));
    }
    Ok(text)
}

fn number(table: &Table, row: &Row, column: usize, allowed: RangeInclusive<f64>) -> Result<f64> {
    let refuse = || {
        table.cell_error(
            row,
            column,
            format!("must be a number from {} to {}", allowed.start(), allowed.end()),
        )
    };
    table.number(row, column)?.filter(|value| allowed.contains(value)).ok_or_else(refuse)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> std::result::Result<Vec<Gauge>, String> {
        let file = TextFile::from_bytes("gauges.csv", text.as_bytes()).unwrap();
        read_gauges(&file, Spelling::default()).map_err(|error| error.to_string())
    }

    #[test]
    fn ids_stay_text_and_decimal_commas_are_read() {
        let gauges =
            read("ID;Name;Latitude (°);Longitude;Area (km²)\n007;Rivière, amont;45,48;-71,3;1.740,5\n")
                .unwrap();
        let (id, name) = ("007".into(), "Rivière, amont".into());
        assert_eq!(
            gauges,
            [Gauge { id, name, lat: 45.48, lon: -71.3, area_km2: 1740.5, ..Gauge::default() }]
        );
    }

    #[test]
    fn refusals_name_the_line_and_the_cause() {
        let header = "id,lat,lon,area_km2\n";
        for (text, message) in [
            ("id,lat,lon,area (mi2)\na,1,1,1\n".to_owned(), "line 1: there is no column area_km2"),
            (
                format!("{header}a,91,1,1\n"),
                "line 2: \"91\" in column \"lat\" must be a number from -90 to 90",
            ),
            (format!("{header}a,1,1,0\n"), "line 2: \"0\" in column \"area_km2\" must be"),
            (format!("{header},1,1,1\n"), "line 2: the gauge has no id"),
            (format!("{header}a,1,1,1\na,2,2,2\n"), "line 3: \"a\" in column \"id\" is also on line 2"),
        ] {
            assert!(read(&text).unwrap_err().contains(message), "{:?}", read(&text));
        }
    }
}
