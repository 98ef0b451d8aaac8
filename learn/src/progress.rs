//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::{
    io::IsTerminal,
    sync::atomic::{AtomicU64, Ordering},
};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::info;

const SECONDS_PER_LINE: u64 = 10;

/// The bar is cleared when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: usize,
    length: usize,
    lines: AtomicU64,
}

impl Progress {
    pub fn new(label: &'static str, length: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3} % {msg}{eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(length as u64).with_style(style).with_prefix(label);
        Self { bar: bar.with_finish(ProgressFinish::AndClear), start: 0, length, lines: AtomicU64::new(0) }
    }

    /// For work that goes on from where it was left.
    pub fn start_at(&mut self, position: usize) {
        self.start = position;
        self.bar.set_position(position as u64);
        self.bar.reset_eta();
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
        let (elapsed, position) = (self.bar.elapsed(), self.bar.position() as usize);
        let due = elapsed.as_secs() / SECONDS_PER_LINE;
        if position > self.start
            && self.lines.fetch_max(due, Ordering::Relaxed) < due
            && !std::io::stderr().is_terminal()
        {
            let left =
                elapsed.mul_f64(self.length.saturating_sub(position) as f64 / (position - self.start) as f64);
            let (label, percent) = (self.bar.prefix(), 100 * position / self.length);
            info!("{label} {percent:3} %: {}{} left", self.bar.message(), HumanDuration(left));
        }
    }
}
