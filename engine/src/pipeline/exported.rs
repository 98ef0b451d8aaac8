//! Takes the gauges through the first steps of a run only, for exports of what lies between the steps.

use gauges::{Date, Gauge, Member, MissingInput, Period, RunKind};
use hydro::{Mixture, READING_MAX_AGE_DAYS};

use super::{Pipeline, river::Basins, run::Draws};
use crate::{Result, own_inputs::MaskedInputs};

impl Pipeline<'_> {
    /// Gives `on_gauge` the members that a forecast of each gauge would use, or the reason that it has none.
    pub async fn for_each_gauges_members(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        mut on_gauge: impl FnMut(&Gauge, Result<Vec<Member>, MissingInput>) -> Result<()>,
    ) -> Result<()> {
        let mut draws = Draws::new(gauges, issue_date);
        for (gauge, calibration) in gauges.iter().zip(self.calibrate(gauges, issue_date).await?) {
            self.progress.check()?;
            let inputs = self.prepare(gauge, &calibration, RunKind::Replay, &mut draws).await?;
            on_gauge(gauge, inputs.future.map(|future| future.members))?;
        }
        Ok(())
    }

    /// Gives `on_gauge` the river model's mixtures from lead 1 and their number of members, or the reason that there are none.
    pub async fn for_each_gauges_mixtures(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        mut on_gauge: impl FnMut(&Gauge, Result<(Vec<Mixture>, usize), MissingInput>) -> Result<()>,
    ) -> Result<()> {
        let (mut draws, mut masked) = (Draws::new(gauges, issue_date), MaskedInputs::default());
        for (gauge, calibration) in gauges.iter().zip(self.calibrate(gauges, issue_date).await?) {
            let inputs = self.prepare(gauge, &calibration, RunKind::Replay, &mut draws).await?;
            if let Err(missing) = &calibration.driver {
                on_gauge(gauge, Err(missing.clone()))?;
                continue;
            }
            masked.count(
                &self.model,
                &inputs.checked.record,
                Period::before(issue_date, READING_MAX_AGE_DAYS),
            );
            let basins = Basins::new([(&inputs.checked.record, &calibration)], self.assimilation);
            let input = [basins.input(0, issue_date, inputs.future)];
            let days = |flows: &hydro::Flows| {
                flows.daily.iter().skip(1).take(self.best_source().horizon_days).cloned().collect()
            };
            let (mixtures, [input]) = (basins.predict(&self.model, &input, days)?.swap_remove(0), input);
            on_gauge(gauge, input.weather.map(|weather| (mixtures, weather.future.members.len())))?;
        }
        masked.warn(self.progress);
        Ok(())
    }
}
