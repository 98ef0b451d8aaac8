//! One score across all gauges: a map, its distribution and a table.

use alerts::cap::escaped;
use askama::Template;
use axum::extract::State;
use engine::selected_run::scored_lead;
use gauges::skill::{Evaluation, Score, YearCounts, median};
use serde::Deserialize;
use store::PlacedScore;

use super::{charts, comparisons, method, warnings::FloodsWarned};
use crate::{
    Service,
    pages::{
        Frame, Page, html,
        plot::Plot,
        value_map::{Edges, GaugeValue, MAX_DOTS, ValueMap},
        words,
    },
    problem::Problem,
    request::{Link, Params},
    run_query::RunQuery,
};

const ROWS_PER_PAGE: usize = 100;
/// The table shows this many measures from the start of `MEASURES`, and the selected one.
const DEFAULT_COLUMNS: usize = 6;

/// A score that the page can show. `key` is its column name in the CSV export.
struct Measure {
    key: &'static str,
    name: &'static str,
    edges: Edges,
    of: fn(&Score) -> Option<f64>,
}

impl Measure {
    /// The scores of warnings cover the whole week, whichever lead is selected.
    fn has_lead(&self) -> bool {
        !self.key.starts_with("warned_") && self.key != "false_alerts"
    }
}

const fn measure(
    key: &'static str,
    name: &'static str,
    edges: Edges,
    of: fn(&Score) -> Option<f64>,
) -> Measure {
    Measure { key, name, edges, of }
}

/// `pick` gives a year's part and whole. Sorting calls this often, so it leaves out the interval.
fn share(score: &Score, pick: fn(&YearCounts) -> (usize, usize)) -> Option<f64> {
    let years = score.warnings.as_ref()?.forecast.iter().map(pick);
    let (part, whole) = years.fold((0, 0), |sum, year| (sum.0 + year.0, sum.1 + year.1));
    (whole > 0).then(|| part as f64 / whole as f64)
}

const EFFICIENCY_EDGES: Edges = [0.0, 0.3, 0.5, 0.7];
const SKILL_EDGES: Edges = [0.0, 0.1, 0.25, 0.5];
const SHARE_EDGES: Edges = [0.2, 0.4, 0.6, 0.8];
const RATIO_EDGES: Edges = [0.7, 0.9, 1.1, 1.3];
const COVERAGE_EDGES: Edges = [0.7, 0.8, 0.87, 0.93];
static MEASURES: [Measure; 21] = [
    measure("nse", "NSE", EFFICIENCY_EDGES, |score| score.nse),
    measure("kge", "KGE", EFFICIENCY_EDGES, |score| score.kge),
    measure("skill_persistence", "Skill against persistence", SKILL_EDGES, |score| score.skill_persistence),
    measure("skill_climatology", "Skill against climatology", SKILL_EDGES, |score| score.skill_climatology),
    measure("coverage", "Share within the 90 % band", COVERAGE_EDGES, |score| score.coverage),
    measure("f1_2y", "F1 of 2-year floods", SHARE_EDGES, |score| score.event(2.0)?.f1),
    measure("warned_0d", "Floods warned of on the day", SHARE_EDGES, |score| {
        share(score, |year| (year.warned[0], year.floods))
    }),
    measure("warned_2d", "Floods warned of 2 days ahead", SHARE_EDGES, |score| {
        share(score, |year| (year.warned[1], year.floods))
    }),
    measure("warned_4d", "Floods warned of 4 days ahead", SHARE_EDGES, |score| {
        share(score, |year| (year.warned[2], year.floods))
    }),
    measure("false_alerts", "Share of false alerts", SHARE_EDGES, |score| {
        share(score, |year| (year.false_alerts, year.alerts))
    }),
    measure("precision_2y", "Precision of 2-year floods", SHARE_EDGES, |score| score.event(2.0)?.precision),
    measure("recall_2y", "Recall of 2-year floods", SHARE_EDGES, |score| score.event(2.0)?.recall),
    measure("f1_5y", "F1 of 5-year floods", SHARE_EDGES, |score| score.event(5.0)?.f1),
    measure("f1_10y", "F1 of 10-year floods", SHARE_EDGES, |score| score.event(10.0)?.f1),
    measure("crps_m3s", "CRPS, m³/s", [0.3, 1.0, 3.0, 10.0], |score| score.crps_m3s),
    measure("correlation", "Correlation", [0.5, 0.7, 0.8, 0.9], |score| score.correlation),
    measure("bias_ratio", "Bias ratio", RATIO_EDGES, |score| score.bias_ratio),
    measure("variability_ratio", "Variability ratio", RATIO_EDGES, |score| score.variability_ratio),
    measure("coverage_high_flow", "Share of high flows within the band", COVERAGE_EDGES, |score| {
        score.coverage_high_flow
    }),
    measure("peak_timing_days", "Peak timing error, days", [0.5, 1.0, 1.5, 2.0], |score| {
        score.peak_timing_days
    }),
    measure("peak_bias", "Peak bias", [-0.5, -0.3, -0.1, 0.1], |score| score.peak_bias),
];

#[derive(Deserialize)]
pub struct SkillQuery {
    evaluation: Option<String>,
    lead: Option<usize>,
    score: Option<String>,
    /// A measure's key or `name`. A leading minus sorts in descending order.
    sort: Option<String>,
    page: Option<u16>,
}

/// A column's name, the link that sorts by it, and its `aria-sort`.
type Heading = (&'static str, String, &'static str);

struct Report<'a> {
    evaluation: &'a Evaluation,
    floods_warned: Option<FloodsWarned>,
    leads: &'a [usize],
    lead: usize,
    measure: &'static Measure,
    /// Each model's CSS class, name, median and number of gauges. The selected evaluation's model comes first.
    medians: Vec<(String, &'a str, Option<f64>, usize)>,
    /// Whether another model was scored on different days than the selected one.
    has_other_days: bool,
    gauges: usize,
    /// The number of gauges that the river model was trained on.
    training_gauges: usize,
    /// The number of gauges that were scored on days that a model was trained on.
    in_sample_gauges: usize,
    map: ValueMap<'a>,
    distribution: Plot,
    headings: Vec<Heading>,
    /// Each gauge's name, link and scores.
    rows: Vec<(String, String, Vec<String>)>,
    pages: [Option<String>; 2],
    csv_query: String,
}

#[derive(Template)]
#[template(path = "skill.html")]
struct SkillPage<'a> {
    frame: Frame,
    names: Vec<&'a str>,
    model_in_use: &'a str,
    report: Option<Report<'a>>,
}

fn find(key: &str) -> Result<&'static Measure, Problem> {
    MEASURES
        .iter()
        .find(|measure| measure.key == key)
        .ok_or_else(|| Problem::bad_request(format!("there is no score {key:?}")))
}

/// Gauges without the score come last in both directions.
fn sort(scores: &mut [PlacedScore], order: &str) -> Result<(), Problem> {
    let (key, is_descending) = (order.trim_start_matches('-'), order.starts_with('-'));
    if key == "name" {
        scores.sort_by(|a, b| if is_descending { b.1.cmp(&a.1) } else { a.1.cmp(&b.1) });
    } else {
        let of = find(key)?.of;
        let rank = |row: &PlacedScore| {
            of(&row.3).map_or(f64::INFINITY, |value| if is_descending { -value } else { value })
        };
        scores.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    }
    Ok(())
}

fn heading(link: &Link, order: &str, (key, name): (&str, &'static str)) -> Heading {
    let descending = format!("-{key}");
    let (state, next) = match order {
        _ if order == key => ("ascending", descending.as_str()),
        _ if order == descending => ("descending", key),
        _ => ("none", key),
    };
    (name, link.query(&[("sort", next), ("page", "")]), state)
}

fn sorted_values(scores: &[PlacedScore], measure: &Measure) -> Vec<f64> {
    let mut values: Vec<f64> = scores.iter().filter_map(|row| (measure.of)(&row.3)).collect();
    values.sort_by(f64::total_cmp);
    values
}

pub async fn page(State(service): State<Service>, Params(query, link): Params<SkillQuery>) -> Page {
    let (selected, all) = (service.select_run(RunQuery::LATEST).await?, service.store.evaluations().await?);
    let mut page = SkillPage {
        frame: Frame::new("/skill", "Skill across the gauges"),
        names: all.iter().map(|(_, evaluation, _)| evaluation.name.as_str()).collect(),
        model_in_use: selected.model().unwrap_or_default(),
        report: None,
    };
    let Some((evaluation_id, evaluation, leads)) = selected.evaluation(&all, query.evaluation.as_deref())?
    else {
        return html(&page);
    };
    let (lead, measure) = (scored_lead(leads, query.lead)?, find(query.score.as_deref().unwrap_or("nse"))?);
    let (mut scores, order) = (
        service.store.scores_at(*evaluation_id, lead).await?,
        query.sort.unwrap_or(format!("-{}", measure.key)),
    );
    sort(&mut scores, &order)?;

    let model_name = if evaluation.is_of_other_model() { &evaluation.model } else { "floodcast" };
    let (mut names, mut curves) =
        (vec![model_name], vec![("median".to_owned(), sorted_values(&scores, measure))]);
    let (days, mut has_other_days) =
        (|all: &[PlacedScore]| all.iter().map(|row| row.3.n_days).sum::<usize>(), false);
    for (index, (evaluation_id, other, _)) in comparisons(&all, evaluation).into_iter().enumerate() {
        names.push(&other.model);
        let other_scores = service.store.scores_at(*evaluation_id, lead).await?;
        has_other_days |= days(&other_scores) != days(&scores);
        curves.push((format!("other-{}", index % 3), sorted_values(&other_scores, measure)));
    }
    let chosen = [("evaluation", evaluation.name.as_str()), ("lead", &lead.to_string())];
    let chosen = format!("?{}", serde_urlencoded::to_string(chosen).unwrap_or_default());
    let gauge_link = |id: &str| format!("gauges/{}/skill{chosen}", escaped(id));
    let gauge_values =
        scores.iter().step_by(scores.len().div_ceil(MAX_DOTS).max(1)).map(|(id, name, position, score)| {
            GaugeValue {
                name: name.clone(),
                link: gauge_link(id),
                position: *position,
                value: (measure.of)(score),
            }
        });
    let columns = MEASURES
        .iter()
        .enumerate()
        .filter(|(index, column)| *index < DEFAULT_COLUMNS || column.key == measure.key)
        .map(|(_, column)| column);
    let row = |(id, name, _, score): &PlacedScore| {
        (
            name.clone(),
            gauge_link(id),
            columns.clone().map(|column| words::score(&(column.of)(score))).collect(),
        )
    };
    let number = query.page.map_or(1, usize::from).max(1);
    let page_link = |to: usize| {
        (to > 0 && (to - 1) * ROWS_PER_PAGE < scores.len()).then(|| link.query(&[("page", &to.to_string())]))
    };
    let count = |predicate: fn(&Score) -> bool| scores.iter().filter(|row| predicate(&row.3)).count();
    let summarise = |((class, values), name): (&(String, Vec<f64>), _)| {
        (class.clone(), name, median(values.iter().copied()), values.len())
    };
    page.report = Some(Report {
        evaluation,
        floods_warned: FloodsWarned::of(evaluation, scores.iter().map(|row| &row.3)),
        leads,
        lead,
        measure,
        medians: curves.iter().zip(names).map(summarise).collect(),
        has_other_days,
        gauges: scores.len(),
        training_gauges: count(|score| score.gauge_in_training),
        in_sample_gauges: count(|score| score.in_training),
        map: ValueMap::new(
            "score",
            measure.name,
            &service.project.settings.map,
            &measure.edges,
            gauge_values,
        ),
        distribution: charts::distribution(measure.name, &curves),
        headings: [("name", "Gauge")]
            .into_iter()
            .chain(columns.clone().map(|column| (column.key, column.name)))
            .map(|column| heading(&link, &order, column))
            .collect(),
        rows: scores.iter().skip((number - 1) * ROWS_PER_PAGE).take(ROWS_PER_PAGE).map(row).collect(),
        pages: [page_link(number - 1), page_link(number + 1)],
        csv_query: chosen.clone(),
    });
    html(&page)
}
