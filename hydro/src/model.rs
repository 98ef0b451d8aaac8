//! A trained river model and its file.

use std::collections::BTreeMap;

use gauges::{Climate, Gauge, Period, Record};
use learn::{ModelFile, Report, Result, Weights};
use serde::{Deserialize, Serialize};

use crate::{
    inputs::Inputs,
    network::{Config, Network},
};

const KIND: &str = "river";
const KM_PER_DEGREE: f32 = 111.2;
/// How far apart two data sets may place the same gauge: with any id, and with the same id.
const SAME_PLACE_KM: f32 = 2.0;
const SAME_ID_KM: f32 = 100.0;
const MAX_AREA_RATIO: f32 = 1.25;

/// The model's metadata: everything in its file except the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub config: Config,
    pub(crate) inputs: Inputs,
    /// The forcing sources of the training, in order of preference. A portable model has none.
    #[serde(default)]
    pub(crate) drivers: Vec<String>,
    #[serde(flatten)]
    pub data: TrainingData,
    /// For a fine-tuned model, the data of the earlier trainings, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_data: Vec<TrainingData>,
    /// The training report of the last network.
    pub training: Report,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainingData {
    /// The days whose flows were used for training or for model selection.
    pub periods: Vec<Period>,
    /// The ids of the training gauges, sorted.
    pub gauges: Vec<String>,
    /// The place of each gauge. Empty if the model file does not record places.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
}

/// Longitude, latitude and area in km².
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Place(f32, f32, f32);

impl Place {
    pub fn of(gauge: &Gauge) -> Self {
        Self(gauge.lon as f32, gauge.lat as f32, gauge.area_km2 as f32)
    }

    fn is_near(self, other: Self, distance_km: f32) -> bool {
        let north_km = KM_PER_DEGREE * (self.1 - other.1);
        north_km.abs() <= distance_km
            && north_km.hypot(KM_PER_DEGREE * (self.0 - other.0) * self.1.to_radians().cos()) <= distance_km
    }

    fn has_similar_area(self, other: Self) -> bool {
        (self.2 / other.2).max(other.2 / self.2) <= MAX_AREA_RATIO
    }
}

impl TrainingData {
    /// Matches by place and area too: data sets can give one gauge different ids, or two gauges the same id.
    fn has(&self, gauge: &Gauge) -> bool {
        let gauge_place = Place::of(gauge);
        let by_id = self.gauges.binary_search(&gauge.id).is_ok_and(|index| {
            self.places.get(index).is_none_or(|place| {
                place.is_near(gauge_place, SAME_ID_KM) || place.has_similar_area(gauge_place)
            })
        });
        by_id
            || self
                .places
                .iter()
                .any(|place| place.is_near(gauge_place, SAME_PLACE_KM) && place.has_similar_area(gauge_place))
    }
}

impl Card {
    pub fn all_data(&self) -> impl Iterator<Item = &TrainingData> {
        [&self.data].into_iter().chain(&self.earlier_data)
    }

    /// The data of each training that included this gauge, the latest first.
    pub fn data_of(&self, gauge: &Gauge) -> impl Iterator<Item = &TrainingData> {
        self.all_data().filter(|data| data.has(gauge))
    }

    /// Fills in missing places, for each training whose gauges are exactly the keys of `places`.
    pub fn fill_places(&mut self, places: &BTreeMap<String, Place>) {
        for data in [&mut self.data].into_iter().chain(&mut self.earlier_data) {
            if data.places.is_empty() && data.gauges.iter().eq(places.keys()) {
                data.places = places.values().copied().collect();
            }
        }
    }

    /// Whether both models have the same inputs and training data, so that they can form one ensemble.
    pub(crate) fn is_compatible(&self, other: &Self) -> bool {
        let shared = |card: &Self| {
            let data: Vec<_> = card.all_data().map(|data| (&data.periods, &data.gauges)).collect();
            serde_json::json!([card.inputs, card.drivers, data])
        };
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

/// The prefix of a network's weight names in the model file.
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
    may_adapt: bool,
    /// If there are any, the model reads only these weather sources.
    only_sources: Vec<String>,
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
            may_adapt: true,
            only_sources: Vec::new(),
        })
    }

    /// Combines the models' networks into one ensemble, and returns its file.
    pub fn encode_ensemble(first: &Self, others: &[Self]) -> Result<Vec<u8>> {
        if !others.iter().all(|other| other.card.is_compatible(&first.card)) {
            return Err(learn::Error::Data(
                "the models have other gauges, days or inputs than each other".into(),
            ));
        }
        first.card.encode(
            &[first].into_iter().chain(others).flat_map(|model| model.weights.clone()).collect::<Vec<_>>(),
        )
    }

    /// Restricts the model to precipitation, mean temperature, the area and readings. That changes its flows,
    /// so it gets another hash, and with it separate thresholds and scores.
    pub fn with_basic_inputs(self) -> Self {
        Self { hash: format!("{}-basic", self.hash), reads_basic_inputs: true, ..self }
    }

    /// Stops the model adapting to flow records. Like [`Self::with_basic_inputs`], it changes the hash.
    pub fn without_adaptation(self) -> Self {
        Self { hash: format!("{}-unadapted", self.hash), may_adapt: false, ..self }
    }

    /// Restricts the model to these sources of past weather, the main one first. This too changes the hash.
    pub fn with_sources(self, names: &[String]) -> Self {
        Self { hash: format!("{}-{}", self.hash, names.join("+")), only_sources: names.into(), ..self }
    }

    /// The main source that the user asked for.
    pub(crate) fn chosen_source<'a>(&'a self, record: &'a Record) -> Option<&'a str> {
        self.only_sources.first().or(record.gauge.station.weather_source.as_ref()).map(String::as_str)
    }

    pub(crate) fn may_read(&self, source: &str) -> bool {
        self.only_sources.is_empty() || self.only_sources.iter().any(|name| name == source)
    }

    /// Whether the model reads unnamed rain sources, and can do without a temperature.
    pub fn reads_any_rain(&self) -> bool {
        self.card.inputs.reads_any_rain
    }

    pub fn adapts(&self) -> bool {
        self.reads_any_rain() && self.may_adapt && !self.reads_basic_inputs
    }

    /// Whether the model allows for the errors of a single forecast itself, given its correlations.
    pub fn knows_forecast_errors(&self) -> bool {
        self.card.inputs.is_format_2()
    }

    /// The leads that the model was trained on.
    pub fn horizon_days(&self) -> usize {
        self.card.inputs.horizon_days()
    }

    /// The sources of weather forecasts whose errors the model has learned.
    pub fn archives(&self) -> &[String] {
        &self.card.inputs.archives
    }

    /// The names of the user's own daily inputs that the model was trained on.
    pub fn own_inputs(&self) -> impl Iterator<Item = &str> {
        self.card.inputs.own_series.keys().map(String::as_str)
    }

    /// The attributes of one set that the model was trained on, each as `set.name`.
    pub fn attributes(&self, set: &str) -> impl Iterator<Item = &str> {
        let sets = self.card.inputs.attribute_sets.iter().filter(move |own| own.name == set);
        sets.flat_map(|own| own.inputs.keys().map(String::as_str))
    }

    /// The gauge's forcing source: the one set for it, else one used in training, else the longest.
    pub fn weather_source<'a>(&self, record: &'a Record) -> Option<&'a str> {
        let available = record.weather_sources();
        let mut wanted =
            self.only_sources.iter().chain(&record.gauge.station.weather_source).chain(&self.card.drivers);
        wanted.find_map(|name| available.iter().find(|&source| source == name)).or(available.first()).copied()
    }

    /// The climate indices: over the training periods for a training gauge, else over the whole record.
    pub fn climate(&self, record: &Record, source: &str) -> Option<Climate> {
        let (rain, temperature) = record.weather(source)?;
        let known = self
            .card
            .data_of(&record.gauge)
            .next()
            .map(|data| Climate::fit(&rain.within(&data.periods), temperature));
        known.flatten().or_else(|| Climate::fit(rain, temperature))
    }

    /// Whether the model is specialised to its training basins (not portable), and this is not one of them.
    pub(crate) fn is_unseen_basin(&self, gauge: &Gauge) -> bool {
        !self.card.inputs.is_portable() && self.card.data_of(gauge).next().is_none()
    }

    pub fn is_outside_training(&self, gauge: &Gauge, climate: &Climate) -> bool {
        self.card.inputs.is_outside_training(gauge, climate)
    }
}
