//! `floodcast evaluate weather`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};
use engine::{
    WeatherChoice,
    evaluate_weather::{
        EvaluateWeatherOptions, MAX_LEAD_DAYS, RAIN_STATISTICS, evaluate_weather, rain_statistics,
    },
    settings::MEMBERS,
};
use gauges::{Date, parse_date};
use tracing::info;
use weather::scores::Score;
use wording::five_digits;

use super::{
    Context,
    options::{DateArgs, count_in, number_in},
};
use crate::output::{say, score, table};

#[derive(Args)]
pub struct EvaluateWeather {
    #[command(flatten)]
    dates: DateArgs,
    /// What to score: emulator, or the names of one or two imported forecasts, with the members drawn around them
    #[arg(long, value_name = "SOURCE", default_value = "emulator")]
    weather: WeatherChoice,
    /// The file of an emulator or a seeds model [default: the project's own]
    #[arg(long, value_name = "FILE")]
    weather_model: Option<PathBuf>,
    /// The number of days between two forecasts
    #[arg(long, value_name = "DAYS", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    every: u16,
    /// The number of members. The scores are corrected for it, so a few are enough
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count_in(2..=*MEMBERS.end()))]
    members: u16,
    /// The leads to score. Imported forecasts can be scored up to 15 days ahead, and an emulator up to 90
    #[arg(long, value_name = "DAYS", value_delimiter = ',', default_value = "1,2,3,4,5,6,7", value_parser = count_in(1..=MAX_LEAD_DAYS as u16))]
    leads: Vec<u16>,
    /// Reach each lead in steps of this many days. The emulator must have learned such steps
    #[arg(long, value_name = "DAYS", default_value_t = 1, value_parser = value_parser!(u8).range(1..))]
    step_days: u8,
    /// Score the emulator alone, without the blend with climatology that forecasts use
    #[arg(long)]
    no_blend: bool,
    /// The rain of one day that counts as heavy, for the Brier score
    #[arg(long, value_name = "MM", default_value = "10", value_parser = number_in(0.0, 2000.0))]
    heavy_mm: f64,
    /// Give all cells of a grid the same weight, instead of weighting them by area
    #[arg(long)]
    unweighted: bool,
    /// The seed of the members' random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write all scores to this file
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// The folder for the plots and the animation [default: plots, in the project's folder]
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// The issue date to animate [default: the scored date whose day 2 was wettest]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    animate: Option<Date>,
}

impl EvaluateWeather {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let options = EvaluateWeatherOptions {
            dates: self.dates.into(),
            weather: self.weather,
            weather_model: self.weather_model,
            every_days: self.every,
            members: self.members,
            leads: self.leads.into_iter().map(usize::from).collect(),
            step_days: self.step_days,
            no_blend: self.no_blend,
            heavy_mm: self.heavy_mm,
            unweighted: self.unweighted,
            seed: self.seed,
            scores_file: self.scores,
            plots_folder: self.plots,
            animate: self.animate,
        };
        let report = evaluate_weather(project, &options, progress).await?;
        say!("Scores of {}", report.description);
        print_scores(&report.scores);
        print_rain(&report.scores);
        info!("the plots and the animation are in {}", report.plots_folder.display());
        Ok(())
    }
}

fn print_scores(scores: &[Score]) {
    let row =
        |Score {
             field, lead_days, forecast, climatology, fallback_crps, persistence, spread_skill, ..
         }: &Score| {
            [
                field.name.escape_debug().to_string(),
                lead_days.to_string(),
                five_digits(forecast.rmse),
                score(forecast.rmse / climatology.rmse),
                score(forecast.rmse / persistence.rmse),
                five_digits(forecast.crps),
                score(forecast.crps / climatology.crps),
                score(forecast.crps / fallback_crps),
                score(*spread_skill),
                score(forecast.anomaly_correlation),
                score(forecast.brier / climatology.brier),
            ]
        };
    let header = [
        "variable",
        "lead_days",
        "rmse",
        "/climatology",
        "/persistence",
        "crps",
        "/climatology",
        "/fallback",
        "spread_skill",
        "acc",
        "brier/climatology",
    ];
    table(header, scores.iter().map(row));
}

/// The statistics of the members' rain at the last lead, beside those of the observed rain.
fn print_rain(scores: &[Score]) {
    let Some((lead, both)) = scores.iter().rev().find_map(|score| Some((score.lead_days, score.realism?)))
    else {
        return;
    };
    say!("\nThe rain of day {lead}");
    let [members, observed] = both.map(rain_statistics);
    let row = |index: usize| [RAIN_STATISTICS[index].into(), score(members[index]), score(observed[index])];
    table(["", "members", "observed"], (0..RAIN_STATISTICS.len()).map(row));
}
