//! The cells and fields that a model covers, their climate, and their scaling.
//!
//! A network sees a *state*. Smooth fields are anomalies from the seasonal cycle, in standard deviations.
//! Rain is a *wetness* w ≥ 0, where w(0.4 + 0.6w) is the amount in standard deviations.

use candle_core::Tensor;
use gauges::{Date, Field, Period, Variable, add_days};
use learn::{Error, Progress, Result, Weights, device};
use serde::{Deserialize, Serialize};

use crate::{
    Archive, Layout,
    seasons::{SeasonSums, Seasons, TERMS, harmonics},
};

/// The limit on cells × fields.
pub const MAX_VALUES_PER_DAY: usize = 2_000_000;
/// A cell needs this many days of a field to fit its seasonal cycle.
const MIN_DAYS: usize = 365;
/// A member's rain is capped at this many times the cell's wettest training day.
const MAX_RAIN_FACTOR: f32 = 3.0;
/// Smooth fields are clamped to this many standard deviations, so that no roll-out can diverge.
const MAX_ANOMALY: f32 = 8.0;
const RAIN_CURVE: [f32; 2] = [0.4, 0.6];
const SCALES: &str = "domain/scales";
const SCALE_WIDTH: usize = TERMS + 4;

/// The climate of one field in one cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub seasons: Seasons,
    /// The standard deviation of the anomalies. NaN for a field that the cell lacks, such as soil at sea.
    pub std: f32,
    /// The correlation from one day to the next.
    pub persistence: f32,
    pub lowest: f32,
    pub highest: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Domain {
    pub source: String,
    pub layout: Layout,
    pub fields: Vec<Field>,
    /// The periods that the climate was fitted on.
    pub periods: Vec<Period>,
    /// `[cells, fields]`. A model file stores the scales as a tensor, not in its header.
    #[serde(skip)]
    pub(crate) scales: Vec<Scale>,
}

fn wetness(amount: f32) -> f32 {
    let [linear, square] = RAIN_CURVE;
    ((linear * linear + 4.0 * square * amount).sqrt() - linear) / (2.0 * square)
}

impl Domain {
    /// Fits the climate on the archive's days within the periods.
    pub fn fit(archive: &Archive, periods: &[Period], progress: &Progress) -> Result<Self> {
        let periods: Vec<Period> =
            periods.iter().filter_map(|period| period.overlap(archive.days.period())).collect();
        let dates: Vec<Date> = periods.iter().flat_map(|period| period.days()).collect();
        let (width, task) = (
            archive.layout.cells() * archive.fields.len(),
            progress.task("reading the climate", 2 * dates.len()),
        );
        let mut sums = vec![SeasonSums::default(); width];
        for &date in &dates {
            let terms = harmonics(date);
            for (sum, value) in
                sums.iter_mut().zip(archive.days.get(date)?).filter(|(_, value)| !value.is_nan())
            {
                sum.add(&terms, value);
            }
            task.advance(1)?;
        }
        let start = |sum: &SeasonSums| Scale {
            seasons: sum.solve(),
            std: f32::NAN,
            persistence: 0.0,
            lowest: f32::MAX,
            highest: f32::MIN,
        };
        let mut scales: Vec<Scale> = sums.iter().map(start).collect();

        // The sums of squared anomalies, and of each anomaly times the previous day's.
        let (mut products, mut before) = (vec![[0.0_f64; 2]; width], vec![0.0; width]);
        for &date in &dates {
            let (terms, follows) = (harmonics(date), dates.binary_search(&add_days(date, -1)).is_ok());
            for (index, value) in archive.days.get(date)?.into_iter().enumerate() {
                let scale = &mut scales[index];
                let anomaly = if value.is_nan() { 0.0 } else { f64::from(value - scale.seasons.at(&terms)) };
                let last = std::mem::replace(&mut before[index], anomaly) * f64::from(follows);
                products[index] =
                    [products[index][0] + anomaly * anomaly, products[index][1] + anomaly * last];
                (scale.lowest, scale.highest) = (scale.lowest.min(value), scale.highest.max(value));
            }
            task.advance(1)?;
        }
        for (index, field) in archive.fields.iter().enumerate() {
            let known =
                || (index..width).step_by(archive.fields.len()).filter(|&each| sums[each].days() >= MIN_DAYS);
            let std = |each: usize| (products[each][0] / sums[each].days() as f64).sqrt() as f32;
            let Some(widest) = known().map(std).reduce(f32::max) else {
                return Err(Error::Data(format!(
                    "no place has {MIN_DAYS} days of {} from {:?} in the training period",
                    field.name, archive.source
                )));
            };
            for each in known() {
                // A floor, so that rounding errors are not magnified where a field hardly varies.
                scales[each].std =
                    std(each).max(0.01 * widest).max(1e-4 * scales[each].highest.abs()).max(1e-20);
                scales[each].persistence =
                    (products[each][1] / products[each][0].max(f64::MIN_POSITIVE)).clamp(0.0, 0.999) as f32;
            }
        }
        Ok(Self {
            source: archive.source.clone(),
            layout: archive.layout.clone(),
            fields: archive.fields.clone(),
            periods,
            scales,
        })
    }

    fn scale_values(&self) -> impl Iterator<Item = f32> {
        self.scales.iter().flat_map(|scale| {
            scale.seasons.0.into_iter().chain([scale.std, scale.persistence, scale.lowest, scale.highest])
        })
    }

    /// A hash of the fitted climate, which identifies the training data.
    pub(crate) fn hash(&self) -> String {
        learn::file_hash(&self.scale_values().flat_map(f32::to_le_bytes).collect::<Vec<_>>())
    }

    pub(crate) fn save_scales(&self, weights: Weights) -> Result<Weights> {
        Ok(weights.with(SCALES, Tensor::from_iter(self.scale_values(), device())?))
    }

    pub(crate) fn load_scales(&mut self, weights: &mut Weights) -> Result<()> {
        let count = self.layout.cells() * self.fields.len();
        let values = weights.get(SCALES, &[count * SCALE_WIDTH], 0.0, |_| 0.0)?.to_vec1::<f32>()?;
        let scale = |&[seasons @ .., std, persistence, lowest, highest]: &[f32; SCALE_WIDTH]| Scale {
            seasons: Seasons(seasons),
            std,
            persistence,
            lowest,
            highest,
        };
        self.scales = values.as_chunks().0.iter().map(scale).collect();
        Ok(())
    }

    pub fn field_of(&self, variable: Variable) -> Option<usize> {
        self.fields.iter().position(|field| field.variable == Some(variable))
    }

    /// The standard deviation of a field's anomalies, averaged over the cells.
    pub fn mean_anomaly_std(&self, field: usize) -> f32 {
        gauges::Moments::of(self.scales.iter().skip(field).step_by(self.fields.len()).map(|scale| scale.std))
            .mean
    }

    pub fn is_training_day(&self, date: Date) -> bool {
        self.periods.iter().any(|period| period.contains(date))
    }

    /// Each scale, and whether its field is precipitation.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&Scale, bool)> + Clone {
        let rain = self.field_of(Variable::Precipitation);
        self.scales.iter().zip((0..self.fields.len()).map(move |field| Some(field) == rain).cycle())
    }

    /// The seasonal mean weather on that day of the year, `[cells, fields]`.
    pub fn climatology(&self, date: Date) -> Vec<f32> {
        let terms = harmonics(date);
        let seasonal_mean = |(scale, is_rain): (&Scale, bool)| {
            scale.seasons.at(&terms).max(if is_rain { 0.0 } else { f32::MIN }) + 0.0 * scale.std
        };
        self.each().map(seasonal_mean).collect()
    }

    /// Converts a day's weather to its state, both `[cells, fields]`.
    pub(crate) fn state(&self, weather: &[f32], date: Date) -> Vec<f32> {
        let terms = harmonics(date);
        let scaled = |((scale, is_rain), value): ((&Scale, bool), &f32)| {
            if is_rain {
                wetness(value / scale.std)
            } else {
                ((value - scale.seasons.at(&terms)) / scale.std).clamp(-MAX_ANOMALY, MAX_ANOMALY)
            }
        };
        self.each().zip(weather).map(scaled).collect()
    }

    /// Converts a state to weather: the inverse of [`Domain::state`].
    pub(crate) fn weather<'a>(&'a self, state: &'a [f32], date: Date) -> impl Iterator<Item = f32> + 'a {
        let terms = harmonics(date);
        self.each().zip(state).map(move |((scale, is_rain), &value)| {
            if is_rain {
                scale.std * value * (RAIN_CURVE[0] + RAIN_CURVE[1] * value)
            } else {
                scale.seasons.at(&terms) + scale.std * value
            }
        })
    }

    /// `[cells, fields]`, with zero for a field that the cell lacks.
    pub(crate) fn tensor(&self, value: impl Fn(&Scale, bool) -> f32) -> candle_core::Result<Tensor> {
        let values =
            self.each().map(|(scale, is_rain)| if scale.std.is_nan() { 0.0 } else { value(scale, is_rain) });
        Tensor::from_iter(values, device())?.reshape(((), self.fields.len()))
    }

    /// The lower and upper bounds of a state.
    pub(crate) fn bounds(&self) -> candle_core::Result<[Tensor; 2]> {
        let upper = |scale: &Scale, is_rain| {
            if is_rain { wetness(MAX_RAIN_FACTOR * scale.highest / scale.std) } else { MAX_ANOMALY }
        };
        Ok([self.tensor(|_, is_rain| if is_rain { 0.0 } else { -MAX_ANOMALY })?, self.tensor(upper)?])
    }

    /// Coefficients `[a, b]` such that state × (a + b × state) is linear in the weather, even for rain.
    pub(crate) fn curve(&self) -> candle_core::Result<[Tensor; 2]> {
        let term = |power: usize| {
            self.tensor(|_, is_rain| if is_rain { RAIN_CURVE[power] } else { [1.0, 0.0][power] })
        };
        Ok([term(0)?, term(1)?])
    }

    /// For each cell: the season's sine and cosine, and the seasonal mean rain and temperature, scaled.
    pub(crate) fn season(&self, date: Date) -> impl Iterator<Item = [f32; SEASON_WIDTH]> {
        let terms = harmonics(date);
        let [rain, temperature] = Variable::WEATHER.map(|variable| self.field_of(variable));
        self.scales.chunks(self.fields.len()).map(move |cell| {
            let known =
                |field: Option<usize>| field.map(|field| &cell[field]).filter(|scale| !scale.std.is_nan());
            let rain = known(rain).map_or(0.0, |scale| 6.0 * scale.seasons.at(&terms) / scale.std - 2.0);
            [
                terms[1],
                terms[2],
                rain,
                known(temperature).map_or(0.0, |scale| scale.seasons.at(&terms) / 10.0 - 1.0),
            ]
        })
    }
}

pub const SEASON_WIDTH: usize = 4;
