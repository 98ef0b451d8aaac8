//! Scores the live forecasts as they were issued. Their first week is copied into an evaluation, so it outlasts
//! `keep_forecast_days`.

use alerts::trigger::is_degraded_for_triggers;
use chrono::Datelike;
use gauges::{
    ALERT_WINDOW_DAYS, Date, Gauge, GaugeForecast, Period, Reforecast, RunKind, Shard, add_days,
    days_between, skill::LIVE_WEATHER,
};
use learn::Progress;
use store::{EvaluationId, Store};

use super::{GAUGES_PER_PART, evaluation, merge};
use crate::{
    PipelineOptions, Project, Result, WeatherChoice,
    evaluate_river::{OtherModels, score_reforecasts},
    pipeline::Scope,
};

/// In a larger project, the gauges take turns over up to a week.
const GAUGES_PER_DAY: usize = 1000;
const MAX_TURN_DAYS: usize = 7;
/// The first scores come once the first forecast's week is over.
const MIN_DAYS: usize = ALERT_WINDOW_DAYS;

pub(super) async fn update(project: &Project, gauges: &[Gauge], progress: &Progress) -> Result<()> {
    let (store, today) = (project.store().await?, project.clock.today());
    let [Some(_), _] = store.dates_around(RunKind::Live, add_days(today, 1 - MIN_DAYS as i64)).await? else {
        return Ok(());
    };
    // The pipeline makes no forecast here. It gives the model and the thresholds.
    let options = PipelineOptions { weather: Some(WeatherChoice::Climatology), ..PipelineOptions::default() };
    let pipeline = options.with_one_source(project, 1, progress).await?;
    let mut evaluation =
        evaluation(project, &pipeline, "live forecasts", LIVE_WEATHER, Period::before(today, 1));
    let stored = store.evaluations().await?.into_iter().find(|(_, stored, _)| stored.name == evaluation.name);
    if let Some((_, stored, _)) = &stored {
        evaluation.period.from = evaluation.period.from.min(stored.period.from);
    }

    let count = gauges.len().div_ceil(GAUGES_PER_DAY).clamp(1, MAX_TURN_DAYS);
    let turn = Shard { index: today.num_days_from_ce() as usize % count, count };
    let due: Vec<&Gauge> = gauges.iter().filter(|gauge| turn.has(&gauge.id)).collect();
    let leads: Vec<usize> = (1..=ALERT_WINDOW_DAYS).collect();
    for chunk in due.chunks(GAUGES_PER_PART) {
        let (mut gauges, mut issued) = (Vec::new(), Vec::new());
        for &gauge in chunk {
            let id = stored.as_ref().map(|(id, ..)| *id);
            let forecasts = issued_forecasts(store, id, &gauge.id, &evaluation.model, today).await?;
            let Some(days) =
                forecasts.first().map(|first| Period { from: first.issue_date, ..evaluation.period })
            else {
                continue;
            };
            if days.len_days() >= MIN_DAYS && store.readings(gauge, days).await?.discharge_m3s().count() > 0 {
                evaluation.period = evaluation.period.hull(days);
                gauges.push(gauge.clone());
                issued.push((gauge.id.clone(), forecasts));
            }
        }
        if gauges.is_empty() {
            continue;
        }
        let (scope, part) = (
            Scope { gauges: &gauges, period: evaluation.period, leads: &leads },
            store.begin_evaluation(&evaluation.name).await?,
        );
        store.put_reforecasts(part, &issued).await?;
        let (calibrations, others) = (
            pipeline.calibrate(&gauges, today).await?,
            OtherModels::default().with_stored(store, &scope).await?,
        );
        let scored =
            score_reforecasts(&pipeline, &scope, &calibrations, part, &others.flows, |_| Ok(())).await?;
        merge(&pipeline, part, &evaluation, &scored, &others).await?;
    }
    Ok(())
}

/// The days before today of all the gauge's live forecasts by this model, in order of issue date. Of each date, the
/// first forecast counts, because a later one may have known more.
async fn issued_forecasts(
    store: &Store,
    evaluation: Option<EvaluationId>,
    gauge_id: &str,
    model: &str,
    today: Date,
) -> Result<Vec<Reforecast>> {
    let mut all = if let Some(id) = evaluation { store.reforecasts(id, gauge_id).await? } else { Vec::new() };
    // The last week's forecasts were copied without their later days.
    let from = all
        .last()
        .map_or(gauges::new_year(1000), |last| add_days(last.issue_date, -(ALERT_WINDOW_DAYS as i64)));
    let mut new =
        store.forecasts_since(gauge_id, RunKind::Live, (from, 0), Some(add_days(today, -1))).await?;
    new.retain(|(stored, forecast)| stored.run.model == model && !forecast.days.is_empty());
    new.dedup_by_key(|(stored, _)| stored.run.issue_date);
    all.retain(|kept| {
        kept.issue_date < from || new.iter().all(|(stored, _)| stored.run.issue_date != kept.issue_date)
    });
    all.extend(new.iter().flat_map(|(stored, forecast)| as_reforecasts(forecast, stored.run.issue_date)));
    all.retain(|each| each.valid_date() < today);
    all.sort_by_key(|each| each.issue_date);
    Ok(all)
}

fn as_reforecasts(forecast: &GaugeForecast, issue_date: Date) -> impl Iterator<Item = Reforecast> {
    let reading_age_days =
        forecast.inputs.reading.map(|reading| days_between(reading.date, issue_date) as u8);
    // Reforecasts are on the model's own scale.
    let (factor, is_degraded) =
        (1.0 / forecast.levels.bias_factor.unwrap_or(1.0), is_degraded_for_triggers(forecast));
    let days = forecast.alert_window().iter();
    days.map(move |day| Reforecast { issue_date, reading_age_days, is_degraded, day: day.scaled(factor) })
}
