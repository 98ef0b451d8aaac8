//! Prints the floods that were warned of in time.

use engine::evaluate_river::{RiverEvaluation, Sweep};
use gauges::skill::{Bin, WarningRates};
use wording::{WARNINGS_NOT_SCORED, counted, few_floods, percent, scored_weather, share};

use crate::output::{say, score, table};

pub fn print(RiverEvaluation { evaluation, scored, leads, .. }: &RiverEvaluation, with_sweep: bool) {
    let Some(summary) = scored.warnings() else {
        say!("{WARNINGS_NOT_SCORED}");
        return;
    };
    say!("Floods warned of in time, with {}", scored_weather(&evaluation.weather));
    print_rates("", summary.rows().map(|(name, rates)| (name.into(), rates)));
    say!(
        "Scored at {} of {}. An alert is a {} % chance of the 2-year flow within a week. Brackets hold 90 % intervals.",
        summary.gauges,
        counted(scored.scores.len() / leads.len(), "gauge"),
        percent(summary.alert_probability)
    );
    if let Some(caveat) = few_floods(summary.forecast.floods) {
        say!("{caveat}");
    }
    if summary.climatology.is_none() {
        say!("Climatology was not scored, because it needs three years of record outside the period.");
    }
    if with_sweep {
        print_sweep(&scored.sweep);
    }
    say!("");
}

pub fn print_rates(heading: &str, rows: impl Iterator<Item = (String, WarningRates)>) {
    let row = |(name, rates): (String, WarningRates)| {
        let [on_the_day, two_days, four_days] = rates.warned().map(share);
        let [floods, alerts] = [rates.floods, rates.alerts].map(|count| count.to_string());
        let usual = rates.usual_warning_days.map_or("-".into(), |days| days.to_string());
        [name, floods, on_the_day, two_days, four_days, alerts, share(rates.false_alerts), usual]
    };
    table(
        [
            heading,
            "floods",
            "warned_0d",
            "warned_2d",
            "warned_4d",
            "alerts",
            "false_alerts",
            "usual_warning_days",
        ],
        rows.map(row),
    );
}

fn print_sweep(sweep: &Sweep) {
    say!("\nAt other alert probabilities");
    print_rates("probability", sweep.rates().map(|(probability, rates)| (probability.to_string(), rates)));
    say!("\nThe chance of a flood within the week, on issue dates outside a flood");
    let row = |Bin { range: [from, to], days, mean_chance, observed_share }| {
        [format!("{from}-{to}"), days.to_string(), score(mean_chance), score(observed_share)]
    };
    table(["chance", "days", "mean_stated", "observed"], sweep.reliability().into_iter().map(row));
}
