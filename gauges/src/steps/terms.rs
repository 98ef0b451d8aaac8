//! Which time steps make up each day, and with what weights.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{DAY_SECONDS, HOUR_SECONDS, Span, day_of};
use crate::Date;

/// The index of each step that counts for a day, with its weight.
pub type Terms = Vec<(usize, f64)>;

/// The steps that add up to `whole`: any path from its start to its end, along a span (adding it) or
/// against one (taking it away). That covers buckets, running totals and any mix of the two.
pub(super) fn total(spans: impl Iterator<Item = (usize, Span)>, whole: Span) -> Option<Terms> {
    let ways = spans.filter(|(_, [from, to])| from < to);
    let mut edges: Vec<(i64, i64, usize)> =
        ways.flat_map(|(index, [from, to])| [(from, to, index), (to, from, index)]).collect();
    // If two steps have the same span, prefer the one from the later file.
    edges.sort_unstable_by_key(|&(time, _, index)| (time, std::cmp::Reverse(index)));
    // A time's node is the index of the first edge that leaves it.
    let node = |time: i64| {
        Some(edges.partition_point(|edge| edge.0 < time))
            .filter(|&at| edges.get(at).is_some_and(|edge| edge.0 == time))
    };
    let (start, end) = (node(whole[0])?, node(whole[1])?);
    let (mut reached_by, mut queue) = (vec![None; edges.len()], VecDeque::from([start]));
    while reached_by[end].is_none() {
        let from = queue.pop_front()?;
        for edge in (from..edges.len()).take_while(|&edge| edges[edge].0 == edges[from].0) {
            let next = node(edges[edge].1)?;
            if next != start && reached_by[next].is_none() {
                reached_by[next] = Some((from, edge));
                queue.push_back(next);
            }
        }
    }
    let back = std::iter::successors(reached_by[end], |&(before, _)| reached_by[before]);
    Some(
        back.map(|(_, edge)| edges[edge])
            .map(|(from, to, index)| (index, (to - from).signum() as f64))
            .collect(),
    )
}

/// For each complete UTC day, the steps whose amounts add up to its total.
pub fn totals(spans: &[Span]) -> BTreeMap<Date, Terms> {
    let mut by_end: Vec<(usize, Span)> = spans.iter().copied().enumerate().collect();
    by_end.sort_by_key(|(_, span)| span[1]);
    // A forecast's buckets may reach into the days around.
    let near = |start: i64| {
        let [first, last] = [start - DAY_SECONDS, start + 2 * DAY_SECONDS]
            .map(|time| by_end.partition_point(|(_, span)| span[1] < time));
        by_end[first..last].iter().copied()
    };
    let midnights: BTreeSet<i64> =
        spans.as_flattened().iter().copied().filter(|time| time % DAY_SECONDS == 0).collect();
    let day = |start| Some((day_of(start), total(near(start), [start, start + DAY_SECONDS])?));
    midnights.into_iter().filter_map(day).collect()
}

/// The weights of the daily mean of a state or a rate, for each day that is fully covered by steps of at most
/// `longest_step`. A forecast's steps lengthen with its lead, so with `may_thin` a day can use every third or
/// sixth hour.
pub fn means(spans: &[Span], longest_step: i64, may_thin: bool) -> BTreeMap<Date, Terms> {
    let times: BTreeMap<i64, usize> = spans.iter().map(|[from, to]| from.midpoint(*to)).zip(0..).collect();
    let times: Vec<(i64, usize)> = times.into_iter().collect();
    let spacing = times.array_windows().map(|[a, b]| b.0 - a.0).fold(DAY_SECONDS, i64::min);
    // Time bounds often end at a step's last hour. Only much shorter bounds mean that there are gaps between steps.
    let lengths =
        spans.iter().map(|[from, to]| to - from).filter(|&length| length > 0 && 4 * length < 3 * spacing);
    let step = lengths.min().unwrap_or(spacing);
    let whole = |day: &[(i64, usize)]| {
        let thinned = [3, 6].map(|hours| hours * HOUR_SECONDS).into_iter().filter(|_| may_thin);
        [step].into_iter().chain(thinned).filter(|&each| each <= longest_step).find_map(|each| {
            let kept = day.iter().filter(|(time, _)| each == step || time % each == 0);
            let terms: Vec<_> = kept.map(|&(_, index)| (index, each as f64 / DAY_SECONDS as f64)).collect();
            (terms.len() as i64 * each == DAY_SECONDS).then(|| (day_of(day[0].0), terms))
        })
    };
    times.chunk_by(|a, b| day_of(a.0) == day_of(b.0)).filter_map(whole).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_daily_mean_needs_several_steps_which_may_lengthen_in_a_forecast() {
        let instants =
            |hours: Vec<i64>| hours.into_iter().map(|hour| [hour * HOUR_SECONDS; 2]).collect::<Vec<_>>();
        assert!(means(&instants(vec![0, 24]), 12 * HOUR_SECONDS, true).is_empty());
        let spans = instants((0..36).step_by(3).chain((36..=60).step_by(6)).collect());
        let counts =
            |may_thin| means(&spans, 12 * HOUR_SECONDS, may_thin).values().map(Vec::len).collect::<Vec<_>>();
        assert_eq!((counts(true), counts(false)), (vec![8, 4], vec![8]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// It rains 1 mm an hour. The spans are as in GFS files, six-hour buckets and running totals, with
        /// some missing.
        #[test]
        fn a_total_is_right_or_missing(kept in prop::collection::vec(prop::bool::weighted(0.7), 48)) {
            let all = (1..=24).flat_map(|step| [[-6 + 6 * ((step - 1) / 2), 3 * step - 6], [-6, 3 * step - 6]]);
            let hours: Vec<Span> = all.zip(&kept).filter(|(_, kept)| **kept).map(|(span, _)| span).collect();
            let days = totals(&hours.iter().map(|span| span.map(|hour| hour * HOUR_SECONDS)).collect::<Vec<_>>());
            for terms in days.values() {
                let total: f64 = terms.iter().map(|&(index, sign)| sign * (hours[index][1] - hours[index][0]) as f64).sum();
                prop_assert_eq!(total, 24.0);
            }
            prop_assert!(!(days.is_empty() && hours.contains(&[-6, 0]) && hours.contains(&[-6, 24])));
        }
    }
}
