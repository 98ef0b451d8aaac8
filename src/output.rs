//! Prints reports on standard output, or collects them for a caller.

use std::{
    cell::RefCell,
    io::{self, Write},
    path::Path,
    sync::OnceLock,
};

use engine::Output;

/// The first failure to print a report. The work goes on, and the command fails once it is done.
pub static PRINT_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Like `println!`, but a failure to print does not stop the work.
macro_rules! say {
    ($($text:tt)*) => { $crate::output::print_line(format_args!($($text)*)) };
}
pub(crate) use say;

pub fn print_line(text: std::fmt::Arguments) {
    if let Err(error) = stdout().write_all(format!("{text}\n").as_bytes()) {
        PRINT_FAILURE.get_or_init(|| error);
    }
}

thread_local! {
    static COLLECTED: RefCell<Option<Vec<u8>>> = const { RefCell::new(None) };
}

/// Returns what `work` would have printed from this thread.
pub fn collect<T>(work: impl FnOnce() -> T) -> (T, Vec<u8>) {
    COLLECTED.set(Some(Vec::new()));
    (work(), COLLECTED.take().unwrap_or_default())
}

struct Collector;

impl Write for Collector {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        COLLECTED.with_borrow_mut(|all| all.get_or_insert_default().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn stdout() -> Output {
    if COLLECTED.with_borrow(Option::is_some) {
        Output::stream(Collector)
    } else {
        Output::stream(io::stdout())
    }
}

pub fn csv_or_stdout(path: Option<&Path>) -> engine::Result<Output> {
    path.map_or_else(|| Ok(stdout()), Output::csv)
}

/// Prints rows under a header, in columns as wide as their widest cell.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).fold(0, usize::max));
    for row in &rows {
        let cells: Vec<String> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        say!("{}", cells.join("  ").trim_end());
    }
}

/// A score with three decimals, or a dash if it is not defined.
pub fn score(value: impl Into<Option<f64>>) -> String {
    value.into().filter(|value| value.is_finite()).map_or("-".into(), |value| format!("{value:.3}"))
}
