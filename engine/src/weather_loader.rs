//! Copies weather from the store into the form that the weather models read: day by day, in a temporary file.

use std::{collections::BTreeSet, path::Path};

use gauges::{
    COMPARED_DAYS, Date, Field, Footprint, Gauge, Period, Record, Variable, days_from,
    screening::{MIN_SUSPECT_RAIN_MM, Norms},
};
use learn::Progress;
use store::{Store, StoredGrid};
use weather::{Archive, DailyFile, Domain, Layout, MAX_VALUES_PER_DAY, Seeds, Site};

use crate::{Dates, Project, Result, ensure, gap_filling::GapFilling};

/// No more than about this many values are in memory at once.
const VALUES_PER_CHUNK: usize = 1 << 24;
/// A gauge needs this many days of a variable for a model to learn it.
const MIN_DAYS: usize = 365;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum WeatherDataError {
    #[error(
        "no gauge has {MIN_DAYS} days of precipitation and temperature from {0:?} in the training period"
    )]
    TooLittleWeather(String),
    #[error(
        "{name} has {cells} cells of {fields} variables, and the emulator takes up to {MAX_VALUES_PER_DAY} values a day; import a region or a coarser grid"
    )]
    DomainTooLarge { name: String, cells: usize, fields: usize },
    #[error(
        "the emulator reads the grid {0:?}, which the project lacks; add it with `floodcast import grid`"
    )]
    NoGrid(String),
    #[error(
        "the cells of the grid {0:?} differ from those that the emulator was trained on; import the \
         original grid, or train the emulator again"
    )]
    OtherGridCells(String),
    #[error("the emulator reads {} in {:?}, which the grid {grid:?} lacks", field.name, field.unit)]
    GridLacksField { grid: String, field: Field },
    #[error("the grid {grid:?} has no {}", variable.name())]
    GridLacksVariable { grid: String, variable: Variable },
    #[error("archived forecasts hold basin averages, so they cannot be used with a grid")]
    ForecastsOfGrid,
}

#[derive(Clone, Copy)]
pub struct WeatherLoader<'a> {
    pub store: &'a Store,
    /// Where the temporary files go. The system's folder for such files is often in memory.
    pub folder: &'a Path,
    /// Set in a run, so that the emulator starts from the same last days as the river model.
    pub gap_filling: Option<GapFilling>,
    pub progress: &'a Progress,
}

impl<'a> WeatherLoader<'a> {
    pub async fn new(project: &'a Project, progress: &'a Progress) -> Result<Self> {
        Ok(Self { store: project.store().await?, folder: &project.folder, gap_filling: None, progress })
    }

    /// Cuts the dates to the days on which the project has the weather that a model reads.
    pub async fn period_within(&self, dates: Dates, domain: &Domain) -> Result<Period> {
        let Domain { source, layout, fields, .. } = domain;
        match layout {
            Layout::Points(_) => dates.within_data(self.store, Variable::Precipitation).await,
            Layout::Grid(_) => dates
                .within(self.grid_of(source, layout, fields).await?.period, &format!("the grid {source:?}")),
        }
    }

    pub async fn grid(&self, name: &str) -> Result<Option<StoredGrid>> {
        Ok(self.store.grids().await?.into_iter().find(|grid| grid.name == name))
    }

    /// The gauges with a year of the source's precipitation and temperature in the periods, and those
    /// of the `wanted` variables that they all have.
    pub async fn points(
        &self,
        source: &str,
        wanted: &[Variable],
        periods: &[Period],
    ) -> Result<(Layout, Vec<Field>)> {
        let (mut sites, mut shared) = (Vec::new(), wanted.iter().copied().collect::<BTreeSet<_>>());
        let span = periods.iter().copied().reduce(Period::hull).unwrap_or(Period::ALL);
        for gauge in self.store.gauges().await? {
            let record = self.store.record_from(&gauge, source, span).await?;
            let has = |variable: &Variable| {
                record
                    .series(source, *variable)
                    .is_some_and(|series| series.within(periods).count() >= MIN_DAYS)
            };
            if Variable::WEATHER.iter().all(has) {
                shared.retain(|variable| variable.is_weather() && has(variable));
                sites.push(Site { gauge_id: gauge.id, lon: gauge.lon, lat: gauge.lat });
            }
        }
        ensure!(!sites.is_empty(), WeatherDataError::TooLittleWeather(source.to_owned()));
        Ok((Layout::Points(sites), shared.into_iter().map(Field::from).collect()))
    }

    /// The weather that a trained model reads.
    pub async fn archive_of(&self, domain: &Domain, period: Period) -> Result<Archive> {
        self.archive(&domain.source, (domain.layout.clone(), domain.fields.clone()), period).await
    }

    pub async fn archive(
        &self,
        source: &str,
        (layout, fields): (Layout, Vec<Field>),
        period: Period,
    ) -> Result<Archive> {
        let shape = [layout.cells(), fields.len()];
        ensure!(
            shape[0] * shape[1] <= MAX_VALUES_PER_DAY,
            WeatherDataError::DomainTooLarge { name: source.to_owned(), cells: shape[0], fields: shape[1] }
        );
        let days = match &layout {
            Layout::Points(sites) => {
                let fill = async |days: Period, values: &mut [f32]| {
                    for (cell, site) in sites.iter().enumerate() {
                        let record = self.site_record(&site.gauge_id, source, days).await?;
                        for (index, field) in fields.iter().enumerate() {
                            let series = field.variable.and_then(|variable| record.series(source, variable));
                            let slots =
                                values[cell * shape[1] + index..].iter_mut().step_by(shape[0] * shape[1]);
                            slots
                                .zip(series.iter().flat_map(|series| series.window(days)))
                                .for_each(|(slot, value)| *slot = value);
                        }
                    }
                    Ok(())
                };
                self.days(period, shape[0] * shape[1], fill).await?
            }
            Layout::Grid(_) => {
                let stored = self.grid_of(source, &layout, &fields).await?;
                let fill = async |days: Period, values: &mut [f32]| {
                    for (index, field) in fields.iter().enumerate() {
                        let own = self.store.grid_days(&stored, &field.name, days).await?;
                        values[index..]
                            .iter_mut()
                            .step_by(shape[1])
                            .zip(own)
                            .for_each(|(slot, value)| *slot = value);
                    }
                    Ok(())
                };
                self.days(period, shape[0] * shape[1], fill).await?
            }
        };
        Ok(Archive { source: source.to_owned(), layout, fields, days })
    }

    async fn site_record(&self, gauge_id: &str, source: &str, days: Period) -> Result<Record> {
        let Some(gauge) = self.store.gauge(gauge_id).await? else { return Ok(Record::default()) };
        let mut record = self.store.record_from(&gauge, source, days).await?;
        // The whole record is read only for the rare rain that could be suspect.
        let rain = record.series(source, Variable::Precipitation);
        let may_be_suspect = rain.is_some_and(|rain| rain.days_above(MIN_SUSPECT_RAIN_MM).next().is_some());
        let mut suspects = Vec::new();
        if may_be_suspect {
            let whole = self.store.record_to_screen(&gauge).await?;
            suspects = whole
                .screening(
                    &Norms::fit(&whole),
                    self.gap_filling.map_or(Date::MAX, |filling| filling.issue_date),
                )
                .suspects;
            record.mask(&suspects);
        }
        if let Some(filling) =
            self.gap_filling.filter(|_| days.days().any(|day| !record.day(source, day).is_known()))
        {
            record = self.store.record(&gauge, Period::before(filling.issue_date, COMPARED_DAYS)).await?;
            record.mask(&suspects);
            // If too many days are missing, they stay missing, and the run gives the reason.
            let _ = filling.fill(self.store, &mut record, source).await?;
        }
        Ok(record)
    }

    /// The stored grid of that name, if it is the one that a model was trained on.
    pub async fn grid_of(&self, name: &str, layout: &Layout, fields: &[Field]) -> Result<StoredGrid> {
        let stored = self.grid(name).await?.ok_or_else(|| WeatherDataError::NoGrid(name.to_owned()))?;
        ensure!(
            matches!(layout, Layout::Grid(grid) if grid.is_same(&stored.grid)),
            WeatherDataError::OtherGridCells(name.to_owned())
        );
        if let Some(field) = fields.iter().find(|field| !stored.fields.contains(field)) {
            return Err(
                WeatherDataError::GridLacksField { grid: name.to_owned(), field: field.clone() }.into()
            );
        }
        Ok(stored)
    }

    /// The archived forecasts of each issue date, `[sites, names, week]`. A forecast that is not `used` is left missing.
    pub async fn forecasts(
        &self,
        layout: &Layout,
        names: &[String],
        used: &[String],
        issued: Period,
    ) -> Result<DailyFile> {
        let Layout::Points(sites) = layout else { return Err(WeatherDataError::ForecastsOfGrid.into()) };
        let width = sites.len() * names.len() * Seeds::WEEK_WIDTH;
        let fill = async |days: Period, values: &mut [f32]| {
            for (cell, site) in sites.iter().enumerate() {
                for (name, weeks) in self.store.archives(&site.gauge_id, days).await? {
                    let Some(index) = names.iter().position(|own| *own == name && used.contains(own)) else {
                        continue;
                    };
                    for (date, week) in weeks {
                        let start = gauges::days_between(days.from, date) as usize * width
                            + (cell * names.len() + index) * Seeds::WEEK_WIDTH;
                        values[start..][..Seeds::WEEK_WIDTH].copy_from_slice(
                            &days_from(&week, 0, Seeds::LEAD_DAYS)
                                .iter()
                                .flat_map(|day| [day.precipitation_mm, day.temperature_c])
                                .collect::<Vec<_>>(),
                        );
                    }
                }
            }
            Ok(())
        };
        self.days(issued, width, fill).await
    }

    /// Builds the file in chunks. `fill` gets a chunk's days, and its values `[days, width]`, all NaN.
    async fn days(
        &self,
        period: Period,
        width: usize,
        fill: impl AsyncFn(Period, &mut [f32]) -> Result<()>,
    ) -> Result<DailyFile> {
        let (mut all, task) = (
            DailyFile::new(self.folder, period.from, width)?,
            self.progress.task("reading the weather", period.len_days()),
        );
        for days in period.chunks(VALUES_PER_CHUNK / width) {
            let mut values = vec![f32::NAN; days.len_days() * width];
            fill(days, &mut values).await?;
            all.append(&values)?;
            task.advance(days.len_days())?;
        }
        Ok(all)
    }

    /// The footprint of each gauge. It is empty for a gauge that the layout does not cover.
    pub async fn footprints(&self, layout: &Layout, gauges: &[Gauge]) -> Result<Vec<Footprint>> {
        match layout {
            Layout::Points(sites) => {
                let cells: std::collections::HashMap<&String, usize> =
                    sites.iter().map(|site| &site.gauge_id).zip(0..).collect();
                Ok(gauges
                    .iter()
                    .map(|gauge| cells.get(&gauge.id).map(|&cell| (cell, 1.0)).into_iter().collect())
                    .collect())
            }
            Layout::Grid(grid) => {
                let mut footprints = Vec::new();
                for gauge in gauges {
                    footprints.push(self.store.footprint(gauge, grid).await?.unwrap_or_default());
                }
                Ok(footprints)
            }
        }
    }

    /// The means over each footprint of a grid's field.
    pub async fn means(
        &self,
        grid: &StoredGrid,
        variable: Variable,
        footprints: &[Footprint],
        period: Period,
    ) -> Result<Vec<gauges::Series>> {
        let field = grid.fields.iter().find(|field| field.variable == Some(variable));
        let field =
            field.ok_or_else(|| WeatherDataError::GridLacksVariable { grid: grid.name.clone(), variable })?;
        let mut means = vec![Vec::with_capacity(period.len_days()); footprints.len()];
        for days in period.chunks(VALUES_PER_CHUNK / grid.grid.cells()) {
            for day in self.store.grid_days(grid, &field.name, days).await?.chunks(grid.grid.cells()) {
                for (means, footprint) in means.iter_mut().zip(footprints) {
                    means.push(gauges::footprint_mean(footprint, |cell| day[cell]));
                }
            }
        }
        Ok(means.into_iter().map(|values| gauges::Series::new(period.from, values)).collect())
    }
}
