//! One gauge's skill.

use alerts::cap::escaped;
use askama::Template;
use axum::{Json, extract::State};
use engine::selected_run::{GaugeStatus, scored_lead};
use gauges::{
    Date, Period, Reforecast, Series,
    skill::{Evaluation, Score, reliability},
};
use serde::{Deserialize, Serialize};
use store::EvaluationId;

use super::{charts, comparisons, method, subject, verdict, warnings::FloodsWarned};
use crate::{
    Service,
    pages::{Frame, Page, html, plot::Plot, words},
    problem::{Problem, Reply},
    request::{Id, Params},
    run_query::RunQuery,
};

#[derive(Deserialize)]
pub struct SkillQuery {
    evaluation: Option<String>,
    lead: Option<usize>,
}

struct Report<'a> {
    evaluation: &'a Evaluation,
    scores: &'a [Score],
    /// The score at the selected lead.
    at_lead: &'a Score,
    verdict: String,
    floods_warned: Option<FloodsWarned>,
    /// Each other model's name and scores.
    others: Vec<(&'a str, &'a [Score])>,
    error: Plot,
    efficiency: Plot,
    /// `None` for another model, because its flows are not stored.
    reliability: Option<Plot>,
}

impl Report<'_> {
    fn has_other_days(&self) -> bool {
        self.others.iter().any(|(_, other_scores)| {
            other_scores
                .iter()
                .zip(self.scores)
                .any(|(other_scores, score)| other_scores.n_days != score.n_days)
        })
    }
}

#[derive(Template)]
#[template(path = "gauge_skill.html")]
struct SkillPage<'a> {
    frame: Frame,
    status: &'a GaugeStatus,
    /// The gauge id, percent-encoded for use in a URL path.
    id: String,
    names: Vec<&'a str>,
    model_in_use: &'a str,
    query: String,
    report: Option<Report<'a>>,
}

fn lead_of(scores: &[Score], requested: Option<usize>) -> Result<usize, Problem> {
    Ok(scored_lead(&scores.iter().map(|score| score.lead_days).collect::<Vec<_>>(), requested)?)
}

impl Service {
    async fn reforecasts_at(
        &self,
        evaluation_id: EvaluationId,
        gauge_id: &str,
        lead: usize,
    ) -> Result<Vec<Reforecast>, Problem> {
        Ok(self
            .store
            .reforecasts(evaluation_id, gauge_id)
            .await?
            .into_iter()
            .filter(|each| each.day.lead_days == lead)
            .collect())
    }

    /// Floods are too rare to fill the reliability diagram, so it also has a curve for the highest 10 % of daily
    /// flows.
    async fn reliability(
        &self,
        status: &GaugeStatus,
        evaluation_id: EvaluationId,
        model: &str,
        lead: usize,
    ) -> Result<Option<Plot>, Problem> {
        let (days, observed) = (
            self.reforecasts_at(evaluation_id, &status.gauge.id, lead).await?,
            self.store.discharge_m3s(&status.gauge).await?,
        );
        let calibration =
            self.store.calibration(&status.gauge.id, model).await?.map(|stored| stored.calibration);
        let flood_m3s =
            |uses_readings| calibration.as_ref()?.thresholds(uses_readings).ok()?.discharge_m3s(2.0);
        let mut flows: Vec<f32> = observed.values().collect();
        flows.sort_unstable_by(f32::total_cmp);
        let high_m3s = flows.get(flows.len() * 9 / 10).map(|&flow| f64::from(flow));
        let curve = |level_m3s: &dyn Fn(bool) -> Option<f64>| {
            reliability(days.iter().filter_map(|each| {
                let happened = f64::from(observed.get(each.valid_date())?) > level_m3s(true)?;
                Some((each.day.flow.exceedance(level_m3s(each.uses_readings())?), happened))
            }))
        };
        let curves = [("median", curve(&|_| high_m3s)), ("persistence", curve(&flood_m3s))];
        Ok((!curves[0].1.is_empty()).then(|| charts::reliability(&curves)))
    }
}

pub async fn page(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, link): Params<SkillQuery>,
) -> Page {
    let selected = service.select_run(RunQuery::LATEST).await?;
    let (status, all) = (service.gauge_status(&selected, &id).await?, service.store.scores(&id).await?);
    let mut report = None;
    let chosen = selected.evaluation(&all, query.evaluation.as_deref())?;
    if let Some((evaluation_id, evaluation, scores)) =
        chosen.filter(|(.., scores)| scores.iter().any(|score| score.n_days > 0))
    {
        let lead = lead_of(scores, query.lead)?;
        let others: Vec<(&str, &[Score])> = comparisons(&all, evaluation)
            .into_iter()
            .map(|(_, other, scores)| (other.model.as_str(), &scores[..]))
            .collect();
        let other_scores: Vec<&[Score]> = others.iter().map(|other| other.1).collect();
        report = Some(Report {
            evaluation,
            scores,
            at_lead: &scores[scores.partition_point(|score| score.lead_days < lead)],
            verdict: verdict(&subject(evaluation), scores),
            floods_warned: FloodsWarned::of(evaluation, scores),
            error: charts::error(scores, &other_scores),
            efficiency: charts::efficiency(scores, &other_scores),
            reliability: service.reliability(&status, *evaluation_id, &evaluation.model, lead).await?,
            others,
        });
    }
    html(&SkillPage {
        frame: Frame::new("/gauges/id/skill", &format!("Skill at {}", status.gauge.name)),
        status: &status,
        id: escaped(&id),
        names: all.iter().map(|(_, evaluation, _)| evaluation.name.as_str()).collect(),
        model_in_use: selected.model().unwrap_or_default(),
        query: link.query(&[]),
        report,
    })
}

#[derive(Serialize)]
pub struct History {
    first_day: Date,
    /// The observed flow, then the 5, 50 and 95 % quantiles. Each has a value or null for every day.
    flows_m3s: [Vec<f32>; 4],
}

/// The data for the page's zoomable chart.
pub async fn reforecasts(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<SkillQuery>,
) -> Reply<History> {
    let (selected, all) = (service.select_run(RunQuery::LATEST).await?, service.store.scores(&id).await?);
    let chosen = selected.evaluation(&all, query.evaluation.as_deref())?;
    let (evaluation_id, evaluation, scores) =
        chosen.ok_or_else(|| Problem::not_found("no_evaluation", "the gauge has not been scored"))?;
    let (days, period): (_, Period) =
        (service.reforecasts_at(*evaluation_id, &id, lead_of(scores, query.lead)?).await?, evaluation.period);
    let [low, median, high] = [0.05, 0.5, 0.95].map(|level| {
        let flows: Vec<_> =
            days.iter().map(|each| (each.valid_date(), each.day.flow.quantile_m3s(level))).collect();
        Series::from_days(&flows).window(period)
    });
    let observed = service.store.discharge_m3s(&service.gauge(&id).await?).await?.window(period);
    Ok(Json(History { first_day: period.from, flows_m3s: [observed, low, median, high] }))
}
