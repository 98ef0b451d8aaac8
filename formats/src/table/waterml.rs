//! WaterML 2.0: series of time-value pairs, each with its place, property and unit.

use std::error::Error;

use gauges::{
    names::key,
    steps::{Stamp, Stamps},
};
use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use super::sheet::{MAX_NAME_CHARS, Sheet};
use crate::dates;

const NAMESPACE: &str = "www.opengis.net/waterml/2.0";

type BoxError = Box<dyn Error>;

/// The metadata read so far for the current series.
#[derive(Default)]
struct SeriesMetadata {
    station: String,
    property: String,
    unit: String,
    interpolation: String,
    /// Evenly spaced points may have no times of their own.
    next_time: Option<Stamp>,
    spacing_seconds: Option<i64>,
}

/// Returns a sheet for each series. `None` if the text is not WaterML.
pub fn sheets(text: &str) -> Option<Result<Vec<Sheet>, BoxError>> {
    (text.trim_start().starts_with('<') && text.contains(NAMESPACE)).then(|| read(text))
}

fn read(text: &str) -> Result<Vec<Sheet>, BoxError> {
    let (mut reader, mut sheets, mut series) =
        (Reader::from_str(text), Vec::<Sheet>::new(), SeriesMetadata::default());
    reader.config_mut().expand_empty_elements = true;
    let (mut line, mut counted, mut open) = (1, 0, 0);
    let (mut is_in_feature, mut is_in_point) = (false, false);
    let [mut time, mut value, mut unit] = [const { String::new() }; 3];
    loop {
        let event = reader.read_event()?;
        let read = reader.buffer_position() as usize;
        line += text.bytes().take(read).skip(counted).filter(|&byte| byte == b'\n').count();
        counted = read;
        match event {
            Event::Start(element) => {
                let mut content = || Ok::<_, BoxError>(reader.read_text(element.name())?.trim().to_owned());
                match element.local_name().into_inner() {
                    "OM_Observation" => series = SeriesMetadata::default(),
                    "observedProperty" => {
                        series.property = name_from_attributes(&element, &["title", "href"]);
                    }
                    "featureOfInterest" => {
                        (series.station, is_in_feature) =
                            (name_from_attributes(&element, &["href", "title"]), true);
                    }
                    "identifier" if is_in_feature => series.station = last_part(&content()?),
                    "MeasurementTimeseries" => {
                        open += 1;
                        sheets.push(Sheet::of_series(line, &series.station, false));
                    }
                    "baseTime" => series.next_time = Some(dates::parse(&content()?, None, None)?),
                    "spacing" => series.spacing_seconds = seconds(&content()?),
                    "uom" => *(if is_in_point { &mut unit } else { &mut series.unit }) = unit_of(&element),
                    "interpolationType" if !is_in_point => {
                        series.interpolation = key(&name_from_attributes(&element, &["href", "title"]));
                    }
                    "MeasurementTVP" => is_in_point = true,
                    "time" if is_in_point => time = content()?,
                    // Skipped, because a qualifier contains its own `value` element, in another namespace.
                    "qualifier" | "accuracy" => drop(content()?),
                    "value" if is_in_point => (unit, value) = (unit_of(&element), content()?),
                    _ => {}
                }
            }
            Event::End(element) => match (element.local_name().into_inner(), sheets.last_mut()) {
                ("featureOfInterest", _) => is_in_feature = false,
                ("MeasurementTimeseries", _) => open -= 1,
                ("MeasurementTVP", Some(sheet)) => {
                    is_in_point = false;
                    series.push_point(sheet, line, [&mut time, &mut value, &mut unit].map(std::mem::take));
                }
                _ => {}
            },
            Event::Eof if open > 0 => return Err("it is cut short".into()),
            Event::Eof if sheets.is_empty() => return Err("it has no MeasurementTimeseries".into()),
            Event::Eof => return Ok(sheets),
            _ => {}
        }
    }
}

impl SeriesMetadata {
    fn push_point(&mut self, sheet: &mut Sheet, line: usize, [mut time, value, unit]: [String; 3]) {
        if let Some((stamp, spacing)) = self.next_time.zip(self.spacing_seconds).filter(|_| time.is_empty()) {
            time = dates::format(stamp);
            self.next_time = Some(Stamp::at(stamp.instant() + spacing, stamp.zone_seconds));
        }
        let statistic = [("max", "maximum "), ("min", "minimum ")]
            .into_iter()
            .find(|(start, _)| self.interpolation.starts_with(start));
        let parameter = format!("{}{}", statistic.map_or("", |found| found.1), self.property);
        let ends = [("prec", Stamps::End), ("succ", Stamps::Start)];
        sheet.stamps =
            ends.into_iter().find(|(word, _)| self.interpolation.contains(word)).map(|found| found.1);
        sheet.rows.push(
            line,
            [&self.station, &parameter, if unit.is_empty() { &self.unit } else { &unit }, &time, &value],
        );
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found =
        element.attributes().flatten().find(|attribute| attribute.key.local_name().into_inner() == name)?;
    Some(found.value.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Takes a name from the first of these attributes that is set. Links within the file (`#...`) are skipped.
fn name_from_attributes(element: &BytesStart, attributes: &[&str]) -> String {
    let mut texts = attributes.iter().filter_map(|name| attribute(element, name));
    texts.find(|text| !text.starts_with('#')).map(|text| last_part(&text)).unwrap_or_default()
}

/// The last segment of a URL or URN. Any other text is kept whole.
fn last_part(text: &str) -> String {
    let is_address = ["http", "urn:", "www."].iter().any(|start| text.starts_with(start));
    let part = text.rsplit(['/', '#', ':', '=']).find(|part| !part.is_empty()).filter(|_| is_address);
    part.unwrap_or(text).replace("%20", " ").chars().take(MAX_NAME_CHARS).collect()
}

fn unit_of(element: &BytesStart) -> String {
    name_from_attributes(element, &["code", "uom", "title", "href"])
}

/// Parses a duration like `P1D` or `PT15M`.
fn seconds(duration: &str) -> Option<i64> {
    let forms = [("P", 'D', 86_400), ("PT", 'H', 3600), ("PT", 'M', 60), ("PT", 'S', 1)];
    forms.iter().find_map(|&(start, end, seconds)| {
        Some(i64::from(duration.strip_prefix(start)?.strip_suffix(end)?.parse::<u16>().ok()?) * seconds)
    })
}
