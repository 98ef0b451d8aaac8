//! Prints a run: its counts, its worst alerts, its likeliest watches, and the gauges that need attention.

use std::{cmp::Reverse, mem::discriminant};

use anyhow::Result;
use engine::{IssuedRun, Project};
use gauges::{Cause, Date, Gauge, GaugeForecast, Severity};
use store::Saved;
use tracing::{info, warn};
use wording::{Advice, counted};

use crate::output::{say, table};

/// At most this many alerts, and this many watches, are listed. The pages and the exports have all.
const LISTED: usize = 10;
/// If at most this many gauges have the same kind of cause, each gets its each line.
const NAMED: usize = 3;

/// Fails after printing if the run is empty.
pub async fn print_run(project: &Project, issued: &IssuedRun) -> Result<()> {
    let date = issued.run.issue_date;
    let severities =
        [Severity::Extreme, Severity::Danger, Severity::Warning, Severity::Normal, Severity::Unknown];
    let counts = severities.map(|severity| {
        format!(
            "{} {}",
            issued.forecasts.iter().filter(|f| f.severity == severity).count(),
            severity.into_str()
        )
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
        issued.run.kind.into_str(),
        issued.run.weather,
        counts.join(", "),
        if issued.run.degraded_gauges > 0 {
            format!("; {} degraded", issued.run.degraded_gauges)
        } else {
            String::new()
        }
    );
    if issued.run.has_perfect_foresight() {
        say!("{}", wording::PERFECT_FORESIGHT);
    }

    let mut alerting: Vec<&GaugeForecast> =
        issued.forecasts.iter().filter(|f| f.severity.is_alert()).collect();
    alerting.sort_by_cached_key(|forecast| Reverse((forecast.severity, forecast.rarity())));
    if !alerting.is_empty() {
        let header = [
            "gauge",
            "severity",
            "trend",
            "level_years",
            "level_m3s",
            "chance_in_week",
            "likeliest_on",
            "lead_days",
            "chance_that_day",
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
    for forecast in issued.forecasts.iter().filter(|forecast| forecast.issued_severity() != forecast.severity)
    {
        say!(
            "A forecaster's decision keeps {} at {}",
            forecast.gauge_id,
            forecast.issued_severity().into_str()
        );
    }
    print_watches(&issued.forecasts);
    print_causes(&issued.forecasts, date);
    Ok(issued.check_not_empty()?)
}

fn print_watches(forecasts: &[GaugeForecast]) {
    let mut watches: Vec<_> =
        forecasts.iter().filter_map(|each| Some((&each.gauge_id, each.watch?))).collect();
    watches.sort_by(|a, b| b.1.chance.total_cmp(&a.1.chance));
    for (id, watch) in watches.iter().take(LISTED) {
        let percent = wording::percent(watch.chance);
        say!(
            "Watch at {id}: {percent} % chance of passing {:.1} m³/s by {}",
            watch.threshold_m3s,
            watch.last_date
        );
    }
    if watches.len() > LISTED {
        say!("and a watch at {}", counted(watches.len() - LISTED, "more gauge"));
    }
}

fn print_causes(forecasts: &[GaugeForecast], date: Date) {
    // Gauges are grouped by their state and by the kind of their cause.
    let mut groups: Vec<(&str, Vec<(&String, &Cause)>)> = Vec::new();
    for GaugeForecast { gauge_id, severity, reason, degraded, .. } in forecasts {
        let state = if severity.is_alert() { "perhaps worse than its alert" } else { severity.into_str() };
        for (state, cause) in
            reason.iter().map(|cause| (state, cause)).chain(degraded.iter().map(|cause| ("degraded", cause)))
        {
            match groups
                .iter_mut()
                .find(|(each, all)| *each == state && discriminant(all[0].1) == discriminant(cause))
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
            let others = (all.len() > NAMED)
                .then(|| format!(". The same applies to {}", listed(all[1..].iter().map(|each| each.0))));
            warn!("{id} is {state}: {}{}", cause.describe_with_advice(), others.unwrap_or_default());
        }
    }
    let late: Vec<_> = forecasts
        .iter()
        .filter_map(|each| {
            Some((&each.gauge_id, each.inputs.reading_age_days(date).filter(|&days| days > 1)?))
        })
        .collect();
    match late[..] {
        [] => {}
        [(id, age)] => info!("note: the newest reading of {id} is {age} days old"),
        _ => info!("note: yesterday's reading is missing at {}", listed(late.iter().map(|each| each.0))),
    }
    if forecasts.iter().any(|each| matches!(each.reason, Some(Cause::Suspect(_)))) {
        info!(
            "note: if a suspect value is correct, run `floodcast accept`; if it is wrong, run `floodcast \
             exclude`"
        );
    }
    if groups.iter().any(|(_, all)| all.len() > NAMED) {
        info!("note: run `floodcast status` to see the causes for every gauge");
    }
}

fn listed<'a>(ids: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = ids.len().saturating_sub(NAMED);
    let named = ids.take(NAMED).cloned().collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{named} and {more} more") } else { named }
}

fn row(forecast: &GaugeForecast, gauge: &Gauge, issue_date: Date) -> [String; 12] {
    let peak = alerts::peak(forecast, issue_date);
    [
        Some(forecast.gauge_id.clone()),
        Some(forecast.severity.into_str().into()),
        forecast.trend.map(|trend| trend.into_str().into()),
        peak.map(|peak| peak.return_period_years.map_or("official".into(), |years| years.to_string())),
        peak.map(|peak| format!("{:.1}", peak.threshold_m3s)),
        peak.and_then(|peak| peak.probability_within).map(|chance| format!("{} %", wording::percent(chance))),
        peak.map(|peak| peak.valid_date.to_string()),
        peak.map(|peak| peak.lead_days.to_string()),
        peak.map(|peak| format!("{} %", wording::percent(peak.probability))),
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
                .map_or(format!("{} level", high.severity.into_str()), |years| format!("{years}-year flow"));
            format!("{:.1} m³/s, above the {level}", high.reading.discharge_m3s)
        }),
    ]
    .map(|cell| cell.unwrap_or_else(|| "-".into()))
}
