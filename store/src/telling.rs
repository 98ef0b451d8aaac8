//! Writing each subscriber's news of a run, in the transaction that stores the run.

use std::collections::{BTreeSet, HashMap};

use alerts::{
    Alert, Subscription, SubscriptionStatus, Watch,
    news::{Heard, News, Sight},
    trigger::Rule,
};
use chrono::{DateTime, Utc};
use gauges::{Cause, Date, GaugeForecast, Period, RunKind, Severity};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{Result, Store, StoredRun, encoding::parse, gauge_queries, notifications::Outbox, runs, scores};

/// One run, as subscribers see it today.
pub(crate) struct Scene {
    stored: StoredRun,
    /// Set if no run has followed it in time.
    stale_on: Option<Date>,
    /// The id, longitude and latitude of each gauge that is not `normal`.
    troubled: Vec<(String, f64, f64)>,
    sights: HashMap<String, Sight>,
}

impl Scene {
    pub async fn new(connection: &mut AnyConnection, stored: StoredRun, now: DateTime<Utc>) -> Result<Self> {
        let stale_on = Some(now.date_naive()).filter(|&today| stored.run.is_stale_on(today));
        let troubled = query_as(
            "SELECT g.id, g.lon, g.lat FROM forecasts f JOIN gauges g ON g.id = f.gauge_id WHERE f.run_id = $1 AND f.severity <> $2",
        );
        let untroubled = if stale_on.is_some() { -1 } else { Severity::Normal as i64 };
        let troubled = troubled.bind(stored.id).bind(untroubled).fetch_all(connection).await?;
        Ok(Self { stored, stale_on, troubled, sights: HashMap::new() })
    }

    async fn look_at(&mut self, connection: &mut AnyConnection, id: &str) -> Result<()> {
        if self.sights.contains_key(id) {
            return Ok(());
        }
        let StoredRun { id: run_id, run } = &self.stored;
        let held = gauge_queries::gauge(connection, id).await?;
        let stored = runs::forecast(connection, *run_id, id).await?;
        let mut forecast = match held {
            Some(_) => alerts::as_shown(stored, id, run, self.stale_on),
            None => GaugeForecast::unknown(id, Cause::GaugeRemoved),
        };
        if self.stale_on.is_some() {
            (forecast.days, forecast.degraded, forecast.high_reading) = (Vec::new(), Vec::new(), None);
        }
        let alert = query_scalar(
            "SELECT body FROM alerts WHERE kind = $1 AND gauge_id = $2 AND opened_on <= $3 AND (ended_on IS NULL OR ended_on >= $3)
             ORDER BY COALESCE(ended_on, '9') DESC LIMIT 1",
        );
        let alert: Option<String> = alert
            .bind(run.kind.name())
            .bind(id)
            .bind(run.issue_date.to_string())
            .fetch_optional(&mut *connection)
            .await?;
        let sight = Sight {
            gauge: held.unwrap_or_else(|| gauges::Gauge {
                id: id.to_owned(),
                name: id.to_owned(),
                ..gauges::Gauge::default()
            }),
            alert: alert.as_deref().map(parse::<Alert>).transpose()?,
            confidence: scores::track_record(connection, id, &run.model)
                .await?
                .confidence(&forecast, run.issue_date),
            forecast,
        };
        self.sights.insert(id.to_owned(), sight);
        Ok(())
    }

    async fn sights_of(&mut self, connection: &mut AnyConnection, rule: &Rule) -> Result<Vec<&Sight>> {
        for flow in &rule.stages[0].flows {
            self.look_at(connection, &flow.gauge_id).await?;
        }
        Ok(rule.stages[0].flows.iter().map(|flow| &self.sights[&flow.gauge_id]).collect())
    }

    async fn trigger_news(
        &mut self,
        connection: &mut AnyConnection,
        rule: &Rule,
        heard: &mut Heard,
    ) -> Result<Vec<News>> {
        let run = self.stored.run.clone();
        let looks_back = if heard.verdicts().is_empty() { rule.memory_days(run.issue_date) } else { 0 };
        for date in Period::before(run.issue_date, looks_back).days() {
            let Some(earlier) = runs::in_force(connection, run.kind, Some(date)).await? else { continue };
            let mut then =
                Self { stored: earlier, stale_on: None, troubled: Vec::new(), sights: HashMap::new() };
            let its_run = then.stored.run.clone();
            heard.note_forecasts(rule, &then.sights_of(connection, rule).await?, &its_run, date);
        }
        let date = self.stale_on.unwrap_or(run.issue_date);
        Ok(heard.of_trigger(rule, &self.sights_of(connection, rule).await?, &run, date))
    }

    pub async fn tell(
        &mut self,
        connection: &mut AnyConnection,
        outbox: &mut Outbox,
        subscription: &Subscription,
        before: &Heard,
    ) -> Result<()> {
        let (mut heard, mut news) = (before.clone(), Vec::new());
        if self.stored.run.kind == RunKind::Live {
            heard.forget_after(self.stale_on.unwrap_or(self.stored.run.issue_date));
        }
        if let Watch::Trigger(rule) = &subscription.watch {
            news = self.trigger_news(connection, rule, &mut heard).await?;
        } else {
            let is_watched = subscription.watch.filter();
            let troubled =
                self.troubled.iter().filter(|(id, lon, lat)| is_watched(id, [*lon, *lat])).map(|(id, ..)| id);
            let mut ids: BTreeSet<String> = troubled.chain(before.troubled_gauges()).cloned().collect();
            if let Watch::Gauges(listed) = &subscription.watch {
                for id in listed {
                    // One that has been removed has no forecast to be troubled by.
                    self.look_at(connection, id).await?;
                    ids.extend((self.sights[id].forecast.severity == Severity::Unknown).then(|| id.clone()));
                }
            }
            for id in ids {
                self.look_at(connection, &id).await?;
                news.extend(heard.of_gauge(&self.sights[&id], &self.stored.run, subscription.min_severity));
            }
            news.sort_by_key(|each| std::cmp::Reverse(each.gauges[0].severity));
        }
        let run = &self.stored.run;
        heard.conclude(
            &mut news,
            run,
            subscription.weekly_all_quiet && self.stale_on.is_none() && run.kind == RunKind::Live,
        );
        if heard != *before {
            let put = match run.kind {
                RunKind::Live => query("UPDATE subscriptions SET heard_live = $2 WHERE id = $1"),
                RunKind::Replay => query("UPDATE subscriptions SET heard_replay = $2 WHERE id = $1"),
            };
            put.bind(&subscription.id).bind(serde_json::to_string(&heard)?).execute(&mut *connection).await?;
        }
        outbox.put(connection, subscription, &news).await
    }
}

/// It can be repeated: what a subscriber has heard is no news.
pub(crate) async fn tell_all(
    connection: &mut AnyConnection,
    run: StoredRun,
    now: DateTime<Utc>,
) -> Result<()> {
    let all = match run.run.kind {
        RunKind::Live => query_as("SELECT body, heard_live FROM subscriptions ORDER BY id"),
        RunKind::Replay => query_as("SELECT body, heard_replay FROM subscriptions ORDER BY id"),
    };
    let all: Vec<(String, String)> = all.fetch_all(&mut *connection).await?;
    if all.is_empty() {
        return Ok(());
    }
    let (mut scene, mut outbox) =
        (Scene::new(connection, run, now).await?, Outbox::open(connection, now).await?);
    for (body, heard) in all {
        let subscription: Subscription = parse(&body)?;
        if subscription.status == SubscriptionStatus::Active {
            scene.tell(connection, &mut outbox, &subscription, &parse(&heard)?).await?;
        }
    }
    Ok(())
}

impl Store {
    /// If forecasts have stopped coming, every gauge has gone dark, and no run is there to say so.
    pub async fn tell_if_stale(&self, now: DateTime<Utc>) -> Result<()> {
        // Under a clock that is behind, subscribers have heard of later runs, and must not forget them.
        let today = now.date_naive();
        let is_stale = |stored: &StoredRun| stored.run.is_stale_on(today) && stored.run.issue_date < today;
        if self.run(Some(RunKind::Live), None).await?.as_ref().is_some_and(is_stale) {
            let mut transaction = self.begin_write().await?;
            if let Some(run) = runs::in_force(&mut transaction, RunKind::Live, None).await?.filter(is_stale) {
                tell_all(&mut transaction, run, now).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Tells of a replay, as an exercise.
    pub async fn tell_of_replay(&self, issue_date: Date, now: DateTime<Utc>) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        if let Some(run) = runs::in_force(&mut transaction, RunKind::Replay, Some(issue_date)).await? {
            tell_all(&mut transaction, run, now).await?;
        }
        Ok(transaction.commit().await?)
    }
}
