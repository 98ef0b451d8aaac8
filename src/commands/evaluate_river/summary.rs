//! An evaluation over all its gauges, for the terminal.

use std::collections::BTreeSet;

use gauges::{
    Period,
    skill::{Comparison, EventScore, Score, median},
};
use tracing::warn;

use crate::{
    cycle::{Cycle, Scored},
    output::{counted, say, shown, table},
};

/// Medians over the gauges first; the columns after them pool the gauges' days and events.
pub fn print_scores(scored: &Scored, leads: &[usize]) {
    let row = |&lead_days: &usize| {
        let scores = || {
            scored
                .scores
                .iter()
                .map(|(_, score)| score)
                .filter(|score| score.lead_days == lead_days && score.n_days > 0)
        };
        let middle = |pick: fn(&Score) -> Option<f64>| shown(median(scores().filter_map(pick)));
        let pooled = |pick: fn(&Score) -> Option<f64>| {
            let sum = |term: fn(f64) -> f64| {
                scores().filter_map(|score| Some(term(pick(score)?) * score.n_days as f64)).sum::<f64>()
            };
            shown(Some(sum(|share| share) / sum(|_| 1.0)))
        };
        let events =
            |pick: fn(&EventScore) -> usize| scores().filter_map(|score| score.event(2.0)).map(pick).sum();
        let two_year = EventScore::new(
            2.0,
            [events(|event| event.observed_events), events(|event| event.observed_matched)],
            [events(|event| event.forecast_events), events(|event| event.forecast_matched)],
        );
        [
            lead_days.to_string(),
            scores().count().to_string(),
            middle(|score| score.nse),
            middle(|score| score.kge),
            middle(|score| score.crps_m3s),
            middle(|score| score.skill_persistence),
            pooled(|score| score.coverage),
            pooled(|score| score.coverage_high_flow),
            shown(two_year.f1),
        ]
    };
    let header = [
        "lead_days",
        "gauges",
        "median_nse",
        "median_kge",
        "median_crps_m3s",
        "vs_persistence",
        "coverage",
        "at_high_flow",
        "f1_2y",
    ];
    table(header, leads.iter().map(row));
}

pub fn print_comparison(name: &str, comparisons: &[&Comparison], leads: &[usize]) {
    let row = |&lead_days: &usize| {
        let at_lead = comparisons.iter().filter(|both| both.ours.lead_days == lead_days);
        let pairs: Vec<(f64, f64)> = at_lead.filter_map(|both| both.ours.nse.zip(both.theirs.nse)).collect();
        let middle = |pick: fn(&(f64, f64)) -> f64| shown(median(pairs.iter().map(pick)));
        let better = pairs.iter().filter(|(ours, theirs)| ours > theirs).count();
        [
            lead_days.to_string(),
            pairs.len().to_string(),
            middle(|pair| pair.0),
            middle(|pair| pair.1),
            better.to_string(),
        ]
    };
    say!("Beside {name}, on the days that both have");
    table(
        ["lead_days", "gauges", "our_median_nse", "its_median_nse", "ours_better_at"],
        leads.iter().map(row),
    );
}

pub fn warn_of_training_years(cycle: &Cycle, period: Period, scores: &[(String, Score)]) {
    let flattered: BTreeSet<&String> =
        scores.iter().filter(|(_, score)| score.in_training).map(|(id, _)| id).collect();
    if flattered.is_empty() {
        return;
    }
    let river = cycle.model.card.all_data().map(|data| ("the river model", &data.periods));
    for (model, periods) in
        river.chain(cycle.outlook.model().map(|(_, domain)| ("the weather model", &domain.periods)))
    {
        for shared in periods.iter().filter_map(|trained| trained.overlap(period)) {
            warn!(
                "{model} was trained on {shared}. Scores on training years are too good ({}); choose other years with --from and --to",
                counted(flattered.len(), "gauge")
            );
        }
    }
}
