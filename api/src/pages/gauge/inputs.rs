//! Where a forecast's inputs came from, in words.

use gauges::{Basis, Filling, GaugeForecast, Run};

use crate::pages::words::{Scale, counted, date};

pub fn described(run: &Run, forecast: &GaugeForecast, scale: Scale) -> Vec<(&'static str, String)> {
    let ahead = forecast.weather.as_ref().map(|name| {
        let correction = forecast.correction.map(|own| {
            format!(
                "; rain × {:.2} and {:+.1} °C, to match the past weather",
                own.precipitation_factor, own.temperature_offset_c
            )
        });
        format!("{name}, {}{}", counted(&forecast.members, "member"), correction.unwrap_or_default())
    });
    let bridged = forecast.bridged.iter().map(|part| {
        let how = match part.by {
            Filling::Observed => format!("from {}", part.source),
            Filling::Forecast => format!("from earlier forecasts of {}", part.source),
            Filling::Persistence => "guessed from the days before".into(),
        };
        format!("{} {how}", counted(&part.dates.len(), "recent day"))
    });
    let gaps = Some(forecast.weather_gap_days)
        .filter(|&days| days > 0)
        .map(|days| format!("{} missing in the last year", counted(&days, "day")));
    let past: Vec<String> = forecast.weather_source.iter().cloned().chain(bridged).chain(gaps).collect();
    let reading = match (forecast.reading, forecast.last_reading_on) {
        (Some(reading), _) => format!("{} on {}", scale.amount(reading.discharge_m3s), date(&reading.date)),
        (None, Some(last)) => format!("none used; the last is of {}", date(&last)),
        (None, None) => "none".into(),
    };
    let levels = match (&forecast.thresholds, forecast.basis()) {
        (_, Some(Basis::Official)) => Some("the agency's own, and return periods where it gives none".into()),
        (Some(set), _) => Some(format!(
            "{}, fitted to {} years of {}, {} to {}",
            set.distribution.name(),
            set.years,
            match (set.basis, set.scaled_by) {
                (Basis::Record, _) => "the record",
                (_, Some(_)) => "the model's flows and scaled to a short record",
                _ => "the model's own flows",
            },
            date(&set.period.from),
            date(&set.period.to)
        )),
        _ => None,
    };
    let corrected = forecast.bias_factor.map(|factor| {
        format!("; the model's flows are multiplied by {factor:.2} to match the record's floods")
    });
    let all = [
        ("Weather ahead", ahead),
        ("Past weather", Some(past.join("; ")).filter(|text| !text.is_empty())),
        ("Latest reading", Some(reading)),
        ("Flood levels", levels.map(|levels| levels + &corrected.unwrap_or_default())),
        ("River model", Some(run.model.clone())),
    ];
    all.into_iter().map(|(name, text)| (name, text.unwrap_or("none".into()))).collect()
}
