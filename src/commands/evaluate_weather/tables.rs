//! Weather scores as CSV, and the main ones for the terminal.

use std::io::{self, Write};

use formats::export::{Csv, text};
use gauges::skill::ScorecardRow;
use weather::scores::{Realism, Score};

use crate::output::{say, shown, table};

/// Five significant digits, since fields range from humidity in kg/kg to pressure in Pa. Empty if undefined.
fn significant(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (4.0 - value.abs().log10().floor()).clamp(0.0, 12.0) };
    if value.is_finite() { format!("{value:.*}", decimals as usize) } else { String::new() }
}

fn columns(score: &Score) -> Vec<(String, String)> {
    let mut numbers: Vec<(String, f64)> = [
        ("rmse", score.forecast.rmse),
        ("rmse_climatology", score.climatology.rmse),
        ("crps", score.forecast.crps),
        ("crps_climatology", score.climatology.crps),
        ("spread_skill", score.spread_skill),
        ("rmse_persistence", score.persistence.rmse),
        ("crps_persistence", score.persistence.crps),
        ("acc", score.forecast.anomaly_correlation),
        ("acc_persistence", score.persistence.anomaly_correlation),
        ("brier", score.forecast.brier),
        ("brier_climatology", score.climatology.brier),
        ("brier_persistence", score.persistence.brier),
        ("bias", score.bias),
        ("activity", score.activity),
        ("outside_range", score.outside_range),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    for (side, suffix) in ["", "_observed"].into_iter().enumerate() {
        let values = score.realism.map_or([f64::NAN; 4], |both| figures(both[side]));
        numbers.extend(FIGURES.iter().zip(values).map(|(name, value)| (format!("{name}{suffix}"), value)));
    }
    let ranks: Vec<String> = score.ranks.iter().map(|share| format!("{share:.4}")).collect();
    let first =
        [("variable".into(), text(&score.field.name)), ("lead_days".into(), score.lead_days.to_string())];
    let last = [
        ("cases".into(), score.cases.to_string()),
        ("rank_histogram".into(), ranks.join(" ")),
        ("unit".into(), text(&score.field.unit)),
    ];
    first
        .into_iter()
        .chain(numbers.into_iter().map(|(name, value)| (name, significant(value))))
        .chain(last)
        .collect()
}

const FIGURES: [&str; 4] = ["wet_days", "p99_mm", "p99_3_days_mm", "neighbour_correlation"];

fn figures(rain: Realism) -> [f64; 4] {
    [rain.wet_days, rain.p99_mm, rain.p99_3_days_mm, rain.neighbour_correlation]
}

pub fn scorecard_row(score: &Score) -> ScorecardRow {
    let defined = |value: f64| value.is_finite().then_some(value);
    ScorecardRow {
        variable: score.field.name.clone(),
        lead_days: score.lead_days,
        skill_climatology: defined(1.0 - score.forecast.crps / score.climatology.crps),
        skill_persistence: defined(1.0 - score.forecast.crps / score.persistence.crps),
        spread_skill: defined(score.spread_skill),
    }
}

/// Of one score or more.
pub fn write_csv(out: impl Write, scores: &[Score]) -> io::Result<()> {
    let mut csv = Csv::new(out, columns(&scores[0]).into_iter().map(|(name, _)| name))?;
    scores.iter().try_for_each(|score| csv.row(columns(score).into_iter().map(|(_, value)| value)))?;
    csv.finish()
}

pub fn print(scores: &[Score]) {
    let ratio = |value: f64| shown(Some(value));
    let row = |Score { field, lead_days, forecast, climatology, persistence, spread_skill, .. }: &Score| {
        [
            field.name.escape_debug().to_string(),
            lead_days.to_string(),
            significant(forecast.rmse),
            ratio(forecast.rmse / climatology.rmse),
            ratio(forecast.rmse / persistence.rmse),
            significant(forecast.crps),
            ratio(forecast.crps / climatology.crps),
            ratio(*spread_skill),
            ratio(forecast.anomaly_correlation),
            ratio(forecast.brier / climatology.brier),
        ]
    };
    let header = [
        "variable",
        "lead_days",
        "rmse",
        "/climatology",
        "/persistence",
        "crps",
        "/climatology",
        "spread_skill",
        "acc",
        "brier/climatology",
    ];
    table(header, scores.iter().map(row));

    let Some((lead, both)) = scores.iter().rev().find_map(|score| Some((score.lead_days, score.realism?)))
    else {
        return;
    };
    say!("\nThe rain of day {lead}");
    let [members, observed] = both.map(figures);
    table(
        ["", "members", "observed"],
        (0..FIGURES.len())
            .map(|index| [FIGURES[index].into(), ratio(members[index]), ratio(observed[index])]),
    );
}
