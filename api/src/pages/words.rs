//! Numbers, dates and forecasts in plain words.
#![allow(
    clippy::trivially_copy_pass_by_ref,
    clippy::ref_option,
    reason = "templates pass everything by reference"
)]

use chrono::TimeDelta;
use gauges::{Date, GaugeForecast, M3S_PER_CFS, Rating, Severity, skill::Confidence};
use serde::Deserialize;

/// Below this, a normal river's chance of flooding is not worth a day's name.
const NOTABLE_CHANCE: f64 = 0.1;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    #[default]
    M3s,
    Cfs,
    M,
}

/// How flows are shown.
#[derive(Clone, Copy)]
pub enum Scale<'a> {
    M3s,
    Cfs,
    Metres(&'a Rating),
}

impl Scale<'_> {
    pub fn unit(self) -> &'static str {
        match self {
            Self::M3s => "m³/s",
            Self::Cfs => "cfs",
            Self::Metres(_) => "m",
        }
    }

    pub fn value(self, flow_m3s: impl Into<f64>) -> f64 {
        match self {
            Self::M3s => flow_m3s.into(),
            Self::Cfs => flow_m3s.into() / M3S_PER_CFS,
            Self::Metres(rating) => rating.level_m(flow_m3s.into()),
        }
    }

    /// A level beyond the rating table gets a star.
    pub fn number(self, flow_m3s: impl Into<f64> + Copy) -> String {
        match self {
            Self::Metres(rating) => {
                format!(
                    "{:.2}{}",
                    self.value(flow_m3s),
                    if rating.covers(flow_m3s.into()) { "" } else { "*" }
                )
            }
            _ => number(&self.value(flow_m3s)),
        }
    }

    pub fn amount(self, flow_m3s: impl Into<f64> + Copy) -> String {
        format!("{}\u{a0}{}", self.number(flow_m3s), self.unit())
    }
}

/// To about three digits.
pub fn number(&value: &f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|&&edge| value != 0.0 && value.abs() < edge).count();
    format!("{value:.decimals$}")
}

pub fn score(value: &Option<f64>) -> String {
    value.map_or("–".into(), |value| format!("{value:.2}"))
}

pub fn percent(&chance: &f64) -> String {
    format!("{}\u{a0}%", gauges::words::percent(chance))
}

pub fn counted(&count: &usize, noun: &str) -> String {
    gauges::words::counted(count, noun)
}

pub fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

pub fn age(age: TimeDelta) -> String {
    let units = [(age.num_days() / 365, "year"), (age.num_days(), "day"), (age.num_hours(), "hour")];
    let (count, unit) = units.into_iter().find(|unit| unit.0 > 1).unwrap_or(match age.num_hours() {
        1 => (1, "hour"),
        _ => (age.num_minutes().max(0), "minute"),
    });
    format!("{} ago", counted(&(count as usize), unit))
}

pub fn date(date: &Date) -> String {
    date.format("%-d %b %Y").to_string()
}

pub fn day(date: &Date) -> String {
    date.format("%a %-d").to_string()
}

pub fn level_name(return_period_years: Option<f64>, severity: Severity) -> String {
    return_period_years.map_or(format!("official {}", severity.name()), |years| format!("{years}-year"))
}

/// What a duty officer reads first.
pub fn headline(forecast: &GaugeForecast, issue_date: Date, is_a_day_old: bool, scale: Scale) -> String {
    if forecast.severity == Severity::Unknown {
        let reason = forecast.reason.as_deref().unwrap_or("there is no forecast");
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
        format!("Already above the {level} level: {flow} on {}.", when(high.reading.date))
    });
    let ahead = alerts::peak(forecast, issue_date).map(|peak| {
        let lowest = forecast.alert_levels().first().map_or(forecast.severity, |level| level.severity);
        let level = level_name(peak.return_period_years, forecast.severity.max(lowest));
        let (when, chance) = (when(peak.valid_date), percent(&peak.probability));
        let is_passed = forecast.high_reading.is_some_and(|high| high.severity == forecast.severity);
        match (forecast.severity, peak.probability) {
            _ if is_passed => format!("Chance on {when}: {chance}."),
            (Severity::Normal, ..NOTABLE_CHANCE) if lowest > Severity::Warning => {
                format!("Not expected to pass the {level} level: {chance} on the likeliest day. No lower level is set.")
            }
            (Severity::Normal, ..NOTABLE_CHANCE) => {
                format!("No flood expected this week: passing the {level} level has a chance of {chance} on the likeliest day.")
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
        forecast.alert_levels().into_iter().rev().filter(|level| level.severity <= forecast.severity);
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
    let lack = forecast
        .reason
        .as_ref()
        .filter(|_| ahead.is_none())
        .map(|reason| format!("There is no forecast: {reason}."));
    let sentences = if high.is_some() { [high, ahead, likely, lack] } else { [likely, ahead, lack, None] };
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn confidence(confidence: &Confidence) -> (&'static str, &'static str) {
    match confidence {
        Confidence::Verified => ("verified", "its next-day forecasts matched the record well."),
        Confidence::Poor => ("poor", "its past forecasts matched the record badly."),
        Confidence::Unverified => ("unverified", "its forecasts have not been checked against a record."),
        Confidence::OutsideTraining => {
            ("outside training", "unchecked, and unlike the rivers that the model learned from.")
        }
    }
}

#[cfg(test)]
mod tests {
    use gauges::{AlertLevel, FlowDistribution, ForecastDay};

    use super::*;

    #[test]
    fn the_headline_never_gives_a_gap_as_no_flood() {
        let said = |severity, flow_m3s| {
            let level =
                AlertLevel { severity: Severity::Danger, discharge_m3s: 100.0, return_period_years: None };
            let days = vec![ForecastDay { lead_days: 2, flow: FlowDistribution::certain(flow_m3s) }];
            let forecast =
                GaugeForecast { severity, official: vec![level], days, ..GaugeForecast::default() };
            headline(&forecast, gauges::new_year(1985), false, Scale::M3s).replace('\u{a0}', " ")
        };
        assert_eq!(
            said(Severity::Danger, 200.0),
            "Likely to pass the official danger level on Wednesday 2 January: >99 %."
        );
        assert!(
            said(Severity::Normal, 1.0).starts_with("Not expected to pass the official danger level: <1 %")
        );
        assert!(said(Severity::Unknown, 1.0).starts_with("Not known, and the river may be in flood"));
    }
}
