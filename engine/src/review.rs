//! The operator's decisions about a gauge's data: days that are excluded, and suspect values that are accepted.

use alerts::desk::LogEntry;
use gauges::{
    ActionKind, Date, DeskAction, Gauge, MarkedDays, Period, RECENT_DAYS, RunKind, Severity, Station,
    Variable, add_days,
    screening::{Norms, Suspect, WaterBalance},
};

use crate::{Dates, Project, Result, ensure};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ReviewError {
    #[error("the gauge has no source {0:?}")]
    UnknownSource(String),
    #[error("{0:?} is one of your own inputs; pass --what inputs")]
    OwnInput(String),
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    serde::Deserialize,
    utoipa::ToSchema,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sensor {
    /// Flow and level.
    Readings,
    Precipitation,
    /// The mean and the extremes.
    Temperature,
    /// A user's own daily inputs.
    Inputs,
}

#[derive(Clone, Debug)]
pub struct ExcludeOptions {
    pub gauge_id: String,
    /// Without a first day nothing changes. Without a last day the exclusion lasts until it is undone.
    pub dates: Dates,
    pub sensor: Sensor,
    /// By default all sources.
    pub source: Option<String>,
    pub reason: Option<String>,
    pub undo: bool,
    /// The person to name in the desk's log.
    pub by: String,
}

#[derive(Clone, Debug)]
pub struct AcceptOptions {
    pub gauge_id: String,
    /// Without a first day no day changes. The last day is by default the first.
    pub dates: Dates,
    /// By default readings and precipitation.
    pub sensor: Option<Sensor>,
    /// Accept that the river carries much more or much less water than falls on its basin.
    pub water_balance: bool,
    pub reason: Option<String>,
    pub undo: bool,
    /// The person to name in the desk's log.
    pub by: String,
}

pub struct ExcludeReport {
    pub excluded: Vec<MarkedDays>,
    pub effect: Effect,
}

pub struct AcceptReport {
    pub accepted: Vec<MarkedDays>,
    /// What is still suspect.
    pub suspects: Vec<Suspect>,
    pub impossible_balance: Option<WaterBalance>,
    pub effect: Effect,
}

/// What a change means for the live forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// No recent day has changed, or there is no live run.
    None,
    AtNextRun,
    /// A wrong alert, or a flood that was doubted, must not wait for tomorrow. The caller should forecast again.
    ForecastAgain,
}

pub async fn exclude(project: &Project, options: &ExcludeOptions) -> Result<ExcludeReport> {
    let (store, mut gauge) = (project.store().await?, project.gauge(&options.gauge_id).await?);
    let period = options.dates.from.map(|_| options.dates.period()).transpose()?;
    if let Some(period) = period {
        if let Some(source) = &options.source {
            let record = store.record(&gauge, Period::ALL).await?;
            let stored =
                record.sources.get(source).ok_or_else(|| ReviewError::UnknownSource(source.clone()))?;
            let is_own_input = stored.keys().eq([&Variable::OwnInput]);
            ensure!(!is_own_input || options.sensor == Sensor::Inputs, ReviewError::OwnInput(source.clone()));
        }
        let (source, reason) = (options.source.clone(), options.reason.clone());
        let days = MarkedDays { period, variables: options.sensor.variables(), source, reason };
        change_station(project, &mut gauge, "exclude", |station| {
            mark(&mut station.exclusions, days, options.undo);
        })
        .await?;
        let kind = if options.undo { ActionKind::UndoReading } else { ActionKind::RejectReading };
        log(project, &gauge, kind, period, &options.by, options.reason.as_deref()).await?;
    }
    Ok(ExcludeReport { effect: effect(project, &gauge, period).await?, excluded: gauge.station.exclusions })
}

pub async fn accept(project: &Project, options: &AcceptOptions) -> Result<AcceptReport> {
    let (store, mut gauge) = (project.store().await?, project.gauge(&options.gauge_id).await?);
    let Dates { from, to } = options.dates;
    let period = from.map(|_| Dates { from, to: to.or(from) }.period()).transpose()?;
    if let Some(period) = period {
        let accept = |station: &mut Station| {
            for sensor in
                options.sensor.map_or(vec![Sensor::Readings, Sensor::Precipitation], |sensor| vec![sensor])
            {
                let days = MarkedDays {
                    period,
                    variables: sensor.variables(),
                    source: None,
                    reason: options.reason.clone(),
                };
                mark(&mut station.accepted, days, options.undo);
            }
        };
        change_station(project, &mut gauge, "accept", accept).await?;
        let kind = if options.undo { ActionKind::UndoReading } else { ActionKind::AcceptReading };
        log(project, &gauge, kind, period, &options.by, options.reason.as_deref()).await?;
    }
    if options.water_balance {
        change_station(project, &mut gauge, "accept", |station| station.accepts_balance = !options.undo)
            .await?;
    }
    let record = store.record_to_screen(&gauge).await?;
    let norms = Norms::fit(&record);
    Ok(AcceptReport {
        suspects: record.screening(&norms, Date::MAX).suspects,
        impossible_balance: norms.impossible_balance(&gauge.station),
        effect: effect(project, &gauge, period).await?,
        accepted: gauge.station.accepted,
    })
}

/// Accepts the suspect values of a day if they are true, and otherwise excludes them.
pub(crate) async fn settle(
    project: &Project,
    mut gauge: Gauge,
    suspects: &[Suspect],
    day: Period,
    is_true: bool,
    reason: Option<&str>,
) -> Result<Effect> {
    let change = |station: &mut Station| {
        for suspect in suspects {
            let (variables, source) = (Sensor::of(suspect).variables(), suspect.source.clone());
            let days = MarkedDays { period: day, variables, source, reason: reason.map(String::from) };
            mark(if is_true { &mut station.accepted } else { &mut station.exclusions }, days, false);
        }
    };
    change_station(project, &mut gauge, if is_true { "accept" } else { "exclude" }, change).await?;
    effect(project, &gauge, Some(day)).await
}

async fn log(
    project: &Project,
    gauge: &Gauge,
    kind: ActionKind,
    days: Period,
    by: &str,
    reason: Option<&str>,
) -> Result<()> {
    let mut transaction = project.store().await?.begin().await?;
    let action = DeskAction { number: transaction.next_log_number().await?, kind, at: project.clock.now() };
    let (from, to) = (Some(days.from), Some(days.to).filter(|&to| to < Date::MAX));
    let entry = LogEntry { by: Some(by.to_owned()), from, to, ..LogEntry::new(action, gauge, reason) };
    transaction.put_log_entry(&entry).await?;
    Ok(transaction.commit().await?)
}

impl Sensor {
    pub(crate) fn of(suspect: &Suspect) -> Self {
        if suspect.is_flow() { Self::Readings } else { Self::Precipitation }
    }

    fn variables(self) -> Vec<Variable> {
        match self {
            Self::Readings => Variable::READINGS.to_vec(),
            Self::Precipitation => vec![Variable::Precipitation],
            Self::Inputs => vec![Variable::OwnInput],
            Self::Temperature => {
                vec![Variable::Temperature, Variable::TemperatureMax, Variable::TemperatureMin]
            }
        }
    }
}

async fn change_station(
    project: &Project,
    gauge: &mut Gauge,
    logged_as: &str,
    change: impl FnOnce(&mut Station),
) -> Result<()> {
    let mut import = project.store().await?.begin_import().await?;
    gauge.station = import.change_station(&gauge.id, change).await?.ok_or(store::Error::Removed)?;
    import.finish(logged_as, project.clock.now()).await?;
    Ok(())
}

/// Cuts the days out of the list's periods of the same variables, and then adds them unless `undo` is set.
fn mark(list: &mut Vec<MarkedDays>, days: MarkedDays, undo: bool) {
    let remainder = |marked: &MarkedDays| {
        let is_cut =
            marked.variables == days.variables && (marked.source == days.source || days.source.is_none());
        let parts = if is_cut { marked.period.without(&[days.period]) } else { vec![marked.period] };
        parts.into_iter().map(|period| MarkedDays { period, ..marked.clone() }).collect::<Vec<_>>()
    };
    *list = list.iter().flat_map(remainder).collect();
    list.extend((!undo).then_some(days));
    list.sort_by_key(|days| days.period.from);
}

async fn effect(project: &Project, gauge: &Gauge, changed: Option<Period>) -> Result<Effect> {
    let (store, today) = (project.store().await?, project.clock.today());
    let recent = Period { to: add_days(today, 1), ..Period::before(today, RECENT_DAYS) };
    let (Some(latest), Some(_)) =
        (store.run(Some(RunKind::Live), None).await?, changed.and_then(|days| days.overlap(recent)))
    else {
        return Ok(Effect::None);
    };
    let is_normal = store
        .forecast(latest.id, &gauge.id)
        .await?
        .is_none_or(|forecast| forecast.severity == Severity::Normal);
    let is_repeatable = latest.run.issue_date == today
        && latest.run.assimilation
        && latest.run.model == project.river_model(None)?.hash;
    Ok(if is_normal || !is_repeatable { Effect::AtNextRun } else { Effect::ForecastAgain })
}
