//! The USGS's RDB files and the GRDC's station files, put under plain headings.

use super::{DecimalMark, Row, document::Sheet, key};

/// By the end of a heading: the parameter, then any statistic.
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
/// These stand where a value is missing, and say why.
const USGS_REASONS: [&str; 12] =
    ["Ice", "Eqp", "Ssn", "Bkw", "Dis", "Rat", "Mnt", "Fld", "Dry", "Pr", "Tst", "***"];

/// A sheet for each site, since each has its own header.
pub fn usgs_sheets(text: &str) -> Option<Vec<Sheet>> {
    let is_header = |line: &str| line.starts_with("agency_cd\t");
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.starts_with('#') && !line.trim().is_empty())
        .peekable();
    lines.peek().filter(|(_, line)| is_header(line))?;
    let (mut sheets, mut zone_column) = (Vec::<Sheet>::new(), None);
    for (number, line) in lines {
        let mut cells: Vec<String> = line.split('\t').map(|cell| cell.trim().to_owned()).collect();
        if is_header(line) {
            zone_column = cells.iter().position(|cell| cell == "tz_cd").filter(|&column| column > 0);
            for cell in &mut cells {
                let known = USGS_HEADINGS.iter().find(|(end, _)| cell.ends_with(end));
                *cell = known.map_or(cell.clone(), |(_, heading)| (*heading).to_owned());
            }
            sheets.push(Sheet { decimal_mark: Some(DecimalMark::Point), ..Sheet::default() });
        } else if cells[0].strip_suffix('s').is_some_and(|width| width.parse::<u8>().is_ok()) {
            continue;
        } else if let Some(column) =
            zone_column.filter(|&column| cells.get(column).is_some_and(|zone| zone.ends_with("DT")))
        {
            // Only the difference from standard time matters, to tell the two hours of a night apart.
            cells[column - 1] += "+01:00";
        }
        let cells = cells.iter().map(|cell| if USGS_REASONS.contains(&cell.as_str()) { "" } else { cell });
        sheets.last_mut()?.rows.push(Row::new(number, cells));
    }
    Some(sheets)
}

/// A GRDC file's `# key: value` lines.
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
    let rows = [
        ["id", "name", "lat", "lon", "area_km2"],
        [field("grdcno"), &name, field("latitude"), field("longitude"), area],
    ];
    Some(Sheet {
        name: None,
        rows: rows.map(|cells| Row::new(1, cells)).into(),
        decimal_mark: Some(DecimalMark::Point),
    })
}

/// The daily flows of a GRDC file. Older ones have the GRDC's corrections beside the original values.
pub fn grdc_flows(text: &str) -> Option<Result<Sheet, &'static str>> {
    let field = grdc_header(text)?;
    if field("datasetcontent").to_uppercase().contains("MONTHLY") {
        return Some(Err("it holds monthly means; use the station's daily file, Q_Day.Cmd.txt"));
    }
    let mut lines =
        (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('#') && !line.trim().is_empty());
    let (number, header) = lines.next()?;
    let (id, has_corrections) = (field("grdcno"), key(header).contains("calculated"));
    let row = |(number, line): (usize, &str)| {
        let cell = |column| line.split(';').nth(column).map_or("", str::trim);
        let is_corrected = has_corrections && !cell(3).is_empty() && !cell(3).starts_with("-999");
        Row::new(number, [id, cell(0), cell(2 + usize::from(is_corrected))])
    };
    let rows = [Row::new(number, ["gauge_id", "date", "discharge (m3/s)"])].into_iter().chain(lines.map(row));
    Some(Ok(Sheet { name: None, rows: rows.collect(), decimal_mark: Some(DecimalMark::Point) }))
}
