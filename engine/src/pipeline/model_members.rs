//! The members that weather models draw. They are drawn for a whole domain at once, and then looked up by gauge.

use std::collections::BTreeMap;

use gauges::{Date, Footprint, Gauge, Member, MissingInput, Period, Record, Series, Variable, add_days};
use rayon::prelude::*;
use weather::{
    Archive, Domain, Emulator, EnsembleRequest, Layout, Seeds,
    spread::{CLIMATE_YEARS, EnsembleNoise},
};

use crate::{Result, weather_loader::WeatherLoader};

/// The first day of the past seasons that are used to perturb or correct a forecast of this date.
pub fn seasons_start(issue_date: Date) -> Date {
    add_days(issue_date, -366 * i64::from(CLIMATE_YEARS + 1))
}

/// The members of each gauge, in the order of the gauges.
type MembersByGauge = Vec<Option<Vec<Member>>>;

#[derive(Default)]
pub struct ModelMembers {
    /// The gauges that the model covers, each with its index in the lists.
    indices: BTreeMap<String, usize>,
    members: BTreeMap<Date, MembersByGauge>,
    /// For a grid: the past precipitation and temperature of each gauge's cells.
    grid_history: Vec<(Series, Series)>,
    noise: BTreeMap<Date, EnsembleNoise>,
    seed: u64,
    /// By gauge id: the last gauge of its river system.
    outlets: BTreeMap<String, String>,
    /// The members of the emulator that continues an outside forecast.
    pub later: Option<Box<ModelMembers>>,
}

/// Asks for the members of some gauges on some issue dates.
#[derive(Clone, Copy)]
pub struct MemberRequest<'a> {
    pub loader: WeatherLoader<'a>,
    pub gauges: &'a [Gauge],
    pub issue_dates: Period,
    pub members: usize,
    pub horizon_days: usize,
    pub seed: u64,
}

impl MemberRequest<'_> {
    fn each_date(&self) -> Vec<EnsembleRequest> {
        self.issue_dates
            .days()
            .map(|issue_date| EnsembleRequest { issue_date, members: 0..self.members, seed: self.seed })
            .collect()
    }

    fn noise(&self) -> BTreeMap<Date, EnsembleNoise> {
        self.each_date()
            .iter()
            .map(|request| (request.issue_date, EnsembleNoise::new(request, self.horizon_days)))
            .collect()
    }

    /// Only the noise that perturbs a weather service's forecast.
    pub fn noise_only(&self) -> ModelMembers {
        ModelMembers { noise: self.noise(), ..ModelMembers::default() }
    }

    async fn of_model(
        &self,
        domain: &Domain,
        members: impl Fn(&Archive, &EnsembleRequest, &[Footprint]) -> learn::Result<MembersByGauge> + Sync,
    ) -> Result<(ModelMembers, Vec<Footprint>)> {
        // A weather model starts from the two days before its issue date.
        let start_days =
            Period { from: add_days(self.issue_dates.from, -2), to: add_days(self.issue_dates.to, -1) };
        let archive = self.loader.archive_of(domain, start_days).await?;
        let footprints = self.loader.footprints(&domain.layout, self.gauges).await?;
        let covered = self.gauges.iter().zip(0..).filter(|&(_, index)| !footprints[index].is_empty());
        let progress = self.loader.progress;
        let on_date = |request: EnsembleRequest| {
            progress.check()?;
            Ok((request.issue_date, members(&archive, &request, &footprints)?))
        };
        let drawn = ModelMembers {
            indices: covered.map(|(gauge, index)| (gauge.id.clone(), index)).collect(),
            members: self.each_date().into_par_iter().map(on_date).collect::<Result<_>>()?,
            seed: self.seed,
            ..ModelMembers::default()
        };
        Ok((drawn, footprints))
    }

    /// The emulator's members, without the history that is needed to correct a grid to a basin.
    pub async fn uncorrected(&self, emulator: &Emulator) -> Result<(ModelMembers, Vec<Footprint>)> {
        let horizon_days = self.horizon_days;
        self.of_model(&emulator.card.domain, |archive, request, footprints| {
            emulator.members(archive, request, horizon_days, footprints)
        })
        .await
    }

    pub async fn of_emulator(&self, emulator: &Emulator) -> Result<ModelMembers> {
        let Domain { source, layout, fields, .. } = &emulator.card.domain;
        let (mut drawn, footprints) = self.uncorrected(emulator).await?;
        if let Layout::Grid(_) = layout {
            let grid = self.loader.grid_of(source, layout, fields).await?;
            let past =
                Period { from: seasons_start(self.issue_dates.from), to: add_days(self.issue_dates.to, -1) };
            let rain = self.loader.means(&grid, Variable::Precipitation, &footprints, past).await?;
            let temperature = self.loader.means(&grid, Variable::Temperature, &footprints, past).await?;
            drawn.noise = self.noise();
            drawn.grid_history = rain.into_iter().zip(temperature).collect();
        }
        Ok(drawn)
    }

    /// Members around the forecasts that the seeds model has learned and that are `used`.
    pub async fn of_seeds(&self, seeds: &Seeds, used: &[String]) -> Result<ModelMembers> {
        let domain = &seeds.card.domain;
        let forecasts =
            self.loader.forecasts(&domain.layout, &seeds.card.forecasts, used, self.issue_dates).await?;
        let (drawn, _) = self
            .of_model(domain, |archive, request, footprints| {
                seeds.members(archive, &forecasts, request, footprints)
            })
            .await?;
        Ok(ModelMembers { noise: self.noise(), ..drawn })
    }
}

impl ModelMembers {
    pub fn with_river_systems(self, outlets: BTreeMap<String, String>) -> Self {
        Self { outlets, ..self }
    }

    /// The gauges of a river system share their simulated errors. Otherwise the forecasts upstream would be second
    /// opinions on the weather, which real ones are not.
    pub fn error_seed<'a>(&'a self, gauge_id: &'a String) -> &'a str {
        self.outlets.get(gauge_id).unwrap_or(gauge_id)
    }

    /// A gauge's members as the model drew them.
    pub fn get(&self, gauge_id: &str, issue_date: Date) -> Option<&Vec<Member>> {
        self.members.get(&issue_date)?[*self.indices.get(gauge_id)?].as_ref()
    }

    /// The emulator's members for a gauge whose past weather is from `source`, blended with its climatology.
    pub fn emulated(
        &self,
        emulator: &Emulator,
        record: &Record,
        source: &str,
        issue_date: Date,
    ) -> Result<Vec<Member>, MissingInput> {
        let mut members = self.unblended(&emulator.card.domain, record, source, issue_date)?;
        let request = EnsembleRequest { issue_date, members: 0..members.len(), seed: self.seed };
        emulator.blend(&mut members, &request, record, source);
        Ok(members)
    }

    fn unblended(
        &self,
        domain: &Domain,
        record: &Record,
        source: &str,
        issue_date: Date,
    ) -> Result<Vec<Member>, MissingInput> {
        let (emulator_source, is_grid) = (|| domain.source.clone(), matches!(domain.layout, Layout::Grid(_)));
        if !is_grid && domain.source != source {
            return Err(MissingInput::EmulatorOfOtherSource {
                source: source.into(),
                emulator_source: emulator_source(),
            });
        }
        let not_covered =
            if is_grid { MissingInput::OutsideEmulatorGrid } else { MissingInput::NotInEmulator };
        let &index = self.indices.get(&record.gauge.id).ok_or(not_covered)?;
        let no_start = || MissingInput::NoEmulatorWeather {
            emulator_source: emulator_source(),
            date: add_days(issue_date, -1),
        };
        let members = self.get(&record.gauge.id, issue_date).ok_or_else(no_start)?;
        let Some((rain, temperature)) = self.grid_history.get(index) else { return Ok(members.clone()) };
        let noise = self.noise.get(&issue_date);
        let corrected =
            noise.and_then(|noise| noise.bias_correct(members, (rain, temperature), record, source));
        corrected.ok_or_else(|| MissingInput::NoSharedSeason {
            source: source.into(),
            emulator_source: emulator_source(),
        })
    }

    /// The members of the default error model around these forecasts.
    pub fn perturb(
        &self,
        forecasts: &[Member],
        age_days: usize,
        record: &Record,
        source: &str,
        issue_date: Date,
    ) -> Option<Vec<Member>> {
        self.noise.get(&issue_date)?.perturb(forecasts, age_days, record, source)
    }
}
