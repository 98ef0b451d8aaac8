//! Reads a list of gauges: a table, a GRDC station file, or points and polygons with attributes.

mod ids;
mod listed;

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
    path::Path,
    sync::LazyLock,
};

use gauges::{KM2_PER_MI2, Mark, POSSIBLE_AREA_KM2, Severity, Unit, Variable, names::key};

pub use self::{
    ids::read_gauge_ids,
    listed::{ListedGauge, ListedGaugeError},
};
use crate::{
    Document, Error, FormatOptions, Result,
    basins::{Layer, SHAPE, Shape, is_vector_file, read_layers},
    error::quoted,
    quantity::{is_missing_code, stated_units},
    table::{Content, Row, Table, agencies, id_headings, is_named},
};

const MAX_TEXT_CHARS: usize = 200;
const EXPECTED: &str = "id, name, lat, lon and area_km2";
static ID: LazyLock<Vec<&str>> = LazyLock::new(|| {
    id_headings(&[
        "grdcno",
        "locationid",
        "id",
        "code",
        "station",
        "gauge",
        "site",
        "pegel",
        "estacion",
        "hruid",
    ])
});
const NAME: &[&str] = &["name", "gaugename", "stationname", "sitename", "nom", "nombre"];
pub(crate) const LAT: &[&str] = &["lat", "latitude", "gaugelat"];
pub(crate) const LON: &[&str] = &["lon", "long", "lng", "longitude", "gaugelon"];
/// A Shapefile truncates the heading to ten characters.
const DOWNSTREAM: &[&str] = &["downstreamid", "downstream"];
const AREA: [&str; 4] = ["area", "basinarea", "catchmentarea", "drainagearea"];
/// An area must state its unit. Otherwise mi² could be read as km², which would scale every flow.
const KM2_PER: [(&str, f64); 6] =
    [("km2", 1.0), ("sqkm", 1.0), ("mi2", KM2_PER_MI2), ("sqmi", KM2_PER_MI2), ("ha", 0.01), ("m2", 1e-6)];

/// Returns the gauges, and notes on how the columns were read. Layers that list the same id are merged.
pub fn read_gauges(path: &Path, format: &FormatOptions) -> Result<(Vec<ListedGauge>, Vec<String>)> {
    let table = |document| {
        Table::read(document, format, EXPECTED, |heading| {
            [&ID, NAME, LAT, LON, DOWNSTREAM].iter().any(|names| is_named(heading, names))
                || km2_per(heading).is_some()
        })
    };
    let of_sheet = |sheet| Document { path: path.to_owned(), content: Content::Sheets(vec![sheet]) };
    let mut notes = Vec::new();
    if !is_vector_file(path) {
        let document = Document::open(path)?;
        let document = document.text().and_then(agencies::grdc_gauge).map_or(document, of_sheet);
        return Ok((listed(&table(document)?, Vec::new(), &mut notes)?, notes));
    }
    let mut gauges: BTreeMap<String, ListedGauge> = BTreeMap::new();
    for Layer { attributes, shapes } in read_layers(path)? {
        for gauge in listed(&table(of_sheet(attributes))?, shapes, &mut notes)? {
            let earlier = gauges.remove(&gauge.id).unwrap_or_default();
            gauges.insert(gauge.id.clone(), gauge.or(earlier));
        }
    }
    if gauges.is_empty() {
        return Err(Error::in_file(path, "it has no points or polygons"));
    }
    Ok((gauges.into_values().collect(), notes))
}

/// The station that a GRDC file describes.
pub fn grdc_gauge(document: &Document) -> Result<Option<ListedGauge>> {
    let Some(sheet) = document.text().and_then(agencies::grdc_gauge) else { return Ok(None) };
    let document = Document { path: document.path.clone(), content: Content::Sheets(vec![sheet]) };
    let table = Table::read(document, &FormatOptions::default(), EXPECTED, |heading| heading == "id")?;
    Ok(listed(&table, Vec::new(), &mut Vec::new())?.pop())
}

fn km2_per(heading: &str) -> Option<f64> {
    let key = key(heading);
    let unit = AREA.iter().find_map(|name| key.strip_prefix(name))?;
    KM2_PER.iter().find(|known| known.0 == unit).map(|known| known.1)
}

/// Finds the column of an official level, like `warning_m3s` or `Danger level (cm)`.
fn official_column(table: &Table, severity: Severity) -> Result<Option<(usize, Variable, Unit)>> {
    let Some(column) =
        table.column(severity.into_str(), |heading| key(heading).starts_with(severity.into_str()))?
    else {
        return Ok(None);
    };
    let heading = key(&table.headings[column]);
    let rest = &heading[severity.into_str().len()..];
    let unit = ["level", "stage", "flow", "discharge", "threshold"]
        .iter()
        .find_map(|word| rest.strip_prefix(word))
        .unwrap_or(rest);
    // A Shapefile truncates field names to ten characters.
    let unit = match unit {
        "m3" => "m3s",
        "cf" => "cfs",
        whole => whole,
    };
    let is_cut =
        table.is_shapefile() && table.headings[column].len() == 10 && ["m", "cm", "ft"].contains(&unit);
    let found = [Variable::Level, Variable::Discharge]
        .into_iter()
        .find_map(|variable| Some((column, variable, Unit::of(variable, unit)?)));
    found.filter(|_| !is_cut).map(Some).ok_or_else(|| {
        let [flow, level] =
            ["m3s", "level_m"].map(|unit| table.renaming(column, &format!("{}_{unit}", severity.into_str())));
        let (heading, without) = (quoted(&table.headings[column]), table.renaming(column, ""));
        table.error(
            table.header_line,
            format!(
                "column {heading} needs a clear unit; pass {flow} or {level}, or {without} to leave it out"
            ),
        )
    })
}

/// The unit of level or flow at the end of a heading.
fn stated_unit(heading: &str) -> Option<Unit> {
    let of = |text| {
        [Variable::Level, Variable::Discharge].into_iter().find_map(|variable| Unit::of(variable, text))
    };
    // Ten-character headings are ignored, because a Shapefile may have truncated `m3s` to `m`.
    stated_units(heading).into_iter().find_map(of).filter(|_| heading.len() != 10)
}

fn no_known_columns_error(table: &Table) -> Error {
    let unit = table
        .written
        .iter()
        .find_map(|heading| stated_unit(heading))
        .map_or("m3s".into(), |unit| key(&unit.to_string()));
    let cause = format!(
        "no column but the id is known. The others are name, lat, lon, area_km2, water_year_start_month, weather_source, \
         downstream_id, and the official levels warning_{unit}, danger_{unit} and extreme_{unit}; name yours like --column 'HEADING=warning_{unit}'"
    );
    table.error(table.header_line, cause)
}

fn listed(
    table: &Table,
    mut shapes: Vec<Option<Shape>>,
    notes: &mut Vec<String>,
) -> Result<Vec<ListedGauge>> {
    let absent = || {
        table.error(
            table.header_line,
            format!("there is no column id; expected {EXPECTED}, or name yours like --column 'NR=id'"),
        )
    };
    let id = table.first_named("id", &ID)?.ok_or_else(absent)?;
    let (name, lat, lon) =
        (table.first_named("name", NAME)?, table.first_named("lat", LAT)?, table.first_named("lon", LON)?);
    let area = table.column("area", |heading| km2_per(heading).is_some())?;
    let month = table.first_named("water year's start", &["wateryearstartmonth"])?;
    let source = table.first_named("weather source", &["weathersource"])?;
    let downstream = table.first_named("downstream gauge", DOWNSTREAM)?;
    let mut official = Vec::new();
    for severity in Severity::ALERTS {
        official.extend(official_column(table, severity)?.map(|found| (severity, found)));
    }
    let used = [Some(id), name, lat, lon, area, month, source, downstream];
    if used.iter().flatten().count() == 1 && official.is_empty() && shapes.is_empty() {
        return Err(no_known_columns_error(table));
    }
    // Renaming must not change a unit that the file states.
    for &(_, (column, variable, unit)) in &official {
        let stated = stated_unit(&table.written[column]);
        if let Some(stated) =
            stated.filter(|stated| stated.variable() != variable || !stated.agrees_with(unit))
        {
            let cause = format!(
                "column {} is in {stated}; give its new name that unit",
                quoted(&table.written[column])
            );
            return Err(table.error(table.header_line, cause));
        }
    }
    for (column, heading) in table.headings.iter().enumerate().filter(|(column, heading)| {
        !used.contains(&Some(*column)) && !heading.is_empty() && *heading != SHAPE
    }) {
        notes.push(match official.iter().find(|(_, found)| found.0 == column) {
            Some((severity, (.., unit))) => format!(
                "column {} is the official level for {}, read as {}",
                quoted(heading),
                severity.into_str(),
                unit
            ),
            None if is_named(heading, &AREA) => {
                format!("column {} is not used: an area needs its unit, as in area_km2", quoted(heading))
            }
            None => format!("column {} is not used", quoted(heading)),
        });
    }

    let (mut lines, mut gauges) = (HashMap::new(), Vec::new());
    for row in table.rows.iter() {
        let text = |column: Option<usize>| column.map(|column| text(table, row, column)).transpose();
        let number = |column: Option<usize>, factor, allowed| {
            column.map_or(Ok(None), |column| number(table, row, column, factor, &allowed))
        };
        let id_text = text(Some(id))?
            .filter(|id| !id.is_empty())
            .ok_or_else(|| table.error(row.line, "the gauge has no id"))?;
        let shape = shapes.get_mut(row.line.wrapping_sub(1)).and_then(Option::take);
        // A GeoJSON file may hold a gauge's point and its polygon as two features.
        if let Some(line) = lines.insert((id_text.clone(), matches!(shape, Some(Shape::Point(_)))), row.line)
        {
            return Err(table.cell_error(row, id, format!("is also on line {line}")));
        }
        let km2 = area.and_then(|column| km2_per(&table.headings[column])).unwrap_or(1.0);
        let mut gauge = ListedGauge {
            id: id_text,
            name: text(name)?.filter(|name| !name.is_empty()),
            position: number(lon, 1.0, -180.0..=180.0)?.zip(number(lat, 1.0, -90.0..=90.0)?).map(Into::into),
            area_km2: number(area, km2, POSSIBLE_AREA_KM2)?,
            water_year_start_month: number(month, 1.0, 1.0..=12.0)?.map(|month| month as u32),
            weather_source: text(source)?,
            downstream_id: text(downstream)?,
            ..ListedGauge::default()
        };
        match shape {
            Some(Shape::Point(point)) => {
                gauge.position = Some([(point.x() + 180.0).rem_euclid(360.0) - 180.0, point.y()]);
            }
            Some(Shape::Outline(outline)) => gauge.outline = Some(outline),
            Some(Shape::Line(_)) => {
                return Err(table.error(row.line, "the shape is neither a point nor a polygon"));
            }
            None => {}
        }
        for &(severity, (column, variable, unit)) in &official {
            let written = table.number(row, column)?.filter(|&value| !is_missing_code(value));
            let value = written.map(|value| variable.check(unit.convert(value, None), gauge.area_km2));
            let value = value.transpose().map_err(|cause| table.cell_error(row, column, cause))?;
            gauge.official.insert(
                severity,
                value.map(if variable == Variable::Level { Mark::LevelM } else { Mark::DischargeM3s }),
            );
        }
        gauges.push(gauge);
    }
    Ok(gauges)
}

#[derive(Debug, thiserror::Error)]
#[error("is longer than {MAX_TEXT_CHARS} characters or holds a control character")]
pub struct TextError;

/// Puts a text on one line. Fails if it is too long, or has control characters that a terminal would act on.
pub fn plain_text(text: &str) -> std::result::Result<String, TextError> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if text.chars().count() > MAX_TEXT_CHARS || text.contains(char::is_control) {
        return Err(TextError);
    }
    Ok(text)
}

pub(crate) fn text(table: &Table, row: Row, column: usize) -> Result<String> {
    plain_text(row.text(column)).map_err(|cause| table.cell_error(row, column, cause))
}

pub(crate) fn number(
    table: &Table,
    row: Row,
    column: usize,
    factor: f64,
    allowed: &RangeInclusive<f64>,
) -> Result<Option<f64>> {
    match table.number(row, column)?.map(|value| value * factor) {
        Some(value) if !allowed.contains(&value) => Err(table.cell_error(
            row,
            column,
            format!("must be a number from {} to {}", allowed.start() / factor, allowed.end() / factor),
        )),
        value => Ok(value),
    }
}

#[cfg(test)]
mod tests {
    use gauges::Gauge;

    use super::*;

    fn read(text: &str) -> std::result::Result<Vec<Gauge>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let (listed, _) =
            read_gauges(file.path(), &FormatOptions::default()).map_err(|error| error.to_string())?;
        listed.iter().map(|gauge| gauge.gauge(None).map_err(|error| error.to_string())).collect()
    }

    #[test]
    fn ids_stay_text_and_decimal_commas_are_read() {
        let header = "ID;Name;Latitude (°);Longitude;Area (km²);Warning level (cm);danger_m3s;extreme_m";
        let gauges = read(&format!("{header}\n007;Rivière, amont;45,48;-71,3;1.740,5;250;80,5;\n")).unwrap();
        let mut expected = Gauge {
            id: "007".into(),
            name: "Rivière, amont".into(),
            lat: 45.48,
            lon: -71.3,
            area_km2: 1740.5,
            ..Gauge::default()
        };
        expected.station.official =
            vec![(Severity::Warning, Mark::LevelM(2.5)), (Severity::Danger, Mark::DischargeM3s(80.5))];
        assert_eq!(gauges, [expected]);
        assert_eq!(read("id,lat,lon,area (mi2)\na,1,1,100\n").unwrap()[0].area_km2.round(), 259.0);
    }

    #[test]
    fn refusals_name_the_line_and_the_cause() {
        let header = "id,lat,lon,area_km2\n";
        for (text, message) in [
            ("id,lat,lon,area\na,1,1,1\n".to_owned(), "the gauge \"a\" has no area_km2"),
            ("id,warning\na,1\n".to_owned(), "line 1: column \"warning\" needs a clear unit"),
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
