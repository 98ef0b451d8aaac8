//! How the live forecasts are made, and which evaluation is most like them.

use super::{ARCHIVED_WEATHER, Evaluation, HINDSIGHT_WEATHER, LIVE_WEATHER};
use crate::is_fetched_forecast;

#[derive(Clone, Debug, Default)]
pub struct LiveSetup {
    /// The hash of the river model in use.
    pub model: Option<String>,
    /// The best source of future weather.
    pub weather: Option<String>,
    /// The hashes of the project's emulator and seeds model.
    pub weather_models: Vec<String>,
    pub ignores_readings: bool,
}

impl LiveSetup {
    /// Whether this is the hash of a weather model that the project no longer uses.
    pub fn has_replaced(&self, weather_model: Option<&str>) -> bool {
        weather_model.is_some_and(|hash| self.weather_models.iter().all(|own| own != hash))
    }

    fn has_weather_of(&self, evaluation: &Evaluation) -> bool {
        let is_like = |own: &str| match evaluation.weather.as_str() {
            ARCHIVED_WEATHER => is_fetched_forecast(own),
            names => names.split(',').any(|name| name == own),
        };
        evaluation.weather == LIVE_WEATHER || self.weather.as_deref().is_some_and(is_like)
    }

    /// A sort key that is greatest for the evaluation most like live forecasts. Observed and simulated weather can
    /// overstate skill, so any real weather forecast ranks above them, even with an older model. `scores` is the
    /// number of its scores in the alert window, so that a trial on a few gauges or leads displaces no whole one.
    pub fn similarity(&self, evaluation: &Evaluation, scores: usize) -> impl Ord + use<> {
        let Evaluation { weather, period, .. } = evaluation;
        let is_live = weather == LIVE_WEATHER;
        (
            !evaluation.is_of_other_model(),
            // The first months of live forecasts say less than years of any other kind.
            !is_live || period.len_days() >= 365,
            !HINDSIGHT_WEATHER.contains(&weather.as_str()),
            Some(&evaluation.model) == self.model.as_ref(),
            !self.has_replaced(evaluation.weather_model.as_deref()),
            evaluation.assimilation != self.ignores_readings,
            self.has_weather_of(evaluation),
            weather != "climatology",
            is_live || weather == ARCHIVED_WEATHER,
            scores,
            period.len_days(),
            evaluation.evaluated_at,
        )
    }
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::*;
    use crate::Period;

    #[test]
    fn a_newer_evaluation_displaces_none_that_is_more_like_live_forecasts() {
        let live = LiveSetup {
            model: Some("new".into()),
            weather: Some("gfs".into()),
            weather_models: vec!["new".into()],
            ignores_readings: false,
        };
        // The best comes first, and each later one is newer and longer.
        let ranked = [
            ("gfs", "new", None, true, 700),
            ("gfs", "new", None, true, 7),
            ("emulator", "new", Some("new"), true, 700),
            ("climatology", "new", None, true, 700),
            ("gfs", "new", None, false, 700),
            ("emulator", "new", Some("old"), true, 700),
            ("climatology", "old", None, true, 700),
            ("simulated", "new", None, true, 700),
        ];
        let keys =
            ranked.into_iter().zip(0..).map(|((weather, model, emulator, assimilation, scores), age)| {
                let evaluation = Evaluation {
                    name: String::new(),
                    period: Period::year(2000).hull(Period::year(2000 + age)),
                    weather: weather.into(),
                    members: 1,
                    assimilation,
                    model: model.into(),
                    weather_model: emulator.map(String::from),
                    evaluated_at: DateTime::from_timestamp(age.into(), 0).unwrap(),
                };
                live.similarity(&evaluation, scores)
            });
        assert!(keys.collect::<Vec<_>>().is_sorted_by(|better, worse| better > worse));
    }
}
