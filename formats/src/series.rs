//! A table of daily flow, weather or both.

use std::collections::{BTreeMap, btree_map::Entry};

use gauges::{Date, Gauge, Record, Series, Variable};

use crate::{
    FlowUnit, Result, Spelling, TextFile,
    error::quoted,
    quantity::{Column, DAILY},
    table::{Row, Table, is_named},
};

const DATE_NAMES: [&str; 7] = ["date", "datetime", "time", "timestamp", "day", "datum", "fecha"];
pub(crate) const GAUGE_NAMES: [&str; 7] =
    ["gaugeid", "gauge", "stationid", "station", "siteid", "siteno", "site"];

#[derive(Clone, Copy)]
pub struct SeriesOptions<'a> {
    /// For rows that name no source of their own.
    pub source: &'a str,
    pub flow_unit: Option<FlowUnit>,
    pub spelling: Spelling,
}

pub struct SeriesFile {
    pub record: Record,
    /// How each column was understood, for the user to check.
    pub notes: Vec<String>,
}

/// The column of dates. A `Date` beside a `Time` or a `Day` is not in doubt.
pub(crate) fn date_column(table: &Table) -> Result<Option<usize>> {
    let mut found = DATE_NAMES.iter().map(|name| table.column("date", |heading| is_named(heading, &[name])));
    found.find_map(Result::transpose).transpose()
}

pub(crate) fn is_series_heading(heading: &str) -> bool {
    is_named(heading, &DATE_NAMES) || DAILY.iter().any(|quantity| quantity.is_heading(heading))
}

pub fn read_series(file: &TextFile, gauge: &Gauge, options: SeriesOptions) -> Result<SeriesFile> {
    let expected = "date and any of discharge_m3s, precipitation_mm and temperature_c";
    let mut table = Table::read(file, options.spelling, expected, is_series_heading)?;
    keep_gauge(&mut table, &gauge.id)?;
    let found = DAILY.iter().map(|quantity| quantity.find(&table, options.flow_unit, Some(gauge.area_km2)));
    let columns: Vec<Column> = found.filter_map(Result::transpose).collect::<Result<_>>()?;
    let (Some(date_column), false) = (date_column(&table)?, columns.is_empty()) else {
        let found = quoted(&table.headings.join(", "));
        return Err(table.error(table.header_line, format!("expected the columns {expected}, found {found}")));
    };
    let dates = table.dates(date_column)?;
    let source_column = table.column("source", |heading| is_named(heading, &["source"]))?;
    let mut sources: BTreeMap<&str, Vec<(&Row, Date)>> = BTreeMap::new();
    for (row, date) in table.rows.iter().zip(dates) {
        let named = source_column.map(|column| row.text(column)).filter(|name| !name.is_empty());
        sources.entry(named.unwrap_or(options.source)).or_default().push((row, date));
    }

    let mut record = Record::new(gauge.clone());
    for (source, rows) in sources {
        for column in &columns {
            let series = daily_values(&table, column, &rows)?;
            if series.count() > 0 {
                record.insert(source, column.variable, series);
            }
        }
        add_mean_temperature(&mut record, source);
    }
    let merged = record.discharge_m3s();
    let flows = record.sources.values().filter_map(|series| series.get(&Variable::Discharge));
    if let Some((day, _)) = flows.flat_map(Series::days).find(|&(day, flow)| merged.get(day) != Some(flow)) {
        return Err(
            table.error(table.header_line, format!("two sources give different flows for {day}; keep one"))
        );
    }
    if record.sources.is_empty() {
        return Err(table.error(table.header_line, "every value below the header is missing"));
    }
    let note = |(index, heading): (usize, &String)| match columns.iter().find(|column| column.index == index)
    {
        Some(column) => {
            format!("column {} is {}, read as {}", quoted(heading), column.variable.name(), column.unit.name)
        }
        None => format!("column {} is not used", quoted(heading)),
    };
    let headings = table.headings.iter().enumerate();
    let noted = headings.filter(|&(index, heading)| {
        index != date_column && Some(index) != source_column && !heading.is_empty()
    });
    Ok(SeriesFile { record, notes: noted.map(note).collect() })
}

/// In a file that names its gauges, keeps the rows of the one asked for. With no id, it may name just one.
fn keep_gauge(table: &mut Table, id: &str) -> Result<()> {
    let Some(column) = table.headings.iter().position(|heading| is_named(heading, &GAUGE_NAMES)) else {
        return Ok(());
    };
    let first = &table.rows[0];
    if id.is_empty() {
        let other = table.rows.iter().find(|row| row.text(column) != first.text(column));
        return other.map_or(Ok(()), |row| {
            Err(table.cell_error(row, column, "is a second gauge; choose one with --gauge"))
        });
    }
    if table.rows.iter().any(|row| row.text(column) == id) {
        table.rows.retain(|row| row.text(column) == id);
        return Ok(());
    }
    Err(table.cell_error(
        first,
        column,
        format!("is not the gauge {}, and no other row is; correct or remove the column", quoted(id)),
    ))
}

pub(crate) fn daily_values(table: &Table, column: &Column, rows: &[(&Row, Date)]) -> Result<Series> {
    let mut days = BTreeMap::new();
    for &(row, date) in rows {
        let Some(value) = column.value(table, row)? else { continue };
        match days.entry(date) {
            Entry::Vacant(day) => drop(day.insert((value, row))),
            // A row that was pasted twice is harmless. Equal readings at two times of day are not:
            // two hours of equal rain are more than one.
            Entry::Occupied(day) if day.get().1.is_same_as(row) => {}
            Entry::Occupied(day) => {
                let cause = format!(
                    "is a second value for {date}, after line {}; give one row a day",
                    day.get().1.line
                );
                return Err(table.cell_error(row, column.index, cause));
            }
        }
    }
    Ok(Series::from_days(
        &days.into_iter().map(|(date, (value, _))| (date, value as f32)).collect::<Vec<_>>(),
    ))
}

/// Where a source has only the day's extremes, their midpoint stands for its mean.
pub(crate) fn add_mean_temperature(record: &mut Record, source: &str) {
    let series = |variable| record.series(source, variable);
    if let (None, Some(high), Some(low)) =
        (series(Variable::Temperature), series(Variable::TemperatureMax), series(Variable::TemperatureMin))
    {
        let days: Vec<_> =
            high.days().filter_map(|(day, high)| Some((day, f32::midpoint(high, low.get(day)?)))).collect();
        record.insert(source, Variable::Temperature, Series::from_days(&days));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Values = Vec<(Variable, String, f32)>;

    fn read(bytes: impl AsRef<[u8]>) -> std::result::Result<Values, String> {
        let gauge = Gauge { id: "007".into(), area_km2: 172.8, ..Gauge::default() };
        let options = SeriesOptions { source: "file", flow_unit: None, spelling: Spelling::default() };
        let file = TextFile::from_bytes("river.csv", bytes.as_ref())
            .and_then(|file| read_series(&file, &gauge, options));
        let series = &file.map_err(|error| error.to_string())?.record.sources["file"];
        let days = |(&variable, series): (&Variable, &Series)| {
            series
                .days()
                .map(|(day, value)| (variable, day.to_string(), (value * 1e3).round() / 1e3))
                .collect::<Vec<_>>()
        };
        Ok(series.iter().flat_map(days).collect())
    }

    #[test]
    fn files_as_people_save_them_give_the_clean_result() {
        let clean = "date,discharge_m3s,precipitation_mm,temperature_c\n1984-02-12,1200.5,0,-5\n1984-02-13,,25.4,10\n";
        let expected = read(clean).unwrap();
        assert_eq!(expected[0], (Variable::Discharge, "1984-02-12".into(), 1200.5));
        assert_eq!(expected.len(), 5);
        let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace(',', "\t"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for variant in [
            &utf16[..],
            b"Pegel Gr\xfcnau\r\n\r\nDatum;Q;P;T\r\n;m\xb3/s;mm;\xb0C\r\n13.02.1984;-999;25,4;10\r\n;;;\r\n12.02.1984;1.200,5;0;-5\r\n",
            "Date,Flow (L/s),Rain [in],Temp (°F)\n2/12/1984,\"1,200,500\",0,23\n2/13/1984,NaN,1,50\n2/13/1984,NaN,1,50".as_bytes(),
            b"site,date,q_mm_day,prcp,tas_K\n007,19840212,600.25,0,268.15\n008,19840212,1,1,280\n007,19840213,NA,25.4,283.15\n",
        ] {
            assert_eq!(read(variant), Ok(expected.clone()), "{}", String::from_utf8_lossy(variant));
        }
    }

    #[test]
    fn refusals_name_the_file_the_line_and_the_cause() {
        for (text, message) in [
            ("", "river.csv: the file is empty"),
            ("a,b\n1,2\n", "line 1: expected a header"),
            ("date,level_m\n2000-01-01,2\n", "line 1: expected the columns"),
            ("date,p\n", "line 1: no rows"),
            ("date,flow\n2000-01-01,2\n", "line 1: column \"flow\" has no unit; pass --flow-unit"),
            ("date,rain (cm)\n2000-01-01,2\n", "line 1: column \"rain (cm)\" has a unit that is not"),
            ("date,rain,p\n2000-01-01,2,2\n", "line 1: columns \"rain\" and \"p\" could both"),
            (
                "date,p\r\n\r\n\r\n2000-01-01,-2\r\n",
                "line 4: \"-2\" in column \"p\" (read as mm/day) cannot be",
            ),
            ("date,t\n2000-01-01,280\n", "line 2: \"280\" in column \"t\" (read as °C) cannot be"),
            ("date,q_m3s\n2000-01-01,9000\n", "runoff of 4500 mm"),
            (
                "date,p\n2000-01-01,1\n2000-02-30,1\n",
                "line 3: \"2000-02-30\" in column \"date\" is not a date",
            ),
            (
                "date,p\n01/02/2000,1\n",
                "line 2: \"01/02/2000\" in column \"date\" could have the day or the month",
            ),
            (
                "date;q_m3s\n2000-01-01;1.234\n",
                "line 2: \"1.234\" in column \"q_m3s\" could have a decimal mark",
            ),
            (
                "date,p\n2000-01-01 06:00,1\n2000-01-01 18:00,1\n",
                "line 3: \"1\" in column \"p\" is a second value",
            ),
            ("date,p,t\n2000-01-01,1,5,3\n", "line 2: this row has 4 fields and the header 3"),
            (
                "gauge_id,date,p\n7,2000-01-01,1\n",
                "line 2: \"7\" in column \"gauge_id\" is not the gauge \"007\"",
            ),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.starts_with("river.csv") && error.contains(message), "{error}");
        }
    }
}
