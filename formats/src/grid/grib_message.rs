//! One GRIB2 message in memory, as a download by byte range gives it.

use std::{io::Cursor, path::PathBuf};

use gauges::{Grid, Variable, steps::Span};
use grib::{SeekableGrib2Reader, SubMessage};

use super::{
    axes::GridLayout,
    grib::{BoxError, decode, guarded, read_layout},
    grib_product::Product,
    units::Conversion,
};
use crate::Result;

/// A field of precipitation or 2 m temperature, not yet decoded.
pub struct GribMessage {
    /// For error messages.
    name: PathBuf,
    bytes: Vec<u8>,
    conversion: Conversion,
    pub variable: Variable,
    pub span: Span,
    /// Messages with the same definition can share a [`GribGrid`].
    pub grid_definition: Vec<u8>,
}

pub struct GribGrid(GridLayout);

impl GribGrid {
    pub fn grid(&self) -> &Grid {
        &self.0.grid
    }
}

fn with_message<T>(
    bytes: &[u8],
    read: impl FnOnce(SubMessage<SeekableGrib2Reader<Cursor<&[u8]>>>) -> std::result::Result<T, BoxError>,
) -> std::result::Result<T, BoxError> {
    let file = grib::from_reader(Cursor::new(bytes))?;
    read(file.iter().next().ok_or("it is empty")?.1)
}

impl GribMessage {
    pub fn new(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let name = PathBuf::from(name);
        let (Product { variable, span, .. }, conversion, grid_definition) = guarded(&name, || {
            with_message(&bytes, |message| {
                let product = Product::of(&message).ok_or("it has no precipitation or 2 m temperature")?;
                let conversion =
                    Conversion::of(product.variable, product.unit).ok_or("its unit is not known")?;
                Ok((product, conversion, message.grid_def().iter().copied().collect()))
            })
        })?;
        Ok(Self { name, bytes, conversion, variable, span, grid_definition })
    }

    /// This visits every cell, so it is slow.
    pub fn grid(&self) -> Result<GribGrid> {
        guarded(&self.name, || with_message(&self.bytes, |message| read_layout(&message).map(GribGrid)))
    }

    /// Decodes the field. The result gives the value of a cell of the grid in floodcast's unit, or NaN.
    pub fn values<'a>(&self, GribGrid(layout): &'a GribGrid) -> Result<impl Fn(usize) -> f32 + use<'a>> {
        let (width, values) = guarded(&self.name, || {
            with_message(&self.bytes, |message| Ok((message.grid_shape()?.0, decode(message)?)))
        })?;
        let Conversion { factor, offset, .. } = self.conversion;
        Ok(move |cell| {
            let [row, column] = layout.in_file(cell);
            values
                .get(row * width + column)
                .map_or(f32::NAN, |&value| (offset + factor * f64::from(value)) as f32)
        })
    }
}
