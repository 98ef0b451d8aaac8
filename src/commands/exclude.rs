//! `floodcast exclude`.

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use gauges::{Date, Exclusion, Period, Station, Variable, parse_date};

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

#[derive(Clone, Copy, ValueEnum)]
enum Sensor {
    /// Flow and level
    Readings,
    Precipitation,
    /// The mean and the extremes
    Temperature,
}

impl Exclude {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, gauge) = (project.store().await?, project.gauge(&self.gauge).await?);
        let mut station = gauge.station.clone();
        if let Some(from) = self.from {
            let period = Period { from, to: self.to.unwrap_or(Date::MAX) };
            ensure!(from <= period.to, "--from {from} is after --to {}", period.to);
            if let Some(source) = &self.source {
                ensure!(
                    store.record(&gauge, Period::ALL).await?.sources.contains_key(source),
                    "the gauge has no source {source:?}"
                );
            }
            let mut import = store.begin_import().await?;
            station = import
                .change_station(&gauge.id, |station| self.apply(station, period))
                .await?
                .context("the gauge is gone")?;
            import.finish("exclude", project.clock.now()).await?;
        }
        if station.exclusions.is_empty() {
            return Ok(say!("No day of {} is excluded", gauge.id)?);
        }
        let row = |Exclusion { period, variables, source, reason }: Exclusion| {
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
        Ok(table(["from", "to", "excluded", "source", "reason"], station.exclusions.into_iter().map(row))?)
    }

    fn apply(&self, station: &mut Station, period: Period) {
        let variables = match self.what {
            Sensor::Readings => Variable::READINGS.to_vec(),
            Sensor::Precipitation => vec![Variable::Precipitation],
            Sensor::Temperature => {
                vec![Variable::Temperature, Variable::TemperatureMax, Variable::TemperatureMin]
            }
        };
        let left = |held: &Exclusion| {
            let is_cut = held.variables == variables && (held.source == self.source || self.source.is_none());
            let parts = if is_cut { held.period.without(&[period]) } else { vec![held.period] };
            parts.into_iter().map(|period| Exclusion { period, ..held.clone() }).collect::<Vec<_>>()
        };
        station.exclusions = station.exclusions.iter().flat_map(left).collect();
        if !self.undo {
            station.exclusions.push(Exclusion {
                period,
                variables,
                source: self.source.clone(),
                reason: self.reason.clone(),
            });
        }
        station.exclusions.sort_by_key(|exclusion| exclusion.period.from);
    }
}
