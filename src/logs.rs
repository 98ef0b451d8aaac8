//! Warnings, notes and progress, on standard error.

use std::fmt;

use clap::ValueEnum;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    layer::SubscriberExt,
    registry::LookupSpan,
    util::SubscriberInitExt,
};

pub const FORMAT_VARIABLE: &str = "FLOODCAST_LOG_FORMAT";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    /// One JSON object on each line, with the time and the level. `serve` also logs each request
    Json,
}

struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N>
    for Plain
{
    fn format_event(&self, context: &FmtContext<S, N>, mut line: Writer, event: &Event) -> fmt::Result {
        line.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        })?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}

impl LogFormat {
    /// Other crates' events are left out, since they could hold a key or a password.
    pub fn start(self) {
        let ours = |level| Targets::new().with_target("floodcast", level);
        // On a full disk, a log that cannot be written must not stop the work.
        let logs = tracing_subscriber::fmt()
            .log_internal_errors(false)
            .with_writer(std::io::stderr)
            .with_max_level(Level::DEBUG);
        match self {
            Self::Text => logs.event_format(Plain).finish().with(ours(Level::INFO)).init(),
            Self::Json => {
                logs.json().flatten_event(true).with_target(false).finish().with(ours(Level::DEBUG)).init();
            }
        }
    }
}
