//! Writes each subscriber's news into the outbox. News is the difference between a run and what the subscriber has
//! already been told, so writing it twice adds nothing.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use alerts::{
    Coverage, Subscription, SubscriptionStatus,
    news::{GaugeSnapshot, News, SubscriberState},
    trigger::Rule,
};
use chrono::{DateTime, Utc};
use gauges::{Cause, Date, Gauge, GaugeForecast, Period, RunKind, Severity};
use store::{Store, StoredRun, Transaction};

use crate::Result;

/// `previous_model` is the river model of the live run that a new live run follows.
pub async fn write_for_all(
    transaction: &mut Transaction,
    run: StoredRun,
    previous_model: Option<String>,
    now: DateTime<Utc>,
) -> Result<()> {
    let mut subscribers = transaction.subscribers(run.run.kind).await?;
    subscribers.retain(|(subscription, _)| subscription.status == SubscriptionStatus::Active);
    if !subscribers.is_empty() {
        let mut run = RunSnapshot { previous_model, ..RunSnapshot::load(transaction, run, now).await? };
        for (subscription, state) in subscribers {
            run.write_news(transaction, &subscription, &state, now).await?;
        }
    }
    Ok(())
}

/// Tells a new subscriber of the alerts that are open now.
pub async fn write_for_new_subscriber(
    transaction: &mut Transaction,
    subscription: &Subscription,
    now: DateTime<Utc>,
) -> Result<()> {
    let Some(run) = transaction.run(RunKind::Live, None).await? else { return Ok(()) };
    let mut run = RunSnapshot::load(transaction, run, now).await?;
    run.write_news(transaction, subscription, &SubscriberState::default(), now).await
}

/// If forecasts have stopped, every gauge is unknown, and no new run will tell the subscribers so.
pub async fn write_if_stale(store: &Store, now: DateTime<Utc>) -> Result<()> {
    // If the clock is behind, the subscribers know of later runs, and must not be made to forget them.
    let today = now.date_naive();
    let is_stale = |stored: &StoredRun| stored.run.is_stale_on(today) && stored.run.issue_date < today;
    if store.run(Some(RunKind::Live), None).await?.as_ref().is_some_and(is_stale) {
        let mut transaction = store.begin().await?;
        if let Some(run) = transaction.run(RunKind::Live, None).await?.filter(is_stale) {
            write_for_all(&mut transaction, run, None, now).await?;
        }
        transaction.commit().await?;
    }
    Ok(())
}

/// The news of a replay is marked as an exercise.
pub async fn write_for_replay(store: &Store, issue_date: Date, now: DateTime<Utc>) -> Result<()> {
    let mut transaction = store.begin().await?;
    if let Some(run) = transaction.run(RunKind::Replay, Some(issue_date)).await? {
        write_for_all(&mut transaction, run, None, now).await?;
    }
    Ok(transaction.commit().await?)
}

/// One run as subscribers see it today. Each gauge is loaded when the first subscriber needs it.
struct RunSnapshot {
    stored: StoredRun,
    /// Today, if the run is stale.
    stale_on: Option<Date>,
    /// The id, longitude and latitude of each gauge that is not `normal`.
    not_normal: Vec<(String, f64, f64)>,
    /// The same for each gauge that has a watch.
    with_watch: Vec<(String, f64, f64)>,
    previous_model: Option<String>,
    gauges: HashMap<String, GaugeSnapshot>,
}

impl RunSnapshot {
    fn as_issued(stored: StoredRun) -> Self {
        Self {
            stored,
            stale_on: None,
            not_normal: Vec::new(),
            with_watch: Vec::new(),
            previous_model: None,
            gauges: HashMap::new(),
        }
    }

    async fn load(transaction: &mut Transaction, stored: StoredRun, now: DateTime<Utc>) -> Result<Self> {
        let stale_on = Some(now.date_naive()).filter(|&today| stored.run.is_stale_on(today));
        let not_normal =
            transaction.gauges_of_run(stored.id, stale_on.is_none().then_some(Severity::Normal)).await?;
        let with_watch = transaction.gauges_with_watch(stored.id).await?;
        Ok(Self { stale_on, not_normal, with_watch, ..Self::as_issued(stored) })
    }

    async fn load_gauge(&mut self, transaction: &mut Transaction, id: &str) -> Result<()> {
        if self.gauges.contains_key(id) {
            return Ok(());
        }
        let StoredRun { id: run_id, run } = &self.stored;
        let gauge = transaction.gauge(id).await?;
        let mut forecast = match gauge {
            Some(_) => {
                alerts::forecast_to_show(transaction.forecast(*run_id, id).await?, id, run, self.stale_on)
            }
            None => GaugeForecast::unknown(id, Cause::GaugeRemoved),
        };
        if self.stale_on.is_some() {
            (forecast.days, forecast.degraded, forecast.high_reading) = (Vec::new(), Vec::new(), None);
        }
        let snapshot = GaugeSnapshot {
            gauge: gauge.unwrap_or_else(|| Gauge {
                id: id.to_owned(),
                name: id.to_owned(),
                ..Gauge::default()
            }),
            alert: transaction.alert_on(id, run.kind, run.issue_date).await?,
            confidence: transaction.track_record(id, &run.model).await?.confidence(&forecast, run.issue_date),
            forecast,
            other_models: BTreeMap::new(),
        };
        self.gauges.insert(id.to_owned(), snapshot);
        Ok(())
    }

    async fn gauges_of(&mut self, transaction: &mut Transaction, rule: &Rule) -> Result<Vec<&GaugeSnapshot>> {
        for flow in &rule.stages[0].flows {
            self.load_gauge(transaction, &flow.gauge_id).await?;
            let needs_others = self.stale_on.is_none() && !rule.other_models().is_empty();
            if let Some(snapshot) = self.gauges.get_mut(&flow.gauge_id).filter(|_| needs_others) {
                let date = self.stored.run.issue_date;
                let all = transaction.other_flows(&flow.gauge_id, Period { from: date, to: date }).await?;
                snapshot.other_models =
                    all.into_iter().map(|(name, flows)| (name, flows.days(date))).collect();
            }
        }
        Ok(rule.stages[0].flows.iter().map(|flow| &self.gauges[&flow.gauge_id]).collect())
    }

    async fn write_news(
        &mut self,
        transaction: &mut Transaction,
        subscription: &Subscription,
        before: &SubscriberState,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let (mut state, kind, mut news) = (before.clone(), self.stored.run.kind, Vec::new());
        let rule = if let Coverage::Trigger(rule) = &subscription.coverage { Some(rule) } else { None };
        if kind == RunKind::Live {
            state.forget_after(self.stale_on.unwrap_or(self.stored.run.issue_date));
            let trigger = rule.map(|rule| rule.name.as_str());
            news.extend(state.of_model(&self.stored.run.model, self.previous_model.as_deref(), trigger));
        }
        news.extend(match rule {
            Some(rule) => self.trigger_news(transaction, rule, &mut state).await?,
            None => self.alert_news(transaction, subscription, &mut state).await?,
        });
        let wants_all_quiet =
            subscription.weekly_all_quiet && self.stale_on.is_none() && kind == RunKind::Live;
        state.conclude(&mut news, &self.stored.run, wants_all_quiet);
        if state != *before {
            transaction.put_subscriber_state(&subscription.id, kind, &state).await?;
        }
        Ok(transaction.put_news(subscription, &news, now).await?)
    }

    /// The worst first.
    async fn alert_news(
        &mut self,
        transaction: &mut Transaction,
        subscription: &Subscription,
        state: &mut SubscriberState,
    ) -> Result<Vec<News>> {
        let is_covered = subscription.coverage.filter();
        let notable = self.not_normal.iter().chain(self.with_watch.iter().filter(|_| subscription.watch));
        let covered = notable.filter(|(id, lon, lat)| is_covered(id, [*lon, *lat])).map(|(id, ..)| id);
        let mut ids: BTreeSet<String> = covered.chain(state.followed_gauges()).cloned().collect();
        if let Coverage::Gauges(listed) = &subscription.coverage {
            // A gauge that was removed, or added after the run, is unknown but is not among the run's gauges.
            for id in listed {
                self.load_gauge(transaction, id).await?;
                ids.extend((self.gauges[id].forecast.severity == Severity::Unknown).then(|| id.clone()));
            }
        }
        let mut news = Vec::new();
        for id in ids {
            self.load_gauge(transaction, &id).await?;
            news.extend(state.of_gauge(&self.gauges[&id], &self.stored.run, subscription.min_severity));
            if subscription.watch {
                news.extend(state.of_watch(&self.gauges[&id], self.stored.run.issue_date));
            }
        }
        news.sort_by_key(|each| Reverse(each.gauges[0].severity));
        Ok(news)
    }

    async fn trigger_news(
        &mut self,
        transaction: &mut Transaction,
        rule: &Rule,
        state: &mut SubscriberState,
    ) -> Result<Vec<News>> {
        let (run, mut rule) = (self.stored.run.clone(), rule.clone());
        for flow in rule.stages[0].flows.clone() {
            if let Some(calibration) = transaction.calibration(&flow.gauge_id, &run.model).await? {
                rule.rescale(&flow.gauge_id, &calibration);
            }
        }
        let rule = &rule;
        // For a new subscriber, the rule first catches up on the earlier runs that it depends on.
        let past_days = if state.verdicts().is_empty() { rule.lookback_days(run.issue_date) } else { 0 };
        for date in Period::before(run.issue_date, past_days).days() {
            let Some(earlier) = transaction.run(run.kind, Some(date)).await? else { continue };
            let (earlier_run, mut earlier) = (earlier.run.clone(), Self::as_issued(earlier));
            state.record_verdicts(rule, &earlier.gauges_of(transaction, rule).await?, &earlier_run, date);
        }
        let date = self.stale_on.unwrap_or(run.issue_date);
        Ok(state.of_trigger(rule, &self.gauges_of(transaction, rule).await?, &run, date))
    }
}
