//! `floodcast subscribe`.

use std::path::PathBuf;

use alerts::{Subscription, Watch};
use anyhow::Result;
use clap::{ArgGroup, Args};
use gauges::{BoundingBox, Severity, outline};
use notify::{Area, Wish};

use super::{backtest::read_trigger, deliveries::deliver};
use crate::{output::say, project::Project};

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)), group(ArgGroup::new("how").required(true)))]
pub struct Subscribe {
    /// May be repeated
    #[arg(long, value_name = "ID", group = "what")]
    gauge: Vec<String>,
    /// All gauges in this box, also those added later
    #[arg(long, value_name = "W,S,E,N", group = "what", allow_hyphen_values = true, value_parser = |text: &str| BoundingBox::try_from(text.to_owned()))]
    bbox: Option<BoundingBox>,
    /// All gauges in this Shapefile, GeoPackage or GeoJSON
    #[arg(long, value_name = "FILE", group = "what")]
    polygon: Option<PathBuf>,
    /// A trigger, as TOML or JSON. Its flows are pinned
    #[arg(long, value_name = "FILE", group = "what")]
    trigger: Option<PathBuf>,
    #[arg(long, value_name = "URL", group = "how")]
    webhook: Option<String>,
    /// It gets a link to confirm first
    #[arg(long, value_name = "ADDRESS", group = "how")]
    email: Option<String>,
    /// warning, danger or extreme [default: warning]
    #[arg(long, value_name = "SEVERITY")]
    min_severity: Option<Severity>,
    /// en, fr, es or one of the project's own [default: en]
    #[arg(long)]
    language: Option<String>,
    /// Also send a message after each week without news
    #[arg(long)]
    weekly_all_quiet: bool,
}

impl Subscribe {
    pub async fn run(self, project: &Project) -> Result<()> {
        let basins = self.polygon.as_deref().map(|file| formats::read_basins(file, &[])).transpose()?;
        let wish = Wish {
            gauges: Some(self.gauge).filter(|ids| !ids.is_empty()),
            bbox: self.bbox.map(|bbox| [bbox.west, bbox.south, bbox.east, bbox.north]),
            polygon: basins.map(|all| {
                Area::MultiPolygon(all.iter().flat_map(|(_, basin)| outline::to_rings(basin)).collect())
            }),
            trigger: self.trigger.as_deref().map(read_trigger).transpose()?,
            webhook: self.webhook,
            email: self.email,
            min_severity: self.min_severity,
            language: self.language,
            weekly_all_quiet: self.weekly_all_quiet,
        };
        let (subscription, secret) =
            wish.grant(project.store().await?, &project.post(), None, project.clock.now()).await?;
        say!("{} is {}: {}", subscription.id, subscription.status.name(), watched(&subscription));
        if let Some(secret) = secret {
            // The receiver does not know the secret yet, so what is waiting for it is left to the next delivery.
            say!("Its signing secret is shown only now: {secret}");
            return Ok(());
        }
        deliver(project).await
    }
}

pub fn watched(subscription: &Subscription) -> String {
    let place = match &subscription.watch {
        Watch::Gauges(ids) => ids.join(", "),
        Watch::Bbox(edges) => format!("the box {edges:?}"),
        Watch::Polygon(_) => "a polygon".into(),
        Watch::Trigger(rule) => {
            let flows = rule.stages.iter().flat_map(|stage| &stage.flows);
            let flows = flows.filter_map(|flow| {
                Some(format!(
                    "{} {:.1} m³/s",
                    flow.gauge_id,
                    flow.with_readings_m3s.or(flow.without_readings_m3s)?
                ))
            });
            return format!("{} ({})", rule.name, flows.collect::<Vec<_>>().join(", "));
        }
    };
    format!("{} or worse at {place}", subscription.min_severity.name())
}
