//! A project: a folder with its settings and its store.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use gauges::{Clock, Gauge};
use learn::Progress;
use notify::{DeliveryConfig, Phrases};
use store::{Lock, Store, Task};
use tokio::sync::{Notify, OnceCell};

use crate::{About, Result, ensure, settings::Settings};

pub const SETTINGS_FILE: &str = "floodcast.toml";
pub const STORE_FILE: &str = "floodcast.db";
/// The store's file gets this name when the project moves to PostgreSQL.
pub const COPIED_FILE: &str = "floodcast.copied.db";
const DATABASE_VARIABLE: &str = "FLOODCAST_DATABASE_URL";
/// Fixes the time, so that tests can run on past dates.
const CLOCK_VARIABLE: &str = "FLOODCAST_NOW";

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ProjectError {
    #[error("{CLOCK_VARIABLE} is not a time like 1984-02-07T06:00:00Z: {0}")]
    InvalidClock(chrono::ParseError),
    #[error("there is no {}; add or import gauges first, or name the project's folder with -C", .0.display())]
    NoProject(PathBuf),
    #[error(
        "this project was copied to PostgreSQL; set `database` in {SETTINGS_FILE}, or rename {COPIED_FILE} to {STORE_FILE} to go back"
    )]
    MovedToPostgres,
    #[error("the project has no gauge {0:?}; add it with `floodcast import gauges`")]
    NoGauge(String),
}

impl ProjectError {
    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::NoGauge(_))
    }
}

pub struct Project {
    pub folder: PathBuf,
    pub settings: Settings,
    pub clock: Clock,
    pub(crate) is_backup: bool,
    /// Wakes this process's server when a job is queued. Other servers find the job in the store.
    pub(crate) job_queued: Notify,
    store: OnceCell<Store>,
    delivery_config: OnceLock<Arc<DeliveryConfig>>,
}

impl Project {
    /// Reads the settings and creates nothing. The folder appears when something is first written to it.
    pub fn open(folder: PathBuf) -> Result<Self> {
        let fixed_time = std::env::var(CLOCK_VARIABLE).ok().map(|time| time.parse()).transpose();
        let clock = fixed_time.map_err(ProjectError::InvalidClock)?.map_or(Clock::System, Clock::Fixed);
        let path = folder.join(SETTINGS_FILE);
        let mut settings = Settings::read(&path).in_file(&path)?;
        // A backup names its own file as its database, so that the variable cannot point it at the live database.
        let is_backup = settings.database.take_if(|name| name == STORE_FILE).is_some();
        let from_variable = std::env::var(DATABASE_VARIABLE).ok().filter(|url| !url.is_empty() && !is_backup);
        settings.database = from_variable.or(settings.database);
        Ok(Self {
            folder,
            settings,
            clock,
            is_backup,
            job_queued: Notify::new(),
            store: OnceCell::new(),
            delivery_config: OnceLock::new(),
        })
    }

    pub fn settings_path(&self) -> PathBuf {
        self.folder.join(SETTINGS_FILE)
    }

    pub(crate) fn has_store(&self) -> bool {
        self.settings.database.is_some() || self.folder.join(STORE_FILE).exists() || self.has_moved()
    }

    fn has_moved(&self) -> bool {
        self.folder.join(COPIED_FILE).exists() && !self.folder.join(STORE_FILE).exists()
    }

    pub async fn store_or_new(&self) -> Result<&Store> {
        self.store.get_or_try_init(|| self.open_store()).await
    }

    async fn open_store(&self) -> Result<Store> {
        fs::create_dir_all(&self.folder).in_file(&self.folder)?;
        match &self.settings.database {
            Some(url) => open_postgres(url).await,
            None if self.has_moved() => Err(ProjectError::MovedToPostgres.into()),
            None => open_sqlite(&self.folder.join(STORE_FILE)).await,
        }
    }

    /// A mistyped folder is an error. It must not look like a new project with no floods in it.
    pub async fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let needed =
            if self.settings.database.is_some() { self.folder.clone() } else { self.folder.join(STORE_FILE) };
        ensure!(needed.exists() || self.has_moved(), ProjectError::NoProject(needed));
        self.store_or_new().await
    }

    pub async fn close(&self) {
        if let Some(store) = self.store.get() {
            // A connection may be waiting for another process's write. It has nothing to lose, so do not wait long.
            let _ = tokio::time::timeout(Duration::from_secs(5), store.close()).await;
        }
    }

    /// Waits until no other process is at this task.
    pub(crate) async fn lock(&self, task: Task, progress: &Progress) -> Result<Lock> {
        let mut has_waited = false;
        loop {
            if let Some(lock) = self.store().await?.try_lock(task).await? {
                return Ok(lock);
            }
            if !std::mem::replace(&mut has_waited, true) {
                let work =
                    if task == Task::FloodMaps { "change of flood maps" } else { "fetch or daily cycle" };
                progress.note(format_args!("waiting for another floodcast process to finish its {work}"));
            }
            progress.check()?;
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    /// The first call reads the project's message templates, and warns of any that are wrong.
    pub fn delivery_config(&self, progress: &Progress) -> Arc<DeliveryConfig> {
        let load = || {
            let Settings { public_url, webhooks, email, .. } = &self.settings;
            let (phrases, refused) = Phrases::load(&self.folder.join("templates"));
            for (path, error) in refused {
                progress.warn(format_args!("{} is not used: {error}", path.display()));
            }
            let mut email = email.clone();
            if let Some(file) = email.as_mut().and_then(|email| email.ca_file.as_mut()) {
                *file = self.folder.join(&file);
            }
            let public_url = public_url.trim_end_matches('/').to_owned();
            Arc::new(DeliveryConfig { public_url, phrases, webhooks: webhooks.clone(), email })
        };
        self.delivery_config.get_or_init(load).clone()
    }

    pub async fn gauge(&self, id: &str) -> Result<Gauge> {
        Ok(self.store().await?.gauge(id).await?.ok_or_else(|| ProjectError::NoGauge(id.to_owned()))?)
    }

    /// The gauge with this id, or all gauges if there is no id.
    pub async fn gauges(&self, id: Option<&str>) -> Result<Vec<Gauge>> {
        Ok(match id {
            Some(id) => vec![self.gauge(id).await?],
            None => self.store().await?.gauges().await?,
        })
    }

    /// Deletes a gauge with its series, forecasts and alerts.
    pub async fn remove_gauge(&self, id: &str) -> Result<()> {
        Ok(self.store().await?.remove_gauge(&self.gauge(id).await?.id).await?)
    }
}

pub async fn open_sqlite(path: &Path) -> Result<Store> {
    Store::open_file(path).await.in_file(path)
}

/// The error holds no part of the URL, because a password can be anywhere in a mistyped URL.
pub async fn open_postgres(url: &str) -> Result<Store> {
    Store::open_postgres(url).await.about("the PostgreSQL database")
}
