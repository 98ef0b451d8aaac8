//! `floodcast subscribe` and `floodcast subscription`.

use std::path::PathBuf;

use alerts::{Coverage, Subscription, trigger::Verdict};
use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use engine::{
    selected_run::SelectedRun,
    subscriptions::{self, NewSubscription},
};
use gauges::{RunKind, Severity, parse_name};
use store::StoredSubscription;

use super::{Context, deliveries::deliver, options::RegionArgs};
use crate::output::{say, table};

#[derive(Args)]
#[command(group(ArgGroup::new("how").required(true)))]
pub struct Subscribe {
    #[command(flatten)]
    region: RegionArgs,
    /// Follow a trigger, given as TOML or JSON. Its thresholds are fixed at today's flows, unless they count people
    #[arg(long, value_name = "FILE", group = "what", required_unless_present_any = ["gauge", "bbox", "polygon", "bulletin"])]
    trigger: Option<PathBuf>,
    /// Send the notifications to this URL
    #[arg(long, value_name = "URL", group = "how")]
    webhook: Option<String>,
    /// Send the notifications to this address. It first gets a link to confirm the subscription
    #[arg(long, value_name = "ADDRESS", group = "how")]
    email: Option<String>,
    /// The lowest severity to be notified of: warning, danger or extreme [default: warning]
    #[arg(long, value_name = "SEVERITY", value_parser = parse_name::<Severity>)]
    min_severity: Option<Severity>,
    /// Also be notified when a watch begins, and when it ends without an alert
    #[arg(long)]
    watch: bool,
    /// Send one bulletin a day, in place of the messages of the day's first forecast. Without a region, it has all gauges
    #[arg(long)]
    bulletin: bool,
    /// The language of the messages: en, de, es, fr, it, or one that the project has added [default: en]
    #[arg(long)]
    language: Option<String>,
    /// Also send a message after each week without news
    #[arg(long)]
    weekly_all_quiet: bool,
}

#[derive(Subcommand)]
pub enum Subscriptions {
    /// List all subscriptions, including those that were made through the API
    List,
    /// Send a test message
    Test { id: String },
    /// Replace the signing secret of a webhook, and print the new one
    NewSecret { id: String },
    /// Confirm an address with the link from its email, if its owner cannot reach the server
    Confirm { link: String },
    /// Delete a subscription and the notifications that wait for it
    Remove { id: String },
}

impl Subscribe {
    pub async fn run(self, context @ Context { project, progress, .. }: &Context) -> Result<()> {
        let new = NewSubscription {
            trigger: self.trigger.as_deref().map(formats::read_json_or_toml).transpose()?,
            webhook: self.webhook,
            email: self.email,
            min_severity: self.min_severity,
            watch: self.watch,
            language: self.language,
            weekly_all_quiet: self.weekly_all_quiet,
            bulletin: self.bulletin,
            ..self.region.try_into()?
        };
        let (subscription, secret) = new.create(project, None, progress).await?;
        say!("{} is {}: {}", subscription.id, subscription.status.into_str(), covered(&subscription));
        if let Some(secret) = secret {
            // The receiver does not know the secret yet, so its first notifications wait for the next delivery.
            say!("Its signing secret is shown only now: {secret}");
            return Ok(());
        }
        deliver(context).await.map(drop)
    }
}

impl Subscriptions {
    pub async fn run(self, context @ Context { project, .. }: &Context) -> Result<()> {
        let find = async |id: String| {
            subscriptions::find(project, None, &id).await.map(|stored| stored.subscription)
        };
        match self {
            Self::List => {
                let is_stale = SelectedRun::select(project, Some(RunKind::Live), None).await?.is_stale();
                table(
                    ["id", "key", "status", "to", "covers", "trigger"],
                    subscriptions::list(project, None).await?.into_iter().map(|stored| row(stored, is_stale)),
                );
                return Ok(());
            }
            Self::Remove { id } => return Ok(subscriptions::remove(project, &find(id).await?).await?),
            Self::NewSecret { id } => {
                say!("{}", subscriptions::replace_secret(project, &find(id).await?).await?);
                return Ok(());
            }
            Self::Test { id } => subscriptions::send_test(project, &find(id).await?).await?,
            Self::Confirm { link } => {
                let token = link.split('/').find(|part| part.starts_with("eml_")).unwrap_or_default();
                let subscription = subscriptions::confirm(project, token).await?;
                say!("{} is {}", subscription.id, subscription.status.into_str());
            }
        }
        deliver(context).await.map(drop)
    }
}

/// A forecast that is out of date cannot show that a trigger is not met.
fn row(StoredSubscription { subscription, state, .. }: StoredSubscription, is_stale: bool) -> [String; 6] {
    let shown = |verdict| if is_stale && verdict == Verdict::NotMet { Verdict::Unknown } else { verdict };
    let verdicts: Vec<&str> = state.verdicts().into_iter().map(|verdict| shown(verdict).into_str()).collect();
    let (coverage, address) = (covered(&subscription), subscription.channel.address().to_owned());
    let owner = subscription.owner.unwrap_or_else(|| "-".into());
    [subscription.id, owner, subscription.status.into_str().into(), address, coverage, verdicts.join(", ")]
}

fn covered(subscription: &Subscription) -> String {
    let place = match &subscription.coverage {
        Coverage::Gauges(ids) => ids.join(", "),
        Coverage::Bbox(edges) => format!("the box {edges:?}"),
        Coverage::Polygon(_) => "a polygon".into(),
        Coverage::Trigger(rule) => {
            let flows =
                rule.stages.iter().flat_map(|stage| stage.flows.iter().map(move |flow| (stage, flow)));
            let flows = flows.filter_map(|(stage, flow)| {
                let model = stage.model.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
                Some(format!("{} {:.1} m³/s{model}", flow.gauge_id, stage.stated_m3s(flow)?))
            });
            return format!("{} ({})", rule.name, flows.collect::<Vec<_>>().join(", "));
        }
    };
    if subscription.bulletin {
        return format!("the bulletin of {place}");
    }
    let lowest = if subscription.watch { "watch" } else { subscription.min_severity.into_str() };
    format!("{lowest} or worse at {place}")
}
