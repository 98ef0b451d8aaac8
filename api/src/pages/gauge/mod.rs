//! One gauge's forecast, as a page and as a bulletin.

mod frequency;
mod hydrograph;
mod inputs;

use alerts::{Alert, Status, cap::escaped};
use askama::Template;
use axum::extract::State;
use chrono::NaiveDate;
use gauges::{AlertLevel, GaugeForecast, Run, RunKind, Severity, valid_date};
use serde::Deserialize;
use store::AlertFilter;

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
    standing::{RunQuery, Shown},
};

const EARLIER_FORECASTS: usize = 4;
const LISTED_ALERTS: usize = 20;

#[derive(Deserialize)]
pub struct GaugeQuery {
    issued: Option<NaiveDate>,
    kind: Option<RunKind>,
    #[serde(default)]
    units: Units,
}

/// A flow that the chances refer to.
pub struct Level {
    name: String,
    /// `normal` for one that raises no alert of its own.
    severity: Severity,
    flow_m3s: f64,
}

/// Rising.
fn levels(forecast: &GaugeForecast) -> Vec<Level> {
    let named = |AlertLevel { severity, discharge_m3s, return_period_years }| Level {
        name: words::level_name(return_period_years, severity),
        severity,
        flow_m3s: discharge_m3s,
    };
    forecast.levels().into_iter().map(named).collect()
}

/// The parts that need a run.
struct Outlook {
    rain: Plot,
    flow: Plot,
    changes: Plot,
    has_outcome: bool,
    has_suspects: bool,
    days: Vec<NaiveDate>,
    /// Each row's name, and its flows by day.
    flows: Vec<(&'static str, Vec<String>)>,
    /// The highest level first, with its flow in words and its chances by day.
    chances: Vec<(Level, String, Vec<f64>)>,
    /// The newest first, with each one's likeliest day.
    forecasts: Vec<(NaiveDate, Severity, String)>,
    inputs: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "gauge.html")]
struct GaugePage<'a> {
    frame: Frame,
    shown: &'a Shown,
    /// For a path.
    id: String,
    headline: String,
    unit: &'static str,
    /// Each one's name and link.
    units: Vec<(&'static str, String)>,
    outlook: Option<Outlook>,
    frequency: Option<Plot>,
    threshold_notes: Vec<String>,
    /// The newest first.
    alerts: Vec<Alert>,
    /// The query that exports this forecast, less its format.
    export: String,
}

impl GaugePage<'_> {
    fn held_alert(&self) -> Option<&Alert> {
        let Shown { forecast, open_alert_id, .. } = self.shown;
        self.alerts
            .iter()
            .find(|alert| forecast.severity == Severity::Unknown && open_alert_id.as_ref() == Some(&alert.id))
    }
}

impl Service {
    async fn outlook(&self, run: &Run, shown: &Shown, scale: Scale<'_>) -> Result<Outlook, Problem> {
        let (Shown { gauge, forecast, .. }, date) = (shown, run.issue_date);
        let mut all = vec![(date, forecast.clone())];
        for days in 1..=EARLIER_FORECASTS as i64 {
            if let Some(earlier) = self.store.run(Some(run.kind), Some(gauges::add_days(date, -days))).await?
            {
                all.extend(
                    self.store
                        .forecast(earlier.id, &gauge.id)
                        .await?
                        .map(|own| (earlier.run.issue_date, own)),
                );
            }
        }
        let mut record = self.store.record(gauge, hydrograph::period(date)).await?;
        let mut suspects = self.store.suspects(gauge).await?;
        // Only the forecast knows of a suspect reading in a day that is not over.
        suspects.extend(
            forecast
                .suspects
                .iter()
                .filter(|own| own.date >= date && record.discharge_m3s().get(own.date).is_none())
                .cloned(),
        );
        suspects.retain(|suspect| hydrograph::period(date).contains(suspect.date));
        record.mask(&suspects);
        let (drawn, days): (_, Vec<_>) = (
            Hydrograph::new(&record, &suspects, forecast, date, scale),
            forecast.days.iter().map(|day| valid_date(date, day.lead_days)).collect(),
        );

        let quantiles = [("High (95 %)", 0.95), ("Median", 0.5), ("Low (5 %)", 0.05)].map(|(name, level)| {
            (name, forecast.days.iter().map(|day| scale.number(day.flow.quantile_m3s(level))).collect())
        });
        let outcome: Vec<_> = days.iter().map(|&day| drawn.observed(day).map(|(_, text)| text)).collect();
        let has_outcome =
            hydrograph::period(date).days().any(|day| day >= date && drawn.observed(day).is_some());
        let outcome = has_outcome
            .then(|| ("What happened", outcome.into_iter().map(|flow| flow.unwrap_or("–".into())).collect()));
        let chances = |level: Level| {
            let (flow, by_day) = (
                scale.amount(level.flow_m3s),
                forecast.days.iter().map(|day| day.flow.exceedance(level.flow_m3s)).collect(),
            );
            (level, flow, by_day)
        };
        let brief = |(date, own): &(NaiveDate, GaugeForecast)| {
            let peak = alerts::peak(own, *date).filter(|_| own.severity != Severity::Unknown).map(|peak| {
                let level = peak
                    .return_period_years
                    .map_or(scale.amount(peak.threshold_m3s), |years| format!("{years}-year level"));
                format!("{level}: {} on {}", words::percent(&peak.probability), words::day(&peak.valid_date))
            });
            (*date, own.severity, peak.unwrap_or_default())
        };
        Ok(Outlook {
            rain: drawn.rain(),
            flow: drawn.flow(),
            changes: drawn.changes(&all),
            has_outcome,
            has_suspects: !suspects.is_empty(),
            days,
            flows: quantiles.into_iter().chain(outcome).collect(),
            chances: levels(forecast).into_iter().rev().map(chances).collect(),
            forecasts: all.iter().map(brief).collect(),
            inputs: inputs::described(run, forecast, scale),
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
    let asked = RunQuery { issued: query.issued, kind: query.kind };
    let (frame, standing) = service.framed(Frame::new("/gauges/id", ""), asked, &link).await?;
    let (shown, run) = (service.shown(&standing, &id).await?, standing.run.as_ref().map(|info| &info.run));
    let date = run.map_or(service.clock.today(), |run| run.issue_date);
    let rating = shown.gauge.station.rating_on(date);
    let flow_scale = if query.units == Units::Cfs { Scale::Cfs } else { Scale::M3s };
    let scale = rating.filter(|_| query.units == Units::M).map_or(flow_scale, Scale::Metres);

    let calibration = service
        .store
        .calibration(&id, standing.model().unwrap_or_default())
        .await?
        .map(|own| own.calibration);
    let fits = calibration.iter().flat_map(|own| [("record", &own.record), ("model", &own.model)]);
    let filter = AlertFilter {
        gauge_id: Some(&id),
        ..AlertFilter::all(run.map_or(RunKind::Live, |run| run.kind), Status::All)
    };
    let mut alerts: Vec<Alert> = service
        .store
        .find_alerts(standing.view(None), &filter)
        .await?
        .into_iter()
        .map(|(alert, _)| alert)
        .collect();
    alerts.sort_by_key(|alert| std::cmp::Reverse(alert.opened_on));
    alerts.truncate(LISTED_ALERTS);
    html(&GaugePage {
        export: format!("?gauge={}&{}", escaped(&id), frame.carried.trim_start_matches('?')),
        headline: super::headline::headline(&shown.forecast, date, frame.is_a_day_old(), scale),
        frame: Frame { title: shown.gauge.name.clone(), ..frame },
        id: escaped(&id),
        unit: scale.unit(),
        units: unit_links(&link, rating.is_some()),
        outlook: match run {
            Some(run) => Some(service.outlook(run, &shown, scale).await?),
            None => None,
        },
        frequency: calibration.as_ref().and_then(|own| frequency::plot(own, flow_scale)),
        threshold_notes: fits
            .filter_map(|(basis, fit)| Some(format!("No curve for the {basis}: {}.", fit.as_ref().err()?)))
            .collect(),
        alerts,
        shown: &shown,
    })
}
