//! `floodcast evaluate river`.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Result, bail};
use clap::{Args, builder::RangedU64ValueParser};
use formats::export::{Csv, write_scores};
use gauges::{
    LEAD_DAYS, Period, Variable,
    skill::{Evaluation, Score, median},
};

use super::options::{CycleOptions, Dates, WeatherSource};
use crate::{
    cycle::{Cycle, Reforecast},
    output::{Output, counted, say, table},
    project::Project,
};

/// Enough for steady scores, at a third of the time of a live run's 50.
const MEMBERS: u16 = 16;

#[derive(Args)]
pub struct EvaluateRiver {
    #[command(flatten)]
    dates: Dates,
    /// Lead 1 is the issue date; lead 0 is the day before, simulated from observed weather [default: 0 to 7]
    #[arg(long, value_name = "DAYS", value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(0..=LEAD_DAYS as u64))]
    leads: Vec<usize>,
    #[command(flatten)]
    options: CycleOptions,
    /// The scores are stored under this name, in place of any that had it [default: from the options]
    #[arg(long)]
    name: Option<String>,
    /// Write each gauge's scores by lead
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// Write every forecast beside what was observed
    #[arg(long, value_name = "FILE.csv")]
    series: Option<PathBuf>,
}

impl EvaluateRiver {
    pub async fn run(mut self, project: &Project) -> Result<()> {
        let leads: Vec<usize> =
            (0..=LEAD_DAYS).filter(|lead| self.leads.is_empty() || self.leads.contains(lead)).collect();
        if leads == [0] {
            self.options.weather = WeatherSource::Observed;
        }
        let cycle = self.options.cycle(project, MEMBERS).await?;
        let period = self.dates.within_data(cycle.store, Variable::Discharge).await?;
        let scores_file = self.scores.as_deref().map(Output::file).transpose()?;
        let mut series_file = self.series.as_deref().map(Output::file).transpose()?;

        let mut series = series_file.as_mut().map(|file| Csv::reforecasts(file.writer())).transpose()?;
        let plan = Reforecast { period, leads: &leads };
        let scored = cycle
            .evaluate(&plan, |row| Ok(series.as_mut().map_or(Ok(()), |csv| csv.reforecast_row(row))?))
            .await?;
        series.map(Csv::finish).transpose()?;

        let gap = scored.gaps.first_key_value().map(|(id, reason)| format!("{id}: {reason}"));
        if scored.scores.iter().all(|(_, score)| score.n_days == 0) {
            bail!("no day of {period} has both a forecast and an observed flow. {}", gap.unwrap_or_default());
        }
        if let Some(gap) = gap {
            eprintln!(
                "warning: {} had no forecast on some or all days. {gap}",
                counted(scored.gaps.len(), "gauge")
            );
        }
        warn_of_training_years(&cycle, period, &scored.scores);

        let Cycle { outlook, model, assimilation, .. } = &cycle;
        let readings = if *assimilation { "with readings" } else { "without readings" };
        let description = format!("{period}, {} weather, {readings}, model {}", outlook.name(), model.hash);
        let evaluation = Evaluation {
            name: self.name.unwrap_or_else(|| description.clone()),
            period,
            weather: outlook.name().to_owned(),
            members: outlook.members,
            assimilation: *assimilation,
            model: model.hash.clone(),
            evaluated_at: project.clock.now(),
        };
        cycle.store.put_evaluation(&evaluation, &scored.scores).await?;
        series_file.map(Output::finish).transpose()?;
        if let Some(mut file) = scores_file {
            write_scores(file.writer(), &evaluation, &scored.scores)?;
            file.finish()?;
        }
        say!("Scores for {description}")?;
        Ok(table(
            ["lead_days", "gauges", "median_nse", "median_kge", "median_crps_m3s"],
            leads.iter().map(|&lead| medians(&scored.scores, lead)),
        )?)
    }
}

fn medians(scores: &[(String, Score)], lead_days: usize) -> [String; 5] {
    let scores = || {
        scores.iter().map(|(_, score)| score).filter(|score| score.lead_days == lead_days && score.n_days > 0)
    };
    let of = |pick: fn(&Score) -> Option<f64>| {
        median(scores().filter_map(pick)).map_or("-".into(), |value| format!("{value:.3}"))
    };
    [lead_days.to_string(), scores().count().to_string(), of(|s| s.nse), of(|s| s.kge), of(|s| s.crps_m3s)]
}

fn warn_of_training_years(cycle: &Cycle, period: Period, scores: &[(String, Score)]) {
    let flattered: BTreeSet<&String> =
        scores.iter().filter(|(_, score)| score.in_training).map(|(id, _)| id).collect();
    let emulator = cycle.outlook.emulator().map(|emulator| ("the emulator", &emulator.card.periods));
    for (model, periods) in [("the river model", &cycle.model.card.periods)].into_iter().chain(emulator) {
        for shared in periods.iter().filter_map(|trained| trained.overlap(period)) {
            match flattered.len() {
                0 => eprintln!("note: {model} was trained on {shared}, but not at these gauges"),
                count => eprintln!(
                    "warning: {model} was trained on {shared}. Scores on training years are too good ({}); choose other years with --from and --to",
                    counted(count, "gauge")
                ),
            }
        }
    }
}
