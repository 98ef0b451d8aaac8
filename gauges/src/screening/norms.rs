//! Typical values at a gauge. Each is a quantile or a median, so that faults in the record hardly affect it.

use serde::{Deserialize, Serialize};

use crate::{Climate, Record, Series, Station, Variable, m3s_per_mm};

/// A quantile needs this many values.
const MIN_VALUES: usize = 30;
/// The water balance needs this many days with both flow and weather.
const MIN_BALANCE_DAYS: usize = 365;
/// Snow that gauges miss, glaciers and groundwater from outside can give more runoff than measured rain, but not this much.
const MAX_RUNOFF_RATIO: f32 = 2.5;
/// The lowest plausible share of the runoff that the climate should give. Some chalk streams come close to it.
const MIN_SHARE_OF_EXPECTED_RUNOFF: f32 = 0.16;
/// In a drier climate than this, a river may lose nearly all its rain.
const MAX_CHECKED_ARIDITY: f32 = 1.05;
/// Defaults for a record that is too short to estimate these.
const DEFAULT_RECESSION: f32 = 0.1;
const DEFAULT_RISE: f32 = 10.0;
const DEFAULT_HEAVY_RAIN_MM: f32 = 70.0;

/// A figure is `None` where the record is too short for it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Norms {
    /// The flow that is exceeded on 99 % of days.
    pub low_flow_m3s: Option<f32>,
    /// The flow that is exceeded on half of the days.
    pub median_flow_m3s: Option<f32>,
    /// The flow that is exceeded on 1 % of days.
    pub high_flow_m3s: Option<f32>,
    /// The share of its flow that the river keeps after a day of fast recession.
    pub fastest_recession: f32,
    /// About the largest factor by which the flow rises in one day of an ordinary year.
    pub steepest_rise: f32,
    /// The longest run of equal readings in an ordinary year: up to the median flow, and above it.
    pub repeat_days: [f32; 2],
    /// About the wettest day of an ordinary year.
    pub heavy_rain_mm: f32,
    pub balance: Option<WaterBalance>,
}

/// Yearly means, over the days that have both flow and weather.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaterBalance {
    pub precipitation_mm: f32,
    pub runoff_mm: f32,
    pub potential_evaporation_mm: f32,
}

/// Never returns the largest or the smallest value, which may be a fault.
fn quantile(mut values: Vec<f32>, level: f32) -> Option<f32> {
    let count = Some(values.len()).filter(|&count| count >= MIN_VALUES)?;
    let rank = ((level * count as f32) as usize).clamp(1, count - 2);
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

impl Default for Norms {
    fn default() -> Self {
        Self::fit(&Record::default())
    }
}

impl Norms {
    /// The water balance, if it is impossible and the operator has not accepted it.
    pub fn impossible_balance(&self, station: &Station) -> Option<WaterBalance> {
        self.balance.filter(|balance| balance.is_impossible() && !station.accepts_balance)
    }

    pub fn fit(record: &Record) -> Self {
        let flow_m3s = record.discharge_m3s();
        let daily = flow_m3s.period().map_or_else(Vec::new, |period| flow_m3s.window(period));
        let [low_flow_m3s, median_flow_m3s, high_flow_m3s] =
            [0.01, 0.5, 0.99].map(|level| quantile(flow_m3s.values().collect(), level));
        let recessions = daily
            .array_windows()
            .filter(|[today, next]| Some(*today) > median_flow_m3s && next < today)
            .map(|[today, next]| next / today);
        let rises =
            daily.array_windows().map(|[today, next]| next / today).filter(|factor| factor.is_normal());
        let rains = record.sources.values().filter_map(|source| source.get(&Variable::Precipitation));
        let longest_rain = rains.max_by_key(|rain| rain.count());
        Self {
            low_flow_m3s,
            median_flow_m3s,
            high_flow_m3s,
            fastest_recession: quantile(recessions.collect(), 0.005).unwrap_or(DEFAULT_RECESSION).max(0.001),
            steepest_rise: quantile(rises.collect(), 0.997).unwrap_or(DEFAULT_RISE).max(2.0),
            repeat_days: [false, true]
                .map(|is_high| repeat_days(&daily, |flow| (Some(flow) > median_flow_m3s) == is_high)),
            heavy_rain_mm: longest_rain
                .filter(|rain| rain.count() >= 365)
                .and_then(|rain| quantile(rain.values().collect(), 0.997))
                .map_or(DEFAULT_HEAVY_RAIN_MM, |mm| mm.max(5.0)),
            balance: WaterBalance::of(record, &flow_m3s),
        }
    }
}

/// The median of each year's longest run of equal readings. Zeros are ignored, because a dry river repeats
/// them even with a working sensor.
fn repeat_days(daily_m3s: &[f32], counts: impl Fn(f32) -> bool) -> f32 {
    let longest_run = |year: &[f32]| {
        let runs = year.chunk_by(|a, b| a == b).filter(|run| run[0] > 0.0 && counts(run[0]));
        runs.map(<[f32]>::len).max()
    };
    let mut years: Vec<usize> = daily_m3s.chunks(365).filter_map(longest_run).collect();
    years.sort_unstable();
    years.get(years.len().saturating_sub(1) / 2).map_or(0.0, |&days| days as f32)
}

impl WaterBalance {
    fn of(record: &Record, flow_m3s: &Series) -> Option<Self> {
        let (rain, temperature) = record.weather(record.weather_sources().first()?)?;
        let period = flow_m3s.period()?;
        let [flows, rains, temperatures] = [flow_m3s, rain, temperature].map(|series| series.window(period));
        let days = flows
            .into_iter()
            .zip(rains)
            .zip(temperatures)
            .map(|((flow, rain), temperature)| [flow, rain, temperature]);
        let days: Vec<[f32; 3]> = days.filter(|day| day.iter().all(|value| !value.is_nan())).collect();
        // Cap the flows, so that one spike does not look like a wrong unit.
        let most_m3s = quantile(days.iter().map(|day| day[0]).collect(), 0.998)?;
        let yearly = |value: &dyn Fn(&[f32; 3]) -> f32| {
            (365.25 * days.iter().map(|day| f64::from(value(day))).sum::<f64>() / days.len() as f64) as f32
        };
        let balance = Self {
            runoff_mm: yearly(&|day| day[0].min(most_m3s)) / m3s_per_mm(record.gauge.area_km2) as f32,
            precipitation_mm: yearly(&|day| day[1]),
            potential_evaporation_mm: yearly(&|day| Climate::potential_evaporation_mm(day[2])),
        };
        (days.len() >= MIN_BALANCE_DAYS && balance.precipitation_mm > 0.0).then_some(balance)
    }

    pub fn runoff_ratio(self) -> f32 {
        self.runoff_mm / self.precipitation_mm
    }

    /// Whether the runoff is far above the precipitation, or far below what Schreiber's (1904) curve expects.
    pub fn is_impossible(self) -> bool {
        let aridity = self.potential_evaporation_mm / self.precipitation_mm;
        self.runoff_ratio() > MAX_RUNOFF_RATIO
            || aridity < MAX_CHECKED_ARIDITY
                && self.runoff_ratio() < MIN_SHARE_OF_EXPECTED_RUNOFF * (-aridity).exp()
    }
}
