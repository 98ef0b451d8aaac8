//! The pages of forecast scores, for one gauge and for all gauges.

mod charts;
pub mod of_all;
pub mod of_gauge;
mod warnings;

use gauges::skill::{Evaluation, LIVE_WEATHER, OBSERVED_WEATHER, SIMULATED_WEATHER, Score};
use store::EvaluationId;

use super::words::{counted, date};

/// A forecast beats a baseline only if its error is lower by at least this fraction.
const MIN_SKILL: f64 = 0.05;

/// Describes the period, weather and model of an evaluation.
fn method(evaluation: &Evaluation) -> String {
    let Evaluation { period, weather, members, assimilation, model, .. } = evaluation;
    let days = format!("from {} to {}", date(&period.from), date(&period.to));
    if evaluation.is_of_other_model() {
        return format!("The flows that were given for {model}, {days}. Their weather is not known.");
    }
    let mut weather = wording::scored_weather(weather);
    if !evaluation.has_perfect_foresight() && evaluation.weather != LIVE_WEATHER {
        weather = format!("{weather} ({})", counted(members, "member"));
    }
    let readings = if *assimilation { "with" } else { "without" };
    format!("Daily forecasts {days}, made with {weather}, {readings} gauge readings, by river model {model}.")
}

/// The evaluations of other models that were scored on the same days as `evaluation`.
fn comparisons<'a, T>(
    all: &'a [(EvaluationId, Evaluation, T)],
    evaluation: &Evaluation,
) -> Vec<&'a (EvaluationId, Evaluation, T)> {
    all.iter().filter(|(_, other, _)| *other == evaluation.of_other_model(&other.model)).collect()
}

fn subject(evaluation: &Evaluation) -> String {
    match evaluation.weather.as_str() {
        _ if evaluation.is_of_other_model() => format!("The model {}", evaluation.model),
        OBSERVED_WEATHER => "With perfect weather, this gauge's forecast".into(),
        SIMULATED_WEATHER => "With simulated weather forecasts, this gauge's forecast".into(),
        _ => "This gauge's forecast".into(),
    }
}

/// Describes how far ahead the forecast beats the baselines. `scores` must be sorted by lead.
fn verdict(subject: &str, scores: &[Score]) -> String {
    let leads: Vec<&Score> = scores
        .iter()
        .filter(|score| score.lead_days > 0)
        .zip(1..)
        .take_while(|(score, lead)| score.lead_days == *lead)
        .map(|pair| pair.0)
        .collect();
    let Some(first) = leads.first().filter(|score| score.skill_persistence.is_some()) else {
        return "Its next-day forecast has not been scored against a record, so it is not known to beat any baseline.".into();
    };
    let has_climatology = first.skill_climatology.is_some();
    let beats = |skill: Option<f64>| skill.is_some_and(|skill| skill >= MIN_SKILL);
    let wins = |score: &&&Score| {
        beats(score.skill_persistence) && (!has_climatology || beats(score.skill_climatology))
    };
    let days = leads.iter().take_while(wins).count();
    let baselines = if has_climatology { "both persistence and climatology" } else { "persistence" };
    let caveat = if has_climatology { "" } else { " The record has too few other years for a climatology." };
    match days {
        0 => format!("{subject} does not beat {baselines}, even one day ahead.{caveat}"),
        _ if days == leads.len() && days < gauges::ALERT_WINDOW_DAYS => {
            format!(
                "{subject} beats {baselines} at least {} ahead; day {} was not scored.{caveat}",
                counted(&days, "day"),
                days + 1
            )
        }
        _ => format!("{subject} beats {baselines} up to {} ahead.{caveat}", counted(&days, "day")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdict_stops_at_the_first_lead_that_does_not_beat_the_baselines() {
        let score = |(lead_days, skill)| Score {
            lead_days,
            skill_persistence: Some(0.5),
            skill_climatology: Some(skill),
            ..Score::default()
        };
        let verdict_for =
            |skills: &[(usize, f64)]| verdict("It", &skills.iter().copied().map(score).collect::<Vec<_>>());
        assert!(
            verdict_for(&[(0, 0.0), (1, 0.5), (2, 0.3), (3, 0.01), (4, 0.2)])
                .ends_with("up to 2 days ahead.")
        );
        assert!(verdict_for(&[(1, 0.5), (3, 0.5)]).ends_with("at least 1 day ahead; day 2 was not scored."));
        assert!(verdict_for(&[(1, -0.1)]).contains("does not beat"));
        assert!(verdict_for(&[(0, 0.9), (3, 0.9)]).contains("has not been scored"));
    }
}
