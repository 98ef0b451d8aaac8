//! Fetches an ensemble as global grids, and averages each field over every basin. Only one step's fields are in
//! memory at a time.

use std::collections::HashMap;

use feeds::{
    EnsembleModel,
    open_data::{FieldAddress, LAST_STEP_HOURS, ModelRun},
};
use formats::grid::{GribGrid, GribMessage};
use gauges::{
    Date, Footprint, Gauge, MAX_HORIZON_DAYS, Period, Record, Series, Variable, footprint_mean,
    steps::HOUR_SECONDS, valid_date,
};
use rayon::prelude::*;

use super::{FedGauge, FetchError, Fetcher, Part, request::insert_future};
use crate::{Result, ensure};

const RAIN_STEP_HOURS: i64 = 6;
/// Two temperatures that lie half a day apart have about the day's mean.
const TEMPERATURE_STEP_HOURS: i64 = 12;
const GAUGES_PER_IMPORT: usize = 500;

/// By variable, member and time: a value for each gauge. Rain is that of the step that ends at the time.
#[derive(Default)]
struct BasinMeans(HashMap<(Variable, u32, i64), Vec<f32>>);

/// By grid definition: the grid, and each gauge's cells on it.
type Grids = HashMap<Vec<u8>, (GribGrid, Vec<Footprint>)>;

impl Fetcher<'_> {
    pub(super) async fn fetch_ensemble_grids(
        &mut self,
        model: EnsembleModel,
        all: &mut [FedGauge],
    ) -> Result<()> {
        let mut all: Vec<&mut FedGauge> = all.iter_mut().collect();
        let outcome = self.fetch_newest_run(model, &mut all).await;
        self.record_outcome(Part::Ensemble(model), &mut all, outcome).await
    }

    async fn fetch_newest_run(&mut self, model: EnsembleModel, all: &mut [&mut FedGauge]) -> Result<()> {
        let (part, source, today) =
            (Part::Ensemble(model), model.open_data_source(), self.project.clock.today());
        let run = self.client.newest_run(model, today).await?;
        // The days from the run's start to today tell the two runs of one issue date apart.
        let run_days = vec![Period { from: run.start.date_naive(), to: today }];
        let due: Vec<&FedGauge> = all
            .iter()
            .map(|each| &**each)
            .filter(|each| each.feed.fetched.get(source) != Some(&run_days))
            .collect();
        if due.is_empty() {
            return Ok(());
        }
        let (gauges, mut means) =
            (due.iter().map(|each| &each.gauge).collect::<Vec<_>>(), BasinMeans::default());
        if run.start.date_naive() < today {
            self.progress.warn(format_args!(
                "today's {} is not complete yet, so the run of {} is used",
                part.name(),
                run.start.format("%F %H UTC")
            ));
        } else if due.iter().any(|each| each.feed.day_start().is_on_previous_date()) {
            // East of Greenwich, the first day began before the run did.
            self.read_run(run.previous(), 12, &gauges, &mut means).await?;
        }
        self.read_run(run, LAST_STEP_HOURS, &gauges, &mut means).await?;

        let task = self.progress.task("storing the members", due.len());
        for (chunk, due) in due.chunks(GAUGES_PER_IMPORT).enumerate() {
            let record = |(index, each)| means.record(model, today, chunk * GAUGES_PER_IMPORT + index, each);
            let records: Vec<Result<Record>> = due.par_iter().copied().enumerate().map(record).collect();
            self.store_records(part, records.into_iter()).await?;
            task.advance(due.len())?;
        }
        for each in all {
            each.feed.fetched.insert(source.into(), run_days.clone());
        }
        Ok(())
    }

    async fn read_run(
        &mut self,
        run: ModelRun,
        last_hour: i64,
        gauges: &[&Gauge],
        means: &mut BasinMeans,
    ) -> Result<()> {
        let task =
            self.progress.task(Part::Ensemble(run.model).name(), (last_hour / RAIN_STEP_HOURS) as usize);
        let (mut grids, mut totals_mm) = (Grids::new(), HashMap::<u32, Vec<f32>>::new());
        for hour in (RAIN_STEP_HOURS..=last_hour).step_by(RAIN_STEP_HOURS as usize) {
            let mut fields = self.client.field_addresses(run, hour).await?;
            fields.retain(|field| {
                field.variable == Variable::Precipitation || hour % TEMPERATURE_STEP_HOURS == 0
            });
            let messages = self.download_messages(run, &fields, gauges, &mut grids).await?;
            let over_basins = |message: &GribMessage| -> Result<Vec<f32>> {
                let (grid, footprints) = &grids[&message.grid_definition];
                let value = message.values(grid)?;
                Ok(footprints.iter().map(|footprint| footprint_mean(footprint, &value)).collect())
            };
            let all: Vec<Vec<f32>> = messages.par_iter().map(over_basins).collect::<Result<_>>()?;

            let (start, time) = (run.start.timestamp(), run.start.timestamp() + hour * HOUR_SECONDS);
            for ((field, message), mut values) in fields.iter().zip(&messages).zip(all) {
                let ([from, to], is_rain) = (message.span, field.variable == Variable::Precipitation);
                // ECMWF's rain is the total since the run's start, and NOAA's that of one step.
                let is_expected = !is_rain || [start, time - RAIN_STEP_HOURS * HOUR_SECONDS].contains(&from);
                ensure!(
                    is_expected && (message.variable, to) == (field.variable, time),
                    FetchError::WrongField(field.file_name().into())
                );
                if is_rain
                    && from == start
                    && let Some(before) = totals_mm.insert(field.member, values.clone())
                {
                    values.iter_mut().zip(before).for_each(|(mm, before)| *mm -= before);
                }
                means.0.insert((field.variable, field.member, time), values);
            }
            task.advance(1)?;
        }
        Ok(())
    }

    /// Also adds any new grid to `grids`. A centre can change its grid from one file to the next.
    async fn download_messages(
        &mut self,
        run: ModelRun,
        fields: &[FieldAddress],
        gauges: &[&Gauge],
        grids: &mut Grids,
    ) -> Result<Vec<GribMessage>> {
        let mut messages = Vec::new();
        for (field, bytes) in fields.iter().zip(self.client.download_fields(run, fields).await?) {
            let message = GribMessage::new(field.file_name(), bytes)?;
            if !grids.contains_key(&message.grid_definition) {
                let grid = message.grid()?;
                let footprints = self.footprints.on(grid.grid(), gauges, self.store).await?;
                grids.insert(message.grid_definition.clone(), (grid, footprints));
            }
            messages.push(message);
        }
        Ok(messages)
    }
}

impl BasinMeans {
    /// The ensemble of the gauge with this index, over that gauge's days.
    fn record(&self, model: EnsembleModel, today: Date, index: usize, each: &FedGauge) -> Result<Record> {
        let (mut record, day_start) = (Record::new(each.gauge.clone()), each.feed.day_start());
        let days = Period { from: today, to: valid_date(today, MAX_HORIZON_DAYS) };
        for member in 0..model.members() {
            let [rain, temperature] = Variable::WEATHER.map(|variable| {
                let at =
                    |time| self.0.get(&(variable, member, time)).map_or(f32::NAN, |values| values[index]);
                let on = |date| {
                    let value = if variable == Variable::Precipitation {
                        day_start.total(date, RAIN_STEP_HOURS * HOUR_SECONDS, at)
                    } else {
                        day_start.mean(date, TEMPERATURE_STEP_HOURS * HOUR_SECONDS, at)
                    };
                    variable
                        .check_modelled(value.into())
                        .map_err(|cause| FetchError::ImpossibleWeather { date, cause })
                };
                days.days().map(on).collect::<Result<_, _>>().map(|values| Series::new(today, values))
            });
            insert_future(&mut record, model.open_data_source(), Some(member), &[rain?, temperature?], today);
        }
        Ok(record)
    }
}
