//! The forecaster's desk: what waits there, and what a forecaster can do about it.

mod holds;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use alerts::desk::{LogEntry, Request};
use chrono::{DateTime, NaiveDate, Utc};
use gauges::{ActionKind, DeskAction, Period, RunKind, Severity, Variable, screening::Suspect};
use serde::Deserialize;
use store::{Ranked, StoredRun, Transaction};
use utoipa::ToSchema;

pub use self::holds::wait_for_holds;
pub(crate) use self::holds::{keep_releasing, release_due};
use crate::{
    About, Project, Result,
    commit::{news, reviews},
    ensure,
    review::{self, Effect, Sensor},
    selected_run::{GaugeStatus, NotFound, SelectedRun},
};

const MAX_GAUGES: usize = 10_000;
const MAX_REASON_CHARS: usize = 1000;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DeskError {
    #[error("give 1 to {MAX_GAUGES} gauges, each once")]
    GaugeCount,
    #[error(
        "give a reason, of one line and up to {MAX_REASON_CHARS} characters. Only an approval needs none"
    )]
    InvalidReason,
    #[error("a forecaster cannot take this action")]
    InvalidAction,
    #[error("a newer forecast has been issued; look at it first")]
    NewerRun,
    #[error("the latest forecast does not have this gauge")]
    NotInRun,
    #[error(
        "accepting or rejecting needs one gauge, and the date of its suspect value. No other action takes a date"
    )]
    InvalidDate,
    #[error("the latest forecast has no unsettled suspect value of that day")]
    NoSuspect,
    #[error("both a reading and the precipitation of that day are suspect; say which you mean")]
    AmbiguousSuspect,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeskRequest {
    /// Any but `release` and `undo_reading`.
    pub action: ActionKind,
    /// The action is taken at all of these gauges, or at none.
    pub gauges: Vec<String>,
    /// Subscribers and the public see it. Only an approval needs none.
    pub reason: Option<String>,
    /// For `raise` and `lower`.
    pub severity: Option<Severity>,
    /// For `accept_reading` and `reject_reading`: the day of the suspect value.
    pub date: Option<NaiveDate>,
    /// Needed only if both a reading and the precipitation of that day are suspect.
    pub what: Option<Sensor>,
    /// The run that the forecaster has looked at. The action is refused if there is a newer one.
    pub run_id: Option<i64>,
}

pub struct DeskReport {
    pub entries: Vec<LogEntry>,
    pub effect: Effect,
}

/// What the desk shows. Each list has the worst first.
pub struct Queue {
    pub selected: SelectedRun,
    pub held: Vec<GaugeStatus>,
    pub held_count: usize,
    /// The other open alerts.
    pub alerts: Vec<GaugeStatus>,
    pub alert_count: usize,
    /// The other gauges with [`open_suspects`].
    pub suspects: Vec<GaugeStatus>,
}

/// Each list has up to `limit` gauges.
pub async fn queue(project: &Project, limit: usize) -> Result<Queue> {
    let mut snapshot = project.store().await?.snapshot().await?;
    let selected = SelectedRun::of(snapshot.latest_run().await?, Some(project.clock.today()));
    let holds: HashSet<String> =
        holds::latest_holds(&mut snapshot).await?.into_iter().map(|(id, _)| id).collect();
    let all = snapshot.ranked(selected.view(None), Ranked::Alerts, usize::MAX).await?;
    let (held, others): (Vec<&str>, Vec<&str>) =
        all.iter().map(|gauge| gauge.id.as_str()).partition(|id| holds.contains(*id));
    let (held_count, alert_count) = (held.len(), others.len());
    let held = selected.gauges(&mut snapshot, &held[..held_count.min(limit)]).await?;
    let alerts = selected.gauges(&mut snapshot, &others[..alert_count.min(limit)]).await?;
    let listed: HashSet<&str> = held.iter().chain(&alerts).map(|status| status.gauge.id.as_str()).collect();
    let with_suspects = snapshot.ranked(selected.view(None), Ranked::Suspects, usize::MAX).await?;
    let ids: Vec<&str> =
        with_suspects.iter().map(|gauge| gauge.id.as_str()).filter(|id| !listed.contains(id)).collect();
    let mut suspects = selected.gauges(&mut snapshot, &ids[..ids.len().min(limit)]).await?;
    suspects.retain(|status| !open_suspects(status).is_empty());
    Ok(Queue { selected, held, held_count, alerts, alert_count, suspects })
}

/// The gauges whose alerts are held.
pub async fn held_gauges(project: &Project) -> Result<Vec<String>> {
    let mut snapshot = project.store().await?.snapshot().await?;
    Ok(holds::latest_holds(&mut snapshot).await?.into_iter().map(|(id, _)| id).collect())
}

/// The suspect values of the forecast that have been neither accepted nor excluded since.
pub fn open_suspects(GaugeStatus { gauge, forecast, .. }: &GaugeStatus) -> Vec<Suspect> {
    let is_open = |suspect: &&Suspect| {
        let variable = if suspect.is_flow() { Variable::Discharge } else { Variable::Precipitation };
        let source = suspect.source.as_deref().unwrap_or_default();
        !gauge.station.accepts(source, variable, suspect.date)
            && !gauge.station.excludes(source, variable, suspect.date)
    };
    forecast.inputs.suspects.iter().filter(is_open).cloned().collect()
}

/// Takes an action on the latest run, logs it, and writes the subscribers' news. `by` names the forecaster.
pub async fn act(project: &Project, by: &str, request: &DeskRequest) -> Result<DeskReport> {
    let reason = request.checked_reason()?;
    let (mut effect, mut seen_run) = (Effect::None, request.run_id);
    if let Some(date) = request.date {
        effect = settle_suspect(project, request, date, reason).await?;
        // The record has changed, so the action must be logged even if a run has come in between.
        seen_run = None;
    }
    let mut transaction = project.store().await?.begin().await?;
    let run = transaction.latest_run().await?.ok_or(NotFound::NoRun)?;
    ensure!(seen_run.is_none_or(|id| id == run.id), DeskError::NewerRun);
    let entries = record(&mut transaction, project, run, Some(by), request, project.clock.now()).await?;
    transaction.commit().await?;
    Ok(DeskReport { entries, effect })
}

impl DeskRequest {
    pub fn new(action: ActionKind, gauges: Vec<String>) -> Self {
        Self { action, gauges, reason: None, severity: None, date: None, what: None, run_id: None }
    }

    fn reason(&self) -> Option<&str> {
        self.reason.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    /// Also checks the rest of the request.
    fn checked_reason(&self) -> Result<Option<&str>, DeskError> {
        let (action, count) = (self.action, self.gauges.len());
        ensure!(!matches!(action, ActionKind::Release | ActionKind::UndoReading), DeskError::InvalidAction);
        let is_distinct = self.gauges.iter().collect::<HashSet<_>>().len() == count;
        ensure!((1..=MAX_GAUGES).contains(&count) && is_distinct, DeskError::GaugeCount);
        let is_of_value = matches!(action, ActionKind::AcceptReading | ActionKind::RejectReading);
        let fits = if is_of_value {
            self.date.is_some() && count == 1 && self.severity.is_none()
        } else {
            self.date.is_none()
        };
        ensure!(fits, DeskError::InvalidDate);
        let is_plain =
            |text: &str| text.chars().count() <= MAX_REASON_CHARS && !text.contains(char::is_control);
        ensure!(self.reason().map_or(action == ActionKind::Approve, is_plain), DeskError::InvalidReason);
        Ok(self.reason())
    }
}

async fn settle_suspect(
    project: &Project,
    request: &DeskRequest,
    date: NaiveDate,
    reason: Option<&str>,
) -> Result<Effect> {
    let selected = SelectedRun::select(project, None, None).await?;
    let is_seen = request.run_id.is_none_or(|id| Some(id) == selected.run.as_ref().map(|info| info.run_id));
    ensure!(is_seen, DeskError::NewerRun);
    let status = selected.gauge(project, &request.gauges[0]).await?;
    let mut suspects = open_suspects(&status);
    suspects.retain(|suspect| {
        suspect.date == date && request.what.is_none_or(|what| what == Sensor::of(suspect))
    });
    let first = suspects.first().ok_or(DeskError::NoSuspect).about(&status.gauge.id)?;
    ensure!(suspects.iter().all(|other| other.is_flow() == first.is_flow()), DeskError::AmbiguousSuspect);
    let is_true = request.action == ActionKind::AcceptReading;
    review::settle(project, status.gauge, &suspects, Period { from: date, to: date }, is_true, reason).await
}

async fn record(
    transaction: &mut Transaction,
    project: &Project,
    run: StoredRun,
    by: Option<&str>,
    request: &DeskRequest,
    now: DateTime<Utc>,
) -> Result<Vec<LogEntry>> {
    let mut entries = Vec::new();
    for id in &request.gauges {
        let action =
            DeskAction { number: transaction.next_log_number().await?, kind: request.action, at: now };
        let one = Request { action, severity: request.severity, reason: request.reason() };
        let entry = reviews::apply(transaction, &run, id, &one, project.settings.desk).await?;
        let entry = LogEntry { by: by.map(String::from), from: request.date, to: request.date, ..entry };
        transaction.put_log_entry(&entry).await?;
        entries.push(entry);
    }
    // A replay can be used to practise, and notifies nobody.
    if run.run.kind == RunKind::Live {
        news::write_for_actions(transaction, run, request.gauges.iter().cloned().collect(), now).await?;
    }
    Ok(entries)
}

/// The entries with a number below `before`, the newest first.
pub async fn log(
    project: &Project,
    gauge_id: Option<&str>,
    before: Option<i64>,
    limit: usize,
) -> Result<Vec<LogEntry>> {
    Ok(project.store().await?.desk_log(gauge_id, before, limit).await?)
}
