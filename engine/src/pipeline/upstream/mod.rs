//! Step "upstream gauges": corrects the flows of a gauge from those of the gauges above it.

mod fit;
mod network;

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use gauges::{
    Calibration, Cause, Date, ForecastDay, Gauge, Period, Series, add_days, screening::Screening, valid_date,
};
use hydro::{
    hindcast_start,
    routing::{Hydrograph, Routing},
};
use store::Store;

pub(super) use self::fit::Purpose;
use super::{assemble::Unassessed, reforecast::ByIssueDate};
use crate::Result;

/// A gauge that has a link to another.
pub(super) struct LinkedGauge {
    pub gauge: Gauge,
    pub calibration: Calibration,
}

/// All maps are by gauge id.
#[derive(Default)]
pub(super) struct Routings {
    by_gauge: BTreeMap<String, Routing>,
    linked: BTreeMap<String, LinkedGauge>,
    /// The last gauge of each linked gauge's river system.
    pub outlets: BTreeMap<String, String>,
}

/// A gauge's readings without the suspect ones.
struct ScreenedFlows {
    in_hindsight: Series,
    /// For the issue dates on which a run would have judged a reading differently.
    as_of: BTreeMap<Date, Series>,
}

impl ScreenedFlows {
    async fn load(
        store: &Store,
        LinkedGauge { gauge, calibration }: &LinkedGauge,
        issue_dates: Period,
    ) -> Result<Self> {
        let is_all = issue_dates == Period::ALL;
        let read = || Period { from: hindcast_start(issue_dates.from), to: add_days(issue_dates.to, -1) };
        let record = store.record(gauge, if is_all { issue_dates } else { read() }).await?;
        let without = |suspects: &[_]| {
            let mut masked = record.clone();
            masked.mask(suspects);
            masked.discharge_m3s()
        };
        let Screening { suspects, undecided } = record.screening(&calibration.norms, Date::MAX);
        let dates = undecided
            .iter()
            .filter(|_| !is_all)
            .filter_map(|period| period.overlap(issue_dates))
            .flat_map(Period::days);
        let as_of =
            dates.map(|date| (date, without(&record.screening(&calibration.norms, date).suspects))).collect();
        Ok(Self { in_hindsight: without(&suspects), as_of })
    }

    fn hydrograph(&self, issue_date: Date, medians_m3s: Vec<f32>) -> Hydrograph {
        Hydrograph::new(self.as_of.get(&issue_date).unwrap_or(&self.in_hindsight), issue_date, medians_m3s)
    }
}

fn medians_m3s(days: &[ForecastDay]) -> Vec<f32> {
    days.iter().map(|day| day.flow.quantile_m3s(0.5)).collect()
}

impl Routings {
    pub fn corrects_any(&self, gauges: &[Gauge]) -> bool {
        gauges.iter().any(|gauge| self.by_gauge.contains_key(&gauge.id))
    }

    /// These gauges, and after them the other gauges whose forecasts they need. Each has its calibration.
    pub fn with_upstream(
        &self,
        gauges: &[Gauge],
        calibrations: Vec<Calibration>,
    ) -> (Vec<Gauge>, Vec<Calibration>) {
        let routings = gauges.iter().filter_map(|gauge| self.by_gauge.get(&gauge.id));
        let mut needed: BTreeSet<&String> =
            routings.flat_map(Routing::upstream).map(|each| &each.gauge_id).collect();
        for gauge in gauges {
            needed.remove(&gauge.id);
        }
        let others = needed
            .into_iter()
            .map(|id| &self.linked[id])
            .map(|other| (other.gauge.clone(), other.calibration.clone()));
        gauges.iter().cloned().zip(calibrations).chain(others).unzip()
    }

    /// For each gauge that is corrected or is read: its hydrograph on each issue date. `medians` gives the uncorrected
    /// ones, from lead 0.
    async fn hydrographs(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_dates: Period,
        medians: impl Fn(&str, Date) -> Option<Vec<f32>>,
    ) -> Result<BTreeMap<&String, BTreeMap<Date, Hydrograph>>> {
        let mut all = BTreeMap::new();
        for (id, routing) in gauges.iter().filter_map(|gauge| self.by_gauge.get_key_value(&gauge.id)) {
            for id in routing.upstream().map(|each| &each.gauge_id).chain([id]) {
                if let Entry::Vacant(new) = all.entry(id) {
                    let flows = ScreenedFlows::load(store, &self.linked[id], issue_dates).await?;
                    let of_date =
                        |date| (date, flows.hydrograph(date, medians(id, date).unwrap_or_default()));
                    new.insert(issue_dates.days().map(of_date).collect());
                }
            }
        }
        Ok(all)
    }

    /// The gauge's routing if it has one, with the hydrographs that it reads: the gauge's own, and those upstream.
    fn inputs<'a>(
        &self,
        gauge_id: &String,
        hydrographs: &'a BTreeMap<&String, BTreeMap<Date, Hydrograph>>,
        issue_date: Date,
    ) -> Option<(&Routing, &'a Hydrograph, Vec<&'a Hydrograph>)> {
        let routing = self.by_gauge.get(gauge_id)?;
        let upstream = routing.upstream().map(|each| &hydrographs[&each.gauge_id][&issue_date]);
        Some((routing, &hydrographs[gauge_id][&issue_date], upstream.collect()))
    }

    /// `forecasts` starts with those of the gauges, and has those of their upstream gauges too.
    pub async fn correct_run(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_date: Date,
        forecasts: &mut [Unassessed],
    ) -> Result<()> {
        let by_id: BTreeMap<&str, &Unassessed> =
            forecasts.iter().map(|each| (each.forecast.gauge_id.as_str(), each)).collect();
        let medians = |id: &str, _| {
            let Unassessed { forecast, lead_0_m3s, .. } = by_id[id];
            forecast.inputs.reading.filter(|reading| reading.date == valid_date(issue_date, 0))?;
            Some([vec![(*lead_0_m3s)?], medians_m3s(&forecast.days)].concat())
        };
        let hydrographs =
            self.hydrographs(store, gauges, Period { from: issue_date, to: issue_date }, medians).await?;
        for Unassessed { forecast, .. } in &mut forecasts[..gauges.len()] {
            let Some((routing, own, upstream)) = self.inputs(&forecast.gauge_id, &hydrographs, issue_date)
            else {
                continue;
            };
            if let Some(missing) = routing.missing(&upstream).filter(|_| !forecast.days.is_empty()) {
                forecast.degraded.push(Cause::NoUpstream(missing.gauge_id.clone()));
            }
            if routing.apply(own, &upstream, &mut forecast.days) {
                let inputs = &mut forecast.inputs;
                inputs.upstream = routing.upstream().cloned().collect();
                inputs.hash ^= super::river::hash_of(medians_m3s(&forecast.days));
                forecast.trend =
                    inputs.reading.and_then(|reading| alerts::trend(reading.discharge_m3s, &forecast.days));
            }
        }
        Ok(())
    }

    /// The reforecasts must have every lead from 0, also at the upstream gauges.
    pub async fn correct_reforecasts(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_dates: Period,
        reforecasts: &mut BTreeMap<String, ByIssueDate>,
    ) -> Result<()> {
        let medians = |id: &str, date| {
            let issued = reforecasts.get(id)?.get(&date)?;
            issued.has_newest_reading().then(|| medians_m3s(&issued.days))
        };
        let hydrographs = self.hydrographs(store, gauges, issue_dates, medians).await?;
        for gauge in gauges {
            for (&date, issued) in reforecasts.get_mut(&gauge.id).into_iter().flatten() {
                if let Some((routing, own, upstream)) = self.inputs(&gauge.id, &hydrographs, date) {
                    routing.apply(own, &upstream, issued.days.get_mut(1..).unwrap_or_default());
                }
            }
        }
        Ok(())
    }
}
