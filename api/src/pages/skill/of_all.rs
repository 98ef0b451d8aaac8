//! One score across all gauges: a map, its distribution and a table.

use alerts::cap::escaped;
use askama::Template;
use axum::extract::State;
use gauges::skill::{Evaluation, Score, median};
use serde::Deserialize;
use store::PlacedScore;

use super::{beside, charts, method};
use crate::{
    Service,
    pages::{
        Frame, Page, html,
        plot::Plot,
        value_map::{Edges, MAX_DOTS, ValueMap, Valued},
        words,
    },
    problem::Problem,
    request::{Link, Params},
    standing::{RunQuery, choose_lead},
};

const ROWS: usize = 100;
/// The table has so many of the first measures, and the chosen one.
const TABLED: usize = 6;

/// Its key is its column in the CSV.
struct Measure {
    key: &'static str,
    name: &'static str,
    edges: Edges,
    of: fn(&Score) -> Option<f64>,
}

const fn measure(
    key: &'static str,
    name: &'static str,
    edges: Edges,
    of: fn(&Score) -> Option<f64>,
) -> Measure {
    Measure { key, name, edges, of }
}

const FITS: Edges = [0.0, 0.3, 0.5, 0.7];
const SKILLS: Edges = [0.0, 0.1, 0.25, 0.5];
const SHARES: Edges = [0.2, 0.4, 0.6, 0.8];
const RATIOS: Edges = [0.7, 0.9, 1.1, 1.3];
const COVERAGES: Edges = [0.7, 0.8, 0.87, 0.93];
static MEASURES: [Measure; 17] = [
    measure("nse", "NSE", FITS, |score| score.nse),
    measure("kge", "KGE", FITS, |score| score.kge),
    measure("skill_persistence", "Skill against persistence", SKILLS, |score| score.skill_persistence),
    measure("skill_climatology", "Skill against climatology", SKILLS, |score| score.skill_climatology),
    measure("coverage", "Share within the 90 % band", COVERAGES, |score| score.coverage),
    measure("f1_2y", "F1 of 2-year floods", SHARES, |score| score.event(2.0)?.f1),
    measure("precision_2y", "Precision of 2-year floods", SHARES, |score| score.event(2.0)?.precision),
    measure("recall_2y", "Recall of 2-year floods", SHARES, |score| score.event(2.0)?.recall),
    measure("f1_5y", "F1 of 5-year floods", SHARES, |score| score.event(5.0)?.f1),
    measure("f1_10y", "F1 of 10-year floods", SHARES, |score| score.event(10.0)?.f1),
    measure("crps_m3s", "CRPS, m³/s", [0.3, 1.0, 3.0, 10.0], |score| score.crps_m3s),
    measure("correlation", "Correlation", [0.5, 0.7, 0.8, 0.9], |score| score.correlation),
    measure("bias_ratio", "Bias ratio", RATIOS, |score| score.bias_ratio),
    measure("variability_ratio", "Variability ratio", RATIOS, |score| score.variability_ratio),
    measure("coverage_high_flow", "Share of high flows within the band", COVERAGES, |score| {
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
    /// A measure's key or `name`, after a minus for falling order.
    sort: Option<String>,
    page: Option<u16>,
}

/// A column's name, the link that sorts by it, and its `aria-sort`.
type Heading = (&'static str, String, &'static str);

struct Report<'a> {
    evaluation: &'a Evaluation,
    leads: &'a [usize],
    lead: usize,
    measure: &'static Measure,
    /// Ours first: each model's class, name, median and number of gauges.
    medians: Vec<(String, &'a str, Option<f64>, usize)>,
    /// Another model was scored on other days than ours.
    has_other_days: bool,
    gauges: usize,
    /// Those that the river model had learned from.
    seen: usize,
    /// Those scored on days that a model had learned from.
    flattered: usize,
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

/// Gauges without the score come last either way.
fn sort(scores: &mut [PlacedScore], order: &str) -> Result<(), Problem> {
    let (key, is_falling) = (order.trim_start_matches('-'), order.starts_with('-'));
    if key == "name" {
        scores.sort_by(|a, b| if is_falling { b.1.cmp(&a.1) } else { a.1.cmp(&b.1) });
    } else {
        let of = find(key)?.of;
        let rank = |row: &PlacedScore| {
            of(&row.3).map_or(f64::INFINITY, |value| if is_falling { -value } else { value })
        };
        scores.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    }
    Ok(())
}

fn heading(link: &Link, order: &str, (key, name): (&str, &'static str)) -> Heading {
    let falling = format!("-{key}");
    let (state, next) = match order {
        _ if order == key => ("ascending", falling.as_str()),
        _ if order == falling => ("descending", key),
        _ => ("none", key),
    };
    (name, link.query(&[("sort", next), ("page", "")]), state)
}

fn rising(scores: &[PlacedScore], measure: &Measure) -> Vec<f64> {
    let mut values: Vec<f64> = scores.iter().filter_map(|row| (measure.of)(&row.3)).collect();
    values.sort_by(f64::total_cmp);
    values
}

pub async fn page(State(service): State<Service>, Params(query, link): Params<SkillQuery>) -> Page {
    let (standing, all) = (service.standing(RunQuery::LATEST).await?, service.store.evaluations().await?);
    let mut page = SkillPage {
        frame: Frame::new("/skill", "Skill across the gauges"),
        names: all.iter().map(|(_, evaluation, _)| evaluation.name.as_str()).collect(),
        model_in_use: standing.model().unwrap_or_default(),
        report: None,
    };
    let Some((draft, evaluation, leads)) = standing.choose(&all, query.evaluation.as_deref())? else {
        return html(&page);
    };
    let (lead, measure) = (choose_lead(leads, query.lead)?, find(query.score.as_deref().unwrap_or("nse"))?);
    let (mut scores, order) =
        (service.store.scores_at(*draft, lead).await?, query.sort.unwrap_or(format!("-{}", measure.key)));
    sort(&mut scores, &order)?;

    let own_name = if evaluation.is_of_other_model() { &evaluation.model } else { "floodcast" };
    let (mut names, mut curves) = (vec![own_name], vec![("median".to_owned(), rising(&scores, measure))]);
    let (days, mut has_other_days) =
        (|all: &[PlacedScore]| all.iter().map(|row| row.3.n_days).sum::<usize>(), false);
    for (index, (draft, other, _)) in beside(&all, evaluation).into_iter().enumerate() {
        names.push(&other.model);
        let theirs = service.store.scores_at(*draft, lead).await?;
        has_other_days |= days(&theirs) != days(&scores);
        curves.push((format!("other-{}", index % 3), rising(&theirs, measure)));
    }
    let chosen = [("evaluation", evaluation.name.as_str()), ("lead", &lead.to_string())];
    let chosen = format!("?{}", serde_urlencoded::to_string(chosen).unwrap_or_default());
    let gauge_link = |id: &str| format!("gauges/{}/skill{chosen}", escaped(id));
    let valued =
        scores.iter().step_by(scores.len().div_ceil(MAX_DOTS).max(1)).map(|(id, name, position, score)| {
            Valued {
                name: name.clone(),
                link: gauge_link(id),
                position: *position,
                value: (measure.of)(score),
            }
        });
    let columns = MEASURES
        .iter()
        .enumerate()
        .filter(|(index, own)| *index < TABLED || own.key == measure.key)
        .map(|own| own.1);
    let row = |(id, name, _, score): &PlacedScore| {
        (name.clone(), gauge_link(id), columns.clone().map(|own| words::score(&(own.of)(score))).collect())
    };
    let number = query.page.map_or(1, usize::from).max(1);
    let turn = |to: usize| {
        (to > 0 && (to - 1) * ROWS < scores.len()).then(|| link.query(&[("page", &to.to_string())]))
    };
    let count = |is_so: fn(&Score) -> bool| scores.iter().filter(|row| is_so(&row.3)).count();
    let summed = |((class, values), name): (&(String, Vec<f64>), _)| {
        (class.clone(), name, median(values.iter().copied()), values.len())
    };
    page.report = Some(Report {
        evaluation,
        leads,
        lead,
        measure,
        medians: curves.iter().zip(names).map(summed).collect(),
        has_other_days,
        gauges: scores.len(),
        seen: count(|score| score.gauge_in_training),
        flattered: count(|score| score.in_training),
        map: ValueMap::new("score", measure.name, &service.setup.map, &measure.edges, valued),
        distribution: charts::distribution(measure.name, &curves),
        headings: [("name", "Gauge")]
            .into_iter()
            .chain(columns.clone().map(|own| (own.key, own.name)))
            .map(|own| heading(&link, &order, own))
            .collect(),
        rows: scores.iter().skip((number - 1) * ROWS).take(ROWS).map(row).collect(),
        pages: [turn(number - 1), turn(number + 1)],
        csv_query: chosen.clone(),
    });
    html(&page)
}
