//! Takes the gauges through the steps for every day of a past period, as a run of each day would have.
//!
//! Most issue dates of a year share one screened record, and so one pass of the river model. A date gets a record of
//! its own if a run would have filled in weather, or would have judged a reading differently than later days did.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    slice::from_ref,
};

use alerts::trigger::keeps_from_clearing;
use chrono::Datelike;
use gauges::{
    Calibration, Date, ForecastDay, Gauge, MissingInput, Period, Record, Reforecast, add_days, days_between,
    screening::{PartDay, Screening},
    valid_date,
};
use rayon::prelude::*;
use store::EvaluationId;

use super::{
    GAUGES_PER_CHUNK, Pipeline,
    check::{CheckedRecord, Repairs, TrustedReadings, check_and_fill},
    gauge_members::GaugeMembers,
    model_members::ModelMembers,
    river::{Basins, RiverInput},
    upstream::Purpose,
    weather_source::{SourceKind, WeatherSource},
};
use crate::{Result, own_inputs::MaskedInputs};

/// What to reforecast.
pub struct Scope<'a> {
    pub gauges: &'a [Gauge],
    /// The valid dates.
    pub period: Period,
    /// At least one, in rising order.
    pub leads: &'a [usize],
}

/// By gauge id: why the gauge had no forecast, on the last day that it had none.
pub type Gaps = BTreeMap<String, MissingInput>;

/// One gauge's reforecast of one issue date.
pub(super) struct Issued {
    reading_age_days: Option<u8>,
    is_degraded: bool,
    pub days: Vec<ForecastDay>,
}

pub(super) type ByIssueDate = BTreeMap<Date, Issued>;

impl Issued {
    pub fn has_newest_reading(&self) -> bool {
        self.reading_age_days == Some(1)
    }
}

impl Scope<'_> {
    /// The days that are wanted, in order of issue date.
    fn select(&self, all: ByIssueDate) -> Vec<Reforecast> {
        let days =
            all.into_iter().flat_map(|(issue_date, Issued { reading_age_days, is_degraded, days })| {
                days.into_iter().map(move |day| Reforecast { issue_date, reading_age_days, is_degraded, day })
            });
        days.filter(|each| {
            self.leads.contains(&each.day.lead_days) && self.period.contains(each.valid_date())
        })
        .collect()
    }
}

/// A checked record, and the issue dates that it is valid for.
struct Case<'a> {
    record: Record,
    calibration: &'a Calibration,
    issue_dates: Vec<(Date, Repairs)>,
}

/// The work on the issue dates of one calendar year.
struct Year<'a> {
    pipeline: &'a Pipeline<'a>,
    sources: &'a [WeatherSource],
    /// All gauges for which members are drawn.
    gauges: &'a [Gauge],
    /// At least one, in rising order.
    leads: &'a [usize],
    issue_dates: Period,
    /// For each weather source. Empty if only lead 0 is wanted.
    drawn: Vec<ModelMembers>,
    /// The weather model's members for the dates on which it starts from filled weather.
    drawn_after_gaps: BTreeMap<Date, ModelMembers>,
    reforecasts: BTreeMap<String, ByIssueDate>,
    gaps: &'a mut Gaps,
    masked: &'a mut MaskedInputs,
}

impl Pipeline<'_> {
    /// Makes the reforecasts a year at a time, and stores them in the evaluation.
    pub async fn reforecast(
        &self,
        scope: &Scope<'_>,
        calibrations: &[Calibration],
        evaluation: EvaluationId,
    ) -> Result<Gaps> {
        let Scope { gauges, period, leads } = *scope;
        let (first_lead, last_lead) = (leads[0], leads[leads.len() - 1]);
        let all_dates = Period {
            from: add_days(period.from, 1 - last_lead as i64),
            to: add_days(period.to, 1 - first_lead as i64),
        };
        let without_weather = |(gauge, calibration): (&Gauge, &Calibration)| {
            Some((gauge.id.clone(), calibration.driver.as_ref().err()?.clone()))
        };
        let mut gaps: Gaps = gauges.iter().zip(calibrations).filter_map(without_weather).collect();
        let routings =
            self.routings(if last_lead > 0 { gauges } else { &[] }, Purpose::Scoring(period)).await?;
        let (with_upstream, _) = routings.with_upstream(gauges, calibrations.to_vec());
        let (every_lead, mut masked): (Vec<usize>, _) = ((0..=last_lead).collect(), MaskedInputs::default());

        let task = self.progress.task("reforecasting", gauges.len() * all_dates.len_days());
        // One chunk is written while the next is computed.
        let mut writing = tokio::spawn(async { Ok(()) });
        for issue_dates in (all_dates.from.year()..=all_dates.to.year())
            .filter_map(|year| Period::year(year).overlap(all_dates))
        {
            let mut drawn = Vec::new();
            for source in self.weather_sources.iter().filter(|_| last_lead > 0) {
                let members =
                    source.draw(self.store, &with_upstream, issue_dates, None, self.progress).await?;
                drawn.push(members.with_river_systems(routings.outlets.clone()));
            }
            let (drawn_after_gaps, reforecasts) = (BTreeMap::new(), BTreeMap::new());
            let mut year = Year {
                pipeline: self,
                sources: &self.weather_sources,
                gauges: &with_upstream,
                leads,
                issue_dates,
                drawn,
                drawn_after_gaps,
                reforecasts,
                gaps: &mut gaps,
                masked: &mut masked,
            };
            for (gauges, calibrations) in
                gauges.chunks(GAUGES_PER_CHUNK).zip(calibrations.chunks(GAUGES_PER_CHUNK))
            {
                year.leads = if routings.corrects_any(gauges) { &every_lead } else { leads };
                let (needed, calibrations) = routings.with_upstream(gauges, calibrations.to_vec());
                let mut all = year.of_gauges(&needed, &calibrations).await?;
                routings.correct_reforecasts(self.store, gauges, issue_dates, &mut all).await?;
                let wanted = gauges.iter().filter_map(|gauge| all.remove_entry(&gauge.id));
                let reforecasts: Vec<_> = wanted.map(|(id, issued)| (id, scope.select(issued))).collect();
                writing.await.map_err(std::io::Error::from)??;
                task.advance(gauges.len() * issue_dates.len_days())?;
                let store = self.store.clone();
                writing = tokio::spawn(async move { store.put_reforecasts(evaluation, &reforecasts).await });
            }
        }
        writing.await.map_err(std::io::Error::from)??;
        let others = &with_upstream[gauges.len()..];
        gaps.retain(|id, _| others.iter().all(|other| other.id != *id));
        masked.warn(self.progress);
        Ok(gaps)
    }

    /// One gauge's forecasts of all leads from 0, as the river model gives them with the weather that really came.
    pub(super) async fn with_observed_weather(
        &self,
        gauge: &Gauge,
        calibration: &Calibration,
        issue_dates: Period,
    ) -> Result<ByIssueDate> {
        let horizon_days = self.model.horizon_days();
        let mut year = Year {
            pipeline: self,
            sources: &[WeatherSource::observed(horizon_days)],
            gauges: from_ref(gauge),
            leads: &(0..=horizon_days).collect::<Vec<_>>(),
            issue_dates,
            drawn: vec![ModelMembers::default()],
            drawn_after_gaps: BTreeMap::new(),
            reforecasts: BTreeMap::new(),
            gaps: &mut Gaps::new(),
            masked: &mut MaskedInputs::default(),
        };
        Ok(year
            .of_gauges(from_ref(gauge), from_ref(calibration))
            .await?
            .remove(&gauge.id)
            .unwrap_or_default())
    }
}

impl Year<'_> {
    /// By gauge id.
    async fn of_gauges(
        &mut self,
        gauges: &[Gauge],
        calibrations: &[Calibration],
    ) -> Result<BTreeMap<String, ByIssueDate>> {
        let (pipeline, mut loaded) = (self.pipeline, Vec::new());
        // The last source loads all that the sources before it need.
        let source = &self.sources[self.sources.len() - 1];
        // A simulated forecast can have a storm some days early.
        let last_day = valid_date(self.issue_dates.to, source.horizon_days + 4);
        for (gauge, calibration) in
            gauges.iter().zip(calibrations).filter(|(_, calibration)| calibration.driver.is_ok())
        {
            let mut record = source.load_inputs(pipeline.store, gauge, self.issue_dates, last_day).await?;
            pipeline.model.prepare(&mut record, calibration.driver.as_ref().ok());
            loaded.push((record, calibration));
        }
        let (mut shared, irregular): (Vec<Case>, Vec<Vec<(Date, bool)>>) =
            loaded.par_iter().map(|(record, calibration)| self.shared_case(record, calibration)).unzip();

        // In order of date, so that the hindcasts of one batch have about the same length.
        let irregular: BTreeSet<_> = irregular
            .iter()
            .enumerate()
            .flat_map(|(gauge, dates)| dates.iter().map(move |&date| (date, gauge)))
            .collect();
        let mut separate = Vec::new();
        for ((date, is_undecided), gauge) in irregular {
            let (record, calibration) = loaded[gauge].clone();
            let CheckedRecord { record, repairs, .. } =
                check_and_fill(pipeline.store, record, calibration, pipeline.gap_filling(date)).await?;
            if is_undecided || !repairs.bridged.is_empty() {
                self.draw_after_gap(date, &repairs).await?;
                shared[gauge].issue_dates.retain(|(issue_date, _)| *issue_date != date);
                separate.push(Case { record, calibration, issue_dates: vec![(date, repairs)] });
            }
            if separate.len() == GAUGES_PER_CHUNK {
                self.predict(&std::mem::take(&mut separate))?;
            }
        }
        self.predict(&separate)?;
        self.predict(&shared)?;
        Ok(std::mem::take(&mut self.reforecasts))
    }

    /// Also returns the dates that may need a record of their own, each with whether a reading is the cause.
    fn shared_case<'a>(
        &self,
        loaded: &Record,
        calibration: &'a Calibration,
    ) -> (Case<'a>, Vec<(Date, bool)>) {
        let (mut record, Screening { suspects, undecided }) =
            (loaded.clone(), loaded.screening(&calibration.norms, Date::MAX));
        record.mask(&suspects);
        let source = calibration.driver.as_ref().map_or("", |driver| &driver.weather_source);
        let with_gaps = record.issue_dates_to_bridge(source, self.issue_dates);
        let readings_matter = self.pipeline.assimilation || !self.drawn.is_empty();
        let irregular = self.issue_dates.days().filter_map(|date| {
            let is_undecided = readings_matter && undecided.iter().any(|period| period.contains(date));
            (is_undecided || with_gaps.binary_search(&date).is_ok()).then_some((date, is_undecided))
        });
        let issue_dates =
            self.issue_dates.days().map(|date| (date, Repairs::of_suspects(&suspects, date))).collect();
        (Case { record, calibration, issue_dates }, irregular.collect())
    }

    async fn draw_after_gap(&mut self, date: Date, repairs: &Repairs) -> Result<()> {
        let (pipeline, source) = (self.pipeline, &self.sources[0]);
        if let Entry::Vacant(entry) = self.drawn_after_gaps.entry(date)
            && source.reads_last_days()
            && !self.drawn.is_empty()
            && !repairs.bridged.is_empty()
        {
            let (dates, gap_filling) = (Period { from: date, to: date }, Some(pipeline.gap_filling(date)));
            entry.insert(
                source.draw(pipeline.store, self.gauges, dates, gap_filling, pipeline.progress).await?,
            );
        }
        Ok(())
    }

    /// The members of the first source that has any, or else the reason of the first source.
    fn weather_members(
        &self,
        record: &Record,
        past_source: &str,
        date: Date,
    ) -> Result<GaugeMembers, MissingInput> {
        let drawn = self
            .drawn_after_gaps
            .get(&date)
            .or(self.drawn.first())
            .into_iter()
            .chain(self.drawn.iter().skip(1));
        let sources = self.sources.iter().zip(drawn);
        let mut each = sources.map(|(source, drawn)| source.members_of(drawn, record, past_source, date));
        let first = each.next().unwrap_or_else(|| Ok(GaugeMembers::default()));
        let mut future = first.or_else(|missing| each.find_map(Result::ok).ok_or(missing))?;
        // The river model runs for as long as the members are.
        let last_lead = self.leads[self.leads.len() - 1];
        for member in &mut future.members {
            member.truncate(last_lead);
        }
        Ok(future)
    }

    fn predict(&mut self, cases: &[Case]) -> Result<()> {
        let pipeline = self.pipeline;
        pipeline.progress.check()?;
        let basins =
            Basins::new(cases.iter().map(|case| (&case.record, case.calibration)), pipeline.assimilation);
        let inputs = cases.par_iter().enumerate().flat_map_iter(|(index, case)| {
            let (year, basins, trusted) =
                (&*self, &basins, TrustedReadings::new(&case.record, case.calibration));
            case.issue_dates.iter().map(move |(date, repairs)| {
                let future = year.weather_members(&case.record, basins.past_source(index), *date);
                // Only triggers read this flag, and lead 0 alone judges no trigger.
                let is_degraded = !year.drawn.is_empty()
                    && (future.as_ref().is_ok_and(|future| future.age_days > 0)
                        || matches!(year.sources[0].kind, SourceKind::Climatology)
                        || trusted.faults(*date, repairs).iter().any(keeps_from_clearing)
                        || trusted.on(*date, repairs, &PartDay::default()).doubt().is_some());
                (basins.input(index, *date, future), is_degraded)
            })
        });
        let (inputs, degraded): (Vec<RiverInput>, Vec<bool>) = inputs.unzip();
        let flows = basins.predict(&pipeline.model, &inputs, |flows| flows.days(self.leads))?;

        let mut by_case: Vec<Vec<_>> = cases.iter().map(|_| Vec::new()).collect();
        for ((RiverInput { basin, issue_date, reading, weather }, is_degraded), days) in
            inputs.into_iter().zip(degraded).zip(flows)
        {
            self.gaps.extend(weather.err().map(|missing| (cases[basin].record.gauge.id.clone(), missing)));
            let reading_age_days = reading.map(|reading| days_between(reading.date, issue_date) as u8);
            by_case[basin].push((issue_date, Issued { reading_age_days, is_degraded, days }));
        }
        let read = self.issue_dates.hull(Period::before(self.issue_dates.from, hydro::READING_MAX_AGE_DAYS));
        for (case, reforecasts) in cases.iter().zip(by_case) {
            self.masked.count(&pipeline.model, &case.record, read);
            self.reforecasts.entry(case.record.gauge.id.clone()).or_default().extend(reforecasts);
        }
        Ok(())
    }
}
