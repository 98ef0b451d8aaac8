//! A backtest for the terminal.

use alerts::backtest::{Backtest as Report, Estimate, Scores};
use engine::backtest::{YEAR_HEADER, year_rows};
use formats::export::optional;

use crate::output::{say, table};

fn with_interval(estimate: Option<Estimate>, decimals: usize) -> String {
    match estimate {
        Some(Estimate { value: Some(value), lower, upper: Some(upper) }) => {
            format!("{value:.decimals$} ({lower:.decimals$} to {upper:.decimals$})")
        }
        // The trigger fired in none of the years that count.
        Some(Estimate { lower, .. }) => format!("over {lower:.decimals$}"),
        None => "-".into(),
    }
}

fn print_scores<'a>(labels: [&str; 2], rows: impl Iterator<Item = ([String; 2], &'a Scores)>) {
    let header = [
        labels[0],
        labels[1],
        "activations",
        "hits",
        "misses",
        "false_alarms",
        "late",
        "days_of_warning",
        "once_in_years",
        "hit_rate",
        "false_alarm_ratio",
    ];
    let row = |([first, second], scores): ([String; 2], &Scores)| {
        let count = |count: Option<usize>| count.map_or("-".into(), |count| count.to_string());
        [
            first,
            second,
            scores.activations.to_string(),
            count(scores.hits),
            count(scores.misses),
            count(scores.false_alarms),
            count(scores.late_activations),
            scores.days_of_warning.map_or("-".into(), |days| days.to_string()),
            with_interval(scores.activation_return_period_years, 1),
            with_interval(scores.hit_rate, 2),
            with_interval(scores.false_alarm_ratio, 2),
        ]
    };
    table(header, rows.map(row));
}

pub fn print(Report { trigger, description, truth, outcome, perfect_foresight, sweep, notes }: &Report) {
    let flow = |m3s: Option<f64>| m3s.map_or("-".into(), |m3s| format!("{m3s:.1}"));
    say!(
        "{}, issued {} with {} weather and model {}. {}.\n",
        trigger.name,
        outcome.period,
        outcome.weather,
        outcome.evaluation.model,
        truth.map_or("No record of floods is known".into(), |truth| format!("Floods are from: {truth}"))
    );
    say!("{}\n", description.join("\n"));
    let pinned = trigger.stages.iter().flat_map(|stage| {
        stage.flows.iter().map(move |own| {
            [
                stage.name.clone(),
                own.gauge_id.clone(),
                stage.model.clone().unwrap_or("floodcast".into()),
                flow(own.with_readings_m3s),
                flow(own.without_readings_m3s),
            ]
        })
    });
    table(["stage", "gauge", "model", "threshold_m3s", "without_readings_m3s"], pinned);
    for stage in outcome.stages() {
        say!("\n{}:", stage.stage);
        let fired = stage.activation_list.iter().map(|fired| {
            (fired.activation.activated_on, "activation", fired.activation.last_met_on, fired.outcome, None)
        });
        let floods = stage
            .flood_list
            .iter()
            .map(|flood| (flood.period.from, "flood", flood.period.to, flood.outcome, flood.days_of_warning));
        let mut all: Vec<_> = fired.chain(floods).collect();
        all.sort_by_key(|event| event.0);
        table(
            ["date", "what", "until", "outcome", "days_of_warning"],
            all.into_iter().map(|(date, what, until, fate, days)| {
                [date.to_string(), what.into(), until.to_string(), fate.into_str().into(), optional(days)]
            }),
        );
        say!("");
        table(YEAR_HEADER, year_rows(stage));
    }
    say!("\nIntervals hold 90 %.");
    let both = [outcome].into_iter().chain(perfect_foresight).flat_map(|outcome| {
        outcome.stages().map(|stage| ([stage.stage.clone(), outcome.weather.clone()], &stage.scores))
    });
    print_scores(["stage", "weather"], both);
    if !sweep.is_empty() {
        say!(
            "\nThe last stage with other settings. Floods from the record are those above each row's threshold:"
        );
        let threshold = |years: Option<f64>, m3s| {
            format!("{}{} m³/s", years.map_or(String::new(), |years| format!("{years} years, ")), flow(m3s))
        };
        let rows = sweep.iter().map(|row| {
            (
                [
                    threshold(row.return_period_years, row.discharge_m3s),
                    row.probability
                        .or(row.probability_within)
                        .map_or("mean".into(), |chance| chance.to_string()),
                ],
                &row.scores,
            )
        });
        let is_within = sweep[0].probability_within.is_some();
        print_scores(["threshold", if is_within { "probability_within" } else { "probability" }], rows);
    }
    say!("\n{}", notes.join("\n"));
}
