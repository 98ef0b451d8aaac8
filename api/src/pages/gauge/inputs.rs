//! Describes a forecast's inputs as text.

use gauges::{Basis, Filling, GaugeForecast, Run};

use crate::pages::words::{Scale, counted, date};

pub fn describe(run: &Run, forecast: &GaugeForecast, scale: Scale) -> Vec<(&'static str, String)> {
    let future_weather = forecast.inputs.future_weather.source.as_ref().map(|name| {
        let correction = forecast.inputs.future_weather.correction.map(|correction| {
            format!(
                "; rain × {:.2} and {:+.1} °C, to match the past weather",
                correction.precipitation_factor, correction.temperature_offset_c
            )
        });
        format!(
            "{name}, {}{}",
            counted(&forecast.inputs.future_weather.members, "member"),
            correction.unwrap_or_default()
        )
    });
    let bridged = forecast.inputs.past_weather.bridged.iter().map(|part| {
        let how = match part.by {
            Filling::Observed => format!("from {}", part.source),
            Filling::Forecast => format!("from earlier forecasts of {}", part.source),
            Filling::Persistence => "guessed from the days before".into(),
        };
        format!("{} {how}", counted(&part.dates.len(), "recent day"))
    });
    let gaps = Some(forecast.inputs.past_weather.gap_days)
        .filter(|&days| days > 0)
        .map(|days| format!("{} missing in the last year", counted(&days, "day")));
    let past: Vec<String> =
        forecast.inputs.past_weather.source.iter().cloned().chain(bridged).chain(gaps).collect();
    let reading = match (forecast.inputs.reading, forecast.inputs.last_reading_on) {
        (Some(reading), _) => format!("{} on {}", scale.amount(reading.discharge_m3s), date(&reading.date)),
        (None, Some(last)) => format!("none used; the last is of {}", date(&last)),
        (None, None) => "none".into(),
    };
    let levels = match (&forecast.levels.thresholds, forecast.levels.basis()) {
        (_, Some(Basis::Official)) => Some("the agency's own, and return periods where it gives none".into()),
        (Some(set), _) => Some(format!(
            "{}, fitted to {} years of {}, {} to {}",
            set.distribution.into_str(),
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
    let corrected = forecast.levels.bias_factor.map(|factor| {
        format!("; the model's flows are multiplied by {factor:.2} to match the record's floods")
    });
    let all = [
        ("Weather ahead", future_weather),
        ("Past weather", Some(past.join("; ")).filter(|text| !text.is_empty())),
        ("Latest reading", Some(reading)),
        ("Flood levels", levels.map(|levels| levels + &corrected.unwrap_or_default())),
        ("River model", Some(run.model.clone())),
    ];
    all.into_iter().map(|(name, text)| (name, text.unwrap_or("none".into()))).collect()
}
