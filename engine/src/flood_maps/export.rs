//! Writes the map of a return period or of a forecast.

use std::io::Write;

use formats::flood_map::{Band, DepthMap, write_geotiff};
use gauges::{Calibration, Date, FlowDistribution, Gauge, GaugeForecast, Severity};
use learn::Progress;
use wording::Reasons;

use super::{Flood, FloodMapError, Library, rated_m3s, stored_maps};
use crate::{
    About, Project, Result, ensure,
    selected_run::{NotFound, SelectedRun},
    triggers::model_in_use,
};

/// The forecast passes the flow of the possible flood with a chance of 10 %.
const POSSIBLE_LEVEL: f64 = 0.9;

#[derive(Clone, Copy, Debug)]
pub enum MapChoice {
    ReturnPeriodYears(f64),
    /// The highest flow in the alert window of the forecast that was issued on this date, or else of the latest.
    Forecast(Option<Date>),
}

/// Writes a cloud-optimised `GeoTIFF`. Its first band has the depth in m.
pub async fn export_flood_map(
    project: &Project,
    gauge_id: &str,
    choice: MapChoice,
    mut out: impl Write,
    progress: &Progress,
) -> Result<()> {
    let gauge = project.gauge(gauge_id).await?;
    let draw = async || {
        let maps = stored_maps(project.store().await?, &gauge).await?;
        ensure!(!maps.is_empty(), FloodMapError::NoFloodMap);
        match choice {
            MapChoice::ReturnPeriodYears(years) => {
                of_return_period(project, &gauge, maps, years, progress).await
            }
            MapChoice::Forecast(date) => of_forecast(project, &gauge, maps, date, progress).await,
        }
    };
    Ok(out.write_all(&draw().await.about(gauge_id)?)?)
}

/// Converts floods to flows, on the scale of one kind of forecast.
struct FlowScale<'a> {
    gauge: &'a Gauge,
    calibration: Option<Calibration>,
    date: Date,
    uses_readings: bool,
    /// Set if the model's own flows have been multiplied to match the real ones.
    bias_factor: Option<f64>,
}

impl FlowScale<'_> {
    fn flow_m3s(&self, flood: Flood) -> Result<f64> {
        let calibration = || self.calibration.as_ref().ok_or(FloodMapError::NotCalibrated);
        let real_m3s = match flood {
            Flood::ReturnPeriodYears(years) => {
                let level = calibration()?
                    .return_level_m3s(years, self.uses_readings)
                    .map_err(FloodMapError::NoReturnLevels)?;
                return Ok(level * self.bias_factor.unwrap_or(1.0));
            }
            Flood::DischargeM3s(flow_m3s) => flow_m3s,
            Flood::LevelM(level_m) => rated_m3s(self.gauge, level_m, self.date)?,
        };
        if self.uses_readings || self.bias_factor.is_some() {
            return Ok(real_m3s);
        }
        Ok(real_m3s / calibration()?.bias_factor(real_m3s).ok_or(FloodMapError::UncorrectedFlow)?)
    }
}

impl Library {
    /// `None` below the smallest map.
    fn depth_band(&self, name: &str, size: f64, progress: &Progress) -> Option<Band> {
        let values = self.floods.depths_m(size)?;
        let mut description = format!("Depth of {name}");
        if size > self.floods.range()[1] {
            progress.warn(format_args!(
                "{name} is above the largest map, that of {}; it is at least as deep and wide as shown",
                self.largest
            ));
            description += ", at least";
        }
        Some(Band { description, unit: "m", values })
    }
}

async fn of_return_period(
    project: &Project,
    gauge: &Gauge,
    maps: Vec<(Flood, DepthMap)>,
    years: f64,
    progress: &Progress,
) -> Result<Vec<u8>> {
    let (store, asked) = (project.store().await?, Flood::ReturnPeriodYears(years));
    asked.check()?;
    let stored = store.calibration(&gauge.id, &model_in_use(store).await?.unwrap_or_default()).await?;
    let calibration = stored.map(|stored| stored.calibration);
    let scale = FlowScale { gauge, calibration, date: Date::MAX, uses_readings: true, bias_factor: None };
    let has_only_years = maps.iter().all(|(flood, _)| matches!(flood, Flood::ReturnPeriodYears(_)));
    let size = |flood| match flood {
        // The Gumbel variate rises about as the flow does, and needs no record.
        Flood::ReturnPeriodYears(years) if has_only_years => Ok(-(-(1.0 - 1.0 / years).ln()).ln()),
        _ => scale.flow_m3s(flood),
    };
    let library = Library::new(maps, size)?;
    let band = library
        .depth_band(&asked.to_string(), size(asked)?, progress)
        .ok_or(FloodMapError::BelowSmallestMap(library.smallest))?;
    Ok(write_geotiff(&library.grid, &format!("{}: {asked}", gauge.name), vec![band])?)
}

/// A forecast of version 0.1 has only the distributions of its single days.
fn highest_flow(forecast: &GaugeForecast) -> Option<FlowDistribution> {
    forecast.alert_window().iter().map(|day| day.highest.unwrap_or(day.flow)).reduce(|a, b| a.at_least(&b))
}

async fn of_forecast(
    project: &Project,
    gauge: &Gauge,
    maps: Vec<(Flood, DepthMap)>,
    date: Option<Date>,
    progress: &Progress,
) -> Result<Vec<u8>> {
    let selected = SelectedRun::select(project, None, date).await?;
    let run = &selected.run.as_ref().ok_or(NotFound::NoRun)?.run;
    let forecast = selected.gauge(project, &gauge.id).await?.forecast;
    let highest = highest_flow(&forecast).filter(|_| forecast.severity != Severity::Unknown);
    let highest =
        highest.ok_or_else(|| FloodMapError::UnknownFlood(forecast.reason_text().unwrap_or_default()))?;
    let stored = project.store().await?.calibration(&gauge.id, &run.model).await?;
    let scale = FlowScale {
        gauge,
        calibration: stored.map(|stored| stored.calibration),
        date: run.issue_date,
        uses_readings: forecast.inputs.reading.is_some(),
        bias_factor: forecast.levels.bias_factor,
    };
    let library = Library::new(maps, |flood| scale.flow_m3s(flood))?;
    let band = |name, level| library.depth_band(name, highest.quantile_m3s(level).into(), progress);
    let possible = band("the possible flood", POSSIBLE_LEVEL)
        .ok_or(FloodMapError::BelowSmallestMap(library.smallest))?;
    let likely = band("the likely flood", 0.5).unwrap_or_else(|| {
        let description = format!(
            "No map of the likely flood, which is below {}. This does not mean dry land",
            library.smallest
        );
        progress.warn(format_args!("band 1 is empty. {description}"));
        Band { description, unit: "m", values: vec![0.0; library.grid.cell_count()] }
    });
    let chance = |flow_m3s: f64| if flow_m3s.is_finite() { highest.exceedance(flow_m3s) as f32 } else { 0.0 };
    let values = library.floods.flooding_sizes().into_iter().map(chance).collect();
    let chances = Band { description: "Chance of flooding, at least".into(), unit: "1", values };
    let description = format!("{}: the highest daily flow in the week from {}", gauge.name, run.issue_date);
    Ok(write_geotiff(&library.grid, &description, vec![likely, possible, chances])?)
}
