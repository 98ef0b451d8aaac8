//! Converts USGS RDB files and GRDC station files to sheets with standard headings.

use std::cmp::Reverse;

use gauges::names::key;

use super::{Rows, Sheet};

/// Maps the end of a USGS heading (parameter code, then any statistic code) to a standard heading.
const USGS_HEADINGS: [(&str, &str); 10] = [
    ("_00060_00003", "discharge (cfs)"),
    ("_00060", "discharge (cfs)"),
    ("_00065_00003", "level (ft)"),
    ("_00065", "level (ft)"),
    ("_00045_00006", "precipitation (in)"),
    ("_00045", "precipitation (in)"),
    ("peak_va", "peak (cfs)"),
    ("station_nm", "name"),
    ("dec_lat_va", "lat"),
    ("dec_long_va", "lon"),
];

/// Returns a sheet for each site, because each site has its own header. `None` if the text is not RDB.
pub fn usgs_sheets(text: &str) -> Option<Vec<Sheet>> {
    let is_header = |line: &str| line.starts_with("agency_cd\t");
    let is_widths = |line: &str| line.split_once("s\t").is_some_and(|(width, _)| width.parse::<u8>().is_ok());
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.starts_with('#') && !line.trim().is_empty() && !is_widths(line))
        .peekable();
    let mut sheets = Vec::new();
    while let Some((number, header)) = lines.next_if(|(_, line)| is_header(line)) {
        let mut rows = Rows::default();
        while let Some((number, line)) = lines.next_if(|(_, line)| !is_header(line)) {
            rows.push(number, line.split('\t').map(str::trim));
        }
        sheets.push(usgs_sheet(number, header, &rows));
    }
    Some(sheets).filter(|sheets| !sheets.is_empty())
}

/// A site may have several series of one variable. The longest is used, and the others fill its gaps.
fn usgs_sheet(header_line: usize, header: &str, rows: &Rows) -> Sheet {
    let plain =
        |cell| USGS_HEADINGS.iter().find(|(end, _)| str::ends_with(cell, end)).map_or(cell, |known| known.1);
    let headings: Vec<&str> = header.split('\t').map(str::trim).map(plain).collect();
    // A missing value is replaced by a word that gives the reason, such as `Ice`.
    let has_value = |text: &str| text.contains(|c: char| c.is_ascii_digit()) || text == "T";
    let mut sources: Vec<Vec<usize>> = (0..headings.len()).map(|column| vec![column]).collect();
    for heading in USGS_HEADINGS.map(|known| known.1).iter().filter(|heading| heading.contains('(')) {
        let mut same: Vec<usize> =
            (0..headings.len()).filter(|&column| headings[column] == *heading).collect();
        same.sort_by_cached_key(|&column| {
            Reverse(rows.iter().filter(|row| has_value(row.text(column))).count())
        });
        for &column in &same {
            sources[column] = if column == same[0] { same.clone() } else { Vec::new() };
        }
    }
    let visible_headings =
        headings.iter().zip(&sources).map(|(heading, from)| if from.is_empty() { "" } else { heading });
    let (mut sheet, zone) = (
        Sheet::with_header(header_line, visible_headings),
        headings.iter().position(|&cell| cell == "tz_cd"),
    );
    for row in rows.iter() {
        let cell = |(column, from): (usize, &Vec<usize>)| match row.text(column) {
            _ if headings[column].contains('(') => from
                .iter()
                .map(|&source| row.text(source))
                .find(|text| has_value(text))
                .unwrap_or_default()
                .into(),
            // Only the offset from standard time matters: it separates the hour that repeats in autumn.
            time if zone == Some(column + 1) && row.text(column + 1).ends_with("DT") => {
                format!("{time}+01:00").into()
            }
            text => std::borrow::Cow::from(text),
        };
        sheet.rows.push(row.line, sources.iter().enumerate().map(cell));
    }
    sheet
}

/// Returns a lookup for the `# key: value` lines of a GRDC file. `None` for any other file.
fn grdc_header<'a>(text: &'a str) -> Option<impl Fn(&str) -> &'a str> {
    let comments = text.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
    let fields: Vec<_> = comments
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (key(name), value.trim()))
        .collect();
    fields.iter().find(|(name, _)| name == "grdcno")?;
    Some(move |start: &str| {
        fields.iter().find(|(name, _)| name.starts_with(start)).map_or("", |field| field.1)
    })
}

/// The station that a GRDC file describes, as a list of one gauge.
pub fn grdc_gauge(text: &str) -> Option<Sheet> {
    let field = grdc_header(text)?;
    let name = format!("{} at {}", field("river"), field("station"));
    let area = Some(field("catchmentarea")).filter(|area| !area.starts_with('-')).unwrap_or_default();
    let mut sheet = Sheet::with_header(1, ["id", "name", "lat", "lon", "area_km2"]);
    sheet.rows.push(1, [field("grdcno"), &name, field("latitude"), field("longitude"), area]);
    Some(sheet)
}

#[derive(Debug, thiserror::Error)]
#[error("it holds monthly means; use the station's daily file, Q_Day.Cmd.txt")]
pub struct MonthlyFileError;

/// Reads the daily flows of a GRDC file. In older files, the GRDC's corrections replace the original values.
pub fn grdc_flows(text: &str) -> Option<Result<Sheet, MonthlyFileError>> {
    let field = grdc_header(text)?;
    if field("datasetcontent").to_uppercase().contains("MONTHLY") {
        return Some(Err(MonthlyFileError));
    }
    let mut lines =
        (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('#') && !line.trim().is_empty());
    let (number, header) = lines.next()?;
    let (id, has_corrections) = (field("grdcno"), key(header).contains("calculated"));
    let mut sheet = Sheet::with_header(number, ["gauge_id", "date", "discharge (m3/s)"]);
    for (number, line) in lines {
        let cell = |column| line.split(';').nth(column).map_or("", str::trim);
        let is_corrected = has_corrections && !cell(3).is_empty() && !cell(3).starts_with("-999");
        sheet.rows.push(number, [id, cell(0), cell(2 + usize::from(is_corrected))]);
    }
    Some(Ok(sheet))
}
