//! Which gauges lie upstream of which.

use std::collections::{BTreeMap, BTreeSet};

use gauges::Gauge;
use sha2::{Digest, Sha256};
use store::Store;
use terrain::Nesting;

use crate::Result;

const MEMO: &str = "nested gauges";
/// A gauge that is found in a basin is used only if it has this share of the basin's area.
const MIN_AREA_SHARE: f64 = 0.01;
const MAX_CANDIDATES: usize = 20;

/// By gauge id: the ids of the gauges upstream.
type Links = BTreeMap<String, Vec<String>>;

#[derive(Default)]
pub(super) struct Network {
    /// Only the gauges that have a link.
    pub gauges: BTreeMap<String, Gauge>,
    upstream: Links,
    /// By gauge id: one of the gauges downstream.
    downstream: BTreeMap<String, String>,
}

impl Network {
    pub async fn of(store: &Store) -> Result<Self> {
        let all = store.gauges().await?;
        let mut upstream = in_outlines(store, &all).await?;
        for gauge in &all {
            if let Some(id) = &gauge.station.downstream_id {
                upstream.entry(id.clone()).or_default().push(gauge.id.clone());
            }
        }
        let pairs =
            upstream.iter().flat_map(|(down, ups)| ups.iter().map(move |up| (up.clone(), down.clone())));
        let downstream: BTreeMap<String, String> = pairs.collect();
        let linked = all
            .into_iter()
            .filter(|gauge| upstream.contains_key(&gauge.id) || downstream.contains_key(&gauge.id));
        Ok(Self { gauges: linked.map(|gauge| (gauge.id.clone(), gauge)).collect(), upstream, downstream })
    }

    /// The gauges that name this one as their downstream gauge come first, and then the largest.
    pub fn upstream_of(&self, gauge_id: &str) -> Vec<&Gauge> {
        let (mut found, mut next) = (BTreeSet::from([gauge_id]), vec![gauge_id]);
        while let Some(id) = next.pop() {
            next.extend(
                self.upstream.get(id).into_iter().flatten().map(String::as_str).filter(|id| found.insert(id)),
            );
        }
        let mut all: Vec<&Gauge> =
            found.into_iter().filter(|id| *id != gauge_id).filter_map(|id| self.gauges.get(id)).collect();
        let is_named = |gauge: &Gauge| gauge.station.downstream_id.as_deref() == Some(gauge_id);
        all.sort_by(|a, b| is_named(b).cmp(&is_named(a)).then(b.area_km2.total_cmp(&a.area_km2)));
        all.truncate(MAX_CANDIDATES);
        all
    }

    /// The last gauge downstream. All gauges of a river system have the same.
    pub fn outlet<'a>(&'a self, gauge_id: &'a str) -> &'a str {
        let path = std::iter::successors(Some(gauge_id), |id| self.downstream.get(*id).map(String::as_str));
        // A user's links can form a circle.
        path.take(self.gauges.len() + 1).last().unwrap_or(gauge_id)
    }
}

/// Reading all outlines is slow, so the result is kept until a gauge or an outline changes.
async fn in_outlines(store: &Store, all: &[Gauge]) -> Result<Links> {
    let (count, length) = store.outline_totals().await?;
    if count == 0 || all.len() < 2 {
        return Ok(Links::new());
    }
    let places: Vec<_> = all.iter().map(|gauge| (&gauge.id, gauge.lon, gauge.lat, gauge.area_km2)).collect();
    let hash = format!("{:x}", Sha256::digest(serde_json::to_vec(&(places, count, length))?));
    if let Some((_, links)) = store.memo::<(String, Links)>(MEMO).await?.filter(|(known, _)| *known == hash) {
        return Ok(links);
    }
    let (nesting, mut links) = (Nesting::new(all), Links::new());
    for gauge in all {
        let Some(basin) = store.basin(&gauge.id).await? else { continue };
        let upstream = nesting.upstream_of(gauge, &basin, MIN_AREA_SHARE);
        if !upstream.is_empty() {
            links.insert(gauge.id.clone(), upstream.into_iter().map(|other| other.id.clone()).collect());
        }
    }
    store.put_memo(MEMO, &(hash, &links)).await?;
    Ok(links)
}
