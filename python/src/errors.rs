//! Chooses Python's exception for an error.

use std::io;

use engine::ErrorKind;
use pyo3::{
    PyErr,
    exceptions::{PyConnectionError, PyLookupError, PyOSError, PyRuntimeError, PyTypeError, PyValueError},
};

pub fn of_arguments(error: &clap::Error) -> PyErr {
    use clap::error::ErrorKind::{MissingRequiredArgument, UnknownArgument};
    let text = error.to_string();
    // The rest is the usage of the command line.
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned();
    match error.kind() {
        UnknownArgument | MissingRequiredArgument => PyTypeError::new_err(cause),
        _ => PyValueError::new_err(cause),
    }
}

pub fn of_command(error: &anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match error.downcast_ref::<engine::Error>().map(|own| (own.kind(), own.code())) {
        Some((ErrorKind::NotFound, _)) => PyLookupError::new_err(message),
        Some((ErrorKind::Unavailable, _)) => PyConnectionError::new_err(message),
        Some((_, "io" | "cannot_write")) => PyOSError::new_err(message),
        None if error.is::<io::Error>() => PyOSError::new_err(message),
        Some((ErrorKind::Internal | ErrorKind::Cancelled, _)) => PyRuntimeError::new_err(message),
        Some((ErrorKind::Invalid, _)) | None => PyValueError::new_err(message),
    }
}
