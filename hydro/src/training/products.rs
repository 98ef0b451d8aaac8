//! Data augmentation for portable models: each sequence gets one to three of the basin's rain sources, changed in the
//! ways that real weather products differ.

use gauges::{
    Climate, Period, Series, Signatures, add_days, assumed_temperature_c, days_between, rain_statistics,
};
use learn::{Rng, normal};
use rand::{
    Rng as _,
    seq::{IndexedRandom, IteratorRandom, SliceRandom},
};

use super::SCORED_DAYS;
use crate::{
    Basin,
    inputs::{Inputs, RAIN_SOURCES},
    sequence::Sequence,
    source_statics::SourceStatics,
};

/// The probability of each further source after the one before it.
const FURTHER_SOURCE_PROBABILITY: f64 = 0.5;
const SHIFT_PROBABILITY: f64 = 0.3;
const NOISE_PROBABILITY: f64 = 0.25;
const NO_TEMPERATURE_PROBABILITY: f64 = 0.08;
const SIGNATURES_PROBABILITY: f64 = 0.6;
/// The statistics of a sequence come from this many days around a random day.
const WINDOW_DAYS: std::ops::Range<i64> = 1100..3700;

/// A weather source of a training basin.
pub struct Source<'a> {
    pub name: &'a str,
    pub period: Period,
    /// With the measured temperature and with the assumed one. `None` if the source has only rain.
    climates: Option<[Climate; 2]>,
}

impl<'a> Source<'a> {
    pub fn new(basin: &Basin<'a>, name: &'a str, periods: &[Period]) -> Option<Self> {
        let rain = basin.record.series(name, gauges::Variable::Precipitation)?;
        let (period, seen) = (rain.period()?, rain.within(periods));
        let climates = basin.record.weather(name).and_then(|(_, temperature)| {
            let assumed = assumed_temperature_c(basin.record.gauge.lat, period);
            Some([Climate::fit(&seen, temperature)?, Climate::fit(&seen, &assumed)?])
        });
        Some(Self { name, period, climates })
    }

    pub fn has_temperature(&self) -> bool {
        self.climates.is_some()
    }
}

/// A source with the changes that make it another product.
struct Product<'a> {
    source: &'a Source<'a>,
    factor: f32,
    /// The shares of a day's rain that come from the day before and from the day after.
    neighbours: [f32; 2],
    /// The standard deviation of the log of each day's error.
    noise: f32,
}

impl<'a> Product<'a> {
    fn unchanged(source: &'a Source<'a>) -> Self {
        Self { source, factor: 1.0, neighbours: [0.0; 2], noise: 0.0 }
    }

    fn changed(source: &'a Source<'a>, is_noisy: bool, rng: &mut Rng) -> Self {
        let shift: f32 = if rng.random_bool(SHIFT_PROBABILITY) { rng.random_range(-0.6..0.6) } else { 0.0 };
        let noise = if is_noisy { rng.random_range(0.2..0.6) } else { 0.0 };
        // A coarse product also spreads each storm over more days.
        let neighbours = [shift.max(0.0) + 0.2 * noise, (-shift).max(0.0) + 0.2 * noise];
        Self { source, factor: (0.07 * normal(rng)).exp(), neighbours, noise }
    }

    fn rain_mm(&self, basin: &Basin, days: Period, rng: &mut Rng) -> Vec<f32> {
        let wider = Period { from: add_days(days.from, -1), to: add_days(days.to, 1) };
        let mut error = 0.0;
        let day = |three: &[f32]| {
            let taken = |side: usize| {
                Some(self.neighbours[side] * (three[2 * side] - three[1])).filter(|mm| !mm.is_nan())
            };
            let mm = self.factor * (three[1] + taken(0).unwrap_or(0.0) + taken(1).unwrap_or(0.0));
            if self.noise == 0.0 || mm == 0.0 {
                return mm;
            }
            error = 0.5 * error + 0.866 * normal(rng);
            mm * (self.noise * error - self.noise * self.noise / 2.0).exp()
        };
        basin.record.rain_mm(self.source.name, wider).windows(3).map(day).collect()
    }
}

/// What a sequence's rain sources are drawn from.
pub struct Products<'a> {
    pub basin: &'a Basin<'a>,
    pub inputs: &'a Inputs,
    /// Those that cover the sequence, and the main one.
    pub sources: Vec<&'a Source<'a>>,
    pub main: &'a Source<'a>,
    pub periods: &'a [Period],
    pub days: Period,
}

impl<'a> Products<'a> {
    /// Gives the sequence its rain sources, and their statistics from the years around `centre`. Unless `changes` is
    /// set, the sources are used as they are. Returns an estimate of the true rain that is not the main source itself.
    pub fn apply(
        mut self,
        sequence: &mut Sequence,
        centre: gauges::Date,
        changes: bool,
        rng: &mut Rng,
    ) -> Vec<f32> {
        let independent = self
            .sources
            .iter()
            .filter(|source| source.name != self.main.name)
            .choose(rng)
            .unwrap_or(&self.main)
            .name;
        let products = self.draw(changes, rng);
        let (basin, gauge) = (self.basin, &self.basin.record.gauge);
        let mut rains =
            products.iter().map(|product| product.rain_mm(basin, self.days, rng)).collect::<Vec<_>>();
        sequence.weather.iter_mut().zip(rains.remove(0)).for_each(|(day, mm)| day.precipitation_mm = mm);
        sequence.further_rain = rains;

        let half = rng.random_range(WINDOW_DAYS) / 2;
        let window = Period { from: add_days(centre, -half), to: add_days(centre, half) };
        sequence.has_assumed_temperature |= changes && rng.random_bool(NO_TEMPERATURE_PROBABILITY);
        let temperature_c = if sequence.has_assumed_temperature {
            let assumed = assumed_temperature_c(gauge.lat, self.days).window(self.days);
            sequence
                .weather
                .iter_mut()
                .zip(assumed)
                .for_each(|(day, assumed_c)| day.temperature_c = assumed_c);
            assumed_temperature_c(gauge.lat, window).window(window)
        } else {
            basin
                .record
                .weather(self.main.name)
                .map_or(&Series::default(), |(_, series)| series)
                .window(window)
        };
        if let Some(climates) = &self.main.climates {
            let climate =
                climates[usize::from(sequence.has_assumed_temperature)].with_rain_times(products[0].factor);
            sequence.descriptors = self.inputs.scaled_descriptors(gauge, &climate);
        }

        let mut rains_mm: Vec<_> =
            products.iter().map(|product| product.rain_mm(basin, window, rng)).collect();
        for rain_mm in &mut rains_mm {
            window.without(self.periods).into_iter().for_each(|unseen| erase(rain_mm, window, unseen));
        }
        let m3s_per_mm = gauges::m3s_per_mm(gauge.area_km2) as f32;
        let mut runoff_mm: Vec<f32> =
            basin.discharge_m3s.window(window).iter().map(|flow| flow / m3s_per_mm).collect();
        // The signatures must not give away the flows that the sequence is scored on.
        erase(
            &mut runoff_mm,
            window,
            Period { from: add_days(self.days.from, SCORED_DAYS.start as i64), ..self.days },
        );
        let wanted = rng.random_bool(SIGNATURES_PROBABILITY);
        let signatures = wanted.then(|| Signatures::of(&runoff_mm, &rains_mm, &temperature_c)).flatten();
        let statistics = rains_mm.iter().map(|rain_mm| rain_statistics(rain_mm, &rains_mm[0]));
        sequence.source_statics = SourceStatics { rain: statistics.collect(), signatures };
        basin.record.rain_mm(independent, self.days).iter().map(|mm| mm * products[0].factor).collect()
    }

    /// The main source comes first. It can come again as a further source, if the two copies differ by noise.
    fn draw(&mut self, changes: bool, rng: &mut Rng) -> Vec<Product<'a>> {
        self.sources.retain(|source| source.name != self.main.name);
        self.sources.shuffle(rng);
        if !changes {
            return [self.main]
                .iter()
                .chain(&self.sources)
                .take(RAIN_SOURCES)
                .map(|source| Product::unchanged(source))
                .collect();
        }
        let mut products = vec![Product::changed(self.main, rng.random_bool(NOISE_PROBABILITY), rng)];
        while products.len() < RAIN_SOURCES && rng.random_bool(FURTHER_SOURCE_PROBABILITY) {
            let (source, is_noisy) = match self.sources.pop() {
                Some(source) => (source, rng.random_bool(NOISE_PROBABILITY)),
                None => (self.main, products.iter().any(|product| product.noise == 0.0)),
            };
            products.push(Product::changed(source, is_noisy, rng));
        }
        products
    }
}

/// A random one of the sources that have a temperature.
pub fn choose_main<'a>(sources: &[&'a Source<'a>], rng: &mut Rng) -> Option<&'a Source<'a>> {
    let complete: Vec<&Source> = sources.iter().copied().filter(|source| source.has_temperature()).collect();
    complete.choose(rng).copied()
}

/// Sets the `days` to NaN in `values`, which cover `window`.
fn erase(values: &mut [f32], window: Period, days: Period) {
    if let Some(days) = days.overlap(window) {
        values[days_between(window.from, days.from) as usize..][..days.len_days()].fill(f32::NAN);
    }
}
