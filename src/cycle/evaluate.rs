//! Scoring reforecasts, and other models' flows on the same days, against what the gauges recorded.

use anyhow::Result;
use formats::{OtherModel, export::FlowRow};
use gauges::{
    Calibration, Date, FlowDistribution, Gauge, Period, Reforecast, Series,
    skill::{Comparison, Score, Truth},
};
use learn::Progress;
use rayon::prelude::*;
use store::Draft;

use super::{
    Cycle,
    reforecast::{Gaps, Scope},
};

/// Gauges whose reforecasts are in memory at once.
const GAUGES_PER_CHUNK: usize = 16;

pub struct Scored {
    /// For each gauge and lead, whether or not any day could be scored.
    pub scores: Vec<(String, Score)>,
    /// `[scores, other models]`
    pub comparisons: Vec<Vec<Comparison>>,
    pub gaps: Gaps,
}

struct Case<'a> {
    gauge: &'a Gauge,
    calibration: &'a Calibration,
    observed_m3s: Series,
    reforecasts: Vec<Reforecast>,
}

impl Cycle<'_> {
    /// Gives `on_row` every reforecast, gauge by gauge.
    pub async fn evaluate(
        &self,
        scope: &Scope<'_>,
        draft: Draft,
        others: &[OtherModel],
        mut on_row: impl FnMut(FlowRow) -> Result<()>,
    ) -> Result<Scored> {
        let fitted = self.calibrations(scope.gauges, scope.period.to).await?;
        let gaps = self.reforecast(scope, &fitted, draft).await?;
        let mut scored = Scored { scores: Vec::new(), comparisons: Vec::new(), gaps };
        let progress = Progress::new("scoring", scope.gauges.len());
        for (gauges, fitted) in scope.gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
            let (mut cases, mut records) = (Vec::new(), Vec::new());
            for gauge in gauges {
                records.push(self.store.record_to_screen(gauge).await?);
            }
            records
                .par_iter_mut()
                .zip(fitted)
                .for_each(|(record, fit)| record.mask(&record.screening(&fit.norms, Date::MAX).suspects));
            for ((gauge, calibration), record) in gauges.iter().zip(fitted).zip(records) {
                let (observed_m3s, reforecasts) =
                    (record.discharge_m3s(), self.store.reforecasts(draft, &gauge.id).await?);
                for each @ Reforecast { issue_date, day, .. } in &reforecasts {
                    let (thresholds, observed_m3s) = (
                        calibration.thresholds_if_any(each.uses_readings()),
                        observed_m3s.get(each.valid_date()),
                    );
                    on_row(FlowRow {
                        gauge_id: &gauge.id,
                        issue_date: *issue_date,
                        day: Some(day),
                        thresholds,
                        basis: thresholds.map(|set| set.basis),
                        observed_m3s,
                    })?;
                }
                cases.push(Case { gauge, calibration, observed_m3s, reforecasts });
            }
            let scores: Vec<_> =
                cases.par_iter().flat_map_iter(|case| self.score(scope, case, others)).collect();
            for (score, comparisons) in scores {
                scored.scores.push(score);
                scored.comparisons.push(comparisons);
            }
            progress.advance(gauges.len());
        }
        Ok(scored)
    }

    fn score(
        &self,
        scope: &Scope,
        case: &Case,
        others: &[OtherModel],
    ) -> Vec<((String, Score), Vec<Comparison>)> {
        let truth = Truth::new(&case.observed_m3s, case.calibration.record.as_ref().ok(), scope.period);
        let at_lead = |&lead_days: &usize| {
            let days = case.reforecasts.iter().filter(|each| each.day.lead_days == lead_days);
            let days: Vec<(Date, FlowDistribution)> =
                days.map(|each| (each.valid_date(), each.day.flow)).collect();
            let learned = self.periods_learned(case.gauge, lead_days);
            let was_learned = |date: Date| {
                case.observed_m3s.get(date).is_some() && learned.iter().any(|period| period.contains(date))
            };
            let score = Score {
                in_training: days.iter().any(|&(date, _)| was_learned(date)),
                gauge_in_training: self.model.card.data_of(case.gauge).next().is_some(),
                ..Score::of(lead_days, &days, &truth)
            };
            let compare = |other: &OtherModel| {
                Comparison::of(lead_days, &days, other.flow_m3s(&case.gauge.id, lead_days), &truth)
            };
            ((case.gauge.id.clone(), score), others.iter().map(compare).collect())
        };
        scope.leads.iter().map(at_lead).collect()
    }

    /// The days of this gauge that the models behind a forecast of this lead were trained on.
    fn periods_learned(&self, gauge: &Gauge, lead_days: usize) -> Vec<Period> {
        let river = self.model.card.data_of(gauge).map(|data| &data.periods);
        let weather = self.outlook.model().filter(|_| lead_days > 0).map(|(_, domain)| &domain.periods);
        river.chain(weather).flatten().copied().collect()
    }
}
