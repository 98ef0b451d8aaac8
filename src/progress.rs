//! Shows the engine's progress on standard error: a bar on a terminal, or a line now and then in a log.

use std::{
    io::IsTerminal,
    sync::atomic::{AtomicU64, Ordering},
};

use engine::{Observer, TaskObserver};
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::{info, warn};

const SECONDS_PER_LINE: u64 = 10;

pub struct Terminal;

impl Observer for Terminal {
    fn start_task(&self, label: &'static str, position: usize, length: usize) -> Box<dyn TaskObserver> {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3} % {msg}{eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(length as u64)
            .with_style(style)
            .with_prefix(label)
            .with_position(position as u64);
        bar.reset_eta();
        Box::new(Bar {
            bar: bar.with_finish(ProgressFinish::AndClear),
            start: position,
            length,
            lines: AtomicU64::new(0),
        })
    }

    fn note(&self, text: &str) {
        info!("{text}");
    }

    fn warning(&self, text: &str) {
        warn!("{text}");
    }
}

#[expect(clippy::struct_field_names, reason = "it wraps the library's bar")]
struct Bar {
    bar: ProgressBar,
    start: usize,
    length: usize,
    /// How many lines of the log were due at the last update.
    lines: AtomicU64,
}

impl TaskObserver for Bar {
    fn update(&self, position: usize, detail: &str) {
        if !detail.is_empty() {
            self.bar.set_message(format!("{detail}, "));
        }
        self.bar.set_position(position as u64);
        let elapsed = self.bar.elapsed();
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
