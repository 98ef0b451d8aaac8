//! `floodcast evaluate river`.

pub mod warnings;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, builder::RangedU64ValueParser};
use engine::evaluate_river::{EvaluateRiverOptions, RiverEvaluation, evaluate_river};
use gauges::{MAX_HORIZON_DAYS, Shard};
use wording::counted;

pub use self::warnings::print_rates;
use super::{
    Context,
    options::{DateArgs, PipelineArgs, SelectionArgs},
};
use crate::output::{say, score, table};

#[derive(Args)]
pub struct EvaluateRiver {
    #[command(flatten)]
    dates: DateArgs,
    /// The leads to score, up to 15. Lead 1 is the issue date. Lead 0 is the day before, simulated from observed weather [default: 0 to 7]
    #[arg(long, value_name = "DAYS", value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(0..=MAX_HORIZON_DAYS as u64))]
    leads: Vec<usize>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Also score another model's CSV file, on the same days. This option can be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    compare: Vec<(String, PathBuf)>,
    /// Store the scores and reforecasts under this name, and replace any that have it [default: a name made from the options]
    #[arg(long)]
    name: Option<String>,
    /// Score only part I of N of the gauges, counting from 0. The last part to finish completes the evaluation
    #[arg(long, value_name = "I/N", conflicts_with = "compare")]
    shard: Option<Shard>,
    /// Also print the floods warned of at other alert probabilities, and how often the stated chances came true
    #[arg(long)]
    sweep: bool,
    /// Write each gauge's scores by lead to this file
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// Write every forecast, with the observed flow, to this file
    #[arg(long, value_name = "FILE.csv")]
    series: Option<PathBuf>,
}

fn named_file(text: &str) -> Result<(String, PathBuf)> {
    let is_plain =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let parts = text.split_once('=').filter(|(name, _)| is_plain(name));
    parts
        .map(|(name, file)| (name.into(), file.into()))
        .context("expected a plain name and a file, like hbv=hbv.csv")
}

impl EvaluateRiver {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let options = EvaluateRiverOptions {
            dates: self.dates.into(),
            leads: self.leads,
            pipeline: self.pipeline.into(),
            selection: self.selection.into(),
            compare: self.compare,
            name: self.name,
            shard: self.shard,
            scores_file: self.scores,
            series_file: self.series,
        };
        let Some(report) = evaluate_river(project, &options, progress).await? else {
            say!("All shards of this evaluation are done, and nothing has been imported since");
            return Ok(());
        };
        match options.shard.zip(report.awaited_shards) {
            Some((shard, 0)) => {
                say!(
                    "Shard {shard} completes the evaluation. The scores below cover only this shard's \
                     gauges."
                );
            }
            Some((shard, awaited)) => {
                say!("Stored shard {shard}. The evaluation waits for {}.", counted(awaited, "more shard"));
            }
            None => {}
        }
        if report.scored.scores.is_empty() {
            say!("This shard has no gauges");
            return Ok(());
        }
        warnings::print(&report, self.sweep);
        say!("Scores for {}", report.description);
        print_scores(&report);
        for (index, name) in report.other_models.iter().enumerate() {
            say!("Beside {name}, on the days that both have");
            print_comparison(&report, index);
        }
        Ok(())
    }
}

fn print_scores(RiverEvaluation { scored, leads, .. }: &RiverEvaluation) {
    let row = |&lead_days: &usize| {
        let summary = scored.summary(lead_days);
        [
            lead_days.to_string(),
            summary.gauges.to_string(),
            score(summary.median_nse),
            score(summary.median_kge),
            score(summary.median_crps_m3s),
            score(summary.median_skill_persistence),
            score(summary.coverage),
            score(summary.coverage_high_flow),
            score(summary.two_year_events.f1),
        ]
    };
    let header = [
        "lead_days",
        "gauges",
        "median_nse",
        "median_kge",
        "median_crps_m3s",
        "vs_persistence",
        "coverage",
        "at_high_flow",
        "f1_2y",
    ];
    table(header, leads.iter().map(row));
}

fn print_comparison(RiverEvaluation { scored, leads, .. }: &RiverEvaluation, model: usize) {
    let row = |&lead_days: &usize| {
        let both = scored.comparison(model, lead_days);
        [
            lead_days.to_string(),
            both.gauges.to_string(),
            score(both.our_median_nse),
            score(both.their_median_nse),
            both.ours_better.to_string(),
        ]
    };
    table(
        ["lead_days", "gauges", "our_median_nse", "its_median_nse", "ours_better_at"],
        leads.iter().map(row),
    );
}
