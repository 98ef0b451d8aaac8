//! Writes each subscriber's news into the outbox. News is the difference between a run and what the subscriber has
//! already been told, so writing it twice adds nothing.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
};

use alerts::{
    Coverage, Subscription, SubscriptionStatus,
    news::{GaugeSnapshot, News, SubscriberState},
    trigger::{Rule, TriggerGauge},
};
use chrono::{DateTime, Utc};
use gauges::{Date, Period, RunKind, Severity};
use store::{Store, StoredRun, Transaction};

use crate::{Result, bulletin, selected_run::SelectedRun};

/// `previous_model` is the river model of the live run that a new live run follows.
pub async fn write_for_all(
    transaction: &mut Transaction,
    run: StoredRun,
    previous_model: Option<String>,
    now: DateTime<Utc>,
) -> Result<()> {
    write(transaction, RunSnapshot { previous_model, ..RunSnapshot::at(run, now) }, now).await
}

/// Tells the subscribers of what the desk has done at these gauges.
pub async fn write_for_actions(
    transaction: &mut Transaction,
    run: StoredRun,
    gauge_ids: HashSet<String>,
    now: DateTime<Utc>,
) -> Result<()> {
    write(transaction, RunSnapshot { acted_on: Some(gauge_ids), ..RunSnapshot::at(run, now) }, now).await
}

async fn write(transaction: &mut Transaction, mut run: RunSnapshot, now: DateTime<Utc>) -> Result<()> {
    let mut subscribers = transaction.subscribers(run.stored.run.kind).await?;
    subscribers.retain(|(subscription, _)| subscription.status == SubscriptionStatus::Active);
    if !subscribers.is_empty() {
        run.load(transaction).await?;
    }
    for (subscription, state) in subscribers {
        run.write_news(transaction, &subscription, &state, now).await?;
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
    let mut run = RunSnapshot::at(run, now);
    run.load(transaction).await?;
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
    /// Set if only these gauges can have changed.
    acted_on: Option<HashSet<String>>,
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
            acted_on: None,
            gauges: HashMap::new(),
        }
    }

    fn at(stored: StoredRun, now: DateTime<Utc>) -> Self {
        let stale_on = Some(now.date_naive()).filter(|&today| stored.run.is_stale_on(today));
        Self { stale_on, ..Self::as_issued(stored) }
    }

    fn selected(&self) -> SelectedRun {
        SelectedRun::of(Some(self.stored.clone()), self.stale_on)
    }

    fn date(&self) -> Date {
        self.stale_on.unwrap_or(self.stored.run.issue_date)
    }

    async fn load(&mut self, transaction: &mut Transaction) -> Result<()> {
        let (id, except) = (self.stored.id, self.stale_on.is_none().then_some(Severity::Normal));
        self.not_normal = transaction.gauges_of_run(id, except).await?;
        self.with_watch = transaction.gauges_with_watch(id).await?;
        Ok(())
    }

    async fn load_gauges(&mut self, transaction: &mut Transaction, mut ids: Vec<&str>) -> Result<()> {
        ids.retain(|id| !self.gauges.contains_key(*id));
        let run = &self.stored.run;
        for mut status in self.selected().gauges(transaction, &ids).await? {
            if self.stale_on.is_some() {
                let forecast = &mut status.forecast;
                (forecast.days, forecast.degraded, forecast.high_reading) = (Vec::new(), Vec::new(), None);
            }
            let alert = transaction.alert_on(&status.gauge.id, run.kind, run.issue_date).await?;
            self.gauges.insert(status.gauge.id.clone(), status.into_snapshot(alert));
        }
        for id in ids {
            self.gauges.entry(id.to_owned()).or_insert_with(|| bulletin::removed(id).into_snapshot(None));
        }
        Ok(())
    }

    async fn gauges_of(&mut self, transaction: &mut Transaction, rule: &Rule) -> Result<Vec<&GaugeSnapshot>> {
        let ids = rule.stages[0].flows.iter().map(|flow| flow.gauge_id.as_str()).collect();
        self.load_gauges(transaction, ids).await?;
        for flow in &rule.stages[0].flows {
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
            state.forget_after(self.date());
            let trigger = rule.map(|rule| rule.name.as_str());
            news.extend(state.of_model(&self.stored.run.model, self.previous_model.as_deref(), trigger));
        }
        let mut may_be_quiet = self.stale_on.is_none() && kind == RunKind::Live && self.acted_on.is_none();
        match rule {
            // A trigger follows the model alone.
            Some(_) if self.acted_on.is_some() => {}
            Some(rule) => news.extend(self.trigger_news(transaction, rule, &mut state).await?),
            None => {
                let is_bulletin_due = subscription.bulletin
                    && kind == RunKind::Live
                    && state.is_bulletin_due(self.date(), &self.stored.run);
                let ids = self.notable_gauges(transaction, subscription, &state, is_bulletin_due).await?;
                may_be_quiet &= !ids.iter().any(|id| self.gauges[id].forecast.is_withheld());
                if is_bulletin_due {
                    news.extend(self.bulletin(transaction, subscription, &ids, &mut state).await?);
                } else {
                    news.extend(self.alert_news(subscription, &ids, &mut state));
                }
            }
        }
        let wants_all_quiet = subscription.weekly_all_quiet && may_be_quiet;
        state.conclude(&mut news, &self.stored.run, wants_all_quiet);
        if state != *before {
            transaction.put_subscriber_state(&subscription.id, kind, &state).await?;
        }
        Ok(transaction.put_news(subscription, &news, now).await?)
    }

    /// Loads the subscription's gauges that may have news. Unless `needs_all`, an action concerns only its own gauges.
    async fn notable_gauges(
        &mut self,
        transaction: &mut Transaction,
        subscription: &Subscription,
        state: &SubscriberState,
        needs_all: bool,
    ) -> Result<BTreeSet<String>> {
        let is_covered = subscription.coverage.filter();
        let notable = self.not_normal.iter().chain(self.with_watch.iter().filter(|_| subscription.watch));
        let covered = notable.filter(|(id, lon, lat)| is_covered(id, [*lon, *lat])).map(|(id, ..)| id);
        // A gauge that was removed, or added after the run, is unknown but is not among the run's gauges.
        let listed = if let Coverage::Gauges(ids) = &subscription.coverage { &ids[..] } else { &[] };
        let only = self.acted_on.as_ref().filter(|_| !needs_all);
        let all = covered.chain(state.followed_gauges()).chain(listed);
        let ids: BTreeSet<String> =
            all.filter(|id| only.is_none_or(|only| only.contains(*id))).cloned().collect();
        self.load_gauges(transaction, ids.iter().map(String::as_str).collect()).await?;
        Ok(ids)
    }

    /// The worst first.
    fn alert_news(
        &self,
        subscription: &Subscription,
        ids: &BTreeSet<String>,
        state: &mut SubscriberState,
    ) -> Vec<News> {
        let (run, mut news) = (&self.stored.run, Vec::new());
        for snapshot in ids.iter().map(|id| &self.gauges[id]) {
            news.extend(state.of_gauge(snapshot, run, subscription.min_severity));
            if subscription.watch {
                news.extend(state.of_watch(snapshot, run.issue_date));
            }
        }
        news.sort_by_cached_key(|News { gauges, .. }| {
            Reverse((gauges[0].severity, self.gauges[&gauges[0].gauge_id].forecast.rarity()))
        });
        news
    }

    /// The bulletin waits until the desk has seen the new alerts, or until their holds time out. It replaces the news
    /// of the single gauges up to then.
    async fn bulletin(
        &self,
        transaction: &mut Transaction,
        subscription: &Subscription,
        ids: &BTreeSet<String>,
        state: &mut SubscriberState,
    ) -> Result<Option<News>> {
        let withheld: HashSet<String> =
            ids.iter().filter(|id| self.gauges[*id].forecast.is_withheld()).cloned().collect();
        let is_unseen = |id| self.gauges[id].forecast.review().is_some_and(|review| review.action.is_none());
        if withheld.iter().any(is_unseen) && state.may_bulletin_wait_for(self.stored.id) {
            return Ok(None);
        }
        self.alert_news(subscription, ids, state);
        for id in ids {
            state.note_fall(&self.gauges[id], subscription.min_severity);
        }
        let (selected, region) = (self.selected(), Some(&subscription.coverage));
        Ok(Some(state.of_bulletin(
            bulletin::gather(transaction, &selected, region, &withheld, bulletin::LISTED).await?,
        )))
    }

    async fn trigger_news(
        &mut self,
        transaction: &mut Transaction,
        rule: &Rule,
        state: &mut SubscriberState,
    ) -> Result<Vec<News>> {
        let (run, mut rule) = (self.stored.run.clone(), rule.clone());
        for flow in rule.stages[0].flows.clone() {
            let (id, calibration) =
                (&flow.gauge_id, transaction.calibration(&flow.gauge_id, &run.model).await?);
            if let Some(calibration) = &calibration {
                rule.rescale(id, calibration);
            }
            if rule.counts_people()
                && let Some(gauge) = transaction.gauge(id).await?
            {
                let (reach, other_models) =
                    (transaction.reach(id).await?, transaction.other_flows(id, Period::ALL).await?);
                rule.follow_people(&TriggerGauge {
                    gauge,
                    calibration,
                    has_readings: true,
                    other_models,
                    reach,
                });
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
        let date = self.date();
        Ok(state.of_trigger(rule, &self.gauges_of(transaction, rule).await?, &run, date))
    }
}
