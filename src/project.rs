//! A project folder: its settings, its store and its models.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, bail, ensure};
use gauges::{Clock, Gauge, Run, RunKind, add_days};
use hydro::RiverModel;
use notify::{Phrases, Post};
use store::{Lock, Store, Task};
use tokio::sync::OnceCell;
use tracing::{info, warn};
use weather::{Emulator, Seeds};

use crate::{cycle::Loader, logs::LogFormat, settings::Settings};

const BUILT_IN_MODEL: &[u8] = include_bytes!("../assets/river.safetensors");
/// Those of its training gauges. They stand beside the model, since a changed file would be another model to every store.
const BUILT_IN_PLACES: &str = include_str!("../assets/river-places.json");
pub const SETTINGS_FILE: &str = "floodcast.toml";
pub const STORE_FILE: &str = "floodcast.db";
pub const COPIED_FILE: &str = "floodcast.copied.db";
const DATABASE_VARIABLE: &str = "FLOODCAST_DATABASE_URL";
const BUILT_IN_NAME: &str = "builtin";
/// Fixes the time, so that tests can live through past dates.
const CLOCK_VARIABLE: &str = "FLOODCAST_NOW";

pub struct Project {
    post: OnceLock<Arc<Post>>,
    pub folder: PathBuf,
    pub settings: Settings,
    pub clock: Clock,
    pub is_backup: bool,
    pub log_format: LogFormat,
    store: OnceCell<Store>,
}

impl Project {
    /// Creates nothing: the folder appears when something is first written to it.
    pub fn open(folder: PathBuf, log_format: LogFormat) -> Result<Self> {
        let fixed = std::env::var(CLOCK_VARIABLE).ok().map(|time| time.parse()).transpose();
        let fixed =
            fixed.with_context(|| format!("{CLOCK_VARIABLE} is not a time like 1984-02-07T06:00:00Z"))?;
        let mut settings = Settings::read(&folder.join(SETTINGS_FILE))?;
        // A backup names its own file, so that the variable cannot turn it on the live database.
        let is_backup = settings.database.take_if(|name| name == STORE_FILE).is_some();
        settings.database = std::env::var(DATABASE_VARIABLE)
            .ok()
            .filter(|url| !url.is_empty() && !is_backup)
            .or(settings.database);
        Ok(Self {
            folder,
            settings,
            log_format,
            is_backup,
            clock: fixed.map_or(Clock::System, Clock::Fixed),
            store: OnceCell::new(),
            post: OnceLock::new(),
        })
    }

    pub fn settings_path(&self) -> PathBuf {
        self.folder.join(SETTINGS_FILE)
    }

    /// Waits its turn to fetch or run the cycle.
    pub async fn lock(&self) -> Result<Lock> {
        let mut has_waited = false;
        loop {
            if let Some(lock) = self.store().await?.try_lock(Task::Cycle).await? {
                return Ok(lock);
            }
            if !std::mem::replace(&mut has_waited, true) {
                info!("waiting for another floodcast to finish its fetch or cycle");
            }
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
    }

    pub fn post(&self) -> Arc<Post> {
        let post = || {
            let Settings { public_url, webhooks, email, .. } = &self.settings;
            let (phrases, warnings) = Phrases::load(&self.folder.join("templates"));
            for warning in warnings {
                warn!("{warning}");
            }
            let mut email = email.clone();
            if let Some(file) = email.as_mut().and_then(|email| email.ca_file.as_mut()) {
                *file = self.folder.join(&file);
            }
            Post {
                public_url: public_url.trim_end_matches('/').to_owned(),
                phrases,
                webhooks: webhooks.clone(),
                email,
            }
            .into()
        };
        self.post.get_or_init(post).clone()
    }

    pub fn has_store(&self) -> bool {
        self.settings.database.is_some() || self.folder.join(STORE_FILE).exists() || self.has_moved()
    }

    fn has_moved(&self) -> bool {
        self.folder.join(COPIED_FILE).exists() && !self.folder.join(STORE_FILE).exists()
    }

    pub async fn store_or_new(&self) -> Result<&Store> {
        let (path, folder) = (self.folder.join(STORE_FILE), &self.folder);
        let open = async || {
            fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
            match &self.settings.database {
                Some(url) => open_postgres(url).await,
                None if self.has_moved() => bail!(
                    "this project was copied to PostgreSQL; set `database` in {SETTINGS_FILE}, or rename {COPIED_FILE} to {STORE_FILE} to go back"
                ),
                None => Store::open_file(&path).await.with_context(|| path.display().to_string()),
            }
        };
        self.store.get_or_try_init(open).await
    }

    /// A mistyped folder is an error, and not a new project with no floods in it.
    pub async fn store(&self) -> Result<&Store> {
        let needed =
            if self.settings.database.is_some() { self.folder.clone() } else { self.folder.join(STORE_FILE) };
        ensure!(
            self.store.initialized() || needed.exists() || self.has_moved(),
            "there is no {}; add or import gauges first, or name the project's folder with -C",
            needed.display()
        );
        self.store_or_new().await
    }

    pub async fn loader(&self) -> Result<Loader<'_>> {
        Ok(Loader { store: self.store().await?, folder: &self.folder, bridge: None })
    }

    pub async fn close(&self) {
        if let Some(store) = self.store.get() {
            // A connection may be waiting for another process's write, and has nothing to lose.
            let _ = tokio::time::timeout(std::time::Duration::from_secs(5), store.close()).await;
        }
    }

    /// After a run has been issued.
    pub async fn apply_retention(&self, run: &Run) -> Result<()> {
        if let Some(days) =
            self.settings.keep_forecast_days.filter(|_| run.kind == RunKind::Live && run.members > 0)
        {
            // Counted from the run before, so that one run under a wrong clock deletes nothing.
            let [before, _] = self.store().await?.dates_around(RunKind::Live, run.issue_date).await?;
            let Some(first_kept) = before.map(|date| add_days(date, 1 - i64::from(days))) else {
                return Ok(());
            };
            let count = self.store().await?.forget_forecasts_before(first_kept).await?;
            info!("forecasts from before {first_kept} deleted: {count}");
        }
        Ok(())
    }

    pub async fn gauge(&self, id: &str) -> Result<Gauge> {
        let gauge = self.store().await?.gauge(id).await?;
        gauge.with_context(|| {
            format!("the project has no gauge {id:?}; add it with `floodcast import gauges`")
        })
    }

    pub async fn subscription(&self, id: &str) -> Result<alerts::Subscription> {
        let found = self.store().await?.subscriptions(None, Some(id)).await?.pop();
        Ok(found.with_context(|| format!("there is no subscription {id:?}"))?.subscription)
    }

    pub async fn one_or_all(&self, id: Option<&str>) -> Result<Vec<Gauge>> {
        Ok(match id {
            Some(id) => vec![self.gauge(id).await?],
            None => self.store().await?.gauges().await?,
        })
    }

    /// `kind` is `river`, `weather` or `seeds`.
    pub fn model_path(&self, kind: &str) -> PathBuf {
        self.folder.join("models").join(format!("{kind}.safetensors"))
    }

    /// The one asked for, else the project's own, else the built-in one.
    pub fn river_model(&self, asked: Option<&Path>) -> Result<RiverModel> {
        let own = self.model_path("river");
        let mut model = match asked.or(Some(own.as_path()).filter(|own| own.exists())) {
            Some(path) if path != Path::new(BUILT_IN_NAME) => load(path, RiverModel::from_bytes)?,
            _ => RiverModel::from_bytes(BUILT_IN_MODEL)?,
        };
        model.card.locate(&serde_json::from_str(BUILT_IN_PLACES)?);
        Ok(model)
    }

    pub fn emulator(&self, asked: Option<&Path>) -> Result<Emulator> {
        let own = self.model_path("weather");
        ensure!(
            asked.is_some() || own.exists(),
            "the project has no weather emulator; run `floodcast train weather`, or pass --weather climatology"
        );
        load(asked.unwrap_or(&own), Emulator::from_bytes)
    }

    /// The one asked for, else the project's own if it has learned these forecasts.
    pub fn seeds(&self, asked: Option<&Path>, names: &[String]) -> Result<Option<Seeds>> {
        let own = self.model_path("seeds");
        let Some(path) = asked.or(Some(own.as_path()).filter(|own| own.exists())) else { return Ok(None) };
        let seeds = load(path, Seeds::from_bytes)?;
        let has_learned = names.iter().all(|name| seeds.card.forecasts.contains(name));
        ensure!(
            has_learned || asked.is_none(),
            "{} has learned only {}",
            path.display(),
            seeds.card.forecasts.join(" and ")
        );
        Ok(has_learned.then_some(seeds))
    }
}

/// An error has no part of the URL, since a password can be anywhere in one that is mistyped.
pub async fn open_postgres(url: &str) -> Result<Store> {
    Store::open_postgres(url).await.context("the PostgreSQL database")
}

fn load<Model>(path: &Path, decode: fn(&[u8]) -> learn::Result<Model>) -> Result<Model> {
    let read = || anyhow::Ok(decode(&fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}
