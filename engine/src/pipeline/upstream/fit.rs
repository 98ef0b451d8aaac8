//! Finds each gauge's stored routing, or fits it again if its records have changed.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    time::{Duration, Instant},
};

use chrono::Datelike;
use gauges::{Date, ForecastDay, Gauge, MAX_HORIZON_DAYS, Period, RunKind, Series, add_days, new_year};
use hydro::routing::{Candidate, HYDROGRAPH_DAYS, Hydrograph, MIN_FIT_DAYS, Routing};
use serde::{Deserialize, Serialize};
use wording::counted;

use super::{LinkedGauge, Routings, ScreenedFlows, network::Network};
use crate::{
    ErrorKind, Result, ensure,
    models::calibration_key,
    pipeline::{Pipeline, reforecast::Issued, river::hash_of},
};

const FIT_YEARS: usize = 15;
const FIRST_YEARS: usize = 3;
/// A gauge without a reading for this long is taken to be closed, and the routing is fitted without it.
const CLOSED_DAYS: usize = 30;
/// A run fits no further routing after this time, because its warnings are waiting.
const RUN_BUDGET: Duration = Duration::from_mins(2);

/// By gauge id and year: the hydrograph of each issue date, with observed weather.
type Hydrographs = BTreeMap<(String, i32), Vec<(Date, Hydrograph)>>;

/// A gauge, and the gauges upstream that it could learn from.
struct NestedGauge<'a> {
    own: &'a LinkedGauge,
    candidates: Vec<&'a LinkedGauge>,
}

/// What the routings are for.
#[derive(Clone, Copy)]
pub(in crate::pipeline) enum Purpose {
    Run(RunKind, Date),
    Scoring(Period),
}

impl Purpose {
    /// Only the gauges that have readings in this period take part.
    fn open(self) -> Period {
        match self {
            Self::Run(_, issue_date) => Period::before(issue_date, CLOSED_DAYS),
            Self::Scoring(period) => period,
        }
    }

    /// The days that nothing may be learned from. They are whole years, so that similar jobs share one fit.
    fn hidden(self) -> Option<Period> {
        match self {
            Self::Run(RunKind::Live, _) => None,
            Self::Run(_, issue_date) => Some(Period { from: new_year(issue_date.year()), to: Date::MAX }),
            Self::Scoring(Period { from, to }) => {
                Some(Period::year(from.year()).hull(Period::year(to.year())))
            }
        }
    }
}

/// Both hashes cover which gauges take part.
#[derive(Serialize, Deserialize)]
struct StoredRouting {
    /// It changes when a record is replaced, such as after a wrong unit.
    first_years_hash: u64,
    /// It also changes when a record gains a year.
    all_years_hash: u64,
    routing: Routing,
}

impl Pipeline<'_> {
    /// For a run. Its forecasts must go out even if this step fails.
    pub(in crate::pipeline) fn unless_upstream_fails<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        outcome.or_else(|error| {
            ensure!(error.kind() != ErrorKind::Cancelled, error);
            self.progress.warn(format_args!("no forecast is corrected from upstream gauges: {error}"));
            Ok(T::default())
        })
    }

    pub(in crate::pipeline) async fn routings(&self, gauges: &[Gauge], purpose: Purpose) -> Result<Routings> {
        if !self.uses_upstream || gauges.is_empty() {
            return Ok(Routings::default());
        }
        let network = Network::of(self.store).await?;
        let nested: Vec<_> = gauges
            .iter()
            .map(|gauge| (gauge, network.upstream_of(&gauge.id)))
            .filter(|each| !each.1.is_empty())
            .collect();
        let ids =
            nested.iter().flat_map(|(gauge, upstream)| upstream.iter().chain([gauge])).map(|gauge| &gauge.id);
        let linked =
            self.linked(ids.filter_map(|id| network.gauges.get_key_value(id)).collect(), purpose).await?;

        let key = calibration_key(&self.model.hash, purpose.hidden());
        let (mut routings, mut outdated) = (BTreeMap::new(), Vec::new());
        for (gauge, upstream) in &nested {
            let candidates: Vec<&LinkedGauge> =
                upstream.iter().filter_map(|gauge| linked.get(&gauge.id)).collect();
            let Some(own) = linked.get(&gauge.id).filter(|_| !candidates.is_empty()) else { continue };
            let each = NestedGauge { own, candidates };
            let stored: Option<StoredRouting> =
                if self.refit { None } else { self.store.routing(&gauge.id, &key).await? };
            let stored = stored.filter(|stored| stored.first_years_hash == each.hash(FIRST_YEARS));
            if stored.as_ref().is_none_or(|stored| stored.all_years_hash != each.hash(usize::MAX)) {
                outdated.push(each);
            }
            // It is used until a run has the time to fit it again.
            routings.extend(stored.map(|stored| (gauge.id.clone(), stored.routing)));
        }
        routings.extend(self.fit_outdated(outdated, &network, &key, purpose.hidden()).await?);
        routings.retain(|_, routing: &mut Routing| routing.upstream().next().is_some());
        let outlets = linked.keys().map(|id| (id.clone(), network.outlet(id).to_owned())).collect();
        Ok(Routings { by_gauge: routings, linked, outlets })
    }

    async fn linked(
        &self,
        all: BTreeMap<&String, &Gauge>,
        purpose: Purpose,
    ) -> Result<BTreeMap<String, LinkedGauge>> {
        let mut gauges = Vec::new();
        for gauge in all.into_values() {
            if self.store.record(gauge, purpose.open()).await?.discharge_m3s().count() > 0 {
                gauges.push(gauge.clone());
            }
        }
        let calibrations = match purpose {
            Purpose::Scoring(period) => self.calibrate_for_scoring(&gauges, period).await?,
            Purpose::Run(_, issue_date) => self.calibrate(&gauges, issue_date).await?,
        };
        let entry = |(gauge, calibration): (Gauge, _)| (gauge.id.clone(), LinkedGauge { gauge, calibration });
        Ok(gauges.into_iter().zip(calibrations).map(entry).collect())
    }

    async fn fit_outdated(
        &self,
        mut all: Vec<NestedGauge<'_>>,
        network: &Network,
        key: &str,
        hidden: Option<Period>,
    ) -> Result<Vec<(String, Routing)>> {
        // Going down one river system at a time, most gauges are reforecast only once.
        all.sort_by_cached_key(|each| (network.outlet(&each.own.gauge.id), each.candidates.len()));
        let (task, started) =
            (self.progress.task("learning from upstream gauges", all.len()), Instant::now());
        let mut fitted = Vec::new();
        for system in all.chunk_by(|a, b| network.outlet(&a.own.gauge.id) == network.outlet(&b.own.gauge.id))
        {
            let mut known = Hydrographs::new();
            for each in system.iter().take_while(|_| hidden.is_some() || started.elapsed() < RUN_BUDGET) {
                let (id, routing) = (&each.own.gauge.id, self.fit_routing(each, hidden, &mut known).await?);
                let [first_years_hash, all_years_hash] =
                    [FIRST_YEARS, usize::MAX].map(|years| each.hash(years));
                let stored = StoredRouting { first_years_hash, all_years_hash, routing };
                self.store.put_routing(id, key, &stored).await?;
                fitted.push((id.clone(), stored.routing));
                task.advance(1)?;
            }
        }
        if fitted.len() < all.len() {
            let left = counted(all.len() - fitted.len(), "gauge");
            self.progress.note(format_args!("note: {left} will learn from upstream gauges in a later run"));
        }
        Ok(fitted)
    }

    async fn fit_routing(
        &self,
        NestedGauge { own, candidates, .. }: &NestedGauge<'_>,
        hidden: Option<Period>,
        known: &mut Hydrographs,
    ) -> Result<Routing> {
        // No forecast may read a hidden day, or be scored on one.
        let margin = |Period { from, to }| Period {
            from: add_days(from, -(MAX_HORIZON_DAYS as i64)),
            to: add_days(to, HYDROGRAPH_DAYS as i64),
        };
        let usable = Period::ALL.without(hidden.map(margin).as_slice());
        let observed_m3s =
            ScreenedFlows::load(self.store, own, Period::ALL).await?.in_hindsight.within(&usable);
        let years = self.common_years(&observed_m3s, candidates).await?;
        let mut own_days: Vec<(Date, Hydrograph, Vec<ForecastDay>)> = Vec::new();
        for &year in &years {
            let days = self.hydrographs_of_year(own, year).await?;
            known.insert(
                (own.gauge.id.clone(), year),
                days.iter().map(|(date, flows, _)| (*date, flows.clone())).collect(),
            );
            own_days.extend(days);
            for other in candidates {
                if let Entry::Vacant(new) = known.entry((other.gauge.id.clone(), year)) {
                    new.insert(
                        self.hydrographs_of_year(other, year)
                            .await?
                            .into_iter()
                            .map(|(date, flows, _)| (date, flows))
                            .collect(),
                    );
                }
            }
        }
        let candidates = candidates.iter().map(|LinkedGauge { gauge, .. }| {
            let days = years.iter().flat_map(|&year| &known[&(gauge.id.clone(), year)]);
            Candidate { gauge_id: &gauge.id, hydrographs: days.map(|(date, flows)| (*date, flows)).collect() }
        });
        let forecasts =
            own_days.iter().filter(|(date, _, days)| !days.is_empty() && observed_m3s.get(*date).is_some());
        let forecasts: Vec<_> = forecasts.map(|(date, flows, days)| (*date, flows, &days[..])).collect();
        Ok(Routing::fit(&forecasts, &observed_m3s, &candidates.collect::<Vec<_>>()))
    }

    /// The last years in which the gauge and a gauge upstream both have readings. There are none if the days are too few.
    async fn common_years(&self, observed_m3s: &Series, candidates: &[&LinkedGauge]) -> Result<Vec<i32>> {
        let mut common = BTreeSet::new();
        for other in candidates {
            let flows_m3s = self.store.record(&other.gauge, Period::ALL).await?.discharge_m3s();
            common.extend(
                flows_m3s.days().map(|(date, _)| date).filter(|&date| observed_m3s.get(date).is_some()),
            );
        }
        let mut years: Vec<i32> =
            common.iter().map(Datelike::year).filter(|_| common.len() >= MIN_FIT_DAYS).collect();
        years.dedup();
        Ok(years.split_off(years.len().saturating_sub(FIT_YEARS)))
    }

    /// For each issue date: the hydrograph, and the forecast from lead 1 that observed weather gives.
    async fn hydrographs_of_year(
        &self,
        linked: &LinkedGauge,
        year: i32,
    ) -> Result<Vec<(Date, Hydrograph, Vec<ForecastDay>)>> {
        let issue_dates = Period::year(year);
        let flows = ScreenedFlows::load(self.store, linked, issue_dates).await?;
        let mut forecasts =
            self.with_observed_weather(&linked.gauge, &linked.calibration, issue_dates).await?;
        let of_date = |date| {
            let days = forecasts
                .remove(&date)
                .filter(Issued::has_newest_reading)
                .map(|each| each.days)
                .unwrap_or_default();
            (date, flows.hydrograph(date, super::medians_m3s(&days)), days.into_iter().skip(1).collect())
        };
        Ok(issue_dates.days().map(of_date).collect())
    }
}

impl NestedGauge<'_> {
    /// Of the gauges, their weather sources, and the peaks of the first years of their records.
    fn hash(&self, years: usize) -> u64 {
        let values =
            self.candidates.iter().chain([&self.own]).flat_map(|LinkedGauge { gauge, calibration }| {
                let source = calibration.driver.as_ref().map_or("", |driver| &driver.weather_source);
                let peaks =
                    calibration.record_maxima.iter().take(years).map(|year| year.discharge_m3s as f32);
                gauge.id.bytes().chain(source.bytes()).map(f32::from).chain(peaks)
            });
        hash_of(values)
    }
}
