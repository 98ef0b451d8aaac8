//! Describes a forecast's inputs as text.

use gauges::{Basis, Filling, GaugeForecast, PastWeather, Run, frequency::Distribution};

use crate::pages::words::{Scale, counted, date};

pub fn describe(run: &Run, forecast: &GaugeForecast, scale: Scale) -> Vec<(&'static str, String)> {
    let future_weather = forecast.inputs.future_weather.source.as_ref().map(|name| {
        let correction = forecast.inputs.future_weather.correction.map(|correction| {
            format!(
                "; rain × {:.2} and {:+.1} °C, to match the past weather",
                correction.precipitation_factor, correction.temperature_offset_c
            )
        });
        let continuation = forecast.inputs.future_weather.continuation.as_ref();
        let continuation = continuation.map(|by| format!("; {} from day {}", by.source, by.from_lead_days));
        format!(
            "{name}, {}{}{}",
            counted(&forecast.inputs.future_weather.members, "member"),
            correction.unwrap_or_default(),
            continuation.unwrap_or_default()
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
    let PastWeather { source, further_rain_sources, has_assumed_temperature, adapted_to, .. } =
        &forecast.inputs.past_weather;
    let further = further_rain_sources.iter().map(|name| format!("rain also from {name}"));
    let assumed =
        has_assumed_temperature.then(|| "no temperature, so the usual one of this latitude".to_owned());
    let past: Vec<String> =
        source.iter().cloned().chain(further).chain(assumed).chain(bridged).chain(gaps).collect();
    let adapted = adapted_to
        .map(|days| format!(", adapted to the flows of {} to {}", date(&days.from), date(&days.to)));
    let reading = match (forecast.inputs.reading, forecast.inputs.last_reading_on) {
        (Some(reading), _) => format!("{} on {}", scale.amount(reading.discharge_m3s), date(&reading.date)),
        (None, Some(last)) => format!("none used; the last is of {}", date(&last)),
        (None, None) => "none".into(),
    };
    let levels = match (&forecast.levels.thresholds, forecast.levels.basis()) {
        (_, Some(Basis::Official)) => Some("the agency's own, and return periods where it gives none".into()),
        (Some(set), _) => Some(format!(
            "{}, fitted to {} years of {}, {} to {}",
            match set.distribution {
                Distribution::Gumbel => "Gumbel distribution",
                Distribution::Gev => "GEV distribution",
                Distribution::Lp3 => "log-Pearson III distribution",
            },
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
    let upstream = forecast
        .inputs
        .upstream
        .iter()
        .map(|each| format!("{}, {:.1} days away", each.gauge_id, each.travel_days));
    let all = [
        ("Weather ahead", future_weather),
        ("Past weather", Some(past.join("; ")).filter(|text| !text.is_empty())),
        ("Latest reading", Some(reading)),
        ("Upstream gauges", upstream.reduce(|all, next| format!("{all}; {next}"))),
        ("Flood levels", levels.map(|levels| levels + &corrected.unwrap_or_default())),
        ("River model", Some(run.model.clone() + &adapted.unwrap_or_default())),
    ];
    all.into_iter().map(|(name, text)| (name, text.unwrap_or("none".into()))).collect()
}
