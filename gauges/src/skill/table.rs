//! The scores of all gauges of one evaluation, as one column of numbers for each measure and lead.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Measure, Score, WarningCounts, WarningSummary};

pub struct ScoredGauge {
    pub id: String,
    pub name: String,
    /// Longitude and latitude.
    pub position: [f64; 2],
    /// Sorted by lead.
    pub scores: Vec<Score>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScoreTotals {
    /// By lead: the days that were scored, summed over the gauges.
    pub days: BTreeMap<usize, usize>,
    /// The gauges that the river model was trained on.
    pub training_gauges: usize,
    /// The gauges that were scored on days that a model was trained on.
    pub in_sample_gauges: usize,
    warning_gauges: usize,
    warnings: Option<WarningCounts>,
}

impl ScoreTotals {
    pub fn warnings(&self) -> Option<WarningSummary> {
        Some(WarningSummary { gauges: self.warning_gauges, ..WarningSummary::of(&self.warnings)? })
    }
}

/// The gauges have the same order in all fields.
#[derive(Debug, Default, PartialEq)]
pub struct ScoreTable {
    /// Each gauge's id and name.
    pub gauges: Vec<(String, String)>,
    /// Longitude and latitude.
    pub positions: Vec<[f32; 2]>,
    /// By measure and lead. A measure without a lead has the lead 0. NaN is missing.
    pub columns: BTreeMap<(Measure, usize), Vec<f32>>,
    pub totals: ScoreTotals,
}

impl ScoreTable {
    pub fn key(measure: Measure, lead_days: usize) -> (Measure, usize) {
        (measure, if measure.has_lead() { lead_days } else { 0 })
    }

    pub fn value(&self, measure: Measure, lead_days: usize, row: usize) -> Option<f64> {
        let value = *self.columns.get(&Self::key(measure, lead_days))?.get(row)?;
        (!value.is_nan()).then(|| value.into())
    }

    pub fn push(&mut self, ScoredGauge { id, name, position, scores }: ScoredGauge) {
        let row = self.gauges.len();
        for &measure in Measure::ALL {
            for score in scores.iter().take(if measure.has_lead() { usize::MAX } else { 1 }) {
                let column = self.columns.entry(Self::key(measure, score.lead_days)).or_default();
                column.resize(row, f32::NAN);
                column.push(measure.of(&scores, score.lead_days).map_or(f32::NAN, |value| value as f32));
            }
        }
        self.gauges.push((id, name));
        self.positions.push(position.map(|degrees| degrees as f32));

        let totals = &mut self.totals;
        for score in &scores {
            *totals.days.entry(score.lead_days).or_default() += score.n_days;
        }
        totals.training_gauges += usize::from(scores.iter().any(|score| score.gauge_in_training));
        totals.in_sample_gauges += usize::from(scores.iter().any(|score| score.in_training));
        if let Some(counts) = WarningCounts::of(&scores) {
            totals.warning_gauges += 1;
            totals.warnings = WarningCounts::pooled(totals.warnings.iter().chain([counts]));
        }
    }
}
