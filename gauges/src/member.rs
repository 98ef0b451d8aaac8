//! Future weather at a gauge. The weather models produce it, and the river model reads it.

use std::collections::{BTreeMap, HashSet};

use crate::{ALERT_WINDOW_DAYS, MAX_HORIZON_DAYS, Variable};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DayWeather {
    pub precipitation_mm: f32,
    pub temperature_c: f32,
}

impl DayWeather {
    pub const MISSING: Self = Self { precipitation_mm: f32::NAN, temperature_c: f32::NAN };

    pub fn is_known(self) -> bool {
        self.precipitation_mm.is_finite() && self.temperature_c.is_finite()
    }

    /// `variable` must be one of [`Variable::WEATHER`].
    pub fn get(mut self, variable: Variable) -> f32 {
        *self.get_mut(variable)
    }

    pub fn get_mut(&mut self, variable: Variable) -> &mut f32 {
        if variable == Variable::Precipitation { &mut self.precipitation_mm } else { &mut self.temperature_c }
    }

    /// Fills missing values from `other`.
    pub fn or(self, other: Self) -> Self {
        let [precipitation_mm, temperature_c] =
            Variable::WEATHER.map(|own| if self.get(own).is_nan() { other } else { self }.get(own));
        Self { precipitation_mm, temperature_c }
    }
}

/// One possible course of the weather at one gauge: a value for each lead from 1. Its length is its horizon.
pub type Member = Vec<DayWeather>;

/// A weather service's members, by their numbers.
pub type Ensemble = BTreeMap<u32, Member>;

/// An ensemble is stored for up to this many days beyond the horizon, so that it can replace the next ones if they fail.
pub const ENSEMBLE_RESERVE_DAYS: usize = 2;

/// The `horizon_days` days that start `age_days` into a forecast. Days past its end are missing.
pub fn days_from(days: &[DayWeather], age_days: usize, horizon_days: usize) -> Member {
    (0..horizon_days).map(|day| days.get(age_days + day).copied().unwrap_or(DayWeather::MISSING)).collect()
}

/// How many days a member has before its first gap.
pub fn known_days(member: &[DayWeather]) -> usize {
    member.iter().take_while(|day| day.is_known()).count()
}

/// The members, starting `age_days` into the ensemble. Within the alert window, all are cut to the length that
/// half of them reach, and shorter ones are dropped. After the window, each has its own length.
pub fn ensemble_members(ensemble: &Ensemble, age_days: usize, horizon_days: usize) -> Vec<Member> {
    let mut members: Vec<Member> =
        ensemble.values().map(|days| days_from(days, age_days, horizon_days)).collect();
    members.retain(|member| known_days(member) > 0);
    let mut lengths: Vec<usize> = members.iter().map(|member| known_days(member)).collect();
    lengths.sort_unstable();
    let length = lengths.get(lengths.len() / 2).copied().unwrap_or(0).min(ALERT_WINDOW_DAYS);
    members.retain(|member| known_days(member) >= length);
    for member in &mut members {
        let end = if length < ALERT_WINDOW_DAYS { length } else { known_days(member) };
        member[end..].fill(DayWeather::MISSING);
    }
    members
}

/// Leaves out members that are copies of another in the alert window. Only dry members can have the same rain
/// by chance.
pub fn distinct_members(members: &[Member]) -> Vec<Member> {
    let mut seen: HashSet<Vec<[u32; 2]>> = HashSet::new();
    let is_new = |member: &&Member| {
        let week = || member.iter().take(ALERT_WINDOW_DAYS);
        let is_wet = week().any(|day| day.precipitation_mm > 1.0);
        let bits = |day: &DayWeather| {
            [day.precipitation_mm, if is_wet { 0.0 } else { day.temperature_c }].map(f32::to_bits)
        };
        seen.insert(week().map(bits).collect())
    };
    members.iter().filter(is_new).cloned().collect()
}

/// The mean of the members on each day up to the horizon.
pub fn ensemble_mean(ensemble: &Ensemble) -> Member {
    let stored_days = ensemble.values().map(Vec::len).max().unwrap_or(0);
    let mean_on = |day: usize| {
        let [precipitation_mm, temperature_c] = Variable::WEATHER.map(|variable| {
            let values = ensemble.values().filter_map(|days| Some(days.get(day)?.get(variable)));
            let known = values.filter(|value| !value.is_nan());
            known.clone().sum::<f32>() / known.count() as f32
        });
        DayWeather { precipitation_mm, temperature_c }
    };
    (0..stored_days.min(MAX_HORIZON_DAYS)).map(mean_on).collect()
}

/// For each day: the 10th percentile, the mean and the 90th percentile of the members' precipitation, to 0.1 mm.
pub fn rain_spread_mm(members: &[Member]) -> Vec<[f32; 3]> {
    let of_day = |day: usize| {
        let mut rain: Vec<f32> = members.iter().map(|member| member[day].precipitation_mm).collect();
        rain.sort_unstable_by(f32::total_cmp);
        let (tenth, mean) = (rain.len() / 10, rain.iter().sum::<f32>() / rain.len() as f32);
        mean.is_finite()
            .then(|| [rain[tenth], mean, rain[rain.len() - 1 - tenth]].map(|mm| (10.0 * mm).round() / 10.0))
    };
    (0..members.iter().map(Vec::len).min().unwrap_or(0)).map_while(of_day).collect()
}
