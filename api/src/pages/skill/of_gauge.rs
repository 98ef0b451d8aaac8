//! One gauge's skill.

use alerts::cap::escaped;
use askama::Template;
use axum::{Json, extract::State};
use engine::{scores, selected_run::GaugeStatus};
use gauges::{
    Date, Period, Reforecast, Series,
    skill::{Evaluation, Score, WarningCounts, WarningSummary, YearCounts, reliability},
};
use serde::{Deserialize, Serialize};
use store::EvaluationId;

use super::{
    Choice, charts, comparisons, lead_name, method, outdated, subject, verdict, warnings::FloodsWarned,
};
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
    notices: Vec<String>,
    outdated: Option<&'static str>,
    floods_warned: Option<FloodsWarned>,
    /// The floods and alerts behind `floods_warned`.
    years: &'a [YearCounts],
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
    query: String,
    report: Option<Report<'a>>,
}

impl SkillQuery {
    fn choose<'a>(&self, all: &'a [scores::Stored<Score>]) -> Option<Choice<'a, Score>> {
        Choice::of(all, self.evaluation.as_deref(), self.lead, |score| score.lead_days)
    }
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
    let (status, live) =
        (service.gauge_status(&selected, &id).await?, scores::live_setup(&service.project).await?);
    let (all, mut report) = (scores::of_gauge(&service.store, &live, &id).await?, None);
    if let Some(Choice { stored: (evaluation_id, evaluation, scores), lead, notices }) =
        query.choose(&all).filter(|choice| choice.stored.2.iter().any(|score| score.n_days > 0))
    {
        let counts = WarningCounts::of(scores);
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
            notices,
            outdated: outdated(evaluation, &live),
            floods_warned: FloodsWarned::of(evaluation, WarningSummary::of(counts).as_ref()),
            years: counts.map_or(&[], |counts| &counts.forecast),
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
    let all = scores::of_gauge(&service.store, &scores::live_setup(&service.project).await?, &id).await?;
    let Choice { stored: (evaluation_id, evaluation, _), lead, .. } = query
        .choose(&all)
        .ok_or_else(|| Problem::not_found("no_evaluation", "the gauge has not been scored"))?;
    let (days, period): (_, Period) =
        (service.reforecasts_at(*evaluation_id, &id, lead).await?, evaluation.period);
    let [low, median, high] = [0.05, 0.5, 0.95].map(|level| {
        let flows: Vec<_> =
            days.iter().map(|each| (each.valid_date(), each.day.flow.quantile_m3s(level))).collect();
        Series::from_days(&flows).window(period)
    });
    let observed = service.store.discharge_m3s(&service.gauge(&id).await?).await?.window(period);
    Ok(Json(History { first_day: period.from, flows_m3s: [observed, low, median, high] }))
}
