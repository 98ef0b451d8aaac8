//! Reforecasts of every day of a period, scored against what the gauges recorded.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::Datelike;
use formats::export::FlowRow;
use gauges::{
    ForecastDay, Gauge, LEAD_DAYS, Period, add_days,
    skill::{Score, Tally},
    valid_date,
};
use hydro::{Mixture, Request};
use learn::Progress;
use rayon::prelude::*;

use super::{
    Cycle, GAUGES_PER_CHUNK, load_records,
    outlook::Drawn,
    setup::{Basins, Setup},
};

pub struct Reforecast<'a> {
    /// The valid dates to score.
    pub period: Period,
    /// Rising, and at least one.
    pub leads: &'a [usize],
}

pub struct Scored {
    /// For each gauge and lead, whether or not any day could be scored.
    pub scores: Vec<(String, Score)>,
    /// By gauge id: why it had no forecast on the last day that it lacked one.
    pub gaps: BTreeMap<String, String>,
}

/// By gauge id and lead, with whether a model had learned from any of the days.
#[derive(Default)]
struct Tallies {
    sums: BTreeMap<String, [(Tally, bool); LEAD_DAYS + 1]>,
    gaps: BTreeMap<String, String>,
}

impl Cycle<'_> {
    /// Gives `on_row` every forecast day as it is made: year by year, and gauge by gauge within a year.
    pub async fn evaluate(
        &self,
        plan: &Reforecast<'_>,
        mut on_row: impl FnMut(FlowRow) -> Result<()>,
    ) -> Result<Scored> {
        let Reforecast { period, leads } = *plan;
        let (first_lead, last_lead) = (leads[0], leads[leads.len() - 1]);
        let issues = Period {
            from: add_days(period.from, 1 - last_lead as i64),
            to: add_days(period.to, 1 - first_lead as i64),
        };
        let years: Vec<Period> = (issues.from.year()..=issues.to.year())
            .filter_map(|year| Period::year(year).overlap(issues))
            .collect();

        let gauges = self.store.gauges().await?;
        let fitted = self.calibrations(&gauges, period.to).await?;
        let unfitted = gauges
            .iter()
            .zip(&fitted)
            .filter_map(|(gauge, fit)| Some((gauge.id.clone(), fit.driver.as_ref().err()?.clone())));
        let mut tallies = Tallies { gaps: unfitted.collect(), ..Tallies::default() };
        let progress = Progress::new("reforecasting", gauges.len() * issues.len_days());
        for dates in years {
            let drawn =
                if last_lead > 0 { Some(self.outlook.draw(self.store, &gauges, dates).await?) } else { None };
            let read =
                Period { from: self.outlook.first_day_read(dates.from), to: valid_date(dates.to, LEAD_DAYS) };
            for (gauges, fitted) in gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
                let records = load_records(self.store, gauges, read).await?;
                self.score_year(
                    plan,
                    &Basins::new(&records, fitted),
                    dates,
                    drawn.as_ref(),
                    &mut tallies,
                    &mut on_row,
                )?;
                progress.advance(gauges.len() * dates.len_days());
            }
        }
        let scores = gauges.iter().flat_map(|gauge| {
            let sums = tallies.sums.get(&gauge.id).copied().unwrap_or_default();
            leads.iter().map(move |&lead| (gauge.id.clone(), sums[lead].0.score(lead, sums[lead].1)))
        });
        Ok(Scored { scores: scores.collect(), gaps: tallies.gaps })
    }

    fn score_year(
        &self,
        plan: &Reforecast,
        basins: &Basins,
        issue_dates: Period,
        drawn: Option<&Drawn>,
        tallies: &mut Tallies,
        on_row: &mut impl FnMut(FlowRow) -> Result<()>,
    ) -> Result<()> {
        let setups = |basin| issue_dates.days().map(move |date| self.setup(basins, basin, date, drawn));
        let setups: Vec<Setup> = (0..basins.basins.len()).into_par_iter().flat_map_iter(setups).collect();
        let gaps = setups.iter().filter_map(|setup| Some((setup.basin, setup.weather.as_ref().err()?)));
        tallies.gaps.extend(
            gaps.map(|(basin, reason)| (basins.basins[basin].record.gauge.id.clone(), reason.clone())),
        );

        let requests: Vec<Request> = setups.iter().filter_map(Setup::request).collect();
        let wanted = |days: &[Mixture]| -> Vec<ForecastDay> {
            let day = |&lead_days: &usize| {
                Some(ForecastDay { lead_days, flow: days.get(lead_days)?.distribution() })
            };
            plan.leads.iter().filter_map(day).collect()
        };
        for (request, days) in requests.iter().zip(self.model.predict(&basins.basins, &requests, wanted)?) {
            let (basin, issue_date) = (&basins.basins[request.basin], request.issue_date);
            let gauge = &basin.record.gauge;
            let thresholds = basins.calibrations[request.basin].thresholds(request.uses_readings).ok();
            let sums = tallies.sums.entry(gauge.id.clone()).or_default();
            for day in days.iter().filter(|day| plan.period.contains(valid_date(issue_date, day.lead_days))) {
                let date = valid_date(issue_date, day.lead_days);
                let observed_m3s = basin.discharge_m3s.get(date);
                if let Some(observed_m3s) = observed_m3s {
                    let (tally, in_training) = &mut sums[day.lead_days];
                    tally.add(&day.flow, observed_m3s);
                    *in_training |=
                        self.periods_learned(gauge, day.lead_days).any(|period| period.contains(date));
                }
                on_row(FlowRow {
                    gauge_id: &gauge.id,
                    issue_date,
                    day: Some(day),
                    thresholds,
                    observed_m3s,
                })?;
            }
        }
        Ok(())
    }

    /// The days of this gauge that the models behind a forecast of this lead were trained on.
    fn periods_learned(&self, gauge: &Gauge, lead_days: usize) -> impl Iterator<Item = &Period> {
        let river = self.model.was_trained_on(gauge).then_some(&self.model.card.periods);
        let weather =
            self.outlook.emulator().filter(|_| lead_days > 0).map(|emulator| &emulator.card.periods);
        river.into_iter().chain(weather).flatten()
    }
}
