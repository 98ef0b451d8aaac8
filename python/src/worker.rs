//! The thread that runs a command. It is used again for the next command, because the `NetCDF` library silences
//! HDF5's diagnostics only on the first thread that uses it.

use std::{
    io,
    sync::{
        Mutex,
        mpsc::{Receiver, Sender, channel},
    },
};

type Worker = Sender<Box<dyn FnOnce() + Send>>;

static IDLE: Mutex<Option<Worker>> = Mutex::new(None);

pub struct Work<T> {
    worker: Worker,
    outcome: Receiver<T>,
}

impl<T: Send + 'static> Work<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let worker = IDLE.lock().ok().and_then(|mut idle| idle.take()).map_or_else(new_worker, Ok)?;
        let (sender, outcome) = channel();
        worker.send(Box::new(move || drop(sender.send(work())))).ok();
        Ok(Self { worker, outcome })
    }

    /// Waits for the work. `None` if it panicked.
    pub fn finish(self) -> Option<T> {
        let outcome = self.outcome.recv().ok()?;
        IDLE.lock().ok()?.get_or_insert(self.worker);
        Some(outcome)
    }
}

fn new_worker() -> io::Result<Worker> {
    let (worker, jobs): (Worker, _) = channel();
    std::thread::Builder::new().stack_size(16 << 20).spawn(|| jobs.into_iter().for_each(|job| job()))?;
    Ok(worker)
}
