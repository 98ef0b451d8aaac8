//! The weather members of one gauge.

use gauges::{
    ALERT_WINDOW_DAYS, Continuation, Correction, Date, MIN_CLIMATOLOGY_MEMBERS, Member, MissingInput, Record,
    climatology, known_days,
};

/// Fewer members do not show an ensemble's spread, so they are perturbed as single forecasts are.
pub(super) const MIN_ENSEMBLE_MEMBERS: usize = 10;

/// The future weather of one gauge.
#[derive(Clone, Debug, Default)]
pub struct GaugeMembers {
    pub members: Vec<Member>,
    /// As [`hydro::Request::archive`].
    pub archive: Option<usize>,
    /// As [`hydro::Request::correlations`].
    pub correlations: Vec<f32>,
    pub correction: Option<Correction>,
    /// How many days before the issue date the weather was forecast.
    pub age_days: usize,
    pub continuation: Option<Continuation>,
    /// The ensembles that the members are from. Empty for any other weather.
    pub ensembles: Vec<String>,
}

impl GaugeMembers {
    pub(super) fn covers_alert_window(&self) -> bool {
        self.members.iter().all(|member| known_days(member) >= ALERT_WINDOW_DAYS)
    }
}

pub(super) fn climatology_members(
    record: &Record,
    past_source: &str,
    issue_date: Date,
    members: usize,
    horizon_days: usize,
) -> Result<Vec<Member>, MissingInput> {
    Some(climatology(record, past_source, issue_date, members, horizon_days))
        .filter(|found| found.len() >= MIN_CLIMATOLOGY_MEMBERS.min(members))
        .ok_or(MissingInput::NoClimatology)
}
