//! How files write the direction in which a cell drains.

use crate::{Error, Result};

/// The rows and columns to each neighbour, clockwise from the east. A direction is an index into this.
pub(crate) const STEPS: [[i32; 2]; 8] =
    [[0, 1], [1, 1], [1, 0], [1, -1], [0, -1], [-1, -1], [-1, 0], [-1, 1]];
/// A cell that drains into the sea or a sink.
pub(crate) const END: u8 = 8;
pub(crate) const NO_DATA: u8 = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Esri,
    /// The keys of a number pad, as in the LDD of `PCRaster` and `GloFAS`.
    Keypad,
}

impl Encoding {
    /// The file's value for each direction, and then for [`END`].
    pub(crate) fn values(self) -> [u8; 9] {
        match self {
            Self::Esri => [1, 2, 4, 8, 16, 32, 64, 128, 0],
            Self::Keypad => [6, 3, 2, 1, 4, 7, 8, 9, 5],
        }
    }

    /// Decides from a sample of the file's values. A value that is not from 0 to 254 must be given as 255.
    pub fn of(sample: &[u8]) -> Result<Self> {
        let mut is_seen = [false; 256];
        for &value in sample {
            is_seen[usize::from(value)] = true;
        }
        let has = |values: &[u8]| values.iter().any(|&value| is_seen[usize::from(value)]);
        // MERIT Hydro writes 247 for the sea.
        let fits =
            |own: Self| (1..255).all(|value| !has(&[value]) || value == 247 || own.values().contains(&value));
        // Other programs number the directions from 1 to 8, and in other orders. They have no 9.
        match (has(&[16, 32, 64, 128]), has(&[9])) {
            (true, _) if fits(Self::Esri) => Ok(Self::Esri),
            (_, true) if fits(Self::Keypad) => Ok(Self::Keypad),
            _ if sample.iter().all(|value| [0, 247, 255].contains(value)) => Err(Error::NoLand),
            _ => Err(Error::UnknownDirections),
        }
    }

    /// The direction for each value of a file.
    pub(crate) fn directions(self) -> [u8; 256] {
        let mut directions = [NO_DATA; 256];
        for (direction, value) in (0..).zip(self.values()) {
            directions[usize::from(value)] = direction;
        }
        directions
    }
}
