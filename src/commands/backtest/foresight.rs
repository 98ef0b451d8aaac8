//! The reforecasts behind a backtest's other bound.

use anyhow::{Result, ensure};
use gauges::{LEAD_DAYS, skill::Evaluation};

use crate::{
    commands::{cycle_options::CycleOptions, weather_sources::WeatherSource},
    cycle::{Cycle, Scope},
    project::Project,
};

/// Stores these gauges' reforecasts as the evaluation made them, but with the weather that really came.
pub async fn store_perfect_foresight(
    project: &Project,
    gauge_ids: &[String],
    like: &Evaluation,
) -> Result<()> {
    let mut options = CycleOptions::default();
    options.weather = Some(WeatherSource::Observed);
    let cycle = Cycle { assimilation: like.assimilation, ..options.cycle(project, 1).await? };
    ensure!(cycle.model.hash == like.model, "the reforecasts are of another model than the project's");
    let mut gauges = Vec::new();
    for id in gauge_ids {
        gauges.push(project.gauge(id).await?);
    }
    let name = format!("{} with observed weather, at {}", like.name, gauge_ids.join(", "));
    let evaluation = Evaluation {
        name,
        weather: cycle.outlook.name(),
        members: 1,
        evaluated_at: project.clock.now(),
        ..like.clone()
    };
    let (draft, leads): (_, Vec<usize>) =
        (cycle.store.begin_evaluation(&evaluation.name).await?, (1..=LEAD_DAYS).collect());
    let scored = cycle
        .evaluate(&Scope { gauges: &gauges, period: like.period, leads: &leads }, draft, &[], |_| Ok(()))
        .await?;
    Ok(cycle.store.finish_evaluation(draft, &evaluation, &scored.scores).await?)
}
