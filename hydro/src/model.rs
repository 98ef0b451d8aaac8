//! A trained river model and its file.

use gauges::{Climate, Gauge, Period, Record};
use learn::{ModelFile, Report, Result, Weights};
use serde::{Deserialize, Serialize};

use crate::{
    inputs::Inputs,
    network::{Config, Network},
};

const KIND: &str = "river";

/// Everything in the model file but the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub config: Config,
    pub(crate) inputs: Inputs,
    /// The sources that drove its training, in the order in which a gauge takes them. A portable model has none.
    #[serde(default)]
    pub(crate) drivers: Vec<String>,
    #[serde(flatten)]
    pub data: TrainingData,
    /// For a fine-tuned model, that of the trainings before, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_data: Vec<TrainingData>,
    /// That of the last network.
    pub training: Report,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainingData {
    /// The days whose flows the model learned from, or was chosen by.
    pub periods: Vec<Period>,
    /// Their ids, sorted.
    pub gauges: Vec<String>,
}

impl Card {
    pub fn all_data(&self) -> impl Iterator<Item = &TrainingData> {
        [&self.data].into_iter().chain(&self.earlier_data)
    }

    /// The trainings that had this gauge, the latest first.
    pub fn data_of(&self, gauge: &Gauge) -> impl Iterator<Item = &TrainingData> {
        self.all_data().filter(|data| data.gauges.binary_search(&gauge.id).is_ok())
    }

    /// Whether the networks of both can stand in one ensemble.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let shared =
            |card: &Self| serde_json::json!([card.inputs, card.drivers, card.data, card.earlier_data]);
        shared(self) == shared(other)
    }

    pub(crate) fn encode(&self, networks: &[Weights]) -> Result<Vec<u8>> {
        let all = networks
            .iter()
            .enumerate()
            .fold(Weights::default(), |all, (index, one)| all.with_part(&prefix(index), one));
        ModelFile::encode(KIND, self, &all)
    }
}

/// That of a network's weights in the file.
fn prefix(network: usize) -> String {
    if network == 0 { String::new() } else { format!("{network}/") }
}

/// One network, or an ensemble of them whose distributions are pooled.
pub struct RiverModel {
    pub card: Card,
    pub hash: String,
    pub(crate) networks: Vec<Network>,
    pub(crate) weights: Vec<Weights>,
    pub(crate) reads_basic_inputs: bool,
}

impl RiverModel {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ModelFile::<Card> { card, weights, hash } = ModelFile::decode(KIND, bytes)?;
        let parts = (0..usize::MAX).map(|index| (index, weights.part(&prefix(index))));
        let mut weights: Vec<Weights> =
            parts.take_while(|(index, part)| *index == 0 || !part.is_empty()).map(|(_, part)| part).collect();
        let networks =
            weights.iter_mut().map(|weights| Ok(Network::new(card.config, &card.inputs, weights)?));
        Ok(Self {
            networks: networks.collect::<Result<_>>()?,
            card,
            hash,
            weights,
            reads_basic_inputs: false,
        })
    }

    /// The file of one model with the networks of them all.
    pub fn joined(first: &Self, others: &[Self]) -> Result<Vec<u8>> {
        if !others.iter().all(|other| other.card.is_like(&first.card)) {
            return Err(learn::Error::Data(
                "the models have other gauges, days or inputs than each other".into(),
            ));
        }
        first.card.encode(
            &[first].into_iter().chain(others).flat_map(|model| model.weights.clone()).collect::<Vec<_>>(),
        )
    }

    /// The model as a basin with only precipitation, mean temperature and an area would find it.
    /// Its flows differ, so it goes by another hash and has thresholds and scores of its own.
    pub fn with_basic_inputs(self) -> Self {
        Self { hash: format!("{}-basic", self.hash), reads_basic_inputs: true, ..self }
    }

    /// The sources of weather forecasts whose errors it has learned.
    pub fn archives(&self) -> &[String] {
        &self.card.inputs.archives
    }

    /// The source that drives this gauge: its own choice, else as in training, else the longest.
    pub fn weather_source<'a>(&self, record: &'a Record) -> Option<&'a str> {
        let available = record.weather_sources();
        let mut wanted = record.gauge.station.weather_source.iter().chain(&self.card.drivers);
        wanted.find_map(|name| available.iter().find(|&source| source == name)).or(available.first()).copied()
    }

    /// A training gauge keeps the climate that the model knows it by; others use their whole record.
    pub fn climate(&self, record: &Record, source: &str) -> Option<Climate> {
        let (rain, heat) = record.weather(source)?;
        let known = self
            .card
            .data_of(&record.gauge)
            .next()
            .map(|data| Climate::fit(&rain.within(&data.periods), heat));
        known.flatten().or_else(|| Climate::fit(rain, heat))
    }

    /// Whether the model knows its own basins' biases by heart, and this is not one of them.
    pub(crate) fn is_stranger(&self, gauge: &Gauge) -> bool {
        !self.card.inputs.reads_further_weather && self.card.data_of(gauge).next().is_none()
    }

    pub fn is_outside_training(&self, gauge: &Gauge, climate: &Climate) -> bool {
        self.card.inputs.is_outside_training(gauge, climate)
    }
}
