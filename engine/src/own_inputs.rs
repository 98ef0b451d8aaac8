//! Tells the user which of their own inputs a model reads, but does not find.

use std::collections::BTreeMap;

use formats::OWN_SET;
use gauges::{Period, Record, Variable};
use hydro::RiverModel;
use learn::Progress;
use wording::counted;

/// By input, the number of gauges that lack it.
#[derive(Default)]
pub struct MaskedInputs<'a>(BTreeMap<&'a str, usize>);

impl<'a> MaskedInputs<'a> {
    /// A gauge lacks a daily input if it has no value on any of these days.
    pub fn count(&mut self, model: &'a RiverModel, record: &Record, days: Period) {
        let has_values = |name| {
            record
                .series(name, Variable::OwnInput)
                .is_some_and(|series| days.days().any(|day| series.get(day).is_some()))
        };
        let attributes = model.attributes(OWN_SET).filter(|&key| !record.gauge.attributes.contains_key(key));
        for name in model.own_inputs().filter(|&name| !has_values(name)).chain(attributes) {
            *self.0.entry(name).or_default() += 1;
        }
    }

    pub fn warn(self, progress: &Progress) {
        for (name, gauges) in self.0 {
            progress.warn(format_args!("the river model was trained with the input {name}, which is missing at {}; the model runs without it there", counted(gauges, "gauge")));
        }
    }
}
