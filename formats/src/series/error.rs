//! Errors about a file of series as a whole.

use gauges::{Date, Variable};

use crate::{error::quoted, fews::FewsError};

#[derive(Debug, thiserror::Error)]
pub enum SeriesError {
    #[error("it holds the gauges {}; name one of them with --gauge", listed(.0))]
    GaugeNotChosen(Vec<String>),
    #[error("it holds the gauges {}, and none of them is {}", listed(ids), quoted(wanted))]
    GaugeNotInFile { ids: Vec<String>, wanted: String },
    #[error("{} Else run `floodcast import gauges` first, or pass --gauge", unknown_gauges(.0))]
    UnknownGauges(Vec<String>),
    #[error("two series give different values of {} for {} on {day}; keep one", variable.name(), quoted(gauge_id))]
    Conflict { gauge_id: String, variable: Variable, day: Date },
    #[error("{name} is a second forecast of {} for that time and member; keep one", variable.name())]
    DuplicateForecast { name: String, variable: Variable },
    #[error("it has no whole day of flow, level or weather{}", first_sentences(warnings))]
    NoWholeDay { warnings: Vec<String> },
    #[error(transparent)]
    Fews(#[from] FewsError),
}

/// The start of both the error and the warning about ids that the project does not have.
pub fn unknown_gauges(ids: &[String]) -> String {
    format!("the project has no gauge {}; has a spreadsheet cut leading zeros?", listed(ids))
}

fn listed(ids: &[String]) -> String {
    ids.iter().take(10).map(|id| quoted(id)).collect::<Vec<_>>().join(", ")
}

fn first_sentences(warnings: &[String]) -> String {
    warnings.iter().take(3).flat_map(|warning| [". ", warning]).collect()
}
