//! Places a forecast or a return period among a gauge's maps.

use gauges::{
    Calibration, Date, Flood, FloodedPeople, FlowDistribution, Gauge, GaugeForecast, PeopleCount, Reach,
    RunKind, STEPS_PER_MAP, gumbel_variate,
};
use learn::Progress;
use store::{Store, Transaction};
use wording::Reasons;

use super::{FloodMapError, check};
use crate::{
    Error, Project, Result,
    selected_run::{GaugeStatus, NotFound, SelectedRun},
};

/// The likely and the possible flood are these quantiles of the highest flow.
const LEVELS: [f64; 2] = [0.5, 0.9];

#[derive(Clone, Copy, Debug)]
pub enum MapChoice {
    ReturnPeriodYears(f64),
    /// The highest flow in the alert window of a forecast, by default of the latest.
    Forecast {
        issue_date: Option<Date>,
        kind: Option<RunKind>,
    },
}

impl MapChoice {
    /// The run, and the return period if one was chosen.
    pub(super) async fn select(self, project: &Project) -> Result<(SelectedRun, Option<f64>)> {
        match self {
            Self::ReturnPeriodYears(years) => {
                check(Flood::ReturnPeriodYears(years))?;
                Ok((SelectedRun::select(project, None, None).await?, Some(years)))
            }
            Self::Forecast { issue_date, kind } => {
                Ok((SelectedRun::select(project, kind, issue_date).await?, None))
            }
        }
    }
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
    fn flow_m3s(&self, flood: Flood) -> Result<f64, FloodMapError> {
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

pub(super) fn rated_m3s(gauge: &Gauge, level_m: f64, date: Date) -> Result<f64, FloodMapError> {
    let rating = gauge.station.rating_on(date).ok_or(FloodMapError::UnratedMap)?;
    rating.discharge_m3s(level_m).map_err(FloodMapError::MapOutsideRating)
}

/// Where a flood lies among a gauge's maps.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// 0 at the smallest map, and 1 at the next. `None` below the smallest map.
    pub position: Option<f64>,
    /// The flood is above the largest map.
    pub is_at_least: bool,
}

impl Size {
    /// `sizes` are those of the maps, on the same scale.
    fn of(size: f64, sizes: &[f64]) -> Self {
        let position = sizes.partition_point(|&own| own <= size).checked_sub(1).map(|below| {
            below as f64
                + sizes.get(below + 1).map_or(0.0, |above| (size - sizes[below]) / (above - sizes[below]))
        });
        Self { position, is_at_least: size > sizes[sizes.len() - 1] }
    }

    pub fn step(self) -> Option<u16> {
        self.position.map(|position| (position * STEPS_PER_MAP as f64).round() as u16)
    }

    /// At the nearest step, so that the depths agree with the outline and the people.
    fn rounded(self) -> Self {
        Self { position: self.step().map(|step| f64::from(step) / STEPS_PER_MAP as f64), ..self }
    }
}

pub(super) struct Outlook {
    pub reach: Reach,
    /// The likely and the possible flood. For a return period, both are that flood.
    pub sizes: [Size; 2],
    /// For a forecast: its highest flow, and the flows of the maps.
    flows: Option<(FlowDistribution, Vec<f64>)>,
}

impl FlowScale<'_> {
    fn flows_m3s(&self, floods: &[Flood]) -> Result<Vec<f64>, FloodMapError> {
        let flows: Vec<f64> = floods.iter().map(|&flood| self.flow_m3s(flood)).collect::<Result<_, _>>()?;
        match flows.array_windows().position(|[smaller, larger]| smaller > larger) {
            Some(index) => {
                Err(FloodMapError::FlowsOutOfOrder { smaller: floods[index], larger: floods[index + 1] })
            }
            None => Ok(flows),
        }
    }
}

impl Outlook {
    /// Of a return period if one is given, and else of the selected forecast.
    pub async fn load(
        snapshot: &mut Transaction,
        selected: &SelectedRun,
        status: &GaugeStatus,
        years: Option<f64>,
    ) -> Result<Self> {
        let GaugeStatus { gauge, forecast, .. } = status;
        let reach = snapshot.reach(&gauge.id).await?.ok_or(FloodMapError::NoFloodMap)?;
        let calibration = snapshot.calibration(&gauge.id, selected.model().unwrap_or_default()).await?;
        Ok(if let Some(years) = years {
            Self::of_return_period(reach, gauge, calibration, years)?
        } else {
            let date = selected.run.as_ref().ok_or(NotFound::NoRun)?.run.issue_date;
            Self::of_forecast(reach, gauge, calibration, forecast, date)?
        })
    }

    /// Like [`Self::load`], but a gauge whose flood cannot be placed gives `None`.
    pub async fn if_any(
        snapshot: &mut Transaction,
        selected: &SelectedRun,
        status: &GaugeStatus,
        years: Option<f64>,
    ) -> Result<Option<Self>> {
        match Self::load(snapshot, selected, status, years).await {
            Err(Error::FloodMap(_)) => Ok(None),
            outlook => outlook.map(Some),
        }
    }

    fn of_return_period(
        reach: Reach,
        gauge: &Gauge,
        calibration: Option<Calibration>,
        years: f64,
    ) -> Result<Self, FloodMapError> {
        let variate = |flood: &Flood| {
            if let Flood::ReturnPeriodYears(years) = *flood { Some(gumbel_variate(years)) } else { None }
        };
        let size = if let Some(variates) = reach.floods.iter().map(variate).collect::<Option<Vec<_>>>() {
            Size::of(gumbel_variate(years), &variates)
        } else {
            let scale =
                FlowScale { gauge, calibration, date: Date::MAX, uses_readings: true, bias_factor: None };
            Size::of(scale.flow_m3s(Flood::ReturnPeriodYears(years))?, &scale.flows_m3s(&reach.floods)?)
        };
        Ok(Self { reach, sizes: [size; 2], flows: None })
    }

    fn of_forecast(
        reach: Reach,
        gauge: &Gauge,
        calibration: Option<Calibration>,
        forecast: &GaugeForecast,
        date: Date,
    ) -> Result<Self, FloodMapError> {
        let highest = forecast.highest_in_alert_window().filter(|_| forecast.has_sure_flows());
        let highest = highest.ok_or_else(|| {
            FloodMapError::UnknownFlood(
                forecast.reason_text().unwrap_or("a forecaster expects worse than the model".into()),
            )
        })?;
        let (uses_readings, bias_factor) = (forecast.inputs.reading.is_some(), forecast.levels.bias_factor);
        let flows_m3s =
            FlowScale { gauge, calibration, date, uses_readings, bias_factor }.flows_m3s(&reach.floods)?;
        let sizes = LEVELS.map(|level| Size::of(highest.quantile_m3s(level).into(), &flows_m3s).rounded());
        Ok(Self { reach, sizes, flows: Some((highest, flows_m3s)) })
    }

    /// Whether the real flood may well be larger than the map of the possible flood.
    pub fn is_too_small(&self, forecast: &GaugeForecast) -> bool {
        let flows = forecast.high_reading.zip(self.flows.as_ref());
        self.sizes[1].is_at_least
            || flows.is_some_and(|(high, (highest, _))| {
                high.reading.discharge_m3s > highest.quantile_m3s(LEVELS[1])
            })
    }

    /// The chance of each step's flood, for a forecast.
    pub fn chances(&self) -> Option<Vec<f32>> {
        let (highest, flows_m3s) = self.flows.as_ref()?;
        let chance = |step: usize| {
            let position = (step as f64 - 0.5).max(0.0) / STEPS_PER_MAP as f64;
            let [below, above] = [position.floor(), position.ceil()].map(|index| flows_m3s[index as usize]);
            highest.exceedance(below + position.fract() * (above - below)) as f32
        };
        Some((0..=(flows_m3s.len() - 1) * STEPS_PER_MAP).map(chance).collect())
    }

    pub fn people(&self) -> Option<FloodedPeople> {
        let by_step = &self.reach.population.as_ref()?.people;
        let count = |size: Size| PeopleCount {
            people: size.step().map(|step| by_step[usize::from(step)]),
            at_least: size.is_at_least,
        };
        let [likely, possible] = self.sizes.map(count);
        Some(FloodedPeople { likely, possible })
    }
}

/// Gives each forecast its number of people, where that is known. No failure here may hold up a warning.
pub(crate) async fn add_people(
    store: &Store,
    (model, date): (&str, Date),
    gauges: &[Gauge],
    forecasts: &mut [GaugeForecast],
    progress: &Progress,
) {
    let add = async {
        let mut snapshot = store.snapshot().await?;
        let mapped = snapshot.mapped_gauges().await?;
        for (gauge, forecast) in gauges.iter().zip(forecasts).filter(|(gauge, _)| mapped.contains(&gauge.id))
        {
            if let Some(reach) = snapshot.reach(&gauge.id).await?.filter(|reach| reach.population.is_some()) {
                let calibration = snapshot.calibration(&gauge.id, model).await?;
                match Outlook::of_forecast(reach, gauge, calibration, forecast, date) {
                    Ok(outlook) => forecast.people = outlook.people(),
                    Err(FloodMapError::UnknownFlood(_)) => {}
                    Err(cause) => {
                        progress.warn(format_args!("the people at {} are not counted: {cause}", gauge.id));
                    }
                }
            }
        }
        Ok::<_, Error>(())
    };
    if let Err(error) = add.await {
        progress.warn(format_args!("the people in the floods are not counted: {error}"));
    }
}
