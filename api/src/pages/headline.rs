//! Summarises a forecast in a sentence or two.
use wording::Describe;
use wording::Reasons;

use super::words::{Scale, counted, level_name, percent};
use gauges::{ALERT_WINDOW_DAYS, Date, GaugeForecast, Severity};

/// At a `normal` gauge, the headline names the day of the peak only if its probability is at least this.
const NOTABLE_CHANCE: f64 = 0.1;

/// The summary at the top of a gauge's page and in the map's list.
pub fn headline(forecast: &GaugeForecast, issue_date: Date, is_a_day_old: bool, scale: Scale) -> String {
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
    let ahead = alerts::peak(forecast, issue_date).map(|peak| {
        let lowest = forecast.levels.alerting().first().map_or(forecast.severity, |level| level.severity);
        let level = level_name(peak.return_period_years, forecast.severity.max(lowest));
        let (when, chance) = (when(peak.valid_date), percent(&peak.probability));
        let is_passed = forecast.high_reading.is_some_and(|high| high.severity == forecast.severity);
        match (forecast.severity, peak.probability) {
            _ if is_passed => format!("Chance of that on {when}: {chance}."),
            (Severity::Normal, ..NOTABLE_CHANCE) if lowest > Severity::Warning => {
                format!("Not expected to pass the {level} level: {chance} on the likeliest day. No lower level is set.")
            }
            (Severity::Normal, ..NOTABLE_CHANCE) => {
                let span = if forecast.days.len() < ALERT_WINDOW_DAYS { format!("in the next {}", counted(&forecast.days.len(), "day")) } else { "this week".into() };
                format!("No flood expected {span}: passing the {level} level has a chance of {chance} on the likeliest day.")
            }
            (Severity::Normal, _) => format!("No alert, but could pass the {level} level on {when}: {chance}."),
            (_, 0.5..) => format!("Likely to pass the {level} level on {when}: {chance}."),
            _ => format!("May pass the {level} level on {when}: {chance}."),
        }
    });
    // An unlikely large flood must not hide a likely smaller one.
    let peak_at = |severity| {
        alerts::peak(&GaugeForecast { severity, ..forecast.clone() }, issue_date).map(|peak| (severity, peak))
    };
    let passed =
        forecast.levels.alerting().into_iter().rev().filter(|level| level.severity <= forecast.severity);
    let likely = passed.filter_map(|level| peak_at(level.severity)).find(|(_, peak)| peak.probability >= 0.5);
    let likely = likely.filter(|(severity, _)| *severity < forecast.severity).map(|(severity, peak)| {
        let (level, verb) = (
            level_name(peak.return_period_years, severity),
            if high.is_some() { "be above" } else { "pass" },
        );
        format!(
            "Likely to {verb} the {level} level on {}: {}.",
            when(peak.valid_date),
            percent(&peak.probability)
        )
    });
    let caveat = forecast.reason.as_ref().map(|reason| {
        format!(
            "{}: {}.",
            if forecast.days.is_empty() { "There is no forecast" } else { "It may be worse" },
            reason.describe()
        )
    });
    let sentences =
        if high.is_some() { [high, ahead, likely, caveat] } else { [likely, ahead, caveat, None] };
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use gauges::{AlertLevel, FlowDistribution, ForecastDay};

    use super::*;

    #[test]
    fn headline_never_reports_missing_data_as_no_flood() {
        let headline_for = |severity, flow_m3s| {
            let level =
                AlertLevel { severity: Severity::Danger, discharge_m3s: 100.0, return_period_years: None };
            let days = vec![ForecastDay { lead_days: 2, flow: FlowDistribution::certain(flow_m3s) }];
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
            headline(&forecast, gauges::new_year(1985), false, Scale::M3s).replace('\u{a0}', " ")
        };
        assert_eq!(
            headline_for(Severity::Danger, 200.0),
            "Likely to pass the official danger level on Wednesday 2 January: >99 %."
        );
        assert!(
            headline_for(Severity::Normal, 1.0)
                .starts_with("Not expected to pass the official danger level: <1 %")
        );
        assert!(headline_for(Severity::Danger, 900.0).ends_with("%. It may be worse: the sensor drowned."));
        assert!(headline_for(Severity::Unknown, 1.0).starts_with("Not known, and the river may be in flood"));
    }
}
