//! Gathers the daily bulletin of a region.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
};

use alerts::{
    Alert, Coverage,
    bulletin::{Bulletin, BulletinGauge, Section, Topic},
    news::GaugeNews,
    watch_peak,
};
use gauges::{Cause, Date, Gauge, GaugeForecast, Severity, add_days, skill::Confidence};
use store::{Ranked, Transaction};

use crate::{
    Project, Result, flood_maps,
    selected_run::{GaugeStatus, NotFound, SelectedRun},
};

/// The number of gauges that a section lists by default.
pub const LISTED: usize = 100;

/// A gauge of a section, before its details are read.
#[derive(Default)]
struct Item {
    id: String,
    alert: Option<Alert>,
    yesterday: Option<Severity>,
    today: Option<Severity>,
    rarity: i64,
}

/// Without a region, the bulletin has all gauges. Each section lists up to `limit` gauges.
pub async fn bulletin(
    project: &Project,
    selected: &SelectedRun,
    region: Option<&Coverage>,
    limit: usize,
) -> Result<Bulletin> {
    gather(&mut project.store().await?.snapshot().await?, selected, region, &HashSet::new(), limit).await
}

/// The alerts of the `withheld` gauges are only counted.
pub(crate) async fn gather(
    snapshot: &mut Transaction,
    selected: &SelectedRun,
    region: Option<&Coverage>,
    withheld: &HashSet<String>,
    limit: usize,
) -> Result<Bulletin> {
    let issue_date = selected.run.as_ref().ok_or(NotFound::NoRun)?.run.issue_date;
    let date = selected.stale_on.unwrap_or(issue_date).max(issue_date);
    let (mut sections, mut alerting) = (Vec::new(), Vec::new());
    for (topic, mut items) in items(snapshot, selected, region, date).await? {
        items.retain(|item| !withheld.contains(&item.id));
        alerting.extend(items.iter().filter(|_| topic.is_open_alert()).map(|item| item.id.clone()));
        let count = items.len();
        items.truncate(limit);
        let ids: Vec<&str> = items.iter().map(|item| item.id.as_str()).collect();
        let found = selected.gauges(snapshot, &ids).await?;
        let mut found: HashMap<_, _> =
            found.into_iter().map(|status| (status.gauge.id.clone(), status)).collect();
        let row = |item: Item| {
            row(found.remove(&item.id).unwrap_or_else(|| removed(&item.id)), item, topic, issue_date)
        };
        sections.extend((count > 0).then_some(Section {
            topic,
            count,
            gauges: items.into_iter().map(row).collect(),
        }));
    }
    // A total without the held alerts would be too low.
    let people =
        flood_maps::people_at_alerts(snapshot, selected, alerting).await?.filter(|_| withheld.is_empty());
    Ok(Bulletin {
        date,
        issue_date,
        stale: selected.is_stale(),
        sections,
        held_alerts: withheld.len(),
        degraded_gauges: count_degraded(snapshot, selected, region).await?,
        people,
    })
}

async fn count_degraded(
    snapshot: &mut Transaction,
    selected: &SelectedRun,
    region: Option<&Coverage>,
) -> Result<usize> {
    let (view, filter) = (selected.view(region.and_then(Coverage::bbox)), region.map(Coverage::filter));
    let gauges = snapshot.ranked(view, Ranked::Degraded, usize::MAX).await?;
    Ok(gauges
        .iter()
        .filter(|gauge| filter.as_ref().is_none_or(|filter| filter(&gauge.id, gauge.position)))
        .count())
}

/// Each topic's gauges, the worst first.
async fn items(
    snapshot: &mut Transaction,
    selected: &SelectedRun,
    region: Option<&Coverage>,
    date: Date,
) -> Result<BTreeMap<Topic, Vec<Item>>> {
    let (view, filter) = (selected.view(region.and_then(Coverage::bbox)), region.map(Coverage::filter));
    let is_covered = |id: &str, position| filter.as_ref().is_none_or(|filter| filter(id, position));
    // A gauge has two alerts on a day if one was withdrawn and another opened.
    let mut by_gauge: HashMap<String, Item> = HashMap::new();
    for (alert, position, rarity) in snapshot.alerts_during(view, date).await? {
        if is_covered(&alert.gauge_id, position) {
            let item = by_gauge.entry(alert.gauge_id.clone()).or_default();
            item.yesterday = item.yesterday.max(alert.severity_on(add_days(date, -1)));
            if alert.severity_on(date) >= item.today {
                (item.today, item.rarity, item.alert) = (alert.severity_on(date), rarity, Some(alert));
            }
        }
    }
    let alerting: HashSet<String> =
        by_gauge.iter().filter(|each| each.1.today.is_some()).map(|each| each.0.clone()).collect();
    let mut topics: BTreeMap<Topic, Vec<Item>> = BTreeMap::new();
    for (id, item) in by_gauge {
        if let Some(topic) = Topic::of_alert(item.yesterday, item.today) {
            topics.entry(topic).or_default().push(Item { id, ..item });
        }
    }
    for items in topics.values_mut() {
        items.sort_by_cached_key(|item| {
            (Reverse((item.today.or(item.yesterday), item.rarity)), item.id.clone())
        });
    }
    for (topic, list) in [(Topic::Unknown, Ranked::Unknown), (Topic::Watch, Ranked::Watches)] {
        let mut gauges =
            if selected.is_stale() { Vec::new() } else { snapshot.ranked(view, list, usize::MAX).await? };
        gauges.retain(|gauge| is_covered(&gauge.id, gauge.position) && !alerting.contains(&gauge.id));
        topics.insert(
            topic,
            gauges.into_iter().map(|gauge| Item { id: gauge.id, ..Item::default() }).collect(),
        );
    }
    if let Some(Coverage::Gauges(ids)) = region {
        for id in ids {
            if snapshot.gauge(id).await?.is_none() {
                topics.entry(Topic::Unknown).or_default().push(Item { id: id.clone(), ..Item::default() });
            }
        }
    }
    Ok(topics)
}

pub(crate) fn removed(id: &str) -> GaugeStatus {
    GaugeStatus {
        gauge: Gauge { id: id.to_owned(), name: id.to_owned(), ..Gauge::default() },
        forecast: GaugeForecast::unknown(id, Cause::GaugeRemoved),
        confidence: Confidence::Unverified,
        open_alert: None,
    }
}

fn row(status: GaugeStatus, item: Item, topic: Topic, issue_date: Date) -> BulletinGauge {
    let snapshot = status.into_snapshot(item.alert);
    let gauge = match (&snapshot.alert, item.today) {
        (Some(alert), Some(severity)) if snapshot.forecast.severity == Severity::Unknown => {
            // The alert holds its latest peak, which a bulletin of an earlier day must not show.
            let peak = alert.peak.filter(|_| alert.confirmed_on <= issue_date);
            GaugeNews { severity, ..snapshot.news_of_peak(issue_date, peak) }
        }
        _ if topic == Topic::Watch => {
            snapshot.news_of_peak(issue_date, watch_peak(&snapshot.forecast, issue_date))
        }
        _ => snapshot.news(issue_date),
    };
    BulletinGauge { gauge, previous_severity: item.yesterday }
}
