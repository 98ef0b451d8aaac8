//! `floodcast exclude` and `floodcast accept`: the operator's word on a gauge's data.

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use gauges::{
    Date, Gauge, MarkedDays, Period, RECENT_DAYS, RunKind, Severity, Station, Variable, add_days, parse_date,
    screening::Norms,
};

use super::{cycle_options::CycleOptions, deliveries::deliver, forecast};
use crate::{
    output::{say, table},
    project::Project,
};

#[derive(Args)]
pub struct Exclude {
    #[arg(long, value_name = "ID")]
    gauge: String,
    /// The first day. Without it, the gauge's exclusions are listed
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,
    /// The last day [default: until it is undone]
    #[arg(long, value_name = "DATE", value_parser = parse_date, requires = "from")]
    to: Option<Date>,
    #[arg(long, default_value = "readings")]
    what: Sensor,
    /// Only this source's values [default: those of all]
    #[arg(long, value_name = "NAME", requires = "from")]
    source: Option<String>,
    /// A note for whoever reads the list
    #[arg(long, value_name = "TEXT", value_parser = formats::plain_text, requires = "from")]
    reason: Option<String>,
    /// Trust these days again
    #[arg(long, requires = "from")]
    undo: bool,
}

#[derive(Args)]
pub struct Accept {
    #[arg(long, value_name = "ID")]
    gauge: String,
    /// The first day. Without it, the gauge's suspect values are listed
    #[arg(long, visible_alias = "date", value_name = "DATE", value_parser = parse_date, group = "subject")]
    from: Option<Date>,
    /// The last day [default: the first]
    #[arg(long, value_name = "DATE", value_parser = parse_date, requires = "from")]
    to: Option<Date>,
    /// [default: all that is suspect on those days]
    #[arg(long, requires = "from")]
    what: Option<Sensor>,
    /// The river really carries so much more or less water than falls, as below a transfer or in karst
    #[arg(long, group = "subject")]
    water_balance: bool,
    /// A note for whoever reads the list
    #[arg(long, value_name = "TEXT", value_parser = formats::plain_text, requires = "from")]
    reason: Option<String>,
    /// Let these be suspect again
    #[arg(long, requires = "subject")]
    undo: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sensor {
    /// Flow and level
    Readings,
    Precipitation,
    /// The mean and the extremes
    Temperature,
}

impl Sensor {
    fn variables(self) -> Vec<Variable> {
        match self {
            Self::Readings => Variable::READINGS.to_vec(),
            Self::Precipitation => vec![Variable::Precipitation],
            Self::Temperature => {
                vec![Variable::Temperature, Variable::TemperatureMax, Variable::TemperatureMin]
            }
        }
    }
}

impl Exclude {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, mut gauge) = (project.store().await?, project.gauge(&self.gauge).await?);
        let period = self.from.map(|from| checked_period(from, self.to.unwrap_or(Date::MAX))).transpose()?;
        if let Some(period) = period {
            if let Some(source) = &self.source {
                ensure!(
                    store.record(&gauge, Period::ALL).await?.sources.contains_key(source),
                    "the gauge has no source {source:?}"
                );
            }
            let days = MarkedDays {
                period,
                variables: self.what.variables(),
                source: self.source,
                reason: self.reason,
            };
            change(project, &mut gauge, "exclude", |station| mark(&mut station.exclusions, days, self.undo))
                .await?;
        }
        if gauge.station.exclusions.is_empty() {
            say!("No day of {} is excluded", gauge.id);
        }
        print_marked("excluded", &gauge.station.exclusions);
        forecast_again(project, &gauge, period).await
    }
}

impl Accept {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, mut gauge) = (project.store().await?, project.gauge(&self.gauge).await?);
        let period = self.from.map(|from| checked_period(from, self.to.unwrap_or(from))).transpose()?;
        if let Some(period) = period {
            let sensors =
                self.what.map_or(vec![Sensor::Readings, Sensor::Precipitation], |sensor| vec![sensor]);
            let days = |sensor: Sensor| MarkedDays {
                period,
                variables: sensor.variables(),
                source: None,
                reason: self.reason.clone(),
            };
            let accept = |station: &mut Station| {
                for sensor in sensors {
                    mark(&mut station.accepted, days(sensor), self.undo);
                }
            };
            change(project, &mut gauge, "accept", accept).await?;
        }
        if self.water_balance {
            change(project, &mut gauge, "accept", |station| station.accepts_balance = !self.undo).await?;
        }
        print_marked("accepted", &gauge.station.accepted);
        let record = store.record_to_screen(&gauge).await?;
        if let Some(balance) = Norms::fit(&record).impossible_balance(&gauge.station) {
            say!("{}: {balance}", gauge.id);
        }
        let suspects = record.suspects();
        if suspects.is_empty() {
            say!("No day of {} is suspect", gauge.id);
        } else {
            let rows = suspects.iter().map(|own| {
                let unit = if own.is_flow() { "m³/s" } else { "mm" };
                let source = own.source.as_deref().unwrap_or("-").escape_debug();
                [
                    own.date.to_string(),
                    own.fault.name().into(),
                    format!("{} {unit}", own.value),
                    source.to_string(),
                ]
            });
            table(["date", "suspect", "value", "source"], rows);
        }
        forecast_again(project, &gauge, period).await
    }
}

fn checked_period(from: Date, to: Date) -> Result<Period> {
    ensure!(from <= to, "--from {from} is after --to {to}");
    Ok(Period { from, to })
}

async fn change(
    project: &Project,
    gauge: &mut Gauge,
    command: &str,
    change: impl FnOnce(&mut Station),
) -> Result<()> {
    let mut import = project.store().await?.begin_import().await?;
    gauge.station = import.change_station(&gauge.id, change).await?.context("the gauge is gone")?;
    import.finish(command, project.clock.now()).await?;
    Ok(())
}

/// Takes the days out of the list's periods of the same variables, and then adds them unless `undo`.
fn mark(list: &mut Vec<MarkedDays>, days: MarkedDays, undo: bool) {
    let left = |held: &MarkedDays| {
        let is_cut =
            held.variables == days.variables && (held.source == days.source || days.source.is_none());
        let parts = if is_cut { held.period.without(&[days.period]) } else { vec![held.period] };
        parts.into_iter().map(|period| MarkedDays { period, ..held.clone() }).collect::<Vec<_>>()
    };
    *list = list.iter().flat_map(left).collect();
    list.extend((!undo).then_some(days));
    list.sort_by_key(|days| days.period.from);
}

fn print_marked(heading: &str, list: &[MarkedDays]) {
    let row = |MarkedDays { period, variables, source, reason }: MarkedDays| {
        let to = if period.to == Date::MAX { "-".into() } else { period.to.to_string() };
        let variables: Vec<&str> = variables.iter().map(|variable| variable.name()).collect();
        [
            period.from.to_string(),
            to,
            variables.join(", "),
            source.unwrap_or_else(|| "all".into()),
            reason.unwrap_or_default(),
        ]
    };
    if !list.is_empty() {
        table(["from", "to", heading, "source", "reason"], list.iter().cloned().map(row));
    }
}

/// A wrong alert, or a flood that was doubted, must not wait for tomorrow's run.
async fn forecast_again(project: &Project, gauge: &Gauge, changed: Option<Period>) -> Result<()> {
    let (store, today) = (project.store().await?, project.clock.today());
    let recent = Period { to: add_days(today, 1), ..Period::before(today, RECENT_DAYS) };
    let (Some(latest), Some(_)) =
        (store.run(Some(RunKind::Live), None).await?, changed.and_then(|days| days.overlap(recent)))
    else {
        return Ok(());
    };
    let is_quiet =
        store.forecast(latest.id, &gauge.id).await?.is_none_or(|own| own.severity == Severity::Normal);
    let is_repeatable = latest.run.issue_date == today
        && latest.run.assimilation
        && latest.run.model == project.river_model(None)?.hash;
    if is_quiet || !is_repeatable {
        say!("This takes effect with the next `floodcast run` or `floodcast forecast`");
        return Ok(());
    }
    let issued = forecast::issue(project, &CycleOptions::default(), today).await;
    deliver(project).await.and(issued)
}
