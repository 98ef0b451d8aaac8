//! A trained river model and its file.

use gauges::{Climate, Gauge, Period, Record};
use learn::{ModelFile, Report, Result};
use serde::{Deserialize, Serialize};

use crate::{
    inputs::Inputs,
    network::{Config, Network},
};

pub(crate) const KIND: &str = "river";

/// Everything in the model file but the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub config: Config,
    pub(crate) inputs: Inputs,
    /// The days whose flows the model learned from.
    pub periods: Vec<Period>,
    /// Their ids, sorted.
    pub gauges: Vec<String>,
    pub training: Report,
}

pub struct RiverModel {
    pub card: Card,
    pub hash: String,
    pub(crate) network: Network,
}

impl RiverModel {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ModelFile::<Card> { card, mut weights, hash } = ModelFile::decode(KIND, bytes)?;
        Ok(Self { network: Network::new(card.config, &card.inputs, &mut weights)?, card, hash })
    }

    pub fn was_trained_on(&self, gauge: &Gauge) -> bool {
        self.card.gauges.binary_search(&gauge.id).is_ok()
    }

    /// The source that drives this gauge: the first that the model knows by name, else the longest.
    pub fn weather_source<'a>(&self, record: &'a Record) -> Option<&'a str> {
        let available = record.weather_sources();
        let mut named = self.card.inputs.sources.iter();
        let named = named.find_map(|group| available.iter().find(|&&source| source == group.name));
        named.or(available.first()).copied()
    }

    /// A training gauge keeps the climate that the model knows it by; others use their whole record.
    pub fn climate(&self, record: &Record, source: &str) -> Option<Climate> {
        let (rain, heat) = record.weather(source)?;
        let known =
            self.was_trained_on(&record.gauge).then(|| Climate::fit(&rain.within(&self.card.periods), heat));
        known.flatten().or_else(|| Climate::fit(rain, heat))
    }

    pub fn is_outside_training(&self, gauge: &Gauge, climate: &Climate) -> bool {
        self.card.inputs.is_outside_training(gauge, climate)
    }
}
