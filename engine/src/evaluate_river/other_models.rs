//! The other models that an evaluation scores beside floodcast.

use std::path::PathBuf;

use formats::{Document, OtherModel};
use gauges::{MAX_HORIZON_DAYS, Period, add_days};
use learn::Progress;
use store::Store;

use super::EvaluateRiverError;
use crate::{Result, ensure, pipeline::Scope};

/// Both lists have one entry for each model.
#[derive(Default)]
pub(crate) struct OtherModels {
    pub names: Vec<String>,
    pub flows: Vec<OtherModel>,
}

impl OtherModels {
    /// Each file comes with its model's name.
    pub fn read(files: &[(String, PathBuf)], scope: &Scope, progress: &Progress) -> Result<Self> {
        let mut all = Self::default();
        for (name, path) in files {
            ensure!(!all.names.contains(name), EvaluateRiverError::RepeatedModelName);
            let flows = OtherModel::read(Document::open(path)?, scope.gauges)?;
            flows.warning.iter().for_each(|warning| progress.warn(warning));
            all.names.push(name.clone());
            all.flows.push(flows);
        }
        Ok(all)
    }

    /// Adds the project's stored models that have flows in the scope. A file replaces a stored model of its name.
    pub async fn with_stored(mut self, store: &Store, scope: &Scope<'_>) -> Result<Self> {
        let (files, from) = (self.names.len(), add_days(scope.period.from, -(MAX_HORIZON_DAYS as i64)));
        for gauge in scope.gauges {
            for (name, flows) in store.other_flows(&gauge.id, Period { from, ..scope.period }).await? {
                for &lead_days in scope.leads {
                    let mean_m3s = flows.mean_m3s(lead_days).within(&[scope.period]);
                    let index =
                        self.names.iter().position(|known| *known == name).unwrap_or(self.names.len());
                    if mean_m3s.count() == 0 || index < files {
                        continue;
                    }
                    if index == self.names.len() {
                        self.names.push(name.clone());
                        self.flows.push(OtherModel::default());
                    }
                    self.flows[index].insert(&gauge.id, lead_days, mean_m3s);
                }
            }
        }
        Ok(self)
    }
}
