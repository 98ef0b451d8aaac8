//! Scores reforecasts, and other models' flows on the same days, against what the gauges recorded.

use formats::{OtherModel, export::FlowRow};
use gauges::{
    ALERT_WINDOW_DAYS, Calibration, Date, FlowDistribution, Gauge, Period, Reforecast, Series,
    skill::{Baseline, Comparison, FLOOD_YEARS, Score, Truth, WeekChances},
};
use rayon::prelude::*;
use store::EvaluationId;

use super::Sweep;
use crate::{
    Result,
    pipeline::{Gaps, Pipeline, Scope},
};

/// The reforecasts of this many gauges are in memory at once.
const GAUGES_PER_CHUNK: usize = 16;

#[derive(Default)]
pub struct Scored {
    /// For each gauge id and lead, even if no day could be scored.
    pub scores: Vec<(String, Score)>,
    /// `[scores, other models]`
    pub comparisons: Vec<Vec<Comparison>>,
    pub gaps: Gaps,
    pub sweep: Sweep,
}

impl Scored {
    /// The scores of the other model with this index, each with ours on the same days.
    pub(crate) fn of_other_model(&self, index: usize) -> Vec<(String, Score)> {
        let score = |((id, _), others): (&(String, Score), &Vec<Comparison>)| {
            let Comparison { ours, theirs } = &others[index];
            (
                id.clone(),
                Score { ours: Some(Baseline { nse: ours.nse, crps_m3s: ours.crps_m3s }), ..theirs.clone() },
            )
        };
        self.scores.iter().zip(&self.comparisons).map(score).collect()
    }
}

struct GaugeData<'a> {
    gauge: &'a Gauge,
    calibration: &'a Calibration,
    observed_m3s: Series,
    reforecasts: Vec<Reforecast>,
}

/// Makes the reforecasts and scores them. `on_row` gets every reforecast, gauge by gauge.
pub async fn score(
    pipeline: &Pipeline<'_>,
    scope: &Scope<'_>,
    id: EvaluationId,
    others: &[OtherModel],
    on_row: impl FnMut(FlowRow) -> Result<()>,
) -> Result<Scored> {
    let calibrations = pipeline.calibrate_for_scoring(scope.gauges, scope.period).await?;
    let gaps = pipeline.reforecast(scope, &calibrations, id).await?;
    Ok(Scored { gaps, ..score_reforecasts(pipeline, scope, &calibrations, id, others, on_row).await? })
}

/// Scores the reforecasts that the evaluation already has.
pub async fn score_reforecasts(
    pipeline: &Pipeline<'_>,
    scope: &Scope<'_>,
    calibrations: &[Calibration],
    id: EvaluationId,
    others: &[OtherModel],
    mut on_row: impl FnMut(FlowRow) -> Result<()>,
) -> Result<Scored> {
    let mut scored = Scored::default();
    let task = pipeline.progress.task("scoring", scope.gauges.len());
    for (gauges, calibrations) in
        scope.gauges.chunks(GAUGES_PER_CHUNK).zip(calibrations.chunks(GAUGES_PER_CHUNK))
    {
        let (mut chunk, mut records) = (Vec::new(), Vec::new());
        for gauge in gauges {
            records.push(pipeline.store.record_to_screen(gauge).await?);
        }
        records.par_iter_mut().zip(calibrations).for_each(|(record, calibration)| {
            record.mask(&record.screening(&calibration.norms, Date::MAX).suspects);
        });
        for ((gauge, calibration), record) in gauges.iter().zip(calibrations).zip(records) {
            let reforecasts = pipeline.store.reforecasts(id, &gauge.id).await?;
            let data = GaugeData { gauge, calibration, observed_m3s: record.discharge_m3s(), reforecasts };
            data.rows().try_for_each(&mut on_row)?;
            chunk.push(data);
        }
        let (scores, chances): (Vec<_>, Vec<_>) = chunk
            .par_iter()
            .map(|data| {
                let truth =
                    Truth::new(&data.observed_m3s, data.calibration.record.as_ref().ok(), scope.period);
                let chances = data.week_chances(scope, &truth);
                (data.scores(pipeline, scope, others, &truth, chances.as_ref()), chances)
            })
            .unzip();
        chances.iter().flatten().for_each(|chances| scored.sweep.add(chances));
        for (score, comparisons) in scores.into_iter().flatten() {
            scored.scores.push(score);
            scored.comparisons.push(comparisons);
        }
        task.advance(gauges.len())?;
    }
    Ok(scored)
}

impl GaugeData<'_> {
    fn rows(&self) -> impl Iterator<Item = FlowRow<'_>> {
        self.reforecasts.iter().map(|reforecast| {
            let thresholds = self.calibration.thresholds_if_any(reforecast.uses_readings());
            FlowRow {
                gauge_id: &self.gauge.id,
                issue_date: reforecast.issue_date,
                day: Some(&reforecast.day),
                thresholds,
                basis: thresholds.map(|set| set.basis),
                observed_m3s: self.observed_m3s.get(reforecast.valid_date()),
            }
        })
    }

    fn week_chances<'a>(&self, scope: &Scope, truth: &Truth<'a>) -> Option<WeekChances<'a>> {
        let level_m3s = |each: &Reforecast| {
            self.calibration.thresholds_if_any(each.uses_readings())?.discharge_m3s(FLOOD_YEARS)
        };
        WeekChances::new(&self.reforecasts, scope.leads, level_m3s, truth)
    }

    /// For each lead: our score, and the comparison with each other model.
    fn scores(
        &self,
        pipeline: &Pipeline,
        scope: &Scope,
        others: &[OtherModel],
        truth: &Truth,
        chances: Option<&WeekChances>,
    ) -> Vec<((String, Score), Vec<Comparison>)> {
        let id = &self.gauge.id;
        let at_lead = |&lead_days: &usize| {
            let days = self.reforecasts.iter().filter(|reforecast| reforecast.day.lead_days == lead_days);
            let days: Vec<(Date, FlowDistribution)> =
                days.map(|reforecast| (reforecast.valid_date(), reforecast.day.flow)).collect();
            let trained = training_periods(pipeline, self.gauge, lead_days);
            let was_trained_on = |date: Date| {
                self.observed_m3s.get(date).is_some() && trained.iter().any(|period| period.contains(date))
            };
            let score = Score {
                in_training: days.iter().any(|&(date, _)| was_trained_on(date)),
                gauge_in_training: pipeline.model.card.data_of(self.gauge).next().is_some(),
                warnings: chances
                    .filter(|_| lead_days == ALERT_WINDOW_DAYS)
                    .map(|chances| chances.counts(pipeline.settings.alert_probability)),
                ..Score::of(lead_days, &days, truth)
            };
            let compare =
                |other: &OtherModel| Comparison::of(lead_days, &days, other.flow_m3s(id, lead_days), truth);
            ((id.clone(), score), others.iter().map(compare).collect())
        };
        scope.leads.iter().map(at_lead).collect()
    }
}

/// The periods on which the models behind a forecast of this gauge and lead were trained.
fn training_periods(pipeline: &Pipeline, gauge: &Gauge, lead_days: usize) -> Vec<Period> {
    let river = pipeline.model.card.data_of(gauge).map(|data| &data.periods);
    let weather = pipeline.best_source().model().filter(|_| lead_days > 0).map(|(_, domain)| &domain.periods);
    river.chain(weather).flatten().copied().collect()
}
