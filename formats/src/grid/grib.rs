//! The precipitation and 2 m temperature of a GRIB2 forecast.
//!
//! This uses the `grib` crate because GDAL 3.6 cannot open ECMWF's open data, which is packed with CCSDS.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    rc::Rc,
};

use grib::{
    Grib2, Grib2SubmessageDecoder, LatLons, SeekableGrib2Reader, SubMessage,
    def::grib2::DataRepresentationTemplate,
};

use super::{MAX_CELLS, Part, Storage, axes::GridLayout, grib_product::Product, units::Conversion};
use crate::{Error, Result};

type Reader = SeekableGrib2Reader<BufReader<File>>;
pub(super) type BoxError = Box<dyn std::error::Error>;

/// The library panics on some damaged files, so a panic becomes an error and does not end the daily run.
pub(super) fn guarded<T>(path: &Path, read: impl FnOnce() -> std::result::Result<T, BoxError>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err("it is damaged".into()))
        .map_err(|cause| Error::in_file(path, format!("it cannot be read as GRIB2: {cause}")))
}

fn with_file<T>(
    path: &Path,
    read: impl FnOnce(&Grib2<Reader>) -> std::result::Result<T, BoxError>,
) -> Result<T> {
    guarded(path, || read(&grib::from_reader(BufReader::new(File::open(path)?))?))
}

/// Lists the usable messages. `layouts` caches the grids seen so far, because building one visits every cell.
pub fn parts(path: &Path, layouts: &mut Vec<(Vec<u8>, Rc<GridLayout>)>) -> Result<Vec<Part>> {
    with_file(path, |file| {
        let mut parts = Vec::new();
        for (index, (_, message)) in file.iter().enumerate() {
            let Some(Product { variable, unit, span, forecast }) = Product::of(&message) else { continue };
            let Some(conversion) = Conversion::of(variable, unit) else { continue };
            let definition: Vec<u8> = message.grid_def().iter().copied().collect();
            let known =
                layouts.iter().find(|(known, _)| *known == definition).map(|(_, layout)| layout.clone());
            let layout = if let Some(layout) = known { layout } else { Rc::new(read_layout(&message)?) };
            if !layouts.iter().any(|(known, _)| *known == definition) {
                layouts.push((definition, layout.clone()));
            }
            parts.push(Part {
                path: path.to_owned(),
                given_path: path.to_owned(),
                steps: None,
                field: variable.into(),
                unit: unit.into(),
                forecast: Some(forecast),
                layout,
                conversion,
                spans: vec![span],
                is_instant: true,
                storage: Storage::Message(index),
            });
        }
        Ok(parts)
    })
}

pub(super) fn read_layout<R>(message: &SubMessage<R>) -> std::result::Result<GridLayout, BoxError> {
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
    Ok(GridLayout::new(&lats, &points[..columns].iter().map(|point| point.1).collect::<Vec<_>>())?)
}

/// Decodes the message at `index`, and returns the values of the given cells.
pub fn values(path: &Path, index: usize, layout: &GridLayout, cells: &[usize]) -> Result<Vec<f64>> {
    with_file(path, |file| {
        let (_, message) = file.iter().nth(index).ok_or("it has changed while it was read")?;
        let width = message.grid_shape()?.0;
        let all = decode(message)?;
        let value = |&cell: &usize| {
            let [row, column] = layout.in_file(cell);
            all.get(row * width + column).map(|&value| value.into()).ok_or("it has too few values".into())
        };
        cells.iter().map(value).collect()
    })
}

/// All values of a message, in the order and the unit of the file.
pub(super) fn decode<R: Read + Seek>(
    message: SubMessage<SeekableGrib2Reader<R>>,
) -> std::result::Result<Vec<f32>, BoxError> {
    let decoder = Grib2SubmessageDecoder::from(message)?;
    // ecCodes writes other widths into wider pixels, and the library would then return wrong values.
    if let DataRepresentationTemplate::_5_41(png) = &decoder.section5().payload.template
        && ![0, 8, 16, 24, 32].contains(&png.simple.num_bits)
    {
        return Err("its PNG packing does not use whole bytes; repack it with `grib_set -r -s packingType=grid_simple`".into());
    }
    Ok(decoder.dispatch()?.collect())
}
