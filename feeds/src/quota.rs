//! Tracks the use of each service's quota across commands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 86_400;
/// A limit that holds in any 31 days also holds in each calendar month.
const MONTH: i64 = 31 * DAY;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[strum(const_into_str)]
pub enum Service {
    #[strum(serialize = "the USGS")]
    Usgs,
    #[strum(serialize = "the USGS's NLDI")]
    Nldi,
    #[strum(serialize = "the Environment Agency")]
    Ea,
    #[strum(serialize = "Hub'Eau")]
    Hubeau,
    #[strum(serialize = "Open-Meteo")]
    OpenMeteo,
    #[strum(serialize = "ECMWF")]
    Ecmwf,
    #[strum(serialize = "NOAA's GEFS archive")]
    Gefs,
    #[strum(serialize = "NOAA's CPC archive")]
    Cpc,
    #[strum(serialize = "the CHIRPS archive")]
    Chirps,
    #[strum(serialize = "the HydroSHEDS server")]
    Hydrosheds,
    #[strum(serialize = "the BasinATLAS server")]
    BasinAtlas,
    #[strum(serialize = "JRC's server")]
    Jrc,
    #[strum(serialize = "the Copernicus DEM server")]
    CopernicusDem,
    #[strum(serialize = "the WorldPop server")]
    WorldPop,
}

impl Service {
    /// The API key, from an environment variable.
    pub(crate) fn key(self) -> Option<String> {
        let variable = match self {
            Self::Usgs => "USGS_API_KEY",
            Self::OpenMeteo => "OPEN_METEO_API_KEY",
            _ => return None,
        };
        std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    /// The rate limits, as (calls, seconds). The other services publish none, and answer 429 when overused.
    pub(crate) fn limits(self) -> &'static [(f64, i64)] {
        match (self, self.key().is_some()) {
            (Self::OpenMeteo, false) => {
                &[(600.0, MINUTE), (5000.0, HOUR), (10_000.0, DAY), (300_000.0, MONTH)]
            }
            (Self::Usgs, false) => &[(50.0, HOUR)],
            (Self::Usgs, true) => &[(1000.0, HOUR)],
            _ => &[],
        }
    }
}

/// How much of the quota a request uses.
#[derive(Clone, Copy)]
pub struct Cost {
    pub calls: f64,
    /// The share of the hourly, daily and monthly quota that it may fill. Below 1, room is left for urgent requests.
    pub share: f64,
}

impl Cost {
    pub const ONE: Self = Self { calls: 1.0, share: 1.0 };
}

/// The recent calls to each service. Times are seconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<Service, Usage>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Usage {
    /// The time and number of each batch of calls.
    calls: Vec<(i64, f64)>,
    refused_until: i64,
}

impl Ledger {
    pub(crate) fn spend(&mut self, service: Service, now: i64, calls: f64) {
        if service.limits().is_empty() {
            return;
        }
        let made = &mut self.0.entry(service).or_default().calls;
        made.retain(|(time, _)| now - time < MONTH);
        // Only the monthly limit counts older calls, so one entry for each day is enough.
        made.dedup_by(|later, first| {
            let is_merged = now - later.0 > DAY && later.0 / DAY == first.0 / DAY;
            if is_merged {
                *first = (later.0, first.1 + later.1);
            }
            is_merged
        });
        match made.last_mut() {
            Some(last) if last.0 == now => last.1 += calls,
            _ => made.push((now, calls)),
        }
    }

    /// Drops entries made while the system clock was ahead. They would block every fetch until that date.
    pub(crate) fn forget_future(&mut self, now: i64) {
        for usage in self.0.values_mut() {
            usage.calls.retain(|(time, _)| *time <= now + HOUR);
            if usage.refused_until > now + 2 * DAY {
                usage.refused_until = 0;
            }
        }
    }

    pub(crate) fn refuse(&mut self, service: Service, until: i64) {
        self.0.entry(service).or_default().refused_until = until;
    }

    /// The earliest time at which the request fits within every limit.
    pub(crate) fn free_at(&self, service: Service, limits: &[(f64, i64)], cost: Cost) -> i64 {
        let Some(Usage { calls, refused_until }) = self.0.get(&service) else { return 0 };
        let within = |&(limit, seconds): &(f64, i64)| {
            let mut room = limit * if seconds > MINUTE { cost.share } else { 1.0 } - cost.calls;
            let too_many = calls.iter().rfind(|(_, calls)| {
                room -= calls;
                room < 0.0
            });
            too_many.map_or(0, |(time, _)| time + seconds + 1)
        };
        limits.iter().map(within).fold(*refused_until, i64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_from_a_clock_that_was_ahead_do_not_block_fetches() {
        let (mut ledger, service) = (Ledger::default(), Service::OpenMeteo);
        ledger.spend(service, 90 * DAY, 20_000.0);
        ledger.refuse(service, 91 * DAY);
        ledger.forget_future(DAY);
        assert_eq!(ledger.free_at(service, &[(10_000.0, DAY)], Cost::ONE), 0);
    }

    #[test]
    fn a_month_of_full_days_spends_the_monthly_quota() {
        let (mut ledger, limits) = (Ledger::default(), [(10_000.0, DAY), (300_000.0, MONTH)]);
        for hour in (0..30).flat_map(|day| (0..10).map(move |hour| 24 * day + hour)) {
            ledger.spend(Service::OpenMeteo, hour * HOUR, 1000.0);
        }
        assert_eq!(ledger.free_at(Service::OpenMeteo, &limits, Cost::ONE), MONTH + 9 * HOUR + 1);
        assert!(ledger.0[&Service::OpenMeteo].calls.len() < 50);
    }

    #[test]
    fn history_waits_while_the_days_forecasts_still_fit() {
        let (mut ledger, limits) = (Ledger::default(), [(600.0, MINUTE), (5000.0, HOUR)]);
        for minute in 0..6 {
            ledger.spend(Service::OpenMeteo, 1000 + 100 * minute, 500.0);
        }
        let free_at = |calls, share| ledger.free_at(Service::OpenMeteo, &limits, Cost { calls, share });
        assert!(free_at(100.0, 1.0) <= 1500);
        assert_eq!(free_at(101.0, 1.0), 1500 + MINUTE + 1);
        assert_eq!(free_at(100.0, 0.6), 1000 + HOUR + 1);
    }
}
