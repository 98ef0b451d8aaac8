//! One gauge's forecast, as a page that prints on one sheet.

mod frequency;
mod hydrograph;
mod inputs;

use alerts::{Alert, Status, cap::escaped};
use askama::Template;
use axum::extract::State;
use chrono::NaiveDate;
use engine::{
    flood_maps::{self, MapChoice, MapNotes, PeopleOptions, PeopleReport},
    selected_run::GaugeStatus,
    settings::MapSettings,
};
use gauges::{AlertLevel, ForecastDay, GaugeForecast, Run, RunKind, Severity, valid_date};
use serde::Deserialize;
use store::AlertFilter;
use wording::Describe;

use self::hydrograph::Hydrograph;
use super::{
    Frame, Page, html,
    plot::Plot,
    words::{self, Scale, Units},
};
use crate::{
    Service,
    problem::Problem,
    request::{Id, Link, Params},
    run_query::RunQuery,
};

const EARLIER_FORECASTS: usize = 4;
const LISTED_PLACES: usize = 12;
const LISTED_ALERTS: usize = 20;

#[derive(Deserialize)]
pub struct GaugeQuery {
    issued: Option<NaiveDate>,
    kind: Option<RunKind>,
    #[serde(default)]
    units: Units,
}

/// A threshold whose exceedance probabilities the page shows.
pub struct Level {
    name: String,
    /// `normal` if the threshold is not an alert level.
    severity: Severity,
    flow_m3s: f64,
}

/// The forecast's thresholds in ascending order.
fn levels(forecast: &GaugeForecast) -> Vec<Level> {
    let named = |AlertLevel { severity, discharge_m3s, return_period_years }| Level {
        name: words::level_name(return_period_years, severity),
        severity,
        flow_m3s: discharge_m3s,
    };
    forecast.levels.all().into_iter().map(named).collect()
}

/// The parts of the page that exist only if there is a run.
struct Outlook {
    rain: Plot,
    flow: Plot,
    changes: Plot,
    has_outcome: bool,
    has_suspects: bool,
    other_models: Vec<String>,
    days: Vec<NaiveDate>,
    /// The number of days after the alert window.
    later_days: usize,
    /// The last day of each span of days whose chances are shown: the alert window, and a longer forecast.
    span_ends: Vec<NaiveDate>,
    /// Each row's name and unit, and its values by day.
    flows: Vec<(&'static str, &'static str, Vec<String>)>,
    /// Each threshold, highest first, with its formatted flow and its chances: first by span, then by day.
    chances: Vec<(Level, String, Vec<f64>)>,
    /// The recent forecasts, newest first, each with a description of its chance of a flood.
    forecasts: Vec<(NaiveDate, Severity, String)>,
    inputs: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "gauge.html")]
struct GaugePage<'a> {
    frame: Frame,
    status: &'a GaugeStatus,
    /// The gauge id, percent-encoded for use in a URL path.
    id: String,
    headline: String,
    unit: &'static str,
    /// The name and link of each unit that the user can choose.
    units: Vec<(&'static str, String)>,
    outlook: Option<Outlook>,
    map_notes: MapNotes,
    map_options: &'a MapSettings,
    /// Set if the flood has a map.
    people: Option<PeopleReport>,
    frequency: Option<Plot>,
    threshold_notes: Vec<String>,
    /// The newest first.
    alerts: Vec<Alert>,
    /// The query string that exports this forecast, without the `format` parameter.
    export: String,
}

impl Service {
    async fn outlook(&self, run: &Run, status: &GaugeStatus, scale: Scale<'_>) -> Result<Outlook, Problem> {
        let (GaugeStatus { gauge, forecast, .. }, date) = (status, run.issue_date);
        let mut all = vec![(date, forecast.clone())];
        for days in 1..=EARLIER_FORECASTS as i64 {
            if let Some(earlier) = self.store.run(Some(run.kind), Some(gauges::add_days(date, -days))).await?
            {
                all.extend(
                    self.store
                        .forecast(earlier.id, &gauge.id)
                        .await?
                        .map(|forecast| (earlier.run.issue_date, forecast)),
                );
            }
        }
        let period = hydrograph::period(date, forecast);
        let mut record = self.store.record(gauge, period).await?;
        record.other_models = self.store.other_flows(&gauge.id, period).await?;
        let mut suspects = self.store.suspects(gauge).await?;
        // A suspect reading from an unfinished day is stored only in the forecast, not in the record.
        suspects.extend(
            forecast
                .inputs
                .suspects
                .iter()
                .filter(|suspect| suspect.date >= date && record.discharge_m3s().get(suspect.date).is_none())
                .cloned(),
        );
        suspects.retain(|suspect| period.contains(suspect.date));
        record.mask(&suspects);
        let (plots, days): (_, Vec<_>) = (
            Hydrograph::new(&record, &suspects, forecast, date, scale),
            forecast.days.iter().map(|day| valid_date(date, day.lead_days)).collect(),
        );

        let in_metres =
            gauge.station.rating_on(date).filter(|_| !matches!(scale, Scale::Metres(_))).map(Scale::Metres);
        let row = |(name, level, scale): (_, _, Scale)| {
            (
                name,
                scale.unit(),
                forecast.days.iter().map(|day| scale.number(day.flow.quantile_m3s(level))).collect(),
            )
        };
        let quantiles = [("High (95 %)", 0.95, scale), ("Median", 0.5, scale), ("Low (5 %)", 0.05, scale)];
        let quantiles =
            quantiles.into_iter().chain(in_metres.map(|scale| ("Median level", 0.5, scale))).map(row);
        let outcome: Vec<_> = days.iter().map(|&day| plots.observed(day).map(|(_, text)| text)).collect();
        let has_outcome = period.days().any(|day| day >= date && plots.observed(day).is_some());
        let outcome = has_outcome.then(|| {
            (
                "What happened",
                scale.unit(),
                outcome.into_iter().map(|flow| flow.unwrap_or("–".into())).collect(),
            )
        });
        let (window, later) = forecast.days.split_at(forecast.alert_window().len());
        let span_ends: Vec<&ForecastDay> =
            window.last().into_iter().chain(later.last()).filter(|day| day.highest.is_some()).collect();
        let chances = |level: Level| {
            let by_span = span_ends.iter().filter_map(|day| day.chance_within(level.flow_m3s));
            let by_day = forecast.days.iter().map(|day| day.flow.exceedance(level.flow_m3s));
            let amounts = [scale].into_iter().chain(in_metres).map(|scale| scale.amount(level.flow_m3s));
            let (flow, chances) = (amounts.collect::<Vec<_>>().join(", "), by_span.chain(by_day).collect());
            (level, flow, chances)
        };
        let summarise = |(date, forecast): &(NaiveDate, GaugeForecast)| {
            let peak = alerts::peak(forecast, *date).filter(|_| forecast.severity != Severity::Unknown).map(
                |peak| {
                    let level = peak
                        .return_period_years
                        .map_or(scale.amount(peak.threshold_m3s), |years| format!("{years}-year level"));
                    let when = match peak.within_until {
                        Some(until) => format!("by {}", words::day(&until)),
                        None => format!("on {}", words::day(&peak.valid_date)),
                    };
                    format!("{level}: {} {when}", words::percent(&peak.deciding_probability()))
                },
            );
            (*date, forecast.severity, peak.unwrap_or_default())
        };
        Ok(Outlook {
            rain: plots.rain(),
            flow: plots.flow(),
            changes: plots.changes(&all),
            has_outcome,
            other_models: plots.other_models().into_iter().map(|(name, _)| name.clone()).collect(),
            has_suspects: !suspects.is_empty(),
            days,
            later_days: later.len(),
            span_ends: span_ends.iter().map(|day| valid_date(date, day.lead_days)).collect(),
            flows: quantiles.chain(outcome).collect(),
            chances: levels(forecast).into_iter().rev().map(chances).collect(),
            forecasts: all.iter().map(summarise).collect(),
            inputs: inputs::describe(run, forecast, scale),
        })
    }
}

fn unit_links(link: &Link, has_rating: bool) -> Vec<(&'static str, String)> {
    let units = [("m³/s", ""), ("cfs", "cfs")].into_iter().chain(has_rating.then_some(("m", "m")));
    units.map(|(name, key)| (name, link.query(&[("units", key)]))).collect()
}

pub async fn page(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, link): Params<GaugeQuery>,
) -> Page {
    let run_query = RunQuery { issued: query.issued, kind: query.kind };
    let (frame, selected) = service.frame_with_run(Frame::new("/gauges/id", ""), run_query, &link).await?;
    let (status, run) =
        (service.gauge_status(&selected, &id).await?, selected.run.as_ref().map(|info| &info.run));
    let date = run.map_or(service.clock.today(), |run| run.issue_date);
    let rating = status.gauge.station.rating_on(date);
    let flow_scale = if query.units == Units::Cfs { Scale::Cfs } else { Scale::M3s };
    let scale = rating.filter(|_| query.units == Units::M).map_or(flow_scale, Scale::Metres);

    let calibration = service
        .store
        .calibration(&id, selected.model().unwrap_or_default())
        .await?
        .map(|stored| stored.calibration);
    let fits = calibration.iter().flat_map(|fitted| [("record", &fitted.record), ("model", &fitted.model)]);
    let filter = AlertFilter {
        gauge_id: Some(&id),
        ..AlertFilter::all(run.map_or(RunKind::Live, |run| run.kind), Status::All)
    };
    let mut alerts: Vec<Alert> = service
        .store
        .find_alerts(selected.view(None), &filter)
        .await?
        .into_iter()
        .map(|(alert, _)| alert)
        .collect();
    alerts.retain(|alert| alert.opened_on <= date);
    alerts.sort_by_key(|alert| std::cmp::Reverse(alert.opened_on));
    alerts.truncate(LISTED_ALERTS);
    let map_notes = flood_maps::notes(&service.project, &selected, &status).await?;
    let choice = MapChoice::Forecast { issue_date: Some(date), kind: selected.kind() };
    let options = PeopleOptions { choice, gauge_id: Some(id.clone()), bbox: None };
    html(&GaugePage {
        people: if map_notes.is_drawn {
            Some(flood_maps::people(&service.project, &options).await?)
        } else {
            None
        },
        map_notes,
        map_options: &service.project.settings.map,
        export: format!("?gauge={}&{}", escaped(&id), frame.run_query.trim_start_matches('?')),
        headline: super::headline::summary_in(scale, &status, date, frame.is_a_day_old()),
        frame: Frame { title: status.gauge.name.clone(), ..frame },
        id: escaped(&id),
        unit: scale.unit(),
        units: unit_links(&link, rating.is_some()),
        outlook: match run {
            Some(run) => Some(service.outlook(run, &status, scale).await?),
            None => None,
        },
        frequency: calibration.as_ref().and_then(|fitted| frequency::plot(fitted, flow_scale)),
        threshold_notes: fits
            .filter_map(|(basis, fit)| Some(format!("No curve for the {basis}: {}.", fit.as_ref().err()?)))
            .collect(),
        alerts,
        status: &status,
    })
}
