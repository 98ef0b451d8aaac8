//! Summarises a forecast in a sentence or two.

use alerts::{Heights, Peak};
use engine::selected_run::GaugeStatus;
use gauges::{ALERT_WINDOW_DAYS, Date, GaugeForecast, Rating, Severity};
use wording::{Describe, Reasons};

use super::words::{Scale, counted, level_name, percent};

/// At a `normal` gauge without a watch, the headline names the day of the peak only if a flood has this chance.
const NOTABLE_CHANCE: f64 = 0.1;

/// The summary in lists of gauges.
pub fn summary(status: &GaugeStatus, issue_date: Date, is_a_day_old: bool) -> String {
    summary_in(Scale::M3s, status, issue_date, is_a_day_old)
}

/// What the model says, after any decision of a forecaster.
pub fn summary_in(scale: Scale, status: &GaugeStatus, issue_date: Date, is_a_day_old: bool) -> String {
    let (forecast, rating) = (&status.forecast, status.gauge.station.rating_on(issue_date));
    let of = |forecast: &GaugeForecast| headline(forecast, issue_date, is_a_day_old, scale, rating);
    let Some(severity) =
        forecast.review_fields().model_severity.filter(|_| forecast.severity != Severity::Unknown)
    else {
        return of(forecast);
    };
    let decision = match forecast.severity {
        Severity::Normal => "cancelled the alert".into(),
        set => format!("set this alert to {}", set.into_str()),
    };
    let model = of(&GaugeForecast { severity, ..forecast.clone() });
    format!("The duty forecaster has {decision}. The model alone says {}: {model}", severity.into_str())
}

/// The water levels of an alert's likeliest day.
fn heights(forecast: &GaugeForecast, issue_date: Date, rating: &Rating) -> Option<String> {
    let peak = alerts::peak(forecast, issue_date).filter(|_| forecast.severity.is_alert())?;
    let Heights { q50_m, threshold_m, beyond_rating } = peak.heights(rating);
    let about = if beyond_rating { "roughly " } else { "" };
    let level = level_name(peak.return_period_years, forecast.severity);
    Some(format!(
        "The likeliest water level that day is {about}{q50_m:.2}\u{a0}m, and the {level} level is {threshold_m:.2}\u{a0}m."
    ))
}

fn headline(
    forecast: &GaugeForecast,
    issue_date: Date,
    is_a_day_old: bool,
    scale: Scale,
    rating: Option<&Rating>,
) -> String {
    if forecast.severity == Severity::Unknown {
        let reason = forecast.reason_text().unwrap_or_else(|| "there is no forecast".into());
        return format!("Not known, and the river may be in flood: {reason}.");
    }
    let when = |date: Date| {
        format!(
            "{}{}",
            date.format("%A %-d %B"),
            if is_a_day_old && date == issue_date { " (yesterday)" } else { "" }
        )
    };
    let high = forecast.high_reading.map(|high| {
        let (level, flow) =
            (level_name(high.return_period_years, high.severity), scale.amount(high.reading.discharge_m3s));
        format!("Reached {flow} on {}, above the {level} level.", when(high.reading.date))
    });
    let span = match forecast.days.len() {
        days @ ..ALERT_WINDOW_DAYS => format!("in the next {}", counted(&days, "day")),
        _ => "this week".into(),
    };
    // A forecast of version 0.1 has only the chances of single days.
    let odds = |peak: &Peak, span: &str| match peak.probability_within {
        Some(chance) => format!("{span}: {}, most likely on {}", percent(&chance), when(peak.valid_date)),
        None => format!("on {}: {}", when(peak.valid_date), percent(&peak.probability)),
    };
    let is_watch_later = forecast.watch.is_some_and(|watch| watch.last_lead_days > ALERT_WINDOW_DAYS);
    let ahead = alerts::peak(forecast, issue_date).map(|peak| {
        let lowest = forecast.levels.alerting().first().map_or(forecast.severity, |level| level.severity);
        let level = level_name(peak.return_period_years, forecast.severity.max(lowest));
        let (chance, odds) = (peak.deciding_probability(), odds(&peak, &span));
        let low_chance =
            percent(&chance) + if peak.probability_within.is_some() { "" } else { " on the likeliest day" };
        let is_quiet = chance < NOTABLE_CHANCE && (forecast.watch.is_none() || is_watch_later);
        let is_passed = forecast.high_reading.is_some_and(|high| high.severity == forecast.severity);
        match forecast.severity {
            _ if is_passed => {
                format!(
                    "Chance of being above that level on {}: {}.",
                    when(peak.valid_date),
                    percent(&peak.probability)
                )
            }
            Severity::Normal if is_quiet && lowest > Severity::Warning => {
                format!("Not expected to pass the {level} level {span}: {low_chance}. No lower level is set.")
            }
            Severity::Normal if is_quiet => {
                format!("No flood expected {span}: passing the {level} level has a chance of {low_chance}.")
            }
            Severity::Normal => format!("No alert, but could pass the {level} level {odds}."),
            _ if chance >= 0.5 => format!("Likely to pass the {level} level {odds}."),
            _ => format!("May pass the {level} level {odds}."),
        }
    });
    let later = alerts::watch_peak(forecast, issue_date).filter(|_| is_watch_later).and_then(|peak| {
        let span = format!("by {}", when(peak.within_until?));
        Some(format!("Looking further ahead, it could pass that level {}.", odds(&peak, &span)))
    });
    // An unlikely large flood must not hide a likely smaller one.
    let peak_at = |severity| {
        alerts::peak(&GaugeForecast { severity, ..forecast.clone() }, issue_date).map(|peak| (severity, peak))
    };
    let passed =
        forecast.levels.alerting().into_iter().rev().filter(|level| level.severity <= forecast.severity);
    let likely = passed
        .filter_map(|level| peak_at(level.severity))
        .find(|(_, peak)| peak.deciding_probability() >= 0.5);
    let likely = likely.filter(|(severity, _)| *severity < forecast.severity).map(|(severity, peak)| {
        let (level, verb) = (
            level_name(peak.return_period_years, severity),
            if high.is_some() { "be above" } else { "pass" },
        );
        format!("Likely to {verb} the {level} level {}.", odds(&peak, &span))
    });
    let caveat = forecast.reason.as_ref().map(|reason| {
        format!(
            "{}: {}.",
            if forecast.days.is_empty() { "There is no forecast" } else { "It may be worse" },
            reason.describe()
        )
    });
    let heights = rating.and_then(|rating| heights(forecast, issue_date, rating));
    let sentences = if high.is_some() {
        [high, ahead, heights, likely, caveat]
    } else {
        [likely, ahead, heights, later, caveat]
    };
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use gauges::{AlertLevel, FlowDistribution, ForecastDay};

    use super::*;

    #[test]
    fn a_flood_after_the_alert_window_is_not_hidden_by_a_quiet_week() {
        let day = |lead_days| {
            let flow = |is_high| FlowDistribution::certain(if is_high { 200.0 } else { 1.0 });
            ForecastDay { lead_days, flow: flow(lead_days == 10), highest: Some(flow(lead_days >= 10)) }
        };
        let level =
            AlertLevel { severity: Severity::Warning, discharge_m3s: 100.0, return_period_years: Some(2.0) };
        let last_date = "1985-01-15".parse().unwrap();
        let forecast = GaugeForecast {
            severity: Severity::Normal,
            watch: Some(gauges::Watch { chance: 1.0, threshold_m3s: 100.0, last_lead_days: 15, last_date }),
            levels: gauges::ForecastLevels { official: vec![level], ..Default::default() },
            days: (1..=15).map(day).collect(),
            ..GaugeForecast::default()
        };
        assert_eq!(
            headline(&forecast, gauges::new_year(1985), false, Scale::M3s, None).replace('\u{a0}', " "),
            "No flood expected this week: passing the 2-year level has a chance of <1 %. Looking further ahead, it \
             could pass that level by Tuesday 15 January: >99 %, most likely on Thursday 10 January."
        );
    }

    #[test]
    fn headline_never_reports_missing_data_as_no_flood() {
        let headline_for = |severity, flow_m3s| {
            let level =
                AlertLevel { severity: Severity::Danger, discharge_m3s: 100.0, return_period_years: None };
            let days =
                vec![ForecastDay { lead_days: 2, flow: FlowDistribution::certain(flow_m3s), highest: None }];
            let reason = (flow_m3s > 500.0).then(|| {
                gauges::Cause::MissingInput(gauges::MissingInput::Unclassified("the sensor drowned".into()))
            });
            let forecast = GaugeForecast {
                severity,
                reason,
                levels: gauges::ForecastLevels { official: vec![level], ..Default::default() },
                days,
                ..GaugeForecast::default()
            };
            headline(&forecast, gauges::new_year(1985), false, Scale::M3s, None).replace('\u{a0}', " ")
        };
        assert_eq!(
            headline_for(Severity::Danger, 200.0),
            "Likely to pass the official danger level on Wednesday 2 January: >99 %."
        );
        assert!(
            headline_for(Severity::Normal, 1.0)
                .starts_with("Not expected to pass the official danger level in the next 1 day: <1 %")
        );
        assert!(headline_for(Severity::Danger, 900.0).ends_with("%. It may be worse: the sensor drowned."));
        assert!(headline_for(Severity::Unknown, 1.0).starts_with("Not known, and the river may be in flood"));
    }
}
