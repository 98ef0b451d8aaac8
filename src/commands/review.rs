//! `floodcast exclude` and `floodcast accept`.

use anyhow::Result;
use clap::Args;
use engine::{
    Dates,
    forecast::ForecastOptions,
    review::{self, AcceptOptions, Effect, ExcludeOptions, Sensor},
};
use gauges::{Date, MarkedDays, parse_date, parse_name, screening::Suspect};
use wording::Describe;

use super::{Context, deliveries::deliver_all, forecast::forecast_and_print, options::Author};
use crate::output::{say, table};

#[derive(Args)]
pub struct Exclude {
    /// The gauge
    #[arg(long, value_name = "ID")]
    gauge: String,
    /// The first day to leave out. Without this option, the gauge's exclusions are listed
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,
    /// The last day to leave out [default: every later day, until the exclusion is undone]
    #[arg(long, value_name = "DATE", value_parser = parse_date, requires = "from")]
    to: Option<Date>,
    /// What to leave out: readings (flow and level), precipitation, temperature (the mean and the extremes), or inputs (your own daily inputs)
    #[arg(long, default_value = "readings", value_parser = parse_name::<Sensor>)]
    what: Sensor,
    /// Leave out only the values of this source [default: all sources]
    #[arg(long, value_name = "NAME", requires = "from")]
    source: Option<String>,
    /// A note that is shown in the list of exclusions
    #[arg(long, value_name = "TEXT", value_parser = formats::plain_text, requires = "from")]
    reason: Option<String>,
    /// Use these days again
    #[arg(long, requires = "from")]
    undo: bool,
    #[command(flatten)]
    author: Author,
}

#[derive(Args)]
pub struct Accept {
    /// The gauge
    #[arg(long, value_name = "ID")]
    gauge: String,
    /// The first day to accept. Without this option, the gauge's suspect values are listed
    #[arg(long, visible_alias = "date", value_name = "DATE", value_parser = parse_date, group = "subject")]
    from: Option<Date>,
    /// The last day to accept [default: the first day]
    #[arg(long, value_name = "DATE", value_parser = parse_date, requires = "from")]
    to: Option<Date>,
    /// What to accept: readings (flow and level), precipitation or temperature [default: all that is suspect on those days]
    #[arg(long, requires = "from", value_parser = parse_name::<Sensor>)]
    what: Option<Sensor>,
    /// Accept that the river carries much more or less water than falls on its basin, as below a transfer or in karst
    #[arg(long, group = "subject")]
    water_balance: bool,
    /// A note that is shown in the list of accepted days
    #[arg(long, value_name = "TEXT", value_parser = formats::plain_text, requires = "from")]
    reason: Option<String>,
    /// Take the acceptance back, so that these values can be suspect again
    #[arg(long, requires = "subject")]
    undo: bool,
    #[command(flatten)]
    author: Author,
}

impl Exclude {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self { gauge, from, to, what, source, reason, undo, author } = self;
        let options = ExcludeOptions {
            gauge_id: gauge,
            dates: Dates { from, to },
            sensor: what,
            source,
            reason,
            undo,
            by: author.by,
        };
        let report = review::exclude(&context.project, &options).await?;
        if report.excluded.is_empty() {
            say!("No day of {} is excluded", options.gauge_id);
        }
        print_marked("excluded", &report.excluded);
        apply(context, report.effect).await
    }
}

impl Accept {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self { gauge, from, to, what, water_balance, reason, undo, author } = self;
        let options = AcceptOptions {
            gauge_id: gauge,
            dates: Dates { from, to },
            sensor: what,
            water_balance,
            reason,
            undo,
            by: author.by,
        };
        let report = review::accept(&context.project, &options).await?;
        print_marked("accepted", &report.accepted);
        if let Some(balance) = report.impossible_balance {
            say!("{}: {}", options.gauge_id, balance.describe());
        }
        if report.suspects.is_empty() {
            say!("No day of {} is suspect", options.gauge_id);
        } else {
            table(["date", "suspect", "value", "source"], report.suspects.iter().map(suspect_row));
        }
        apply(context, report.effect).await
    }
}

fn suspect_row(suspect: &Suspect) -> [String; 4] {
    [
        suspect.date.to_string(),
        suspect.fault.into_str().into(),
        format!("{} {}", suspect.value, if suspect.is_flow() { "m³/s" } else { "mm" }),
        suspect.source.as_deref().unwrap_or("-").escape_debug().to_string(),
    ]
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

pub async fn apply(context: &Context, effect: Effect) -> Result<()> {
    match effect {
        Effect::None => {}
        Effect::AtNextRun => say!("This takes effect with the next `floodcast run` or `floodcast forecast`"),
        Effect::ForecastAgain => {
            let issued = forecast_and_print(context, &ForecastOptions::default()).await;
            return deliver_all(context).await.and(issued);
        }
    }
    Ok(())
}
