//! Pins a trigger: fixes the flows that its thresholds have now.

use std::collections::BTreeMap;

use alerts::trigger::{Rule, Trigger, TriggerError, TriggerGauge};
use gauges::Period;
use store::Store;

use crate::{Result, models::calibration_key};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PinError {
    #[error(transparent)]
    InvalidTrigger(#[from] TriggerError),
    #[error("there is no gauge {0:?}")]
    UnknownGauge(String),
}

/// The hash of the river model of the latest run, or else of the latest evaluation.
pub async fn model_in_use(store: &Store) -> Result<Option<String>> {
    Ok(match store.run(None, None).await? {
        Some(stored) => Some(stored.run.model),
        None => store.latest_evaluation().await?.map(|evaluation| evaluation.model),
    })
}

/// The trigger's gauges, with their calibrations under this river model. For a backtest, `scored` is the period of the
/// reforecasts, which may have calibrations of their own.
pub async fn gauges_of(
    store: &Store,
    trigger: &Trigger,
    model: &str,
    scored: Option<Period>,
) -> Result<Vec<TriggerGauge>> {
    trigger.check_gauges().map_err(PinError::from)?;
    let mut gauges = Vec::new();
    for id in &trigger.gauges {
        let gauge = store.gauge(id).await?.ok_or_else(|| PinError::UnknownGauge(id.clone()))?;
        let own = store.calibration(id, &calibration_key(model, scored)).await?;
        gauges.push(TriggerGauge {
            has_readings: store.readings(&gauge, Period::ALL).await?.discharge_m3s().count() > 0,
            other_models: store.other_flows(id, Period::ALL).await?,
            reach: store.reach(id).await?,
            gauge,
            calibration: own.or(store.calibration(id, model).await?).map(|stored| stored.calibration),
        });
    }
    Ok(gauges)
}

pub async fn pin(store: &Store, trigger: &Trigger, model: Option<&str>) -> Result<Rule> {
    let gauges = gauges_of(store, trigger, model.unwrap_or_default(), None).await?;
    Ok(trigger.rule(&gauges).map_err(PinError::from)?)
}

/// The gauges' names by id. A gauge that has been removed is named by its id.
pub async fn names(store: &Store, ids: &[String]) -> Result<BTreeMap<String, String>> {
    let mut names = BTreeMap::new();
    for id in ids {
        names.insert(id.clone(), store.gauge(id).await?.map_or(id.clone(), |gauge| gauge.name));
    }
    Ok(names)
}

pub async fn describe(store: &Store, rule: &Rule) -> Result<Vec<String>> {
    let ids: Vec<String> = rule.stages[0].flows.iter().map(|flow| flow.gauge_id.clone()).collect();
    Ok(rule.describe(&names(store, &ids).await?))
}
