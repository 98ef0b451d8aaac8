//! A skip connection: the water that can reach a day's flow without passing through the LSTM.
//!
//! An LSTM's state is bounded, and so is any flow computed from that state alone. So the head also
//! lets through a share of the last days' rain and of the latest reading. The LSTM chooses the
//! shares, and the flow keeps growing with the rain far beyond what it was trained on.

use candle_core::{Result, Tensor};
use learn::device;

/// The day itself and the three before it.
pub const RAIN_DAYS: usize = 4;
/// The number of shares that the LSTM chooses.
pub const THROUGHPUT_WIDTH: usize = RAIN_DAYS + 1;

/// Recent rain and the latest reading, in units of the scaled flow. A missing value is zero.
#[derive(Clone, Copy, Debug)]
pub struct Throughput {
    /// The newest first.
    pub rain: [f32; RAIN_DAYS],
    pub reading: f32,
    /// The flow from excess rain, all of which is let through.
    pub direct: f32,
}

impl Throughput {
    /// `[rain days + reading + direct, rows]`
    pub fn tensor(rows: impl Iterator<Item = Self>) -> Result<Tensor> {
        let mut columns = [const { Vec::new() }; THROUGHPUT_WIDTH + 1];
        rows.for_each(|Self { rain: [a, b, c, d], reading, direct }| {
            columns
                .iter_mut()
                .zip([a, b, c, d, reading, direct])
                .for_each(|(column, value)| column.push(value));
        });
        Tensor::from_vec(columns.concat(), (THROUGHPUT_WIDTH + 1, ()), device())
    }
}
