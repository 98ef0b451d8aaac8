//! Fixing a trigger's flows.

use alerts::trigger::{Frame, Rule, Trigger};
use gauges::{Period, skill::Evaluation};
use sqlx::query_scalar;

use crate::{Error, Result, Store, encoding::parse};

impl Store {
    /// That of the latest run, or else of the latest evaluation.
    pub(crate) async fn model_in_use(&self) -> Result<Option<String>> {
        if let Some(stored) = self.run(None, None).await? {
            return Ok(Some(stored.run.model));
        }
        let latest = query_scalar(
            "SELECT body FROM evaluations WHERE body IS NOT NULL AND EXISTS (SELECT 1 FROM reforecasts WHERE evaluation_id = id) ORDER BY id DESC LIMIT 1",
        );
        let latest: Option<String> = latest.fetch_optional(&self.pool).await?;
        Ok(latest.as_deref().map(parse::<Evaluation>).transpose()?.map(|evaluation| evaluation.model))
    }

    pub(crate) async fn frames(&self, trigger: &Trigger, model: &str) -> Result<Vec<Frame>> {
        trigger.check_gauges().map_err(Error::Refused)?;
        let mut frames = Vec::new();
        for id in &trigger.gauges {
            let gauge =
                self.gauge(id).await?.ok_or_else(|| Error::Refused(format!("there is no gauge {id:?}")))?;
            frames.push(Frame {
                has_readings: self.readings(&gauge, Period::ALL).await?.discharge_m3s().count() > 0,
                gauge,
                calibration: self.calibration(id, model).await?.map(|stored| stored.calibration),
            });
        }
        Ok(frames)
    }

    /// With the flows that its thresholds have now.
    pub async fn pin(&self, trigger: &Trigger) -> Result<Rule> {
        self.pin_under(trigger, self.model_in_use().await?.as_deref()).await
    }

    pub(crate) async fn pin_under(&self, trigger: &Trigger, model: Option<&str>) -> Result<Rule> {
        let frames = self.frames(trigger, model.unwrap_or_default()).await?;
        trigger.rule(&frames).map_err(Error::Refused)
    }
}
