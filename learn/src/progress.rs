//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::{
    io::IsTerminal,
    sync::atomic::{AtomicU64, Ordering},
};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const SECONDS_PER_LINE: u64 = 10;

/// The bar is cleared when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    length: usize,
    lines: AtomicU64,
}

impl Progress {
    pub fn new(label: &'static str, length: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3} % {msg}{eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(length as u64).with_style(style).with_prefix(label);
        Self { bar: bar.with_finish(ProgressFinish::AndClear), length, lines: AtomicU64::new(0) }
    }

    pub fn advance(&self, steps: usize) {
        self.bar.inc(steps as u64);
        self.log();
    }

    pub fn set(&self, position: usize, message: &str) {
        self.bar.set_message(format!("{message}, "));
        self.bar.set_position(position as u64);
        self.log();
    }

    fn log(&self) {
        let (elapsed, share) = (self.bar.elapsed(), self.bar.position() as f64 / self.length as f64);
        let due = elapsed.as_secs() / SECONDS_PER_LINE;
        if share > 0.0
            && self.lines.fetch_max(due, Ordering::Relaxed) < due
            && !std::io::stderr().is_terminal()
        {
            let left = HumanDuration(elapsed.mul_f64((1.0 / share - 1.0).max(0.0)));
            eprintln!("{} {:3.0} %: {}{left} left", self.bar.prefix(), 100.0 * share, self.bar.message());
        }
    }
}
