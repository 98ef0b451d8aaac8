//! The pages of forecast scores, for one gauge and for all gauges.

mod charts;
mod measures;
pub mod of_all;
pub mod of_gauge;
mod warnings;

use engine::scores::{self, Stored};
use gauges::skill::{
    Evaluation, GOOD_NSE, LIVE_WEATHER, LiveSetup, OBSERVED_WEATHER, SIMULATED_WEATHER, Score, useful_days,
};

use super::words::{counted, date};

/// The evaluation and the lead that a page shows.
struct Choice<'a, T> {
    stored: &'a Stored<T>,
    lead: usize,
    /// Says what stands in for an evaluation or a lead that has no scores.
    notices: Vec<String>,
}

impl<'a, T> Choice<'a, T> {
    fn of(
        all: &'a [Stored<T>],
        name: Option<&str>,
        lead: Option<usize>,
        lead_of: fn(&T) -> usize,
    ) -> Option<Self> {
        let named = scores::named(all, name).ok().flatten();
        let stored = named.or(all.first())?;
        let nearest = scores::nearest_lead(stored.2.iter().map(lead_of), lead);
        let notices = [
            named
                .is_none()
                .then(|| "The scores that were asked for are not kept here, so others are shown.".into()),
            lead.filter(|&lead| lead != nearest)
                .map(|lead| format!("Day {lead} was not scored, so day {nearest} is shown.")),
        ];
        Some(Self { stored, lead: nearest, notices: notices.into_iter().flatten().collect() })
    }
}

fn lead_name(lead_days: usize) -> String {
    if lead_days == 0 {
        "simulated from observed weather".into()
    } else {
        format!("{} ahead", counted(&lead_days, "day"))
    }
}

/// Describes the period, weather and model of an evaluation at one lead.
fn method(evaluation: &Evaluation, lead_days: usize) -> String {
    let Evaluation { period, weather, members, assimilation, model, .. } = evaluation;
    let days = format!("from {} to {}", date(&period.from), date(&period.to));
    if evaluation.is_of_other_model() {
        return format!("The flows that were given for {model}, {days}. Their weather is not known.");
    }
    let readings = if *assimilation { "with" } else { "without" };
    if lead_days == 0 {
        return format!(
            "Day 0 is no forecast. Its flows {days} were simulated from observed weather, {readings} earlier gauge readings, by river model {model}."
        );
    }
    let mut weather = wording::scored_weather(weather);
    if !evaluation.has_perfect_foresight() && evaluation.weather != LIVE_WEATHER {
        weather = format!("{weather} ({})", counted(members, "member"));
    }
    format!("Daily forecasts {days}, made with {weather}, {readings} gauge readings, by river model {model}.")
}

/// Says why an evaluation does not describe today's forecasts.
fn outdated(evaluation: &Evaluation, live: &LiveSetup) -> Option<&'static str> {
    if live.model.as_ref() != Some(&evaluation.model) {
        return Some("These scores are not of the river model behind the latest forecast.");
    }
    let is_replaced = live.has_replaced(evaluation.weather_model.as_deref());
    is_replaced.then_some("These scores are of an earlier weather model, which has since been replaced.")
}

/// The evaluations of other models that were scored on the same days as `evaluation`.
fn comparisons<'a, T>(all: &'a [Stored<T>], evaluation: &Evaluation) -> Vec<&'a Stored<T>> {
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

/// Describes how far ahead the forecast is useful. `scores` must be sorted by lead.
fn verdict(subject: &str, scores: &[Score]) -> String {
    let Some(days) = useful_days(scores) else {
        return "Its next-day forecast has not been scored against a record, so it is not known to be useful.".into();
    };
    match scores.iter().find(|score| score.lead_days == days + 1) {
        None => format!(
            "{subject} is useful at least {} ahead; day {} was not scored.",
            counted(&days, "day"),
            days + 1
        ),
        Some(next) => {
            let span = if days == 0 {
                "not useful even one day".into()
            } else {
                format!("useful up to {}", counted(&days, "day"))
            };
            let why = match next.nse.filter(|&nse| nse < GOOD_NSE) {
                Some(nse) => format!("its NSE is only {:.2}", (100.0 * nse).floor() / 100.0),
                None => "it is no better than a baseline".into(),
            };
            format!("{subject} is {span} ahead. On day {}, {why}.", days + 1)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_says_what_ends_the_useful_days() {
        let score = |&(lead_days, nse, skill)| Score {
            lead_days,
            nse: Some(nse),
            skill_persistence: Some(skill),
            ..Score::default()
        };
        for (leads, expected) in [
            (
                &[(1, 0.9, 0.3), (2, 0.499, 0.3)][..],
                "It is useful up to 1 day ahead. On day 2, its NSE is only 0.49.",
            ),
            (
                &[(1, 0.9, 0.0)],
                "It is not useful even one day ahead. On day 1, it is no better than a baseline.",
            ),
            (&[(1, 0.9, 0.3), (3, 0.9, 0.3)], "It is useful at least 1 day ahead; day 2 was not scored."),
        ] {
            assert_eq!(verdict("It", &leads.iter().map(score).collect::<Vec<_>>()), expected);
        }
    }
}
