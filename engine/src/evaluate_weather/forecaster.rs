//! The ensemble that is scored, with the observed weather that it is compared with.

use gauges::{
    ALERT_WINDOW_DAYS, COMPARED_DAYS, DayWeather, MAX_HORIZON_DAYS, Member, Period, Record, Variable,
    add_days, climatology_starts, continue_members, corrected_forecasts,
};
use learn::Progress;
use store::Store;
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
        is_blended: bool,
    },
    Seeds {
        seeds: Box<Seeds>,
        forecasts: DailyFile,
        /// For the leads after the first week, if any are scored.
        later: Option<ErrorModel>,
    },
    Perturbed(ErrorModel),
}

/// The default error model around the named forecasts. There is one record for each cell.
struct ErrorModel {
    names: Vec<String>,
    records: Vec<Record>,
}

impl ErrorModel {
    /// For the forecasts of the `period`, with the climate of the `years`.
    async fn new(
        store: &Store,
        names: &[String],
        domain: &Domain,
        period: Period,
        years: Period,
    ) -> Result<Self> {
        let mut records = Vec::new();
        if let Layout::Points(sites) = &domain.layout {
            let issued = Period::before(period.from, COMPARED_DAYS).hull(period);
            for site in sites {
                let gauge = store.gauge(&site.gauge_id).await?.unwrap_or_default();
                let archives = store.archives(&gauge.id, issued).await?;
                records.push(Record { archives, ..store.record_from(&gauge, &domain.source, years).await? });
            }
        }
        Ok(Self { names: names.to_vec(), records })
    }

    /// Each cell's members. A cell without a forecast has none.
    fn members(&self, request: &EnsembleRequest, source: &str, last_lead: usize) -> Vec<Vec<Member>> {
        let horizon_days = last_lead.max(ALERT_WINDOW_DAYS);
        let noise = EnsembleNoise::new(request, horizon_days);
        let members_at = |record| {
            let (forecasts, _) =
                corrected_forecasts(record, &self.names, source, request.issue_date, 0, horizon_days);
            noise.perturb(&forecasts, 0, record, source).unwrap_or_default()
        };
        self.records.iter().map(members_at).collect()
    }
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
                let is_blended = !options.no_blend && emulator.card.objective != Objective::Mse;
                let blend = if options.no_blend { " without the blend" } else { "" };
                let (name, domain) =
                    (format!("emulator {}{blend}", emulator.hash), emulator.card.domain.clone());
                let period = loader.period_within(options.dates, &domain).await?;
                (Model::Emulator { emulator, step_days, is_blended }, name, domain, period)
            }
            WeatherChoice::Imported(names) => {
                check_archives(names, loader.store).await?;
                ensure!(
                    step_days == 1 && leads.iter().all(|&lead| lead <= MAX_HORIZON_DAYS),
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
                let later = if leads.iter().any(|&lead| lead > Seeds::LEAD_DAYS) {
                    Some(ErrorModel::new(loader.store, names, &domain, period, Period::ALL).await?)
                } else {
                    None
                };
                (Model::Seeds { seeds, forecasts, later }, name, domain, period)
            }
            _ => return Err(EvaluateWeatherError::NotAnEnsemble.into()),
        };
        // The training periods and the earlier years are read too, for the two climatologies.
        let earliest = climatology_starts(period.from).fold(period.from, Ord::min);
        let first_stored = loader.period_within(Dates::default(), &domain).await?.from;
        let from = earliest.max(add_days(first_stored, -2));
        let read = domain.periods.iter().copied().fold(Period { from, ..period }, Period::hull);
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
        let archive = loader.archive(&source, shape, years).await?;
        let domain = Domain::fit(&archive, &other_years, loader.progress)?;
        Ok(Self {
            model: Model::Perturbed(ErrorModel::new(store, names, &domain, period, years).await?),
            name: format!("the default error model around {}", names.join(" and ")),
            domain,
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
        let Self { archive, domain, leads, .. } = self;
        let perturbed = |model: &ErrorModel| model.members(request, &domain.source, leads[leads.len() - 1]);
        let cells: Vec<Vec<Member>> = match &self.model {
            Model::Emulator { emulator, step_days, is_blended } => {
                let mut weather = emulator.draw(archive, request, leads, *step_days)?;
                if *is_blended {
                    emulator.blend_cells(&mut weather, request, archive, leads)?;
                }
                return Ok(weather);
            }
            Model::Seeds { seeds, forecasts, later } => {
                let footprints: Vec<_> = (0..domain.layout.cells()).map(|cell| vec![(cell, 1.0)]).collect();
                let weeks = seeds.members(archive, forecasts, request, &footprints)?;
                let mut cells: Vec<_> = weeks.into_iter().map(Option::unwrap_or_default).collect();
                for (members, longer) in cells.iter_mut().zip(later.iter().flat_map(perturbed)) {
                    continue_members(members, &longer);
                }
                cells
            }
            Model::Perturbed(model) => perturbed(model),
        };
        let mut weather = Vec::new();
        for member in 0..request.members.len() {
            for lead in leads {
                for members in &cells {
                    let day = members.get(member).and_then(|days| days.get(lead - 1));
                    let day = day.unwrap_or(&DayWeather::MISSING);
                    weather.extend([day.precipitation_mm, day.temperature_c]);
                }
            }
        }
        Ok(weather)
    }
}
