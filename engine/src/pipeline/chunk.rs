//! Runs the river model on one chunk of a run's gauges, on other threads, and keeps its warm states.

use std::collections::HashMap;

use gauges::{Calibration, Date, RunKind, WarmState};
use hydro::{Flows, RiverModel};
use tokio::task::JoinHandle;

use super::{
    Pipeline,
    assemble::{GaugeInputs, RiverOutput, Unassessed, assemble},
    river::{Basins, RiverInput},
};
use crate::Result;

struct Chunk {
    gauges: Vec<GaugeInputs>,
    calibrations: Vec<Calibration>,
    /// By gauge id.
    warm_states: HashMap<String, WarmState>,
    issue_date: Date,
    horizon_days: usize,
    assimilation: bool,
}

pub struct ChunkOutput {
    forecasts: Vec<Unassessed>,
    /// Those that differ from the stored ones, with their gauge's id.
    warm_states: Vec<(String, WarmState)>,
}

impl Chunk {
    fn forecast(&self, model: &RiverModel) -> Result<ChunkOutput> {
        let all = || self.gauges.iter().zip(&self.calibrations);
        let basins = Basins::new(
            all().map(|(gauge, calibration)| (&gauge.checked.record, calibration)),
            self.assimilation,
        )
        .with_warm_states(&self.warm_states);
        let usable = all().filter(|(_, calibration)| calibration.driver.is_ok());
        let inputs: Vec<RiverInput> = usable
            .enumerate()
            .map(|(index, (gauge, _))| basins.input(index, self.issue_date, gauge.future.clone()))
            .collect();
        let leads: Vec<usize> = (0..=self.horizon_days).collect();
        let summarise = |flows: &Flows| (flows.days(&leads), Some(flows.warm_state.clone()));
        let mut results = basins.predict(model, &inputs, summarise)?.into_iter().zip(inputs);

        let (mut forecasts, mut warm_states) = (Vec::new(), Vec::new());
        for (gauge, calibration) in all() {
            let output = calibration.driver.as_ref().ok().and_then(|_| results.next()).map(
                |((flows, state), input)| {
                    let id = &gauge.checked.record.gauge.id;
                    warm_states.extend(
                        state
                            .filter(|state| self.warm_states.get(id) != Some(state))
                            .map(|state| (id.clone(), state)),
                    );
                    RiverOutput { inputs_hash: basins.hash(&input), input, flows }
                },
            );
            forecasts.push(assemble(gauge, calibration, self.issue_date, output.as_ref()));
        }
        Ok(ChunkOutput { forecasts, warm_states })
    }
}

impl Pipeline<'_> {
    pub(super) async fn start_chunk(
        &self,
        gauges: Vec<GaugeInputs>,
        calibrations: &[Calibration],
        issue_date: Date,
    ) -> Result<JoinHandle<Result<ChunkOutput>>> {
        let ids: Vec<&str> = gauges.iter().map(|gauge| gauge.checked.record.gauge.id.as_str()).collect();
        let chunk = Chunk {
            warm_states: self.store.warm_states(&ids).await?,
            gauges,
            calibrations: calibrations.into(),
            issue_date,
            horizon_days: self.best_source().horizon_days,
            assimilation: self.assimilation,
        };
        let model = self.model.clone();
        // Only rayon's threads are set up for a GPU.
        Ok(tokio::task::spawn_blocking(move || rayon::scope(|_| chunk.forecast(&model))))
    }

    /// A replay leaves the warm states as they are, for the next live run.
    pub(super) async fn finish_chunk(
        &self,
        chunk: JoinHandle<Result<ChunkOutput>>,
        kind: RunKind,
    ) -> Result<Vec<Unassessed>> {
        let ChunkOutput { forecasts, warm_states } = chunk.await.map_err(std::io::Error::from)??;
        if kind == RunKind::Live
            && !warm_states.is_empty()
            && let Err(error) = self.store.put_warm_states(warm_states).await
        {
            self.progress.warn(format_args!(
                "the river model's states could not be kept, so the next run will be slower: {error}"
            ));
        }
        Ok(forecasts)
    }
}
