//! What the terminal shows of a run: its counts, its worst alerts and what needs attention.

use std::{cmp::Reverse, mem::discriminant};

use anyhow::Result;
use gauges::{Cause, Date, Gauge, GaugeForecast, Severity};
use store::{Issued, Saved};
use tracing::{info, warn};

use crate::{
    output::{counted, say, table},
    project::Project,
};

/// With more gauges than this to speak of, the rest are left to the pages and the exports.
const LISTED: usize = 10;
/// Up to so many gauges with one kind of trouble get a line each.
const NAMED: usize = 3;

pub async fn print(project: &Project, issued: &Issued) -> Result<()> {
    let date = issued.run.issue_date;
    let severities =
        [Severity::Extreme, Severity::Danger, Severity::Warning, Severity::Normal, Severity::Unknown];
    let counts = severities.map(|severity| {
        format!("{} {}", issued.forecasts.iter().filter(|f| f.severity == severity).count(), severity.name())
    });
    let run = match issued.saved {
        Saved::New { id, supersedes: None } => format!("run {id}"),
        Saved::New { id, supersedes: Some(earlier) } => {
            format!("run {id}, which supersedes run {earlier}")
        }
        Saved::Unchanged { id } => format!("unchanged: run {id} had the same inputs"),
    };
    say!(
        "Issued {date} ({}, {} weather, {run}): {}{}",
        issued.run.kind.name(),
        issued.run.weather,
        counts.join(", "),
        if issued.run.degraded_gauges > 0 {
            format!("; {} degraded", issued.run.degraded_gauges)
        } else {
            String::new()
        }
    );

    let mut alerting: Vec<&GaugeForecast> =
        issued.forecasts.iter().filter(|f| f.severity.is_alert()).collect();
    alerting.sort_by_key(|forecast| Reverse(forecast.severity));
    if !alerting.is_empty() {
        let header = [
            "gauge",
            "severity",
            "trend",
            "level_years",
            "level_m3s",
            "likeliest_on",
            "lead_days",
            "chance",
            "median_m3s",
            "median_m",
            "high_reading",
        ];
        let mut rows = Vec::new();
        for forecast in alerting.iter().take(LISTED) {
            rows.push(row(forecast, &project.gauge(&forecast.gauge_id).await?, date));
        }
        table(header, rows);
    }
    if alerting.len() > LISTED {
        say!(
            "and {}; `floodcast export forecast` has them all",
            counted(alerting.len() - LISTED, "more alert")
        );
    }
    print_troubles(&issued.forecasts, date);
    Ok(())
}

fn print_troubles(forecasts: &[GaugeForecast], date: Date) {
    // The state that they are in, and each one's cause. The causes of a group are of one kind.
    let mut groups: Vec<(&str, Vec<(&String, &Cause)>)> = Vec::new();
    for GaugeForecast { gauge_id, severity, reason, degraded, .. } in forecasts {
        let state = if severity.is_alert() { "perhaps worse than its alert" } else { severity.name() };
        for (state, cause) in
            reason.iter().map(|cause| (state, cause)).chain(degraded.iter().map(|cause| ("degraded", cause)))
        {
            match groups
                .iter_mut()
                .find(|(own, all)| *own == state && discriminant(all[0].1) == discriminant(cause))
            {
                Some((_, all)) => all.push((gauge_id, cause)),
                None => groups.push((state, vec![(gauge_id, cause)])),
            }
        }
    }
    groups.sort_by_key(|(state, all)| (*state == "degraded", !matches!(all[0].1, Cause::Suspect(_))));
    for (state, all) in &groups {
        let named = if all.len() > NAMED { 1 } else { NAMED };
        for (id, cause) in all.iter().take(named) {
            let others =
                (all.len() > NAMED).then(|| format!(". So are {}", listed(all[1..].iter().map(|own| own.0))));
            warn!("{id} is {state}: {cause}{}", others.unwrap_or_default());
        }
    }
    let late: Vec<_> = forecasts
        .iter()
        .filter_map(|own| Some((&own.gauge_id, own.reading_age_days(date).filter(|&days| days > 1)?)))
        .collect();
    match late[..] {
        [] => {}
        [(id, age)] => info!("note: the newest reading of {id} is {age} days old"),
        _ => info!("note: yesterday's reading is missing at {}", listed(late.iter().map(|own| own.0))),
    }
    if forecasts.iter().any(|own| matches!(own.reason, Some(Cause::Suspect(_)))) {
        info!("note: `floodcast accept` takes a suspect value as true, and `floodcast exclude` as false");
    }
    if groups.iter().any(|(_, all)| all.len() > NAMED) {
        info!("note: `floodcast status` gives every gauge's causes");
    }
}

fn listed<'a>(ids: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = ids.len().saturating_sub(NAMED);
    let named = ids.take(NAMED).cloned().collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{named} and {more} more") } else { named }
}

fn row(forecast: &GaugeForecast, gauge: &Gauge, issue_date: Date) -> [String; 11] {
    let peak = alerts::peak(forecast, issue_date);
    [
        Some(forecast.gauge_id.clone()),
        Some(forecast.severity.name().into()),
        forecast.trend.map(|trend| trend.name().into()),
        peak.map(|peak| peak.return_period_years.map_or("official".into(), |years| years.to_string())),
        peak.map(|peak| format!("{:.1}", peak.threshold_m3s)),
        peak.map(|peak| peak.valid_date.to_string()),
        peak.map(|peak| peak.lead_days.to_string()),
        peak.map(|peak| format!("{} %", gauges::words::percent(peak.probability))),
        peak.map(|peak| format!("{:.1}", peak.q50_m3s)),
        peak.zip(gauge.station.rating_on(issue_date)).map(|(peak, rating)| {
            let flow = f64::from(peak.q50_m3s);
            format!(
                "{:.2}{}",
                rating.level_m(flow),
                if rating.covers(flow) { "" } else { " (beyond the rating)" }
            )
        }),
        forecast.high_reading.map(|high| {
            let level = high
                .return_period_years
                .map_or(format!("{} level", high.severity.name()), |years| format!("{years}-year flow"));
            format!("{:.1} m³/s, above the {level}", high.reading.discharge_m3s)
        }),
    ]
    .map(|cell| cell.unwrap_or_else(|| "-".into()))
}
