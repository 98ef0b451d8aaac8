//! The loss of a batch. A sequence warms up once, is scored on every following day, and has forecasts that branch off
//! its hindcast.

use candle_core::Tensor;
use gauges::ALERT_WINDOW_DAYS;
use learn::{Result, Rng, device, seeded};
use rand::{Rng as _, seq::SliceRandom};
use rayon::prelude::*;

use super::{
    SCORED_DAYS,
    dataset::Dataset,
    example::Example,
    storms::{self, StormPair},
};
use crate::{
    branch::Branch,
    head::Targets,
    network::{Network, Past},
    throughput::Throughput,
};

/// The number of forecasts that branch off each sequence.
const BRANCHES: usize = 10;
/// They are chosen from this many issue dates, with a preference for those with much rain ahead.
const CANDIDATE_DAYS: usize = 48;
/// The loss weights of a day in and after the alert window, against a day of the hindcast.
const LEAD_WEIGHTS: [f32; 2] = [1.5, 0.5];
const HIGHEST_WEIGHT: f64 = 0.15;
const STORM_WEIGHT: f64 = 0.5;
/// As in [`crate::head::Mixtures::loss`].
const HIGH_FLOW_EMPHASIS: f64 = 3.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The basins are made to look like unseen ones, with other weather products.
    AnyBasin,
    OwnBasins,
    /// The loss has only the terms that can be compared between models.
    Validation,
}

impl Dataset<'_> {
    /// The loss of one random batch.
    pub fn loss(&self, network: &Network, purpose: Purpose, rng: &mut Rng) -> Result<Tensor> {
        let (seed, count): (u64, _) = (rng.random(), self.sequences_per_batch);
        let examples: Vec<Example> = (0..count as u64)
            .into_par_iter()
            .map(|index| self.draw(purpose == Purpose::AnyBasin, &mut seeded("example", &[seed, index])))
            .collect();
        let days: Vec<usize> = (0..CANDIDATE_DAYS).map(|_| rng.random_range(SCORED_DAYS)).collect();
        let sequences: Vec<_> = examples.iter().map(|example| &example.sequence).collect();
        let hindcast = network.hindcast(
            &Past::new(sequences, 0..SCORED_DAYS.end)?,
            &network.empty_state(count)?,
            SCORED_DAYS.start,
            &days,
        )?;

        // Each forecast has its row of the handoffs, which are `[days × examples]`. The storms come last.
        let of_example = |(index, example)| {
            let chosen = choose_branches(example, &days, &mut seeded("branches", &[seed, index as u64]));
            chosen.into_iter().map(move |(day, branch)| ((day * count + index) as u32, branch))
        };
        let (mut rows, mut branches): (Vec<u32>, Vec<Branch>) =
            examples.par_iter().enumerate().flat_map_iter(of_example).unzip();
        let mut flows: Vec<_> = branches
            .iter()
            .enumerate()
            .map(|(index, branch)| (&examples[index / BRANCHES], examples[index / BRANCHES].targets(branch)))
            .collect();
        let pairs: Vec<StormPair> = examples
            .iter()
            .zip(branches.iter().step_by(BRANCHES))
            .map(|(example, branch)| StormPair::draw(example, branch, rng))
            .collect();
        for (index, pair) in pairs.iter().enumerate() {
            rows.extend([rows[index * BRANCHES]; 2]);
            branches.extend(pair.branches.clone());
            flows.extend([(&examples[index], Vec::new()), (&examples[index], Vec::new())]);
        }
        let forecast = network.forecast(&hindcast.handoffs, &rows, &Branch::inputs(&branches)?)?;

        // The rows of the head are `[days × examples]` of the hindcast, and then `[leads × branches]`.
        let past = || SCORED_DAYS.flat_map(|day| examples.iter().map(move |example| (example, day)));
        let ahead = |which: usize| {
            let flows = &flows;
            (0..self.inputs.horizon_days()).flat_map(move |lead| {
                let weight = LEAD_WEIGHTS[usize::from(lead >= ALERT_WINDOW_DAYS)];
                flows
                    .iter()
                    .map(move |(example, days)| (*example, days.get(lead).and_then(|day| day[which]), weight))
            })
        };
        let hidden = Tensor::cat(&[hindcast.hidden.flatten_to(1)?, forecast.flatten_to(1)?], 0)?;
        let throughput = past().map(|(example, day)| example.sequence.throughput(day));
        let daily = network
            .head
            .forward(&hidden, &Throughput::tensor(throughput.chain(Branch::throughputs(&branches)))?)?;
        let (mean, is_training) = (daily.mean()?, purpose != Purpose::Validation);
        let emphasis = if is_training { HIGH_FLOW_EMPHASIS } else { 0.0 };
        let observed = past().map(|(example, day)| (example, example.target(day, 0), 1.0));
        let mut loss = daily.loss(&mean, &targets(observed.chain(ahead(0)))?, emphasis)?;

        let (first, len) = (SCORED_DAYS.len() * count, self.inputs.horizon_days() * branches.len());
        if let Some(head) = &network.highest_head {
            let highest = head.forward(&forecast, &daily.detached_rows(first, len)?)?;
            loss =
                (loss + (highest.loss(&highest.mean()?, &targets(ahead(1))?, emphasis)? * HIGHEST_WEIGHT)?)?;
        }
        if is_training {
            let means = mean.narrow(0, first, len)?.reshape(((), branches.len()))?;
            let means = means.narrow(1, BRANCHES * count, 2 * count)?.contiguous()?;
            loss = (loss + (storms::loss(&pairs, &means)? * STORM_WEIGHT)?)?;
        }
        Ok(loss)
    }
}

/// Some forecasts of an example, each with the index of its day. The choice depends on the forecast's own rain and
/// never on the flow, so it does not bias the probabilities.
fn choose_branches<'a>(example: &'a Example, days: &[usize], rng: &mut Rng) -> Vec<(usize, Branch<'a>)> {
    let branches: Vec<Branch> = days.iter().map(|&day| example.branch(day, rng)).collect();
    let week_mm = |branch: &Branch| {
        branch.weather.iter().take(ALERT_WINDOW_DAYS).map(|day| day.precipitation_mm.max(0.0)).sum::<f32>()
    };
    let usual_mm = branches.iter().map(week_mm).sum::<f32>() / branches.len() as f32 + 1.0;
    // Sorting by these keys samples without replacement, in proportion to the weights.
    let key =
        |branch: &Branch| -(1.0 - rng.random::<f32>()).ln() / (1.0 + (week_mm(branch) / usual_mm).powi(3));
    let keys: Vec<f32> = branches.iter().map(key).collect();
    let mut chosen: Vec<_> = branches.into_iter().enumerate().collect();
    chosen.sort_by(|a, b| keys[a.0].total_cmp(&keys[b.0]));
    chosen.truncate(BRANCHES);
    chosen.shuffle(rng);
    chosen
}

/// Each row has its example, its observed flow and its weight.
fn targets<'a>(rows: impl Iterator<Item = (&'a Example<'a>, Option<f32>, f32)>) -> Result<Targets> {
    // A missing flow is replaced before any arithmetic, because zero times NaN is NaN.
    let row = |(example, flow, weight): (&Example, Option<f32>, f32)| {
        [flow.unwrap_or(0.0), flow.map_or(0.0, |_| weight), example.basin.flow_std, example.high_flow]
    };
    let rows: Vec<[f32; 4]> = rows.map(row).collect();
    let total_weight = rows.iter().map(|row| f64::from(row[1])).sum::<f64>().max(1.0);
    let column = |index: usize| Tensor::from_iter(rows.iter().map(|row| row[index]), device());
    Ok(Targets {
        flow: column(0)?,
        weight: (column(1)? / total_weight)?,
        basin_std: column(2)?,
        high_flow: column(3)?,
    })
}
