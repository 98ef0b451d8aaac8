//! Weather scores as CSV, and as rows of the stored scorecard.

use std::io::{self, Write};

use formats::export::{Csv, text};
use gauges::skill::ScorecardRow;
use weather::scores::{RainStatistics, Score};
use wording::five_digits;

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
        ("crps_fallback", score.fallback_crps),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    for (side, suffix) in ["", "_observed"].into_iter().enumerate() {
        let values = score.realism.map_or([f64::NAN; 4], |both| rain_statistics(both[side]));
        numbers.extend(
            RAIN_STATISTICS.iter().zip(values).map(|(name, value)| (format!("{name}{suffix}"), value)),
        );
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
        .chain(numbers.into_iter().map(|(name, value)| (name, five_digits(value))))
        .chain(last)
        .collect()
}

/// The names of the values of [`rain_statistics`].
pub const RAIN_STATISTICS: [&str; 4] = ["wet_days", "p99_mm", "p99_3_days_mm", "neighbour_correlation"];

pub fn rain_statistics(rain: RainStatistics) -> [f64; 4] {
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

/// There must be at least one score.
pub fn write_csv(out: impl Write, scores: &[Score]) -> io::Result<()> {
    let mut csv = Csv::new(out, columns(&scores[0]).into_iter().map(|(name, _)| name))?;
    scores.iter().try_for_each(|score| csv.row(columns(score).into_iter().map(|(_, value)| value)))?;
    csv.finish()
}
