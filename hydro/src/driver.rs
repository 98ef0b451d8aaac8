//! Chooses a gauge's weather sources, and adapts a portable model to the gauge's flow record.

use gauges::{
    Adaptation, Date, Driver, MIN_SIGNATURE_DAYS, MissingInput, Period, RainSource, Record, Series,
    Signatures, Variable, add_days, rain_statistics,
};
use learn::Result;
use rayon::prelude::*;

use crate::{Basin, Request, RiverModel, inputs::RAIN_SOURCES};

/// A further rain source must share this many days with the main one.
const MIN_SHARED_DAYS: usize = 365;
/// An adaptation is checked on the last third of the flow record, but on no more days than this.
const MAX_CHECKED_DAYS: usize = 5 * 365;

impl RiverModel {
    /// What the model reads for this gauge, before any adaptation.
    pub fn driver(&self, record: &Record) -> std::result::Result<Driver, MissingInput> {
        self.driver_with(record, self.weather_source(record).ok_or(MissingInput::NoWeather)?)
    }

    fn driver_with(&self, record: &Record, source: &str) -> std::result::Result<Driver, MissingInput> {
        let climate = self.climate(record, source).ok_or(MissingInput::ShortWeatherRecord)?;
        Ok(Driver {
            weather_source: source.to_owned(),
            outside_training: self.is_outside_training(&record.gauge, &climate),
            rain_sources: if self.reads_any_rain() { self.rain_sources(record, source) } else { Vec::new() },
            adaptation: None,
            temperature: None,
            climate,
        })
    }

    /// As [`Self::driver`], but the main source may be one without a temperature. The record then gets one.
    pub fn driver_of_any_rain(&self, record: &mut Record) -> std::result::Result<Driver, MissingInput> {
        self.prepare(record, None);
        let (own, rain_sources) = (self.driver(record), record.rain_sources());
        let chosen = self.chosen_source(record).filter(|name| rain_sources.contains(name));
        let is_usable =
            own.as_ref().is_ok_and(|driver| chosen.is_none_or(|name| name == driver.weather_source));
        let main = chosen.or(rain_sources.first().copied()).filter(|_| self.reads_any_rain() && !is_usable);
        let Some(main) = main.map(String::from) else { return own };
        let temperature = record.temperature_for(&main);
        record.use_temperature(&main, &temperature);
        Ok(Driver { temperature: Some(temperature), ..self.driver_with(record, &main)? })
    }

    /// Removes the weather that the model must not read, and adds the temperature that the driver names.
    pub fn prepare(&self, record: &mut Record, driver: Option<&Driver>) {
        for (_, all) in record.sources.iter_mut().filter(|(name, _)| !self.may_read(name)) {
            all.retain(|variable, _| !variable.is_weather());
        }
        if let Some(Driver { weather_source, temperature: Some(temperature), .. }) = driver {
            record.use_temperature(weather_source, temperature);
        }
    }

    /// The main source, and then the other sources of rain. Those that are still kept up come first, then the longest.
    fn rain_sources(&self, record: &Record, main: &str) -> Vec<RainSource> {
        let period = record.series(main, Variable::Precipitation).and_then(Series::period);
        let Some(period) = period else { return Vec::new() };
        let main_mm = record.rain_mm(main, period);
        let describe = |name: &String| {
            let own_mm = record.rain_mm(name, period);
            let shared_days =
                own_mm.iter().zip(&main_mm).filter(|(own, main)| !(*own + *main).is_nan()).count();
            let is_kept_up = own_mm.iter().rev().take(MIN_SHARED_DAYS).any(|mm| !mm.is_nan());
            let source = RainSource { name: name.clone(), statistics: rain_statistics(&own_mm, &main_mm) };
            (name == main || shared_days >= MIN_SHARED_DAYS)
                .then_some(((name == main, is_kept_up, shared_days), source))
        };
        let mut sources: Vec<_> = record.sources.keys().filter_map(describe).collect();
        sources.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        let count = if self.reads_basic_inputs { 1 } else { RAIN_SOURCES };
        sources.into_iter().take(count).map(|(_, source)| source).collect()
    }

    /// Gives each driver the signatures of its gauge's flow record, if they improve the simulation of years that they
    /// were not computed from. No flow of the `hidden` period is read.
    pub fn adapt(&self, gauges: &mut [(&Record, &mut Driver)], hidden: Option<Period>) -> Result<()> {
        if !self.adapts() {
            return Ok(());
        }
        let trial = |(index, (record, driver)): (usize, &(&Record, &mut Driver))| {
            let basin = Basin::of_driver(record, driver);
            let flow_m3s = basin.discharge_m3s.within(&basin.weather_period?.without(hidden.as_slice()));
            let days: Vec<(Date, f32)> = flow_m3s.days().collect();
            let (fitted, checked) = days.split_at(days.len() - MAX_CHECKED_DAYS.min(days.len() / 3));
            let adaptation = adaptation(record, driver, &Series::from_days(fitted))
                .filter(|_| checked.len() >= MIN_SIGNATURE_DAYS / 2)?;
            let checked = checked.iter().filter(|(day, _)| basin.weather_gap_days(add_days(*day, 1)).is_ok());
            Some(Trial { index, adaptation, checked: checked.copied().collect(), flow_m3s })
        };
        let trials: Vec<Trial> = gauges.par_iter().enumerate().filter_map(trial).collect();

        // Each gauge is simulated twice: without its adaptation, and with it.
        let (mut basins, mut requests, mut observed) = (Vec::new(), Vec::new(), Vec::new());
        for trial in &trials {
            let (record, driver) = &gauges[trial.index];
            for adaptation in [None, Some(&trial.adaptation)] {
                requests.extend(trial.checked.iter().map(|&(day, _)| Request::simulation(basins.len(), day)));
                observed.extend(trial.checked.iter().map(|&(_, flow_m3s)| flow_m3s));
                basins.push(Basin::of_driver(record, driver).with_adaptation(adaptation));
            }
        }
        let flows = self.predict(&basins, &requests, |flows| flows.daily[0].distribution())?;
        let mut crps_m3s = vec![0.0; basins.len()];
        for ((request, flow), observed_m3s) in requests.iter().zip(flows).zip(observed) {
            crps_m3s[request.basin] += flow.crps_m3s(observed_m3s);
        }
        for (trial, _) in trials.iter().zip(crps_m3s.chunks(2)).filter(|(_, crps)| crps[1] < crps[0]) {
            let (record, driver) = &mut gauges[trial.index];
            driver.adaptation = adaptation(record, driver, &trial.flow_m3s);
        }
        Ok(())
    }
}

/// An adaptation from the earlier part of a gauge's flows, with the later flows to check it on.
struct Trial {
    index: usize,
    adaptation: Adaptation,
    checked: Vec<(Date, f32)>,
    flow_m3s: Series,
}

fn adaptation(record: &Record, driver: &Driver, flow_m3s: &Series) -> Option<Adaptation> {
    let (period, m3s_per_mm) = (flow_m3s.period()?, gauges::m3s_per_mm(record.gauge.area_km2) as f32);
    let runoff_mm = flow_m3s.map(|flow| flow / m3s_per_mm).window(period);
    let rains_mm: Vec<_> =
        driver.rain_sources.iter().map(|source| record.rain_mm(&source.name, period)).collect();
    let temperature_c = record.weather(&driver.weather_source)?.1.window(period);
    Some(Adaptation { period, signatures: Signatures::of(&runoff_mm, &rains_mm, &temperature_c)? })
}
