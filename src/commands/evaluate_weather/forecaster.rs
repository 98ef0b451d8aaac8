//! The ensemble that is scored, with the weather that it is held against.

use anyhow::{Context, Result, bail, ensure};
use gauges::{COMPARED_DAYS, DayWeather, LEAD_DAYS, Period, Record, Variable, add_days, corrected_weeks};
use weather::{Archive, Days, Domain, Draw, Emulator, Layout, Objective, Seeds, spread::Chance};

use super::EvaluateWeather;
use crate::{
    commands::weather_sources::{WeatherSource, check_archives},
    cycle::Loader,
    project::Project,
};

enum Kind {
    /// With the length of its steps in days.
    Emulator(Box<Emulator>, usize),
    Seeds(Box<Seeds>, Days),
    /// The default error model around these forecasts, with a record for each cell.
    Spread(Vec<String>, Vec<Record>),
}

pub struct Forecaster {
    kind: Kind,
    pub name: String,
    pub archive: Archive,
    pub domain: Domain,
    pub period: Period,
    pub leads: Vec<usize>,
}

impl Forecaster {
    pub async fn new(project: &Project, options: &EvaluateWeather, leads: Vec<usize>) -> Result<Self> {
        let (loader, file, step_days) =
            (project.loader().await?, options.weather_model.as_deref(), usize::from(options.step_days));
        let (kind, name, domain, period) = match &options.weather {
            WeatherSource::Emulator => {
                let emulator = project.emulator(file)?;
                ensure!(
                    step_days <= emulator.card.max_step_days,
                    "the emulator has not learned steps of {step_days} days; train one with --max-step-days {step_days}"
                );
                let (name, domain, period) = (
                    format!("emulator {}", emulator.hash),
                    emulator.card.domain.clone(),
                    options.dates.within_weather(loader, &emulator.card.domain).await?,
                );
                (Kind::Emulator(Box::new(emulator), step_days), name, domain, period)
            }
            WeatherSource::Imported(names) => {
                check_archives(names, loader.store).await?;
                ensure!(
                    step_days == 1 && leads.iter().all(|&lead| lead <= LEAD_DAYS),
                    "imported forecasts are of {LEAD_DAYS} single days"
                );
                let Some(seeds) = project.seeds(file, names)? else {
                    return Self::spread(loader, options, names, leads).await;
                };
                let (name, domain) = (
                    format!("seeds model {} around {}", seeds.hash, names.join(" and ")),
                    seeds.card.domain.clone(),
                );
                let period = options.dates.within_weather(loader, &domain).await?;
                let forecasts =
                    loader.forecasts(&domain.layout, &seeds.card.forecasts, names, period).await?;
                (Kind::Seeds(Box::new(seeds), forecasts), name, domain, period)
            }
            _ => bail!(
                "--weather takes emulator or imported forecasts here; climatology is scored beside them"
            ),
        };
        let read = domain
            .periods
            .iter()
            .copied()
            .fold(Period { from: add_days(period.from, -2), ..period }, Period::hull);
        Ok(Self { kind, name, archive: loader.archive_of(&domain, read).await?, domain, period, leads })
    }

    /// With no model to name them, the source is the longest and the climatology that of the years not scored.
    async fn spread(
        loader: Loader<'_>,
        options: &EvaluateWeather,
        names: &[String],
        leads: Vec<usize>,
    ) -> Result<Self> {
        let store = loader.store;
        let (period, years) = (
            options.dates.within_data(store, Variable::Precipitation).await?,
            store.years_with(Variable::Precipitation).await?,
        );
        let (years, source) = years
            .zip(store.weather_sources().await?.into_iter().next())
            .context("the project has no weather")?;
        let others = years.without(&[period]);
        ensure!(!others.is_empty(), "the climatology needs years that are not scored; give --from and --to");
        let shape = loader.points(&source, &Variable::WEATHER, &others).await?;
        let (archive, mut records) = (loader.archive(&source, shape, years).await?, Vec::new());
        if let Layout::Points(sites) = &archive.layout {
            let ids: std::collections::HashSet<_> = sites.iter().map(|site| &site.gauge_id).collect();
            for gauge in store.gauges().await?.iter().filter(|gauge| ids.contains(&gauge.id)) {
                records.push(Record {
                    archives: store
                        .archives(&gauge.id, Period::before(period.from, COMPARED_DAYS).hull(period))
                        .await?,
                    ..store.record_from(gauge, &source, years).await?
                });
            }
        }
        let name = format!("the default error model around {}", names.join(" and "));
        Ok(Self {
            kind: Kind::Spread(names.to_vec(), records),
            name,
            domain: Domain::fit(&archive, &others)?,
            archive,
            period,
            leads,
        })
    }

    pub fn is_ensemble(&self) -> bool {
        !matches!(&self.kind, Kind::Emulator(emulator, _) if emulator.card.objective == Objective::Mse)
    }

    /// `[members, leads, cells, fields]`
    pub fn weather(&self, draw: &Draw) -> learn::Result<Vec<f32>> {
        let weeks = match &self.kind {
            Kind::Emulator(emulator, step_days) => {
                return emulator.draw(&self.archive, draw, &self.leads, *step_days);
            }
            Kind::Seeds(seeds, forecasts) => seeds.draw(&self.archive, forecasts, draw)?,
            Kind::Spread(names, records) => {
                let chance = Chance::new(draw);
                let source = &self.domain.source;
                let around = |record| {
                    chance.around(
                        &corrected_weeks(record, names, source, draw.issue_date, 0).0,
                        0,
                        record,
                        source,
                    )
                };
                let cells: Vec<_> = records.iter().map(around).collect();
                let days =
                    (0..draw.members.len()).flat_map(|member| (0..LEAD_DAYS).map(move |day| (member, day)));
                let days = days.flat_map(|(member, day)| {
                    cells.iter().map(move |weeks| {
                        weeks.as_ref().map_or(DayWeather::MISSING, |weeks| weeks[member][day])
                    })
                });
                days.flat_map(|day| [day.precipitation_mm, day.temperature_c]).collect()
            }
        };
        let days =
            weeks.chunks(self.domain.layout.cells() * self.domain.fields.len()).zip((1..=LEAD_DAYS).cycle());
        Ok(days.filter(|(_, lead)| self.leads.contains(lead)).flat_map(|(day, _)| day).copied().collect())
    }
}
