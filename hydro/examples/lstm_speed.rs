//! Times one LSTM layer, forward and backward, for `benchmarks/lstm_speed.py`. As in training, each
//! thread takes its share of the batch.
//!
//!     lstm_speed STEPS BATCH INPUTS CELLS THREADS REPEATS    prints the seconds of each repeat

use std::{error::Error, time::Instant};

use candle_core::{DType, Device, Tensor};
use floodcast_hydro::{Lstm, Outputs};
use learn::Weights;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<usize> = std::env::args().skip(1).map(|text| text.parse()).collect::<Result<_, _>>()?;
    let &[steps, batch, width, cells, threads, repeats] = numbers.as_slice() else {
        return Err("expected STEPS BATCH INPUTS CELLS THREADS REPEATS".into());
    };
    let (mut weights, rows) = (Weights::fresh(0), batch / threads);
    let lstm = Lstm::new(&mut weights, "lstm", width, 1, cells)?;
    let inputs = weights.get("inputs", &[steps, rows, width], 1.0, |_| 0.0)?.detach();
    let constants = Tensor::zeros((rows, 1), DType::F32, &Device::Cpu)?;
    let state = Tensor::zeros((rows, 2 * cells), DType::F32, &Device::Cpu)?;
    let pass =
        || lstm.forward(&inputs, &constants, &state, Outputs::default())?.sum_all()?.backward().map(drop);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    for _ in 0..repeats {
        let started = Instant::now();
        pool.broadcast(|_| pass()).into_iter().collect::<Result<(), _>>()?;
        println!("{}", started.elapsed().as_secs_f64());
    }
    Ok(())
}
