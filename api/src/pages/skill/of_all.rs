//! One score across all gauges: a map, its distribution and a table.

use alerts::cap::escaped;
use askama::Template;
use axum::extract::State;
use engine::scores;
use gauges::skill::{Evaluation, Measure, ScoreTable, ScoreTotals, median};
use serde::Deserialize;

use super::{Choice, charts, comparisons, lead_name, measures, method, outdated, warnings::FloodsWarned};
use crate::{
    Service,
    pages::{
        Frame, Page, html,
        plot::Plot,
        value_map::{GaugeValue, MAX_DOTS, ValueMap},
        words,
    },
    request::{Link, Params},
};

const ROWS_PER_PAGE: usize = 100;
/// The table shows these, and the selected measure.
const COLUMNS: [Measure; 7] = [
    Measure::Nse,
    Measure::Kge,
    Measure::UsefulDays,
    Measure::WarnedOnTheDay,
    Measure::WarnedTwoDaysAhead,
    Measure::FalseAlerts,
    Measure::UsualWarningDays,
];

#[derive(Deserialize)]
pub struct SkillQuery {
    evaluation: Option<String>,
    lead: Option<usize>,
    score: Option<String>,
    /// A measure's key, `name` or `id`. A leading minus sorts in descending order.
    sort: Option<String>,
    page: Option<u16>,
}

/// A column's name, the link that sorts by it, and its `aria-sort`.
type Heading = (&'static str, String, &'static str);

struct Report<'a> {
    evaluation: &'a Evaluation,
    notices: Vec<String>,
    outdated: Option<&'static str>,
    floods_warned: Option<FloodsWarned>,
    leads: &'a [usize],
    lead: usize,
    measure: Measure,
    /// Each model's CSS class, name, median and number of gauges. The selected evaluation's model comes first.
    medians: Vec<(String, &'a str, String, usize)>,
    /// Whether another model was scored on different days than the selected one.
    has_other_days: bool,
    gauges: usize,
    totals: ScoreTotals,
    map: ValueMap<'a>,
    distribution: Plot,
    headings: Vec<Heading>,
    /// Each gauge's name and link, and then its id and scores.
    rows: Vec<(String, String, Vec<String>)>,
    pages: [Option<String>; 2],
    csv_query: String,
}

#[derive(Template)]
#[template(path = "skill.html")]
struct SkillPage<'a> {
    frame: Frame,
    names: Vec<&'a str>,
    report: Option<Report<'a>>,
}

/// The table's rows in the wanted order. Gauges without the score come last in both directions.
fn sorted_rows(table: &ScoreTable, lead: usize, order: &str) -> Vec<usize> {
    let (key, is_descending) = (order.trim_start_matches('-'), order.starts_with('-'));
    let mut rows: Vec<usize> = (0..table.gauges.len()).collect();
    if let Some(measure) = measures::find(key) {
        let rank = |row| {
            table
                .value(measure, lead, row)
                .map_or(f64::INFINITY, |own| if is_descending { -own } else { own })
        };
        let ranks: Vec<f64> = (0..rows.len()).map(rank).collect();
        rows.sort_by(|&a, &b| ranks[a].total_cmp(&ranks[b]));
        return rows;
    }
    rows.sort_by_key(|&row| if key == "name" { &table.gauges[row].1 } else { &table.gauges[row].0 });
    if is_descending {
        rows.reverse();
    }
    rows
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

fn sorted_values(table: &ScoreTable, measure: Measure, lead: usize) -> Vec<f64> {
    let mut values: Vec<f64> =
        (0..table.gauges.len()).filter_map(|row| table.value(measure, lead, row)).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

pub async fn page(State(service): State<Service>, Params(query, link): Params<SkillQuery>) -> Page {
    let (store, live) = (&service.store, scores::live_setup(&service.project).await?);
    let all = scores::evaluations(store, &live).await?;
    let mut page = SkillPage {
        frame: Frame::new("/skill", "Skill across the gauges"),
        names: all.iter().map(|(_, evaluation, _)| evaluation.name.as_str()).collect(),
        report: None,
    };
    let Some(Choice { stored: (id, evaluation, leads), lead, notices }) =
        Choice::of(&all, query.evaluation.as_deref(), query.lead, |&lead| lead)
    else {
        return html(&page);
    };
    let measure = query.score.as_deref().and_then(measures::find).unwrap_or(Measure::Nse);
    let order = query.sort.unwrap_or(format!("-{}", measure.into_str()));
    let mut columns = COLUMNS.to_vec();
    for extra in [measure].into_iter().chain(measures::find(order.trim_start_matches('-'))) {
        columns.extend((!columns.contains(&extra)).then_some(extra));
    }
    let table = scores::table(store, *id, &columns, lead).await?;

    let model_name = if evaluation.is_of_other_model() { &evaluation.model } else { "floodcast" };
    let (mut names, mut has_other_days) = (vec![model_name], false);
    let mut curves = vec![("median".to_owned(), sorted_values(&table, measure, lead))];
    for (index, (other_id, other, _)) in comparisons(&all, evaluation).into_iter().enumerate() {
        let other_table = scores::table(store, *other_id, &[measure], lead).await?;
        has_other_days |= other_table.totals.days.get(&lead) != table.totals.days.get(&lead);
        names.push(&other.model);
        curves.push((format!("other-{}", index % 3), sorted_values(&other_table, measure, lead)));
    }
    let summarise = |((class, values), name): (&(String, Vec<f64>), _)| {
        (class.clone(), name, measures::text(measure, median(values.iter().copied())), values.len())
    };

    let chosen = [("evaluation", evaluation.name.as_str()), ("lead", &lead.to_string())];
    let chosen = format!("?{}", serde_urlencoded::to_string(chosen).unwrap_or_default());
    let (count, (title, edges)) = (table.gauges.len(), measures::name_and_edges(measure));
    let dots = (0..count).step_by(count.div_ceil(MAX_DOTS).max(1)).map(|row| GaugeValue {
        name: table.gauges[row].1.clone(),
        id: table.gauges[row].0.clone(),
        position: table.positions[row].map(f64::from),
        value: table.value(measure, lead, row),
    });
    let row = |row: usize| {
        let (id, name) = &table.gauges[row];
        let cells = columns.iter().map(|&column| measures::text(column, table.value(column, lead, row)));
        (
            name.clone(),
            format!("gauges/{}/skill{chosen}", escaped(id)),
            [id.clone()].into_iter().chain(cells).collect(),
        )
    };
    let number = query.page.map_or(1, usize::from).max(1);
    let page_link = |to: usize| {
        (to > 0 && (to - 1) * ROWS_PER_PAGE < count).then(|| link.query(&[("page", &to.to_string())]))
    };
    let rows =
        sorted_rows(&table, lead, &order).into_iter().skip((number - 1) * ROWS_PER_PAGE).take(ROWS_PER_PAGE);
    let headings = columns.iter().map(|&column| (column.into_str(), measures::name(column)));
    page.report = Some(Report {
        evaluation,
        notices,
        outdated: outdated(evaluation, &live),
        floods_warned: FloodsWarned::of(evaluation, table.totals.warnings().as_ref()),
        leads,
        lead,
        measure,
        medians: curves.iter().zip(names).map(summarise).collect(),
        has_other_days,
        gauges: count,
        totals: table.totals.clone(),
        map: ValueMap::new(
            "score",
            title,
            &service.project.settings.map,
            &edges,
            format!("/skill{chosen}"),
            dots,
        ),
        distribution: charts::distribution(title, &curves),
        headings: [("name", "Gauge"), ("id", "Id")]
            .into_iter()
            .chain(headings)
            .map(|own| heading(&link, &order, own))
            .collect(),
        rows: rows.map(row).collect(),
        pages: [page_link(number - 1), page_link(number + 1)],
        csv_query: chosen.clone(),
    });
    html(&page)
}
