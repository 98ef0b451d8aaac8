//! The ensemble that is scored, with the observed weather that it is compared with.

use std::collections::HashSet;

use gauges::{COMPARED_DAYS, DayWeather, Period, Record, Variable, add_days, corrected_forecasts};
use learn::Progress;
use weather::{
    Archive, DailyFile, Domain, Emulator, EnsembleRequest, Layout, Objective, Seeds, spread::EnsembleNoise,
};

use super::{EvaluateWeatherError, EvaluateWeatherOptions};
use crate::{
    Dates, Project, Result, WeatherChoice, ensure, pipeline::check_archives, weather_loader::WeatherLoader,
};

enum Model {
    Emulator {
        emulator: Box<Emulator>,
        step_days: usize,
    },
    Seeds {
        seeds: Box<Seeds>,
        forecasts: DailyFile,
    },
    /// The default error model around the named forecasts. There is one record for each cell.
    Perturbed {
        names: Vec<String>,
        records: Vec<Record>,
    },
}

pub struct Forecaster {
    model: Model,
    pub name: String,
    pub archive: Archive,
    pub domain: Domain,
    pub period: Period,
    pub leads: Vec<usize>,
}

impl Forecaster {
    pub async fn new(
        project: &Project,
        options: &EvaluateWeatherOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let (loader, file) = (WeatherLoader::new(project, progress).await?, options.weather_model.as_deref());
        let (step_days, leads) =
            (usize::from(options.step_days), options.leads.iter().copied().collect::<Vec<_>>());
        let (model, name, domain, period) = match &options.weather {
            WeatherChoice::Emulator => {
                let emulator = Box::new(project.emulator(file)?);
                ensure!(
                    step_days <= emulator.card.max_step_days,
                    EvaluateWeatherError::StepNotLearned(step_days)
                );
                let (name, domain) = (format!("emulator {}", emulator.hash), emulator.card.domain.clone());
                let period = loader.period_within(options.dates, &domain).await?;
                (Model::Emulator { emulator, step_days }, name, domain, period)
            }
            WeatherChoice::Imported(names) => {
                check_archives(names, loader.store).await?;
                ensure!(
                    step_days == 1 && leads.iter().all(|&lead| lead <= Seeds::LEAD_DAYS),
                    EvaluateWeatherError::LeadsOfImportedForecast
                );
                let Some(seeds) = project.seeds(file, names)?.map(Box::new) else {
                    return Self::perturbed(loader, options.dates, names, leads).await;
                };
                let (name, domain) = (
                    format!("seeds model {} around {}", seeds.hash, names.join(" and ")),
                    seeds.card.domain.clone(),
                );
                let period = loader.period_within(options.dates, &domain).await?;
                let forecasts =
                    loader.forecasts(&domain.layout, &seeds.card.forecasts, names, period).await?;
                (Model::Seeds { seeds, forecasts }, name, domain, period)
            }
            _ => return Err(EvaluateWeatherError::NotAnEnsemble.into()),
        };
        // The training periods are read too, for the climatology.
        let read = domain
            .periods
            .iter()
            .copied()
            .fold(Period { from: add_days(period.from, -2), ..period }, Period::hull);
        Ok(Self { model, name, archive: loader.archive_of(&domain, read).await?, domain, period, leads })
    }

    /// No model names a domain here. The truth is the longest source, and the climatology that of the unscored years.
    async fn perturbed(
        loader: WeatherLoader<'_>,
        dates: Dates,
        names: &[String],
        leads: Vec<usize>,
    ) -> Result<Self> {
        let store = loader.store;
        let period = dates.within_data(store, Variable::Precipitation).await?;
        let (years, sources) =
            (store.years_with(Variable::Precipitation).await?, store.weather_sources().await?);
        let (years, source) = years.zip(sources.into_iter().next()).ok_or(EvaluateWeatherError::NoWeather)?;
        let other_years = years.without(&[period]);
        ensure!(!other_years.is_empty(), EvaluateWeatherError::NoClimatologyYears);
        let shape = loader.points(&source, &Variable::WEATHER, &other_years).await?;
        let (archive, mut records) = (loader.archive(&source, shape, years).await?, Vec::new());
        if let Layout::Points(sites) = &archive.layout {
            let ids: HashSet<_> = sites.iter().map(|site| &site.gauge_id).collect();
            for gauge in store.gauges().await?.iter().filter(|gauge| ids.contains(&gauge.id)) {
                let archives = store
                    .archives(&gauge.id, Period::before(period.from, COMPARED_DAYS).hull(period))
                    .await?;
                records.push(Record { archives, ..store.record_from(gauge, &source, years).await? });
            }
        }
        Ok(Self {
            model: Model::Perturbed { names: names.to_vec(), records },
            name: format!("the default error model around {}", names.join(" and ")),
            domain: Domain::fit(&archive, &other_years, loader.progress)?,
            archive,
            period,
            leads,
        })
    }

    pub fn is_ensemble(&self) -> bool {
        !matches!(&self.model, Model::Emulator { emulator, .. } if emulator.card.objective == Objective::Mse)
    }

    /// `[members, leads, cells, fields]`
    pub fn weather(&self, request: &EnsembleRequest) -> learn::Result<Vec<f32>> {
        let all_leads = match &self.model {
            Model::Emulator { emulator, step_days } => {
                return emulator.draw(&self.archive, request, &self.leads, *step_days);
            }
            Model::Seeds { seeds, forecasts } => seeds.draw(&self.archive, forecasts, request)?,
            Model::Perturbed { names, records } => {
                let (noise, source) = (EnsembleNoise::new(request), &self.domain.source);
                let members_at = |record| {
                    let (forecasts, _) =
                        corrected_forecasts(record, names, source, request.issue_date, 0, Seeds::LEAD_DAYS);
                    noise.perturb(&forecasts, 0, record, source)
                };
                let cells: Vec<_> = records.iter().map(members_at).collect();
                let days = (0..request.members.len())
                    .flat_map(|member| (0..Seeds::LEAD_DAYS).map(move |day| (member, day)));
                let days = days.flat_map(|(member, day)| {
                    cells.iter().map(move |members| {
                        members.as_ref().map_or(DayWeather::MISSING, |members| members[member][day])
                    })
                });
                days.flat_map(|day| [day.precipitation_mm, day.temperature_c]).collect()
            }
        };
        let days = all_leads
            .chunks(self.domain.layout.cells() * self.domain.fields.len())
            .zip((1..=Seeds::LEAD_DAYS).cycle());
        Ok(days.filter(|(_, lead)| self.leads.contains(lead)).flat_map(|(day, _)| day).copied().collect())
    }
}
