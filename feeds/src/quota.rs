//! Keeping within each service's quota, from one command to the next.

use std::collections::BTreeMap;

use gauges::named;
use serde::{Deserialize, Serialize};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 86_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Service {
    Usgs,
    Nldi,
    Ea,
    Hubeau,
    OpenMeteo,
}
named!(Service { Usgs => "the USGS", Nldi => "the USGS's NLDI", Ea => "the Environment Agency", Hubeau => "Hub'Eau", OpenMeteo => "Open-Meteo" });

impl Service {
    /// From the environment.
    pub(crate) fn key(self) -> Option<String> {
        let variable = match self {
            Self::Usgs => "USGS_API_KEY",
            Self::OpenMeteo => "OPEN_METEO_API_KEY",
            _ => return None,
        };
        std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    /// So many calls in so many seconds. The others publish none, and answer 429 when asked too often.
    pub(crate) fn limits(self) -> &'static [(f64, i64)] {
        match (self, self.key().is_some()) {
            (Self::OpenMeteo, false) => &[(600.0, MINUTE), (5000.0, HOUR), (10_000.0, DAY)],
            (Self::Usgs, false) => &[(50.0, HOUR)],
            (Self::Usgs, true) => &[(1000.0, HOUR)],
            _ => &[],
        }
    }
}

/// What a request takes of the quota.
#[derive(Clone, Copy)]
pub struct Cost {
    pub calls: f64,
    /// The share of the hour's and the day's quota that it may fill. What can wait leaves room for what cannot.
    pub share: f64,
}

impl Cost {
    pub const ONE: Self = Self { calls: 1.0, share: 1.0 };
}

/// Times are seconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<Service, Usage>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Usage {
    /// When, and how many.
    calls: Vec<(i64, f64)>,
    refused_until: i64,
}

impl Ledger {
    pub(crate) fn spend(&mut self, service: Service, now: i64, calls: f64) {
        let made = &mut self.0.entry(service).or_default().calls;
        made.retain(|(time, _)| now - time < DAY);
        match made.last_mut() {
            Some(last) if last.0 == now => last.1 += calls,
            _ => made.push((now, calls)),
        }
    }

    /// What was noted while the clock was ahead would hold every fetch back until that date.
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
    fn a_clock_that_was_ahead_holds_no_fetch_back() {
        let (mut ledger, service) = (Ledger::default(), Service::OpenMeteo);
        ledger.spend(service, 90 * DAY, 20_000.0);
        ledger.refuse(service, 91 * DAY);
        ledger.forget_future(DAY);
        assert_eq!(ledger.free_at(service, &[(10_000.0, DAY)], Cost::ONE), 0);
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
