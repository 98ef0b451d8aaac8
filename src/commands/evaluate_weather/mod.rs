//! `floodcast evaluate weather`.

mod forecaster;
mod pictures;
mod tables;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use gauges::{Date, parse_date, skill::Scorecard};
use learn::Progress;
use rayon::prelude::*;
use tracing::{info, warn};
use weather::{
    Draw,
    scores::{Bench, neighbours},
};

use self::forecaster::Forecaster;
use super::{
    options::{Dates, number_in},
    weather_sources::WeatherSource,
};
use crate::{
    output::{Output, counted, say},
    project::Project,
    settings::MEMBERS,
};

const MAX_LEAD_DAYS: i64 = 90;

#[derive(Args)]
pub struct EvaluateWeather {
    #[command(flatten)]
    dates: Dates,
    /// emulator, or one or two imported forecasts with the members that are drawn around them
    #[arg(long, value_name = "SOURCE", default_value = "emulator")]
    weather: WeatherSource,
    /// The file of an emulator or a seeds model [default: the project's own]
    #[arg(long, value_name = "FILE")]
    weather_model: Option<PathBuf>,
    /// Issue a forecast every so many days
    #[arg(long, value_name = "DAYS", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    every: u16,
    /// The scores are corrected for the ensemble's size, so a few members are enough
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(2..=*MEMBERS.end()))]
    members: u16,
    /// An emulator goes up to 90 days ahead
    #[arg(long, value_name = "DAYS", value_delimiter = ',', default_value = "1,2,3,4,5,6,7", value_parser = value_parser!(u8).range(1..=MAX_LEAD_DAYS))]
    leads: Vec<u8>,
    /// Reach each lead in steps this long. The emulator must have learned them
    #[arg(long, value_name = "DAYS", default_value_t = 1, value_parser = value_parser!(u8).range(1..))]
    step_days: u8,
    /// A day with this much is one of heavy rain, for the Brier score
    #[arg(long, value_name = "MM", default_value = "10", value_parser = number_in(0.0, 2000.0))]
    heavy_mm: f64,
    /// Count a grid's cells alike, and not by their area
    #[arg(long)]
    unweighted: bool,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write all scores as CSV
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// Where the plots and the animation go [default: plots, in the project's folder]
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// The issue date to animate [default: the scored one with the wettest day 2]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    animate: Option<Date>,
}

impl EvaluateWeather {
    pub async fn run(self, project: &Project) -> Result<()> {
        let leads: std::collections::BTreeSet<usize> = self.leads.iter().copied().map(usize::from).collect();
        let forecaster = Forecaster::new(project, &self, leads.into_iter().collect()).await?;
        let Forecaster { archive, domain, period, leads, .. } = &forecaster;
        for shared in domain.periods.iter().filter_map(|trained| trained.overlap(*period)) {
            warn!("the model was trained on {shared}. Scores on training years are too good");
        }
        ensure!(self.animate.is_none_or(|date| period.contains(date)), "--animate must lie within {period}");
        let folder = self.plots.clone().unwrap_or_else(|| project.folder.join("plots"));
        let (file, pictures) =
            (self.scores.as_deref().map(Output::csv).transpose()?, pictures::Pictures::open(&folder)?);

        let weights = if self.unweighted { vec![1.0; domain.layout.cells()] } else { domain.layout.areas() };
        let bench = Bench {
            archive,
            domain,
            period: *period,
            leads,
            heavy_mm: self.heavy_mm as f32,
            weights,
            neighbours: neighbours(domain),
        };
        let members = if forecaster.is_ensemble() { self.members.into() } else { 1 };
        let draw = |issue_date| Draw { issue_date, members: 0..members, seed: self.seed };
        let dates: Vec<Date> = period.days().step_by(self.every.into()).collect();
        let (mut total, progress) = (bench.empty(members), Progress::new("reforecasting", dates.len()));
        let mut scored = Vec::new();
        for dates in dates.chunks(8 * rayon::current_num_threads()) {
            let tally = |&date: &Date| bench.tally(&draw(date), |group| forecaster.weather(group));
            for (tally, &date) in
                dates.par_iter().map(tally).collect::<Result<Vec<_>, _>>()?.iter().zip(dates)
            {
                total.add(tally);
                scored.extend((!tally.is_empty()).then_some(date));
            }
            progress.advance(dates.len());
        }
        drop(progress);
        let scores = bench.scores(&total);
        ensure!(
            !scores.is_empty(),
            "no day of {period} can be scored; that needs its weather, a forecast, and the same date in two years of the climatology"
        );

        if let Some(mut file) = file {
            tables::write_csv(file.writer(), &scores)?;
            file.finish()?;
        }
        let title = format!(
            "{}, {}, against {}, {} in {period}",
            forecaster.name,
            counted(members, "member"),
            domain.source,
            counted(scored.len(), "issue date")
        );
        say!("Scores of {title}");
        tables::print(&scores);
        let in_training = domain.periods.iter().any(|trained| trained.overlap(*period).is_some());
        let rows = scores.iter().map(tables::scorecard_row).collect();
        let scorecard = Scorecard { method: title.clone(), in_training, rows };
        project.store().await?.put_scorecard(&forecaster.name, scorecard).await?;
        let shown = self.animate.map_or_else(|| pictures::before_wettest_day(&forecaster, &scored), Ok)?;
        pictures.write(&title, &scores, &forecaster, &draw(shown))?;
        info!("the plots and the animation are in {}", folder.display());
        Ok(())
    }
}
