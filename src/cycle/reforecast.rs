//! Forecasts of every day of a past period, made as a run would have made them.
//!
//! Most issue dates of a year share one screened record, and so one pass of the river model. A date gets a record
//! of its own where a run would have filled in weather, or would have judged a reading otherwise than later days did.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use alerts::trigger::keeps_from_clearing;
use anyhow::Result;
use chrono::Datelike;
use gauges::{
    Calibration, Date, ForecastDay, Gauge, LEAD_DAYS, Period, Record, Reforecast, add_days, days_between,
    screening::{PartDay, Screening},
    valid_date,
};
use hydro::{Mixture, Request};
use learn::Progress;
use rayon::prelude::*;
use store::Draft;

use super::{
    Cycle, FutureWeather, GAUGES_PER_CHUNK,
    check::{Gauging, Repairs},
    drawn::Drawn,
    outlook::Future,
    setup::{Basins, Setup},
};

pub struct Scope<'a> {
    pub gauges: &'a [Gauge],
    /// The valid dates.
    pub period: Period,
    /// Rising, and at least one.
    pub leads: &'a [usize],
}

/// By gauge id: why it had no forecast on the last day that it lacked one.
pub type Gaps = BTreeMap<String, String>;

/// A record as some issue dates see it.
struct Case<'a> {
    record: Record,
    calibration: &'a Calibration,
    issues: Vec<(Date, Repairs)>,
}

/// One year's work.
struct Year<'a> {
    cycle: &'a Cycle<'a>,
    scope: &'a Scope<'a>,
    issue_dates: Period,
    /// For each of the cycle's outlooks. It is empty if only lead 0 is wanted.
    drawn: Vec<Drawn>,
    /// A weather model's members of the dates on which it starts from filled-in weather.
    drawn_after_gaps: BTreeMap<Date, Drawn>,
    made: BTreeMap<String, Vec<Reforecast>>,
    gaps: &'a mut Gaps,
}

impl Cycle<'_> {
    /// Stores the reforecasts in the draft, a year at a time.
    pub(super) async fn reforecast(
        &self,
        scope: &Scope<'_>,
        fitted: &[Calibration],
        draft: Draft,
    ) -> Result<Gaps> {
        let Scope { gauges, period, leads } = *scope;
        let (first_lead, last_lead) = (leads[0], leads[leads.len() - 1]);
        let issues = Period {
            from: add_days(period.from, 1 - last_lead as i64),
            to: add_days(period.to, 1 - first_lead as i64),
        };
        let undriven = gauges
            .iter()
            .zip(fitted)
            .filter_map(|(gauge, fit)| Some((gauge.id.clone(), fit.driver.as_ref().err()?.clone())));
        let mut gaps: Gaps = undriven.collect();

        let progress = Progress::new("reforecasting", gauges.len() * issues.len_days());
        // One chunk is written while the next is computed.
        let mut writing = tokio::spawn(async { Ok(()) });
        for issue_dates in
            (issues.from.year()..=issues.to.year()).filter_map(|year| Period::year(year).overlap(issues))
        {
            let mut drawn = Vec::new();
            for outlook in self.outlooks().filter(|_| last_lead > 0) {
                drawn.push(outlook.draw(self.store, gauges, issue_dates, None).await?);
            }
            let (drawn_after_gaps, made) = (BTreeMap::new(), BTreeMap::new());
            let mut year =
                Year { cycle: self, scope, issue_dates, drawn, drawn_after_gaps, made, gaps: &mut gaps };
            for (gauges, fitted) in gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
                let made = year.of_gauges(gauges, fitted).await?;
                writing.await??;
                let store = self.store.clone();
                writing = tokio::spawn(async move { store.put_reforecasts(draft, &made).await });
                progress.advance(gauges.len() * issue_dates.len_days());
            }
        }
        writing.await??;
        Ok(gaps)
    }
}

impl Year<'_> {
    /// By gauge id, in order of issue date.
    async fn of_gauges(
        &mut self,
        gauges: &[Gauge],
        fitted: &[Calibration],
    ) -> Result<Vec<(String, Vec<Reforecast>)>> {
        let (cycle, mut stored) = (self.cycle, Vec::new());
        // The last outlook reads all that those before it do.
        let outlook = cycle.outlooks().last().unwrap_or(&cycle.outlook);
        for (gauge, calibration) in gauges.iter().zip(fitted).filter(|(_, fit)| fit.driver.is_ok()) {
            let last_day = valid_date(self.issue_dates.to, LEAD_DAYS);
            stored.push((outlook.record(cycle.store, gauge, self.issue_dates, last_day).await?, calibration));
        }
        let (mut shared, irregular): (Vec<Case>, Vec<Vec<(Date, bool)>>) =
            stored.par_iter().map(|(record, calibration)| self.shared_case(record, calibration)).unzip();

        // In order of date, so that those of one batch end near each other.
        let each = irregular.iter().enumerate();
        let irregular: BTreeSet<_> =
            each.flat_map(|(gauge, dates)| dates.iter().map(move |&date| (date, gauge))).collect();
        let mut own = Vec::new();
        for ((date, is_undecided), gauge) in irregular {
            let (mut record, calibration) = stored[gauge].clone();
            let (repairs, _) = cycle.bridge(date).repair(cycle.store, &mut record, calibration).await?;
            if is_undecided || !repairs.bridged.is_empty() {
                self.draw_after_gap(date, &repairs).await?;
                shared[gauge].issues.retain(|(issue_date, _)| *issue_date != date);
                own.push(Case { record, calibration, issues: vec![(date, repairs)] });
            }
            if own.len() == GAUGES_PER_CHUNK {
                self.predict(&std::mem::take(&mut own))?;
            }
        }
        self.predict(&own)?;
        self.predict(&shared)?;
        self.made.values_mut().for_each(|made| made.sort_by_key(|each| each.issue_date));
        Ok(std::mem::take(&mut self.made).into_iter().collect())
    }

    /// With the dates that may need a record of their own, and whether a reading is why.
    fn shared_case<'a>(
        &self,
        stored: &Record,
        calibration: &'a Calibration,
    ) -> (Case<'a>, Vec<(Date, bool)>) {
        let (mut record, Screening { suspects, undecided }) =
            (stored.clone(), stored.screening(&calibration.norms, Date::MAX));
        record.mask(&suspects);
        let source = calibration.driver.as_ref().map_or("", |driver| &driver.weather_source);
        let with_gaps = record.issue_dates_to_bridge(source, self.issue_dates);
        let irregular = self.issue_dates.days().filter_map(|date| {
            let matters = self.cycle.assimilation || !self.drawn.is_empty();
            let is_undecided = matters && undecided.iter().any(|period| period.contains(date));
            (is_undecided || with_gaps.binary_search(&date).is_ok()).then_some((date, is_undecided))
        });
        let (irregular, issues) = (irregular.collect(), self.issue_dates.days());
        let issues = issues.map(|date| (date, Repairs::of_suspects(&suspects, date))).collect();
        (Case { record, calibration, issues }, irregular)
    }

    async fn draw_after_gap(&mut self, date: Date, repairs: &Repairs) -> Result<()> {
        let (Cycle { store, outlook, .. }, issued) = (self.cycle, Period { from: date, to: date });
        if let Entry::Vacant(entry) = self.drawn_after_gaps.entry(date)
            && outlook.model().is_some()
            && !self.drawn.is_empty()
            && !repairs.bridged.is_empty()
        {
            entry
                .insert(outlook.draw(store, self.scope.gauges, issued, Some(self.cycle.bridge(date))).await?);
        }
        Ok(())
    }

    /// From the first outlook that has any, or else the reason of the first. With no members it gives lead 0 alone.
    fn future(&self, record: &Record, source: &str, date: Date) -> Result<Future, String> {
        let drawn = self
            .drawn_after_gaps
            .get(&date)
            .or(self.drawn.first())
            .into_iter()
            .chain(self.drawn.iter().skip(1));
        let mut futures = self
            .cycle
            .outlooks()
            .zip(drawn)
            .map(|(outlook, drawn)| outlook.future(drawn, record, source, date));
        let first = futures.next().unwrap_or_else(|| Ok(Future::default()));
        first.or_else(|lack| futures.find_map(Result::ok).ok_or(lack))
    }

    fn predict(&mut self, cases: &[Case]) -> Result<()> {
        let (cycle, scope) = (self.cycle, self.scope);
        let basins = Basins::new(cases.iter().map(|case| (&case.record, case.calibration)));
        let setups = cases.par_iter().enumerate().flat_map_iter(|(index, case)| {
            let (year, basins, gauging) = (&*self, &basins, Gauging::new(&case.record, case.calibration));
            case.issues.iter().map(move |(date, repairs)| {
                let future = year.future(&case.record, basins.basins[index].source, *date);
                // Without a forecast there is no trigger to judge.
                let is_degraded = !year.drawn.is_empty()
                    && (future.as_ref().is_ok_and(|future| future.age_days > 0)
                        || matches!(cycle.outlook.weather, FutureWeather::Climatology)
                        || gauging.faults(*date, repairs).iter().any(keeps_from_clearing)
                        || gauging.readings(*date, repairs, &PartDay::default()).doubt().is_some());
                (cycle.setup(basins, index, *date, future), is_degraded)
            })
        });
        let setups: Vec<(Setup, bool)> = setups.collect();
        let id = |setup: &Setup| cases[setup.basin].record.gauge.id.clone();
        self.gaps.extend(setups.iter().filter_map(|(setup, _)| {
            Some(setup.weather.as_ref().err()?.clone()).map(|lack| (id(setup), lack))
        }));

        let (asked, requests): (Vec<_>, Vec<Request>) =
            setups.iter().filter_map(|both| Some((both, both.0.request()?))).unzip();
        let wanted = |days: &[Mixture]| -> Vec<ForecastDay> {
            let day = |&lead_days: &usize| {
                Some(ForecastDay { lead_days, flow: days.get(lead_days)?.distribution() })
            };
            scope.leads.iter().filter_map(day).collect()
        };
        let mut made = vec![Vec::new(); cases.len()];
        for (&(Setup { basin, issue_date, reading, .. }, is_degraded), days) in
            asked.into_iter().zip(cycle.model.predict(&basins.basins, &requests, wanted)?)
        {
            let reading_age_days = reading.map(|reading| days_between(reading.date, issue_date) as u8);
            let days =
                days.into_iter().map(|day| Reforecast { issue_date, reading_age_days, is_degraded, day });
            made[basin].extend(days.filter(|day| scope.period.contains(day.valid_date())));
        }
        for (case, made) in cases.iter().zip(made) {
            self.made.entry(case.record.gauge.id.clone()).or_default().extend(made);
        }
        Ok(())
    }
}
