//! A source of future weather: the inputs that it needs, and the members that it gives a gauge.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use gauges::{
    COMPARED_DAYS, Date, ENSEMBLE_RESERVE_DAYS, Gauge, MissingInput, Period, Record, add_days,
    archived_member, ensemble_members, observed_member,
};
use hydro::hindcast_start;
use learn::Progress;
use store::Store;
use weather::{Domain, Emulator, Seeds};

use super::{
    continuation::LaterWeather,
    gauge_members::{GaugeMembers, climatology_members},
    model_members::{MemberRequest, ModelMembers, seasons_start},
    service_forecasts::{ServiceForecasts, is_small},
};
use crate::{Result, ensure, gap_filling::GapFilling, weather_loader::WeatherLoader};

/// The age of the oldest weather forecast that can replace today's.
const MAX_AGE_DAYS: usize = ENSEMBLE_RESERVE_DAYS;
/// The limit on gauges times issue dates times members. Each takes about 90 bytes for a week, and 150 for 15 days.
const MAX_MEMBERS_IN_MEMORY: usize = 64_000_000;
/// The noise of one member takes as much memory as this many gauges.
const GAUGES_PER_NOISE: usize = 100;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum WeatherSourceError {
    #[error(
        "observed weather is not known when a forecast is issued; it is only for a replay of a past --date, \
         and for `floodcast evaluate river`"
    )]
    ObservedInRun,
    #[error(
        "simulated weather is made from the weather that came later; it is for `floodcast evaluate river` only"
    )]
    SimulatedInRun,
    #[error(
        "with only one member, the outside forecast would be treated as certain; set --members to 2 or \
         more"
    )]
    SingleMember,
    #[error(
        "the job needs too much memory: gauges x members x issue dates in one year must not exceed \
         {MAX_MEMBERS_IN_MEMORY}; use fewer --members, days or gauges"
    )]
    TooManyMembers,
    #[error(
        "an emulator trained with --objective mse gives a single forecast, which the river model would \
         take as certain; train an emulator with --objective crps, or store this one's forecasts with \
         `import emulator` and run `train seeds`"
    )]
    DeterministicEmulator,
    #[error(
        "the emulator lacks precipitation or temperature; name them when you run `floodcast import grid`, and train it again"
    )]
    EmulatorLacksVariables,
    #[error(
        "there is no imported forecast {name:?}; --weather takes {}",
        [&["emulator, climatology, observed, simulated".to_owned()], &imported[..]].concat().join(", ")
    )]
    UnknownForecast { name: String, imported: Vec<String> },
    #[error("there is no past weather named {name:?}; the project has {}", known.join(", "))]
    UnknownPastSource { name: String, known: Vec<String> },
    #[error("--weather takes one or two different forecasts, or any number of different ensembles")]
    TooManyForecasts,
}

pub enum SourceKind {
    Emulator(Box<Emulator>),
    /// The same dates in earlier years.
    Climatology,
    /// Perfect foresight, for scoring and replays only.
    Observed,
    /// The observed weather with the errors of a typical forecast, for scoring only.
    Simulated,
    /// The pooled members of those of today's ensembles that cover the alert window.
    Ensembles(Vec<String>),
    /// The newest forecast or ensemble of these services that is not too old, for the days that it still covers.
    Latest(Vec<String>),
    /// A weather service's single forecast. The river model has learned its errors as its archive `index`.
    Archived {
        name: String,
        index: usize,
    },
    /// Members around single forecasts: from the seeds model where it has any, or else from the default error model.
    Perturbed {
        names: Vec<String>,
        seeds: Option<Box<Seeds>>,
    },
    /// A source whose model cannot be loaded. It stays in the list, so that the sources after it count as fallbacks.
    Unusable(String),
}

impl SourceKind {
    /// Whether the weather comes from a weather service.
    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Ensembles(_) | Self::Latest(_) | Self::Archived { .. } | Self::Perturbed { .. })
    }

    /// The source that replaces a weather service's forecast if today's is missing or short.
    pub fn older_forecasts(&self) -> Option<Self> {
        match self {
            Self::Archived { name, .. } => Some(Self::Latest(vec![name.clone()])),
            Self::Ensembles(names) | Self::Perturbed { names, .. } => Some(Self::Latest(names.clone())),
            _ => None,
        }
    }
}

pub struct WeatherSource {
    pub kind: SourceKind,
    pub members: usize,
    /// No member is longer than this.
    pub horizon_days: usize,
    /// Continues an outside forecast that ends before the horizon.
    pub(super) later: Option<Arc<LaterWeather>>,
    pub seed: u64,
    /// The river model allows for the errors of a single forecast itself, so no members are drawn around one.
    pub keeps_single_forecasts: bool,
    /// For temporary copies of the weather.
    pub folder: PathBuf,
}

impl WeatherSource {
    pub(super) fn observed(horizon_days: usize) -> Self {
        let (kind, folder) = (SourceKind::Observed, PathBuf::new());
        Self { kind, members: 1, horizon_days, later: None, seed: 0, keeps_single_forecasts: true, folder }
    }

    pub fn name(&self) -> String {
        match &self.kind {
            SourceKind::Archived { name, .. } | SourceKind::Unusable(name) => name.clone(),
            SourceKind::Perturbed { names, .. }
            | SourceKind::Ensembles(names)
            | SourceKind::Latest(names) => names.join(","),
            SourceKind::Emulator(_) => "emulator".into(),
            SourceKind::Climatology => "climatology".into(),
            SourceKind::Observed => "observed".into(),
            SourceKind::Simulated => gauges::skill::SIMULATED_WEATHER.into(),
        }
    }

    /// The hash and the domain of the weather model, if the source has one.
    pub fn model(&self) -> Option<(&String, &Domain)> {
        match &self.kind {
            SourceKind::Emulator(emulator) => Some((&emulator.hash, &emulator.card.domain)),
            SourceKind::Perturbed { seeds: Some(seeds), .. } => Some((&seeds.hash, &seeds.card.domain)),
            _ => None,
        }
    }

    /// Whether any of the members start from the weather of the last days.
    pub(super) fn reads_last_days(&self) -> bool {
        self.model().is_some() || self.later.as_ref().is_some_and(|later| later.emulator.is_some())
    }

    /// Loads all that a gauge's forecasts of these dates can read, with observations up to `last_day`.
    pub(super) async fn load_inputs(
        &self,
        store: &Store,
        gauge: &Gauge,
        issue_dates: Period,
        last_day: Date,
    ) -> Result<Record> {
        let with_earlier =
            |days: usize| Period { from: add_days(issue_dates.from, -(days as i64)), ..issue_dates };
        let mut forecasts = Record::default();
        let needs_seasons = match &self.kind {
            SourceKind::Ensembles(names) => {
                for name in names {
                    forecasts
                        .ensembles
                        .insert(name.clone(), store.ensembles(&gauge.id, name, issue_dates).await?);
                }
                let mut all = forecasts.ensembles.values().flat_map(BTreeMap::values);
                all.any(|ensemble| is_small(&ensemble_members(ensemble, 0, self.horizon_days)))
            }
            SourceKind::Latest(names) => {
                for name in names {
                    let ensembles = store.ensembles(&gauge.id, name, with_earlier(MAX_AGE_DAYS)).await?;
                    forecasts.ensembles.insert(name.clone(), ensembles);
                }
                true
            }
            kind => matches!(kind, SourceKind::Perturbed { .. }),
        };
        let from = match self.kind {
            SourceKind::Climatology | SourceKind::Emulator(_) => Date::MIN,
            _ if self.later.is_some() => Date::MIN,
            _ if needs_seasons => seasons_start(issue_dates.from),
            _ => hindcast_start(issue_dates.from),
        };
        if self.kind.is_outside() {
            forecasts.archives = store.archives(&gauge.id, with_earlier(COMPARED_DAYS)).await?;
        }
        let Record { gauge, sources, .. } = store.record(gauge, Period { from, to: last_day }).await?;
        Ok(Record { gauge, sources, ..forecasts })
    }

    /// Runs the source's weather model, or draws its noise, for all gauges at once.
    pub(super) async fn draw(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_dates: Period,
        gap_filling: Option<GapFilling>,
        progress: &Progress,
    ) -> Result<ModelMembers> {
        let Self { members, horizon_days, seed, .. } = *self;
        ensure!(
            gauges.len().max(GAUGES_PER_NOISE) * issue_dates.len_days() * members <= MAX_MEMBERS_IN_MEMORY,
            WeatherSourceError::TooManyMembers
        );
        let loader = WeatherLoader { store, folder: &self.folder, gap_filling, progress };
        let request = MemberRequest { loader, gauges, issue_dates, members, horizon_days, seed };
        let mut drawn = match &self.kind {
            SourceKind::Emulator(emulator) => request.of_emulator(emulator).await,
            SourceKind::Perturbed { names, seeds: Some(seeds) } => request.of_seeds(seeds, names).await,
            SourceKind::Perturbed { seeds: None, .. } | SourceKind::Ensembles(_) | SourceKind::Latest(_) => {
                Ok(request.noise_only())
            }
            _ => Ok(ModelMembers::default()),
        }?;
        if let Some(later) = &self.later {
            drawn.later = later.draw(request).await?;
        }
        Ok(drawn)
    }

    /// The members of a gauge whose past weather is from `past_source`.
    pub(super) fn members_of(
        &self,
        drawn: &ModelMembers,
        record: &Record,
        past_source: &str,
        issue_date: Date,
    ) -> Result<GaugeMembers, MissingInput> {
        let own = self.own_members(drawn, record, past_source, issue_date)?;
        Ok(match &self.later {
            Some(later) => later.continued(own, drawn.later.as_deref(), record, past_source, issue_date),
            None => own,
        })
    }

    /// The members as far as the source itself reaches.
    fn own_members(
        &self,
        drawn: &ModelMembers,
        record: &Record,
        past_source: &str,
        issue_date: Date,
    ) -> Result<GaugeMembers, MissingInput> {
        let (horizon_days, forecasts) = (
            self.horizon_days,
            ServiceForecasts {
                drawn,
                record,
                past_source,
                issue_date,
                horizon_days: self.horizon_days,
                keeps_single: self.keeps_single_forecasts,
            },
        );
        let no_forecast = || MissingInput::NoWeatherForecast { source: self.name(), issue_date };
        let plain = |members| GaugeMembers { members, ..GaugeMembers::default() };
        match &self.kind {
            SourceKind::Emulator(emulator) => {
                drawn.emulated(emulator, record, past_source, issue_date).map(plain)
            }
            SourceKind::Climatology => {
                climatology_members(record, past_source, issue_date, self.members, horizon_days).map(plain)
            }
            SourceKind::Unusable(name) => Err(MissingInput::UnusableWeatherModel { source: name.clone() }),
            SourceKind::Observed => {
                Ok(plain(vec![observed_member(record, past_source, issue_date, horizon_days)]))
            }
            SourceKind::Simulated => Ok(forecasts.simulated(self.seed)),
            SourceKind::Ensembles(names) => {
                forecasts.pooled(names, 0).filter(GaugeMembers::covers_alert_window).ok_or_else(no_forecast)
            }
            SourceKind::Latest(names) => {
                let has_ensembles = record.ensembles.values().any(|all| !all.is_empty());
                let of_age = |age_days| {
                    if has_ensembles {
                        forecasts.pooled(names, age_days)
                    } else {
                        forecasts.perturbed(names, age_days)
                    }
                };
                let too_old = || MissingInput::NoEarlierWeatherForecast {
                    source: self.name(),
                    max_age_days: MAX_AGE_DAYS,
                };
                (0..=MAX_AGE_DAYS).find_map(of_age).ok_or_else(too_old)
            }
            SourceKind::Archived { name, index } => {
                archived_member(record, name, past_source, issue_date, horizon_days)
                    .map(|member| GaugeMembers { archive: Some(*index), ..plain(vec![member]) })
                    .ok_or_else(no_forecast)
            }
            SourceKind::Perturbed { names, .. } => {
                let is_learned = self.model().is_some_and(|(_, domain)| domain.source == past_source);
                match drawn.get(&record.gauge.id, issue_date).filter(|_| is_learned) {
                    Some(week) => Ok(plain(forecasts.after_seeded_week(week.clone(), names))),
                    None => forecasts
                        .perturbed(names, 0)
                        .filter(GaugeMembers::covers_alert_window)
                        .ok_or_else(no_forecast),
                }
            }
        }
    }
}
