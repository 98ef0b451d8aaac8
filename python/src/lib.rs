//! Runs floodcast's commands inside Python. The work has its own threads, which never take the GIL.

mod errors;
mod events;
mod worker;

use std::{
    ffi::OsString,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use engine::Progress;
use floodcast::{CANDLE_THREAD_VARIABLES, Cli, output};
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use tracing_subscriber::layer::SubscriberExt;

use crate::{
    events::{Event, Events},
    worker::Work,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Starts the thread pool if it has not been started.
#[pyfunction]
fn start_threads() -> PyResult<()> {
    static PROCESS_ID: OnceLock<u32> = OnceLock::new();
    let start = || {
        // It fails only if the pool is already there.
        rayon::ThreadPoolBuilder::new().num_threads(floodcast::thread_count()).build_global().ok();
        std::process::id()
    };
    // A forked child has the pool but not its threads, and would wait for them for ever.
    if *PROCESS_ID.get_or_init(start) != std::process::id() {
        return Err(PyRuntimeError::new_err(
            "floodcast cannot run in a process that was forked after its first use; use multiprocessing's start method \"spawn\"",
        ));
    }
    Ok(())
}

/// Runs a command, and returns what it prints. The `listener` is called on the caller's thread.
#[pyfunction]
fn run(py: Python, arguments: Vec<OsString>, listener: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    let cli = Cli::from_arguments(arguments).map_err(|error| errors::of_arguments(&error))?;
    let ((sender, receiver), (stop, stopped)) = (mpsc::channel(), tokio::sync::oneshot::channel::<()>());
    let events = Events::new(sender);
    let progress = Progress::new(Arc::new(events.clone()));
    let shared = progress.clone();
    let work = Work::start(move || {
        let _end = events.on_end();
        let _logs = tracing::subscriber::set_default(tracing_subscriber::registry().with(events));
        output::collect(|| cli.run(shared, Box::pin(async { stopped.await.unwrap_or_default() })))
    })?;
    let listened = listen(py, receiver, listener);
    if listened.is_err() {
        progress.cancel();
        drop(stop);
    }
    let outcome = py.detach(|| work.finish());
    listened?;
    let (outcome, printed) = outcome
        .ok_or_else(|| PyRuntimeError::new_err("floodcast met a fault of its own; please report it"))?;
    outcome.map(|()| printed).map_err(|error| errors::of_command(&error))
}

/// Passes events on until the work ends. Fails on Ctrl-C, or if the listener raises an exception.
fn listen(py: Python, mut receiver: mpsc::Receiver<Event>, listener: &Bound<PyAny>) -> PyResult<()> {
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(Event::End) | Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
            Ok(event) => event.tell(listener)?,
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        py.check_signals()?;
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("THREAD_VARIABLES", CANDLE_THREAD_VARIABLES)?;
    module.add_function(wrap_pyfunction!(start_threads, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)
}
