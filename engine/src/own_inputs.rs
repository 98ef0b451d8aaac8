//! Tells the user which of their own inputs a model reads, but does not find.

use std::collections::{BTreeMap, BTreeSet};

use gauges::{OWN_SET, Period, Record, Variable};
use hydro::RiverModel;
use learn::Progress;
use wording::counted;

/// By input, the ids of the gauges that lack it.
#[derive(Default)]
pub struct MaskedInputs(BTreeMap<String, BTreeSet<String>>);

impl MaskedInputs {
    /// A gauge lacks a daily input if it has no value on any of these days.
    pub fn count(&mut self, model: &RiverModel, record: &Record, days: Period) {
        let has_values = |name| {
            record
                .series(name, Variable::OwnInput)
                .is_some_and(|series| days.days().any(|day| series.get(day).is_some()))
        };
        let attributes = model.attributes(OWN_SET).filter(|&key| !record.gauge.attributes.contains_key(key));
        for name in model.own_inputs().filter(|&name| !has_values(name)).chain(attributes) {
            self.0.entry(name.into()).or_default().insert(record.gauge.id.clone());
        }
    }

    pub fn warn(self, progress: &Progress) {
        for (name, gauges) in self.0 {
            progress.warn(format_args!("the river model was trained with the input {name}, which is missing at {}; the model runs without it where and when it is missing", counted(gauges.len(), "gauge")));
        }
    }
}
