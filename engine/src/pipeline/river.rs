//! Step "river model": turns checked records and weather members into flow distributions.

use std::collections::HashMap;

use gauges::{Calibration, Date, MissingInput, Period, Reading, Record, WarmState, add_days};
use hydro::{Basin, Flows, Request, RiverModel, hindcast_start};
use sha2::{Digest, Sha256};

use super::gauge_members::GaugeMembers;
use crate::Result;

/// What the river model is given for one gauge and one issue date.
pub struct RiverInput {
    /// An index into the [`Basins`].
    pub basin: usize,
    pub issue_date: Date,
    /// Set if the forecast uses readings. It is then compared with the thresholds of the real river.
    pub reading: Option<Reading>,
    pub weather: Result<RiverWeather, MissingInput>,
}

pub struct RiverWeather {
    /// Days of the last year without weather.
    pub gap_days: usize,
    /// With no members, the model gives only lead 0.
    pub future: GaugeMembers,
}

impl RiverInput {
    fn request(&self) -> Option<Request<'_>> {
        let GaugeMembers { members, archive, correlations, .. } = &self.weather.as_ref().ok()?.future;
        let Self { basin, issue_date, reading, .. } = *self;
        Some(Request {
            basin,
            issue_date,
            uses_readings: reading.is_some(),
            members,
            archive: *archive,
            correlations,
        })
    }
}

/// The gauges that the river model can run on.
pub struct Basins<'a> {
    all: Vec<Basin<'a>>,
    calibrations: Vec<&'a Calibration>,
    assimilation: bool,
}

impl<'a> Basins<'a> {
    /// Leaves out each gauge whose calibration found no usable weather.
    pub fn new(gauges: impl IntoIterator<Item = (&'a Record, &'a Calibration)>, assimilation: bool) -> Self {
        let basin = |(record, calibration): (_, &'a Calibration)| {
            let driver = calibration.driver.as_ref().ok()?;
            Some((Basin::of_driver(record, driver), calibration))
        };
        let (all, calibrations) = gauges.into_iter().filter_map(basin).unzip();
        Self { all, calibrations, assimilation }
    }

    pub fn past_source(&self, index: usize) -> &str {
        self.all[index].source
    }

    pub fn input(
        &self,
        index: usize,
        issue_date: Date,
        future: Result<GaugeMembers, MissingInput>,
    ) -> RiverInput {
        let basin = &self.all[index];
        let may_read = self.assimilation
            && self.calibrations[index].allows_readings(&basin.record.gauge.station, issue_date);
        RiverInput {
            basin: index,
            issue_date,
            reading: basin.latest_reading(issue_date).filter(|_| may_read),
            weather: future.and_then(|future| {
                Ok(RiverWeather { gap_days: basin.weather_gap_days(issue_date)?, future })
            }),
        }
    }

    /// The states are by gauge id.
    pub fn with_warm_states(mut self, states: &'a HashMap<String, WarmState>) -> Self {
        for basin in &mut self.all {
            basin.warm_state = states.get(&basin.record.gauge.id);
        }
        self
    }

    /// For each input: what `summarise` makes of its flows, or the default if it has no weather.
    pub fn predict<T: Default + Send>(
        &self,
        model: &RiverModel,
        inputs: &[RiverInput],
        summarise: impl Fn(&Flows) -> T + Sync,
    ) -> Result<Vec<T>> {
        let requests: Vec<Request> = inputs.iter().filter_map(RiverInput::request).collect();
        let mut flows = model.predict(&self.all, &requests, summarise)?.into_iter();
        Ok(inputs
            .iter()
            .map(|input| input.request().and_then(|_| flows.next()).unwrap_or_default())
            .collect())
    }

    /// A hash of everything about one gauge that the river model reads.
    pub fn hash(&self, input: &RiverInput) -> u64 {
        let Basin { record, climate, .. } = &self.all[input.basin];
        let read = Period { from: hindcast_start(input.issue_date), to: add_days(input.issue_date, -1) };
        let past =
            record.sources.values().flat_map(|source| source.values()).flat_map(|series| series.window(read));
        let future = input.weather.iter().flat_map(|weather| weather.future.members.iter().flatten());
        let statics = record
            .gauge
            .attributes
            .values()
            .copied()
            .chain(climate.indices)
            .chain([record.gauge.area_km2 as f32]);
        let values =
            statics.chain(past).chain(future.flat_map(|day| [day.precipitation_mm, day.temperature_c]));
        hash_of(values)
    }
}

pub fn hash_of(values: impl IntoIterator<Item = f32>) -> u64 {
    let mut bytes = Vec::new();
    values.into_iter().for_each(|value| bytes.push(value.to_le_bytes()));
    let digest = Sha256::digest(bytes.as_flattened());
    u64::from_le_bytes(std::array::from_fn(|byte| digest[byte]))
}
