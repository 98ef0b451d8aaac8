//! `floodcast desk`.

use alerts::desk::LogEntry;
use anyhow::Result;
use clap::{Args, Subcommand};
use engine::{
    Project,
    desk::{self, DeskRequest, Queue},
    review::Sensor,
    selected_run::GaugeStatus,
};
use gauges::{ActionKind, Date, Severity, parse_date, parse_name};
use wording::Describe;

use super::{Context, deliveries::deliver, options::Author, review::apply};
use crate::output::{say, table};

#[derive(Subcommand)]
pub enum Desk {
    /// List the held alerts, the other open alerts and the suspect values, the worst first
    List {
        /// List at most this many of each
        #[arg(long, value_name = "N", default_value_t = 200)]
        limit: usize,
    },
    /// List who did what, when and why. The newest comes first
    Log {
        /// Only this gauge
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        /// List at most this many
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: u32,
    },
    /// Approve alerts. A held alert is sent at once
    Approve {
        #[arg(value_name = "GAUGE", required_unless_present = "all")]
        gauges: Vec<String>,
        /// Approve every held alert
        #[arg(long, conflicts_with = "gauges")]
        all: bool,
        /// Why. Subscribers and the public see this
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        author: Author,
    },
    /// Keep a new or higher alert from being sent, until it is approved or the hold times out
    Hold(Subject),
    /// Add a note to an alert
    Annotate(Subject),
    /// Raise an alert's severity, or raise an alert where the model has none
    Raise(Change),
    /// Lower an alert's severity
    Lower(Change),
    /// End an alert that the model still has
    Cancel(Subject),
    /// Accept a suspect value of the latest forecast as true
    Accept(Value),
    /// Leave out a suspect value of the latest forecast as false
    Reject(Value),
}

#[derive(Args)]
pub struct Subject {
    #[arg(value_name = "GAUGE", required = true)]
    gauges: Vec<String>,
    /// Why. Subscribers and the public see this
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    author: Author,
}

#[derive(Args)]
pub struct Change {
    #[command(flatten)]
    subject: Subject,
    /// The new severity: warning, danger or extreme
    #[arg(long, value_name = "SEVERITY", value_parser = parse_name::<Severity>)]
    to: Severity,
}

#[derive(Args)]
pub struct Value {
    #[command(flatten)]
    subject: Subject,
    /// The day of the suspect value
    #[arg(long, value_parser = parse_date)]
    date: Date,
    /// readings or precipitation, if both are suspect on that day
    #[arg(long, value_parser = parse_name::<Sensor>)]
    what: Option<Sensor>,
}

impl Subject {
    fn request(self, action: ActionKind) -> (Author, DeskRequest) {
        (self.author, DeskRequest { reason: Some(self.reason), ..DeskRequest::new(action, self.gauges) })
    }
}

impl Change {
    fn request(self, action: ActionKind) -> (Author, DeskRequest) {
        let (author, request) = self.subject.request(action);
        (author, DeskRequest { severity: Some(self.to), ..request })
    }
}

impl Value {
    fn request(self, action: ActionKind) -> (Author, DeskRequest) {
        let (author, request) = self.subject.request(action);
        (author, DeskRequest { date: Some(self.date), what: self.what, ..request })
    }
}

impl Desk {
    pub async fn run(self, context @ Context { project, .. }: &Context) -> Result<()> {
        let (author, request) = match self {
            Self::List { limit } => return print_queue(project, limit).await,
            Self::Log { gauge, limit } => {
                print_log(desk::log(project, gauge.as_deref(), None, limit as usize).await?);
                return Ok(());
            }
            Self::Approve { mut gauges, all, reason, author } => {
                if all {
                    gauges = desk::held_gauges(project).await?;
                }
                if gauges.is_empty() {
                    say!("No alert is held");
                    return Ok(());
                }
                (author, DeskRequest { reason, ..DeskRequest::new(ActionKind::Approve, gauges) })
            }
            Self::Hold(subject) => subject.request(ActionKind::Hold),
            Self::Annotate(subject) => subject.request(ActionKind::Annotate),
            Self::Cancel(subject) => subject.request(ActionKind::Cancel),
            Self::Raise(change) => change.request(ActionKind::Raise),
            Self::Lower(change) => change.request(ActionKind::Lower),
            Self::Accept(value) => value.request(ActionKind::AcceptReading),
            Self::Reject(value) => value.request(ActionKind::RejectReading),
        };
        let report = desk::act(project, &author.by, &request).await?;
        print_log(report.entries);
        deliver(context).await?;
        apply(context, report.effect).await
    }
}

fn name(severity: Option<Severity>) -> String {
    severity.map_or("-", |severity| severity.into_str()).into()
}

fn print_log(entries: Vec<LogEntry>) {
    let row = |entry: LogEntry| {
        let days = entry.from.map(|from| match entry.to {
            Some(to) if to == from => format!(" {from}"),
            to => format!(" {from}..{}", to.map(|to| to.to_string()).unwrap_or_default()),
        });
        [
            entry.action.number.to_string(),
            entry.action.at.format("%F %R").to_string(),
            entry.by.unwrap_or("-".into()),
            entry.gauge_id,
            format!("{}{}", entry.action.kind.into_str(), days.unwrap_or_default()),
            name(entry.severity),
            name(entry.model_severity),
            entry.reason.unwrap_or_default(),
        ]
    };
    table(
        ["number", "at_utc", "by", "gauge", "action", "issued", "model", "reason"],
        entries.into_iter().map(row),
    );
}

async fn print_queue(project: &Project, limit: usize) -> Result<()> {
    let Queue { selected, held, held_count, alerts, alert_count, suspects } =
        desk::queue(project, limit).await?;
    let Some(info) = &selected.run else {
        say!("No forecast has been issued yet");
        return Ok(());
    };
    let unknown = project.store().await?.count_unknown(selected.view(None), None).await?;
    say!(
        "The {} forecast of {}{}. Held alerts: {held_count}. Other open alerts: {alert_count}. Unknown gauges: {unknown}",
        info.run.kind.into_str(),
        info.run.issue_date,
        if info.stale { " is out of date" } else { "" }
    );
    let row = |GaugeStatus { gauge, forecast, open_alert, .. }: &GaugeStatus| {
        let (review, peak) = (forecast.review_fields(), alerts::peak(forecast, info.run.issue_date));
        [
            gauge.id.clone(),
            gauge.name.clone(),
            name(open_alert.as_ref().map(|alert| alert.1)),
            name(review.model_severity.or(Some(forecast.severity))),
            peak.map_or("-".into(), |peak| format!("{} %", wording::percent(peak.deciding_probability()))),
            review.held_until.map_or("-".into(), |time| time.format("%F %R").to_string()),
            review.forecaster_note.unwrap_or_default(),
        ]
    };
    if held_count + alert_count > 0 {
        table(
            ["gauge", "name", "alert", "model", "chance", "held_until_utc", "note"],
            held.iter().chain(&alerts).map(row),
        );
    }
    for status in held.iter().chain(&alerts).chain(&suspects) {
        for suspect in desk::open_suspects(status) {
            say!("{}: {}", status.gauge.id, suspect.describe());
        }
    }
    Ok(())
}
