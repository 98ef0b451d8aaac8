//! `floodcast bulletin`.

use anyhow::Result;
use clap::Args;
use engine::{bulletin, selected_run::SelectedRun};
use gauges::{Date, RunKind, parse_date};

use super::{Context, options::RegionArgs};
use crate::output::say;

#[derive(Args)]
pub struct Bulletin {
    #[command(flatten)]
    region: RegionArgs,
    /// The issue date [default: the latest]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// The language: en, de, es, fr, it, or one that the project has added [default: en]
    #[arg(long)]
    language: Option<String>,
    /// List at most this many gauges in each section
    #[arg(long, value_name = "N", default_value_t = bulletin::LISTED)]
    limit: usize,
}

impl Bulletin {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let (config, selected) =
            (project.delivery_config(progress), SelectedRun::select(project, None, self.date).await?);
        let words =
            config.phrases.formatter(&config.phrases.language(self.language.as_deref())?, &config.public_url);
        let region = engine::subscriptions::NewSubscription { bulletin: true, ..self.region.try_into()? };
        let region = region.coverage(project.store().await?).await?;
        let bulletin = bulletin::bulletin(project, &selected, Some(&region), self.limit).await?;
        let mut headline = words.bulletin_headline(&bulletin);
        if selected.kind() == Some(RunKind::Replay) {
            headline = words.phrase("exercise", &[("headline", &headline)]);
        }
        say!("{headline}\n{}", words.bulletin_lines(&bulletin).join("\n"));
        say!("{}", words.phrase("issued", &[("date", &bulletin.issue_date.to_string())]));
        Ok(())
    }
}
