//! Scores a weather ensemble by variable and lead, beside climatology and persistence, and plots the scores.

mod forecaster;
mod plots;
mod table;

use std::{collections::BTreeSet, path::PathBuf};

use gauges::{Date, Period, skill::Scorecard};
use learn::Progress;
use rayon::prelude::*;
use weather::{
    EnsembleRequest,
    scores::{Score, Verification, neighbours},
};
use wording::counted;

pub use self::table::{RAIN_STATISTICS, rain_statistics};
use self::{forecaster::Forecaster, plots::Plots};
use crate::{
    Dates, Output, Project, Result, WeatherChoice, ensure,
    settings::{MEMBERS, within},
};

pub const MAX_LEAD_DAYS: usize = 90;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum EvaluateWeatherError {
    #[error("the emulator has not learned steps of {0} days; train one with --max-step-days {0}")]
    StepNotLearned(usize),
    #[error(
        "imported forecasts can be scored only up to lead {}, in steps of one day; change --leads or \
         --step-days",
        gauges::MAX_HORIZON_DAYS
    )]
    LeadsOfImportedForecast,
    #[error(
        "for this command, --weather must be emulator or the name of an imported forecast; climatology is \
         always scored as a baseline"
    )]
    NotAnEnsemble,
    #[error("the project has no weather")]
    NoWeather,
    #[error(
        "the climatology baseline needs some years outside the scored period; choose a shorter period \
         with --from and --to"
    )]
    NoClimatologyYears,
    #[error("--animate must lie within {0}")]
    AnimationOutsidePeriod(Period),
    #[error(
        "no day of {0} can be scored; a day needs observed weather, a forecast, and weather for the same \
         date in two years of the climatology"
    )]
    NoDayScored(Period),
    /// The text is the plotting library's error.
    #[error("the plots failed: {0}")]
    PlotsFailed(String),
}

#[derive(Clone, Debug)]
pub struct EvaluateWeatherOptions {
    pub dates: Dates,
    /// The emulator, or one or two imported forecasts.
    pub weather: WeatherChoice,
    /// The file of an emulator or a seeds model.
    pub weather_model: Option<PathBuf>,
    /// The days between two issue dates.
    pub every_days: u16,
    pub members: u16,
    pub leads: BTreeSet<usize>,
    /// The length of the emulator's steps.
    pub step_days: u8,
    /// Score the emulator alone, without the blend with climatology that forecasts use.
    pub no_blend: bool,
    /// A day with this much rain is a day of heavy rain, for the Brier score.
    pub heavy_mm: f64,
    /// Count all cells of a grid alike, and not by their area.
    pub unweighted: bool,
    pub seed: u64,
    /// A CSV file for all scores.
    pub scores_file: Option<PathBuf>,
    /// By default `plots` in the project's folder.
    pub plots_folder: Option<PathBuf>,
    /// The issue date to animate. By default the scored date with the wettest day 2.
    pub animate: Option<Date>,
}

pub struct WeatherEvaluation {
    /// The forecast, its members, the truth and the dates, in words.
    pub description: String,
    /// By variable, and then by lead.
    pub scores: Vec<Score>,
    pub plots_folder: PathBuf,
}

pub async fn evaluate_weather(
    project: &Project,
    options: &EvaluateWeatherOptions,
    progress: &Progress,
) -> Result<WeatherEvaluation> {
    options.check()?;
    let forecaster = Forecaster::new(project, options, progress).await?;
    let Forecaster { domain, period, .. } = &forecaster;
    let trained: Vec<Period> = domain.periods.iter().filter_map(|trained| trained.overlap(*period)).collect();
    for shared in &trained {
        progress.warn(format_args!(
            "the model was trained on {shared}, so the scores are too optimistic; choose other years \
                 with --from and --to"
        ));
    }
    ensure!(
        options.animate.is_none_or(|date| period.contains(date)),
        EvaluateWeatherError::AnimationOutsidePeriod(*period)
    );
    let plots_folder = options.plots_folder.clone().unwrap_or_else(|| project.folder.join("plots"));
    let (file, plots) =
        (options.scores_file.as_deref().map(Output::csv).transpose()?, Plots::open(&plots_folder)?);

    let members = if forecaster.is_ensemble() { options.members.into() } else { 1 };
    let request = |issue_date| EnsembleRequest { issue_date, members: 0..members, seed: options.seed };
    let (scores, scored_dates) = score(&forecaster, options, members, progress)?;
    ensure!(!scores.is_empty(), EvaluateWeatherError::NoDayScored(*period));
    if let Some(mut file) = file {
        table::write_csv(&mut file, &scores)?;
        file.finish()?;
    }
    let description = format!(
        "{}, {}, against {}, {} in {period}",
        forecaster.name,
        counted(members, "member"),
        domain.source,
        counted(scored_dates.len(), "issue date")
    );
    let rows = scores.iter().map(table::scorecard_row).collect();
    let scorecard = Scorecard { method: description.clone(), in_training: !trained.is_empty(), rows };
    project.store().await?.put_scorecard(&forecaster.name, scorecard).await?;
    let animated =
        options.animate.map_or_else(|| plots::before_wettest_day(&forecaster, &scored_dates), Ok)?;
    plots.write(&description, &scores, &forecaster, &request(animated))?;
    Ok(WeatherEvaluation { description, scores, plots_folder })
}

impl EvaluateWeatherOptions {
    fn check(&self) -> Result<()> {
        within("every_days", self.every_days, 1..=u16::MAX)?;
        within("members", self.members, 2..=*MEMBERS.end())?;
        within("step_days", self.step_days, 1..=u8::MAX)?;
        for lead in [self.leads.first(), self.leads.last()] {
            within("leads", lead.copied().unwrap_or(0), 1..=MAX_LEAD_DAYS)?;
        }
        Ok(())
    }
}

/// Also returns the issue dates that could be scored.
fn score(
    forecaster: &Forecaster,
    options: &EvaluateWeatherOptions,
    members: usize,
    progress: &Progress,
) -> Result<(Vec<Score>, Vec<Date>)> {
    let Forecaster { archive, domain, period, leads, .. } = forecaster;
    let weights = if options.unweighted { vec![1.0; domain.layout.cells()] } else { domain.layout.areas() };
    let heavy_mm = options.heavy_mm as f32;
    let verification = Verification {
        archive,
        domain,
        period: *period,
        leads,
        heavy_mm,
        weights,
        neighbours: neighbours(domain),
    };
    let dates: Vec<Date> = period.days().step_by(options.every_days.into()).collect();
    let (mut total, mut scored_dates) = (verification.empty_sums(members), Vec::new());
    let task = progress.task("reforecasting", dates.len());
    for dates in dates.chunks(8 * rayon::current_num_threads()) {
        let sums_on = |&issue_date: &Date| {
            let request = EnsembleRequest { issue_date, members: 0..members, seed: options.seed };
            verification.score_issue_date(&request, |group| forecaster.weather(group))
        };
        for (sums, &date) in dates.par_iter().map(sums_on).collect::<Result<Vec<_>, _>>()?.iter().zip(dates) {
            total.add(sums);
            scored_dates.extend((!sums.is_empty()).then_some(date));
        }
        task.advance(dates.len())?;
    }
    Ok((verification.scores(&total), scored_dates))
}
