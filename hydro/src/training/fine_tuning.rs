//! Training a model further on a project's own gauges, and keeping the result only if it is clearly better.

use std::collections::BTreeSet;

use gauges::{Date, Moments, Period, Record, add_days};
use learn::{Error, Result, Weights};

use super::{MIN_ARCHIVED_DAYS, Plan, learnable_archives, pool::Pool, samples, train_each, training_data};
use crate::{Card, RiverModel, inputs::Inputs, network::Network};

/// This share of the days is held aside, the latest, and at least two years.
const HELD_ASIDE_SHARE: f64 = 0.25;
/// Those are cut into twice this many blocks. Every other block picks the best weights of the training. The
/// rest decide whether they are kept, and have then played no part in making them.
const TEST_BLOCKS: usize = 8;
const BATCHES_PER_BLOCK: usize = 4;
/// Of all gauges together, in those blocks.
const MIN_TEST_DAYS: usize = 340;
/// The loss is about a log-likelihood, so this makes the observed flows 2 % likelier.
const MIN_GAIN: f32 = 0.02;
/// A model that is no better wins in so many blocks one time in thirty.
const MIN_WINNING_BLOCKS: usize = 7;
const TOO_SHORT: &str = "fine-tuning needs three years of flow, two of them to check the result on, and a year of weather before them";

pub struct Tuned {
    pub held_aside: Vec<Period>,
    /// How many gauges' days decided, and the loss on them before and after.
    pub test_days: usize,
    pub losses: [f32; 2],
    /// The new model's file, if it is clearly the better.
    pub better: Option<Vec<u8>>,
}

/// Trains `base` further on the records. It keeps its inputs and their scalers, and gains the
/// records' archives of weather forecasts.
pub fn fine_tune(base: &RiverModel, records: &[Record], plan: &Plan) -> Result<Tuned> {
    let (samples, known) = (samples(records, plan), &base.card.inputs);
    let with_archives_in = |periods: &[Period]| {
        let new =
            learnable_archives(&samples, periods).into_iter().filter(|name| !known.archives.contains(name));
        Inputs { archives: known.archives.iter().cloned().chain(new).collect(), ..known.clone() }
    };
    let offered = with_archives_in(&plan.periods);
    let whole = Pool::new(&samples, &offered, &plan.periods, plan)?;
    let held_aside = latest_days(&whole)?;
    let learned: Vec<Period> = plan.periods.iter().flat_map(|period| period.without(&held_aside)).collect();
    let blocks = blocks(&whole, &held_aside)?;
    let inputs = with_archives_in(&learned);
    let unlearned: Vec<Period> = plan.periods.iter().flat_map(|period| period.without(&learned)).collect();
    let pool_of = |blocks: &[Period]| {
        let within =
            blocks.iter().flat_map(|&block| unlearned.iter().filter_map(move |own| own.overlap(block)));
        Ok::<_, Error>(Pool::new(&samples, &inputs, &within.collect::<Vec<_>>(), plan)?.scaled_as(&whole))
    };
    let pool = Pool::new(&samples, &inputs, &learned, plan)?;
    let held = pool_of(&blocks.map(|[picking, _]| picking))?;
    let test_days = pool_of(&blocks.map(|[_, testing]| testing))?.days.len();
    if test_days < MIN_TEST_DAYS {
        return Err(Error::Data(TOO_SHORT.into()));
    }
    let earlier_data = base.card.all_data().cloned().collect();
    let mut card = Card {
        inputs: inputs.clone(),
        drivers: plan.sources.clone(),
        data: training_data(&whole, plan),
        earlier_data,
        ..base.card.clone()
    };

    let start = |weights: &Weights| {
        let mut weights = weights.clone();
        Network::add_archives(&mut weights, known, inputs.archives.len() - known.archives.len())?;
        Ok(weights.trainable()?)
    };
    let starts = || base.weights.iter().map(start).collect::<Result<Vec<_>>>();
    let (networks, reports) = train_each(starts()?, &card, &pool, Some(&held), plan, &base.hash)?;
    card.training = reports[reports.len() - 1];

    // `[block, before and after]`, each on the same batches.
    let (mut losses, before) = (Vec::new(), starts()?);
    for [_, testing] in blocks {
        let pool = pool_of(&[testing])?;
        let loss = |all: &[Weights]| {
            let each = all.iter().map(|weights| {
                let network = Network::new(card.config, &inputs, &mut weights.snapshot()?)?;
                learn::mean_loss(BATCHES_PER_BLOCK, |rng| pool.loss(&network, false, rng))
            });
            Ok::<_, Error>((each.sum::<Result<f64>>()? / all.len() as f64) as f32)
        };
        losses.push([loss(&before)?, loss(&networks)?]);
    }
    Ok(Tuned {
        held_aside,
        test_days,
        losses: [0, 1].map(|side| Moments::of(losses.iter().map(|both| both[side])).mean),
        better: is_clear_gain(&losses).then(|| card.encode(&networks)).transpose()?,
    })
}

/// The gain is large enough to matter, and holds from block to block.
fn is_clear_gain(losses: &[[f32; 2]]) -> bool {
    let gains = || losses.iter().map(|[before, after]| before - after);
    // They are counted, since one flood can give a block a gain or a loss that dwarfs the others.
    Moments::of(gains()).mean >= MIN_GAIN && gains().filter(|&gain| gain > 0.0).count() >= MIN_WINNING_BLOCKS
}

/// Pairs of neighbouring periods, all with as many of the dates that have a flow.
fn blocks(pool: &Pool, held_aside: &[Period]) -> Result<[[Period; 2]; TEST_BLOCKS]> {
    let dates: BTreeSet<Date> = pool
        .days
        .iter()
        .map(|&(_, day)| day)
        .filter(|&day| held_aside.iter().any(|own| own.contains(day)))
        .collect();
    let dates: Vec<Date> = dates.into_iter().collect();
    if dates.len() < MIN_ARCHIVED_DAYS {
        return Err(Error::Data(TOO_SHORT.into()));
    }
    let start = |block: usize| block * dates.len() / (2 * TEST_BLOCKS);
    let block = |block: usize| Period { from: dates[start(block)], to: dates[start(block + 1) - 1] };
    Ok(std::array::from_fn(|pair| [block(2 * pair), block(2 * pair + 1)]))
}

/// The latest days of the archives, if they are long enough to be both learned and checked. What that lacks of
/// two years is taken from before them.
fn latest_days(pool: &Pool) -> Result<Vec<Period>> {
    let archived: BTreeSet<Date> = pool.archived_days.iter().flatten().map(|&(_, day)| day).collect();
    let follows_archives = archived.len() >= 2 * MIN_ARCHIVED_DAYS;
    let mut dates: Vec<Date> = if follows_archives {
        archived.into_iter().collect()
    } else {
        pool.days.iter().map(|&(_, day)| day).collect()
    };
    dates.sort_unstable();
    let from_share = |share: f64| dates[((1.0 - share) * dates.len() as f64) as usize];
    let last = dates[dates.len() - 1];
    let years_from = add_days(last, -729).max(if follows_archives { from_share(0.5) } else { Date::MIN });
    let latest = Period { from: from_share(HELD_ASIDE_SHARE).min(years_from), to: last };
    let earlier =
        Period { from: add_days(dates[0], latest.len_days() as i64 - 730), to: add_days(dates[0], -1) };
    let held_aside = if earlier.from < earlier.to { vec![earlier, latest] } else { vec![latest] };
    if pool.days.iter().filter(|&&(_, day)| held_aside.iter().all(|own| !own.contains(day))).count() < 365 {
        return Err(Error::Data(TOO_SHORT.into()));
    }
    Ok(held_aside)
}

#[test]
fn a_gain_must_be_large_and_steady() {
    let with = |gains: [f32; TEST_BLOCKS]| is_clear_gain(&gains.map(|gain| [1.0, 1.0 - gain]));
    assert!(with([0.05, 0.1, 0.02, 0.08, -0.01, 0.06, 0.04, 0.07]));
    assert!(with([4.0, 0.03, 0.05, 0.02, 0.04, -0.01, 0.06, 0.03]));
    assert!(!with([0.005; TEST_BLOCKS]));
    assert!(!with([0.9, -0.02, 0.0, -0.03, 0.01, -0.01, 0.0, -0.02]));
}
