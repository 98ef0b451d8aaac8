//! What a monitor asks.

use std::{
    fmt::Write,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use axum::{
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use gauges::{RunKind, Severity};
use store::DeliveryState;

use crate::{Service, problem::Problem, standing::RunQuery};

/// Since the server started.
#[derive(Default)]
pub struct Traffic {
    /// By the first digit of the status.
    requests: [AtomicU64; 6],
    microseconds: AtomicU64,
}

impl Traffic {
    pub fn note(&self, status: StatusCode, took: Duration) {
        self.requests[usize::from(status.as_u16() / 100).min(5)].fetch_add(1, Relaxed);
        self.microseconds.fetch_add(took.as_micros() as u64, Relaxed);
    }
}

/// Live operation, for Prometheus. Replays do not count.
#[utoipa::path(get, path = "/metrics", tag = "Operations", responses((status = 200, description = "In the text format.", body = str)))]
pub async fn metrics(State(service): State<Service>) -> Result<impl IntoResponse, Problem> {
    let (store, traffic, now) = (&service.store, &service.traffic, service.clock.now());
    let standing = service.standing(RunQuery { issued: None, kind: Some(RunKind::Live) }).await?;
    let (view, run) = (standing.view(None), standing.run.as_ref().map(|info| &info.run));
    let (alerting, oldest) = (store.dots(view, 0).await?, store.oldest_pending().await?);
    let plain = |value: f64| vec![(String::new(), value)];
    let alerts = Severity::ALERTS.map(|severity| {
        let count = alerting.iter().filter(|dot| dot.severity.max(dot.held_severity) == severity).count();
        (format!("{{severity=\"{}\"}}", severity.name()), count as f64)
    });
    let requests = (2..6)
        .map(|digit| (format!("{{status=\"{digit}xx\"}}"), traffic.requests[digit].load(Relaxed) as f64));
    let all = [
        (
            "forecast_age_seconds",
            "Since the newest live forecast was issued; infinite if there is none, or if it is dated ahead.",
            plain(
                run.filter(|run| run.issue_date <= gauges::add_days(now.date_naive(), 1))
                    .map_or(f64::INFINITY, |run| (now - run.issued_at).as_seconds_f64()),
            ),
        ),
        ("gauges", "All gauges.", plain(store.count_gauges(view).await? as f64)),
        (
            "unknown_gauges",
            "Gauges that cannot be judged, and may be in flood.",
            plain(store.count_unknown(view, None).await? as f64),
        ),
        (
            "degraded_gauges",
            "Gauges whose forecast fell back on worse inputs.",
            plain(run.map_or(0.0, |run| run.degraded_gauges as f64)),
        ),
        ("open_alerts", "Open alerts.", alerts.into()),
        (
            "delivery_backlog",
            "Notifications that wait to be delivered.",
            plain(store.count_notifications(DeliveryState::Pending).await? as f64),
        ),
        (
            "delivery_backlog_age_seconds",
            "How long the oldest has waited.",
            plain(oldest.map_or(0.0, |made| (now - made).as_seconds_f64())),
        ),
        (
            "failed_deliveries",
            "Notifications whose attempts have all failed.",
            plain(store.count_notifications(DeliveryState::Failed).await? as f64),
        ),
        ("http_requests_total", "Requests answered by this process.", requests.collect()),
        (
            "http_request_seconds_total",
            "The time that they took.",
            plain(traffic.microseconds.load(Relaxed) as f64 / 1e6),
        ),
    ];
    let mut text = String::new();
    for (name, help, samples) in all {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP floodcast_{name} {help}\n# TYPE floodcast_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(text, "floodcast_{name}{labels} {value}");
        }
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
