//! The precipitation and 2 m temperature of a GRIB2 forecast.

use std::{
    fs::File,
    io::BufReader,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    rc::Rc,
};

use chrono::NaiveDate;
use gauges::{
    Variable,
    steps::{DAY_SECONDS, HOUR_SECONDS},
};
use grib::{Grib2, Grib2SubmessageDecoder, LatLons, SeekableGrib2Reader, SubMessage};

use super::{Forecast, MAX_CELLS, Part, Place, axes::Frame, units::Conversion};
use crate::{Error, Result};

const NCEP: u16 = 7;
const ECMWF: u16 = 98;

type Reader = SeekableGrib2Reader<BufReader<File>>;
type Failure = Box<dyn std::error::Error>;

/// The library panics on some damaged files, which must not end a day's cycle.
fn with_file<T>(
    path: &Path,
    read: impl FnOnce(&Grib2<Reader>) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(|| read(&grib::from_reader(BufReader::new(File::open(path)?))?)));
    outcome
        .unwrap_or_else(|_| Err("it is damaged".into()))
        .map_err(|cause| Error::in_file(path, format!("it cannot be read as GRIB2: {cause}")))
}

/// `frames` remembers the grids met so far, since working one out takes a pass over its cells.
pub fn parts(path: &Path, frames: &mut Vec<(Vec<u8>, Rc<Frame>)>) -> Result<Vec<Part>> {
    with_file(path, |file| {
        let mut parts = Vec::new();
        for (index, (_, message)) in file.iter().enumerate() {
            let Some((variable, conversion, span, forecast)) = described(&message) else { continue };
            let definition: Vec<u8> = message.grid_def().iter().copied().collect();
            let known = frames.iter().find(|(known, _)| *known == definition).map(|(_, frame)| frame.clone());
            let frame = if let Some(frame) = known { frame } else { Rc::new(frame(&message)?) };
            if !frames.iter().any(|(known, _)| *known == definition) {
                frames.push((definition, frame.clone()));
            }
            let unit = if conversion.factor > 1.0 {
                "m"
            } else if conversion.is_amount {
                "kg m-2"
            } else {
                "K"
            };
            parts.push(Part {
                path: path.to_owned(),
                given_path: path.to_owned(),
                steps: None,
                field: variable.into(),
                unit: unit.into(),
                forecast: Some(forecast),
                frame,
                conversion,
                spans: vec![span],
                is_instant: true,
                place: Place::Message(index),
            });
        }
        Ok(parts)
    })
}

/// From the product definition, templates 4.0 to 4.2 (instants) and 4.8, 4.11 and 4.12 (spans).
fn described(message: &SubMessage<Reader>) -> Option<(Variable, Conversion, [i64; 2], Forecast)> {
    // Counted as the WMO's tables count them, from the start of the section.
    let octets: Vec<u8> = [0; 6].into_iter().chain(message.prod_def().iter().copied()).collect();
    let (template, centre) = (message.prod_def().prod_tmpl_num(), message.identification().centre_id());
    let end_at = match template {
        0..=2 => None,
        8 => Some(35),
        11 => Some(38),
        12 => Some(37),
        _ => return None,
    };
    let number = |at: usize, count: usize| {
        Some(octets.get(at..at + count)?.iter().fold(0, |sum, &octet| 256 * sum + i64::from(octet)))
    };
    let (surface, height) = (number(23, 1)?, number(25, 4)? as f64 / 10_f64.powi(number(24, 1)? as i32));
    let is_total = end_at.is_some_and(|at| number(at + 12, 1) == Some(1)) && surface == 1;
    let (variable, unit) = match (message.indicator().discipline, number(10, 1)?, number(11, 1)?) {
        (0, 0, 0) if end_at.is_none() && (surface, height) == (103, 2.0) => (Variable::Temperature, "K"),
        (0, 1, 8 | 52) if is_total => (Variable::Precipitation, "kg m-2"),
        // Each centre has its own numbers from 192 on. At NCEP this one is freezing rain.
        (0, 1, 193) if is_total && centre == ECMWF => (Variable::Precipitation, "m"),
        _ => return None,
    };

    let made_at = message.temporal_info().ref_time?.timestamp();
    let seconds = [
        (0, 60),
        (1, HOUR_SECONDS),
        (2, DAY_SECONDS),
        (10, 3 * HOUR_SECONDS),
        (11, 6 * HOUR_SECONDS),
        (12, 12 * HOUR_SECONDS),
        (13, 1),
    ];
    let from = made_at + number(19, 4)? * seconds.iter().find(|unit| Some(unit.0) == number(18, 1))?.1;
    let to = end_at.map_or(Some(from), |at| {
        let [month, day, hour, minute] = [2, 3, 4, 5].map(|offset| octets[at + offset].into());
        let date = NaiveDate::from_ymd_opt(number(at, 2)? as i32, month, day)?;
        Some(date.and_hms_opt(hour, minute, 0)?.and_utc().timestamp())
    })?;

    let (is_member, is_derived) = ([1, 11].contains(&template), [2, 12].contains(&template));
    // Of the fields derived from an ensemble only its mean is weather, and not its spread.
    if is_derived && number(35, 1)? > 1 {
        return None;
    }
    let model = match centre {
        NCEP if is_member || is_derived => "gefs",
        NCEP => "gfs",
        // The IFS's cycles are numbered from 100 up.
        ECMWF if number(14, 1)? < 100 => "aifs",
        ECMWF => "ifs",
        _ => "grib",
    };
    let kind = if is_derived {
        "-mean"
    } else if is_member && centre != NCEP {
        "-ens"
    } else {
        ""
    };
    let member = if is_member { Some(number(36, 1)? as u32) } else { None };
    Some((
        variable,
        Conversion::of(variable, unit)?,
        [from, to],
        Forecast { name: format!("{model}{kind}"), made_at, member },
    ))
}

fn frame(message: &SubMessage<Reader>) -> std::result::Result<Frame, Failure> {
    const IRREGULAR: &str = "its grid is not one of rows along latitudes and columns along longitudes";
    if ![0, 40].contains(&message.grid_def().grid_tmpl_num()) {
        return Err(IRREGULAR.into());
    }
    let (columns, rows) = message.grid_shape()?;
    if columns.saturating_mul(rows) > MAX_CELLS {
        return Err(format!("it has more than {MAX_CELLS} cells; cut out your region").into());
    }
    let points: Vec<(f64, f64)> = message.latlons()?.collect();
    if points
        .iter()
        .enumerate()
        .any(|(at, point)| *point != (points[at - at % columns].0, points[at % columns].1))
    {
        return Err(IRREGULAR.into());
    }
    let lats: Vec<f64> = points.iter().step_by(columns).map(|point| point.0).collect();
    Ok(Frame::new(&lats, &points[..columns].iter().map(|point| point.1).collect::<Vec<_>>())?)
}

/// Those of some of the frame's cells.
pub fn values(path: &Path, index: usize, frame: &Frame, cells: &[usize]) -> Result<Vec<f64>> {
    with_file(path, |file| {
        let (_, message) = file.iter().nth(index).ok_or("it has changed while it was read")?;
        let width = message.grid_shape()?.0;
        let all: Vec<f32> = Grib2SubmessageDecoder::from(message)?.dispatch()?.collect();
        let value = |&cell: &usize| {
            let [row, column] = frame.in_file(cell);
            all.get(row * width + column).map(|&value| value.into()).ok_or("it has too few values".into())
        };
        cells.iter().map(value).collect()
    })
}
