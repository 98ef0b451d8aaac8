//! Prometheus metrics.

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

use crate::{Service, problem::Problem, run_query::RunQuery};

/// Request counts and total response time since the server started.
#[derive(Default)]
pub struct RequestMetrics {
    /// Indexed by the first digit of the HTTP status code.
    requests: [AtomicU64; 6],
    microseconds: AtomicU64,
}

impl RequestMetrics {
    pub fn record(&self, status: StatusCode, elapsed: Duration) {
        self.requests[usize::from(status.as_u16() / 100).min(5)].fetch_add(1, Relaxed);
        self.microseconds.fetch_add(elapsed.as_micros() as u64, Relaxed);
    }
}

/// Get Prometheus metrics of live operation. Replays are not counted.
#[utoipa::path(get, path = "/metrics", tag = "Operations", responses((status = 200, description = "The metrics, in the Prometheus text format.", body = str)))]
pub async fn metrics(State(service): State<Service>) -> Result<impl IntoResponse, Problem> {
    let (store, request_metrics, now) = (&service.store, &service.request_metrics, service.clock.now());
    let selected = service.select_run(RunQuery { issued: None, kind: Some(RunKind::Live) }).await?;
    let (view, run) = (selected.view(None), selected.run.as_ref().map(|info| &info.run));
    let (alerting, oldest) = (store.dots(view, 0).await?, store.oldest_pending().await?);
    let unlabelled = |value: f64| vec![(String::new(), value)];
    let alerts = Severity::ALERTS.map(|severity| {
        let count = alerting.iter().filter(|dot| dot.severity.max(dot.held_severity) == severity).count();
        (format!("{{severity=\"{}\"}}", severity.into_str()), count as f64)
    });
    let requests = (2..6).map(|digit| {
        (format!("{{status=\"{digit}xx\"}}"), request_metrics.requests[digit].load(Relaxed) as f64)
    });
    let all = [
        (
            "forecast_age_seconds",
            "Since the newest live forecast was issued; infinite if there is none, or if it is dated ahead.",
            unlabelled(
                run.filter(|run| run.issue_date <= gauges::add_days(now.date_naive(), 1))
                    .map_or(f64::INFINITY, |run| (now - run.issued_at).as_seconds_f64()),
            ),
        ),
        ("gauges", "All gauges.", unlabelled(store.count_gauges(view).await? as f64)),
        (
            "unknown_gauges",
            "Gauges that cannot be judged, and may be in flood.",
            unlabelled(store.count_unknown(view, None).await? as f64),
        ),
        (
            "degraded_gauges",
            "Gauges whose forecast fell back on worse inputs.",
            unlabelled(run.map_or(0.0, |run| run.degraded_gauges as f64)),
        ),
        ("open_alerts", "Open alerts.", alerts.into()),
        (
            "delivery_backlog",
            "Notifications that wait to be delivered.",
            unlabelled(store.count_notifications(DeliveryState::Pending).await? as f64),
        ),
        (
            "delivery_backlog_age_seconds",
            "How long the oldest has waited.",
            unlabelled(oldest.map_or(0.0, |created_at| (now - created_at).as_seconds_f64())),
        ),
        (
            "failed_deliveries",
            "Notifications whose attempts have all failed.",
            unlabelled(store.count_notifications(DeliveryState::Failed).await? as f64),
        ),
        ("http_requests_total", "Requests answered by this process.", requests.collect()),
        (
            "http_request_seconds_total",
            "The time that they took.",
            unlabelled(request_metrics.microseconds.load(Relaxed) as f64 / 1e6),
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
