//! Forecasts of every day of a past period, made as a run would have made them.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::Datelike;
use gauges::{Calibration, ForecastDay, Gauge, LEAD_DAYS, Period, Reforecast, add_days, valid_date};
use hydro::{Basin, Mixture, Request};
use learn::Progress;
use rayon::prelude::*;
use store::Draft;

use super::{
    Cycle, GAUGES_PER_CHUNK,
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
        for dates in
            (issues.from.year()..=issues.to.year()).filter_map(|year| Period::year(year).overlap(issues))
        {
            let drawn = if last_lead > 0 {
                Some(self.outlook.draw(self.store, gauges, dates, None).await?)
            } else {
                None
            };
            for (gauges, fitted) in gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
                let mut records = Vec::new();
                for gauge in gauges {
                    records.push(
                        self.outlook
                            .record(self.store, gauge, dates, valid_date(dates.to, LEAD_DAYS))
                            .await?,
                    );
                }
                let made = self.reforecast_year(
                    scope,
                    &Basins::new(&records, fitted),
                    dates,
                    drawn.as_ref(),
                    &mut gaps,
                )?;
                writing.await??;
                let store = self.store.clone();
                writing = tokio::spawn(async move { store.put_reforecasts(draft, &made).await });
                progress.advance(gauges.len() * dates.len_days());
            }
        }
        writing.await??;
        Ok(gaps)
    }

    fn reforecast_year(
        &self,
        scope: &Scope,
        basins: &Basins,
        issue_dates: Period,
        drawn: Option<&Drawn>,
        gaps: &mut Gaps,
    ) -> Result<Vec<(String, Vec<Reforecast>)>> {
        let mut made: Vec<_> =
            basins.basins.iter().map(|basin| (basin.record.gauge.id.clone(), Vec::new())).collect();
        let setup = |index: usize, date| {
            let Basin { record, source, .. } = basins.basins[index];
            let future =
                drawn.map_or(Ok(Future::default()), |drawn| self.outlook.future(drawn, record, source, date));
            self.setup(basins, index, date, future)
        };
        let setups = |index| issue_dates.days().map(move |date| setup(index, date));
        let setups: Vec<Setup> = (0..made.len()).into_par_iter().flat_map_iter(setups).collect();
        gaps.extend(
            setups.iter().filter_map(|setup| {
                Some((made[setup.basin].0.clone(), setup.weather.as_ref().err()?.clone()))
            }),
        );

        let requests: Vec<Request> = setups.iter().filter_map(Setup::request).collect();
        let wanted = |days: &[Mixture]| -> Vec<ForecastDay> {
            let day = |&lead_days: &usize| {
                Some(ForecastDay { lead_days, flow: days.get(lead_days)?.distribution() })
            };
            scope.leads.iter().filter_map(day).collect()
        };
        for (request, days) in requests.iter().zip(self.model.predict(&basins.basins, &requests, wanted)?) {
            let Request { basin, issue_date, uses_readings, .. } = *request;
            let days = days.into_iter().map(|day| Reforecast { issue_date, uses_readings, day });
            made[basin].1.extend(days.filter(|day| scope.period.contains(day.valid_date())));
        }
        Ok(made)
    }
}
