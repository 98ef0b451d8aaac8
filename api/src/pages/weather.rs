//! The weather page: the forecast rain that a run used, and the scores of past weather forecasts.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::State;
use chrono::NaiveDate;
use engine::selected_run::GaugeStatus;
use gauges::{
    ALERT_WINDOW_DAYS, RunKind, Variable,
    skill::{Scorecard, ScorecardRow},
    valid_date,
};
use serde::Deserialize;
use store::GaugeFilter;

use super::{
    Frame, Page, html,
    value_map::{Edges, GaugeValue, ValueMap, class},
    words,
};
use crate::{Service, request::Params, run_query::RunQuery};

const DAY_EDGES_MM: Edges = [1.0, 5.0, 15.0, 30.0];
const WEEK_EDGES_MM: Edges = [10.0, 25.0, 50.0, 100.0];
const SKILL_EDGES: Edges = [0.02, 0.1, 0.25, 0.5];
/// Each dot needs a whole forecast to be read, so this map has fewer than the others.
const MAX_DOTS: usize = 2500;
const WETTEST_COUNT: usize = 20;

#[derive(Deserialize)]
pub struct WeatherQuery {
    issued: Option<NaiveDate>,
    kind: Option<RunKind>,
    /// By default the whole week.
    lead: Option<usize>,
}

#[derive(Template)]
#[template(path = "weather.html")]
struct WeatherPage<'a> {
    frame: Frame,
    /// The source and number of the weather members, as text.
    source: String,
    days: Vec<NaiveDate>,
    /// Each period's name and link, and whether it is selected.
    choices: Vec<(String, String, bool)>,
    map: ValueMap<'a>,
    one_in: usize,
    wettest: Vec<&'a GaugeStatus>,
    scorecards: Vec<Scorecard>,
    /// Whether scorecards of an earlier emulator are left out.
    has_replaced: bool,
}

fn by_variable(card: &Scorecard) -> Vec<(&str, Vec<Option<&ScorecardRow>>)> {
    let leads = leads(card);
    let variables = card.rows.chunk_by(|a, b| a.variable == b.variable);
    variables
        .map(|rows| {
            let cells = leads.iter().map(|&lead| rows.iter().find(|row| row.lead_days == lead));
            (rows[0].variable.as_str(), cells.collect())
        })
        .collect()
}

fn plain_name(field: &str) -> String {
    let variable = Variable::ALL.into_iter().find(|variable| variable.name() == field);
    variable.map_or_else(|| field.replace('_', " "), |variable| words::variable_name(variable).into())
}

fn leads(card: &Scorecard) -> BTreeSet<usize> {
    card.rows.iter().map(|row| row.lead_days).collect()
}

fn rain_class(rain_mm: &[f32; 3]) -> String {
    class(&DAY_EDGES_MM, Some(rain_mm[1].into()))
}

fn skill_class(row: &ScorecardRow) -> String {
    class(&SKILL_EDGES, row.skill_climatology)
}

pub async fn page(State(service): State<Service>, Params(query, link): Params<WeatherQuery>) -> Page {
    let run = RunQuery { issued: query.issued, kind: query.kind };
    let (frame, selected) =
        service.frame_with_run(Frame::new("/weather", "Rain over the basins"), run, &link).await?;
    let (view, run) = (selected.view(None), selected.run.as_ref().map(|info| &info.run));
    let one_in = service.store.count_gauges(view).await?.div_ceil(MAX_DOTS).max(1);
    let found =
        service.store.find_gauges(view, &GaugeFilter { one_in, ..GaugeFilter::first(2 * MAX_DOTS) }).await?;
    let gauges: Vec<GaugeStatus> = found.into_iter().map(|each| selected.status(each)).collect();

    let lead = query.lead.filter(|lead| (1..=ALERT_WINDOW_DAYS).contains(lead));
    let rain_mm = |status: &GaugeStatus| {
        let days = status
            .forecast
            .inputs
            .future_weather
            .rain_mm
            .get(lead.map_or(0..ALERT_WINDOW_DAYS, |lead| lead - 1..lead))?;
        Some(days.iter().map(|[_, mean, _]| f64::from(*mean)).sum::<f64>())
    };
    let gauge_values = gauges.iter().map(|status @ GaugeStatus { gauge, .. }| GaugeValue {
        name: gauge.name.clone(),
        id: gauge.id.clone(),
        position: [gauge.lon, gauge.lat],
        value: rain_mm(status),
    });
    let edges = if lead.is_some() { &DAY_EDGES_MM } else { &WEEK_EDGES_MM };
    let map = ValueMap::new(
        "rain",
        "Mean of the members, mm",
        &service.project.settings.map,
        edges,
        frame.run_query.clone(),
        gauge_values,
    );
    let mut wettest: Vec<&GaugeStatus> = gauges.iter().filter(|status| rain_mm(status).is_some()).collect();
    wettest.sort_by(|a, b| rain_mm(b).unwrap_or(0.0).total_cmp(&rain_mm(a).unwrap_or(0.0)));
    wettest.truncate(WETTEST_COUNT);

    let days: Vec<_> = run
        .iter()
        .flat_map(|run| (1..=ALERT_WINDOW_DAYS).map(|lead| valid_date(run.issue_date, lead)))
        .collect();
    let week = ("Seven days".to_owned(), link.query(&[("lead", "")]), lead.is_none());
    let day = |(date, day_lead): (&NaiveDate, usize)| {
        (words::day(date), link.query(&[("lead", &day_lead.to_string())]), lead == Some(day_lead))
    };
    let live = engine::scores::live_setup(&service.project).await?;
    let (replaced, scorecards): (Vec<_>, _) = service
        .store
        .scorecards()
        .await?
        .into_values()
        .partition(|card| live.has_replaced(card.weather_model()));
    html(&WeatherPage {
        frame,
        source: run
            .map(|run| format!("{} of {}", words::counted(&run.members, "member"), run.weather))
            .unwrap_or_default(),
        choices: [week].into_iter().chain(days.iter().zip(1..).map(day)).collect(),
        days,
        map,
        one_in,
        wettest,
        scorecards,
        has_replaced: !replaced.is_empty(),
    })
}
