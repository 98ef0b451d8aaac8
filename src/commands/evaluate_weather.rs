//! `floodcast evaluate weather`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use formats::export::Csv;
use gauges::{Date, Period, Variable};
use learn::Progress;
use rayon::prelude::*;
use weather::scores::{Score, Tally};

use super::options::Dates;
use crate::{
    cycle::load_archive,
    output::{Output, say, table},
    project::Project,
    settings::MEMBERS,
};

const HEADER: [&str; 7] =
    ["variable", "lead_days", "rmse", "rmse_climatology", "crps", "crps_climatology", "spread_skill"];

#[derive(Args)]
pub struct EvaluateWeather {
    #[command(flatten)]
    dates: Dates,
    /// Issue a forecast every so many days
    #[arg(long, value_name = "DAYS", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    every: u16,
    /// The scores are corrected for the ensemble's size, so a few members are enough
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(2..=*MEMBERS.end()))]
    members: u16,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// An emulator's file [default: the project's own]
    #[arg(long, value_name = "FILE")]
    weather_model: Option<PathBuf>,
    /// Write the scores as CSV
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
}

impl EvaluateWeather {
    pub async fn run(self, project: &Project) -> Result<()> {
        let store = project.store().await?;
        let emulator = project.emulator(self.weather_model.as_deref())?;
        let period = self.dates.within_data(store, Variable::Precipitation).await?;
        for shared in emulator.card.periods.iter().filter_map(|trained| trained.overlap(period)) {
            eprintln!("warning: the emulator was trained on {shared}. Scores on training years are too good");
        }
        let file = self.scores.as_deref().map(Output::file).transpose()?;
        let archive = load_archive(store, &store.gauges().await?, emulator.source(), Period::ALL).await?;

        let dates: Vec<Date> = period.days().step_by(self.every.into()).collect();
        let progress = Progress::new("reforecasting", dates.len());
        let tally = |&date: &Date| {
            let tally = Tally::of(&emulator, &archive, date, period, self.members.into(), self.seed);
            progress.advance(1);
            tally
        };
        let tallies: Vec<Tally> = dates.par_iter().map(tally).collect::<Result<_, _>>()?;
        drop(progress);
        let scores = Tally::sum(&tallies).scores();
        ensure!(
            !scores.is_empty(),
            "no day of {period} can be scored; that needs its weather, and the same date in two training years"
        );

        if let Some(mut file) = file {
            let mut csv = Csv::new(file.writer(), HEADER)?;
            scores.iter().try_for_each(|score| csv.row(row(score)))?;
            csv.finish()?;
            file.finish()?;
        }
        say!("Scores for {period}, {} weather, emulator {}", emulator.source(), emulator.hash)?;
        Ok(table(HEADER, scores.iter().map(row))?)
    }
}

fn row(score: &Score) -> [String; 7] {
    let numbers =
        [score.rmse, score.rmse_climatology, score.crps, score.crps_climatology, score.spread_skill];
    let [rmse, usual_rmse, crps, usual_crps, spread_skill] = numbers.map(|number| format!("{number:.4}"));
    [
        score.variable.name().into(),
        score.lead_days.to_string(),
        rmse,
        usual_rmse,
        crps,
        usual_crps,
        spread_skill,
    ]
}
