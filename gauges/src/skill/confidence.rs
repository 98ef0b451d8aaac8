//! How far a gauge's forecast can be trusted, by the scores of forecasts that were made in the same way.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ARCHIVED_WEATHER, Evaluation, HINDSIGHT_WEATHER, LIVE_WEATHER, Score};
use crate::{Cause, GaugeForecast, Run, days_between, is_fetched_forecast};

/// The lowest NSE that verifies a gauge.
pub const GOOD_NSE: f64 = 0.5;
/// The fewest scored days that verify a gauge.
const MIN_VERIFYING_DAYS: usize = 365;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Confidence {
    /// Forecasts with the same weather source and use of readings were scored on a year or more that the model
    /// had not learned from. They had an NSE of at least 0.5, and were better than persistence.
    Verified,
    /// Such forecasts were scored, and did not meet the standard for `verified`.
    Poor,
    /// No such forecasts have been scored.
    Unverified,
    /// No such forecasts have been scored, and the basin's area or climate lies outside the model's training data.
    OutsideTraining,
}

/// A summary of one gauge's evaluations with one river model, the newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackRecord(Vec<EvaluationSummary>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct EvaluationSummary {
    weather: String,
    #[serde(default)]
    weather_model: Option<String>,
    uses_readings: bool,
    has_good_nse: bool,
    beats_persistence: bool,
}

impl TrackRecord {
    /// Summarises a gauge's evaluations of `model`. Each counts with its shortest lead, except lead 0, which
    /// is not a forecast.
    pub fn of(model: &str, evaluations: &[(Evaluation, Vec<Score>)]) -> Self {
        let mut own: Vec<_> =
            evaluations.iter().filter(|(evaluation, _)| evaluation.model == model).collect();
        own.sort_by_key(|(evaluation, _)| evaluation.evaluated_at);
        let summarise = |(evaluation, scores): &(Evaluation, Vec<Score>)| {
            let score =
                scores.iter().filter(|score| score.lead_days > 0).min_by_key(|score| score.lead_days)?;
            let nse = score.nse.filter(|_| !score.in_training && score.n_days >= MIN_VERIFYING_DAYS)?;
            Some(EvaluationSummary {
                weather: evaluation.weather.clone(),
                weather_model: evaluation.weather_model.clone(),
                uses_readings: evaluation.assimilation,
                has_good_nse: nse >= GOOD_NSE,
                beats_persistence: score.skill_persistence.is_some_and(|skill| skill > 0.0),
            })
        };
        Self(own.into_iter().rev().filter_map(summarise).collect())
    }

    pub fn confidence(&self, forecast: &GaugeForecast, run: &Run) -> Confidence {
        let with = |weather: &str| {
            self.0.iter().find(|own| {
                own.weather == weather
                    && own.uses_readings == forecast.inputs.reading.is_some()
                    && (own.weather_model.is_none() || own.weather_model == run.weather_model)
            })
        };
        // The scores apply only to forecasts with yesterday's reading, today's weather and a possible water
        // balance.
        let is_as_scored =
            forecast.inputs.reading.is_none_or(|reading| days_between(reading.date, run.issue_date) == 1)
                && forecast.inputs.future_weather.age_days == 0
                && !forecast.degraded.iter().any(|cause| matches!(cause, Cause::WaterBalance(_)));
        let source = forecast.inputs.future_weather.source.as_deref();
        let is_poor_in_hindsight =
            HINDSIGHT_WEATHER.into_iter().filter_map(with).any(|own| !own.has_good_nse);
        let is_fallback = forecast.degraded.iter().any(|cause| matches!(cause, Cause::Fallback { .. }));
        let scores_of = |source: &str| {
            // The live scores do not say which weather they had, so they count only for the usual, fetched weather.
            if is_fetched_forecast(source) {
                with(LIVE_WEATHER).filter(|_| !is_fallback).or(with(source)).or(with(ARCHIVED_WEATHER))
            } else {
                with(source)
            }
        };
        match source.filter(|source| !HINDSIGHT_WEATHER.contains(source)).and_then(scores_of) {
            Some(own) if !(own.has_good_nse && own.beats_persistence) => Confidence::Poor,
            Some(_) if is_as_scored => Confidence::Verified,
            // A model that is poor with observed or simulated weather will not do better with real forecasts.
            None if is_poor_in_hindsight => Confidence::Poor,
            None if forecast.inputs.past_weather.outside_training => Confidence::OutsideTraining,
            _ => Confidence::Unverified,
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::*;
    use crate::{ForecastInputs, FutureWeather, Period, Reading, add_days, new_year};

    #[test]
    fn only_scores_of_forecasts_like_todays_verify_it() {
        let scored = |weather: &str, nse, skill, in_training| {
            let evaluation = Evaluation {
                name: weather.into(),
                period: Period::year(2000),
                weather: weather.into(),
                members: 1,
                assimilation: true,
                model: String::new(),
                weather_model: (weather == "emulator").then(|| "first".into()),
                evaluated_at: DateTime::UNIX_EPOCH,
            };
            let (nse, skill_persistence) = (Some(nse), Some(skill));
            let score =
                Score { lead_days: 1, nse, skill_persistence, n_days: 366, in_training, ..Score::default() };
            TrackRecord::of("", &[(evaluation, vec![score])])
        };
        let today = new_year(2001);
        let run = Run {
            kind: crate::RunKind::Live,
            issue_date: today,
            issued_at: DateTime::UNIX_EPOCH,
            model: String::new(),
            weather: String::new(),
            weather_model: None,
            members: 1,
            seed: 0,
            assimilation: true,
            alert_probability: 0.3,
            complete: true,
            degraded_gauges: 0,
        };
        let forecast = |reading_age_days: Option<i64>| GaugeForecast {
            inputs: ForecastInputs {
                future_weather: FutureWeather { source: Some("gfs".into()), ..FutureWeather::default() },
                reading: reading_age_days
                    .map(|days| Reading { date: add_days(today, -days), discharge_m3s: 1.0 }),
                ..ForecastInputs::default()
            },
            ..GaugeForecast::default()
        };
        for (record, reading_age_days, expected) in [
            (scored("gfs", 0.9, 0.2, false), Some(1), "verified"),
            (scored("gfs", 0.9, 0.2, false), Some(3), "unverified"),
            (scored("gfs", 0.9, 0.2, false), None, "unverified"),
            (scored("gfs", 0.9, 0.2, true), Some(1), "unverified"),
            (scored("gfs", 0.9, -0.1, false), Some(1), "poor"),
            (scored("gfs", 0.4, 0.2, false), Some(1), "poor"),
            (scored("emulator", 0.9, 0.2, false), Some(1), "unverified"),
            (scored(LIVE_WEATHER, 0.9, 0.2, false), Some(1), "unverified"),
            (scored(ARCHIVED_WEATHER, 0.9, 0.2, false), Some(1), "unverified"),
            (scored("observed", 0.9, 0.2, false), Some(1), "unverified"),
            (scored("observed", 0.4, 0.2, false), Some(1), "poor"),
            (scored("simulated", 0.9, 0.2, false), Some(1), "unverified"),
            (scored("simulated", 0.4, 0.2, false), Some(1), "poor"),
        ] {
            assert_eq!(
                record.confidence(&forecast(reading_age_days), &run).into_str(),
                expected,
                "{record:?}"
            );
        }
        let mut fetched = forecast(Some(1));
        fetched.inputs.future_weather.source = Some("open-meteo-ifs".into());
        for weather in [LIVE_WEATHER, ARCHIVED_WEATHER] {
            assert_eq!(scored(weather, 0.9, 0.2, false).confidence(&fetched, &run), Confidence::Verified);
        }
        let mut emulated = forecast(Some(1));
        emulated.inputs.future_weather.source = Some("emulator".into());
        for (hash, expected) in [("first", Confidence::Verified), ("second", Confidence::Unverified)] {
            let run = Run { weather_model: Some(hash.into()), ..run.clone() };
            assert_eq!(scored("emulator", 0.9, 0.2, false).confidence(&emulated, &run), expected);
        }
        // Earlier versions let an imported forecast have this name.
        let mut namesake = forecast(Some(1));
        namesake.inputs.future_weather.source = Some("simulated".into());
        assert_eq!(scored("simulated", 0.9, 0.2, false).confidence(&namesake, &run), Confidence::Unverified);
    }
}
