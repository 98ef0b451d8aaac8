//! Fine-tunes a model on a project's gauges, and keeps the result only if it is clearly better.

use std::collections::BTreeSet;

use gauges::{Date, Moments, Period, Record, add_days};
use learn::{Error, Result, Weights};

use super::{
    MIN_ARCHIVED_DAYS, Plan, dataset::Dataset, learnable_archives, loss::Purpose, samples, train_each,
    training_data,
};
use crate::{Card, RiverModel, inputs::Inputs, network::Network};

/// The latest days are held out: this share of all days, and at least two years.
const HELD_OUT_SHARE: f64 = 0.25;
/// The held-out days are cut into this many pairs of blocks. The first of a pair is for validation, which
/// picks the best weights. The second is only for the test that decides whether to keep them.
const TEST_BLOCKS: usize = 8;
const BATCHES_PER_BLOCK: usize = 4;
/// The minimum number of days in the test blocks, summed over all gauges.
const MIN_TEST_DAYS: usize = 340;
/// The loss is roughly a negative log-likelihood, so this gain makes the observed flows 2 % more likely.
const MIN_GAIN: f32 = 0.02;
/// A sign test: a model that is no better wins this many blocks only one time in thirty.
const MIN_WINNING_BLOCKS: usize = 7;
const TOO_SHORT: &str = "fine-tuning needs three years of flow, two of them to check the result on, and a year of weather before them";

pub struct FineTuningResult {
    pub held_out: Vec<Period>,
    /// The number of gauge-days in the test, and the test loss before and after fine-tuning.
    pub test_days: usize,
    pub losses: [f32; 2],
    /// The new model's file, if it is clearly better than the base model.
    pub improved_model: Option<Vec<u8>>,
}

/// Fine-tunes `base` on the records. The model keeps its inputs and scalers, and gains inputs for the
/// records' archives of weather forecasts.
pub fn fine_tune(base: &RiverModel, records: &[Record], plan: &Plan) -> Result<FineTuningResult> {
    let (samples, known) = (samples(records, plan), &base.card.inputs);
    let with_archives_in = |periods: &[Period]| {
        let new =
            learnable_archives(&samples, periods).into_iter().filter(|name| !known.archives.contains(name));
        Inputs { archives: known.archives.iter().cloned().chain(new).collect(), ..known.clone() }
    };
    let candidate_inputs = with_archives_in(&plan.periods);
    let whole = Dataset::new(&samples, &candidate_inputs, &plan.periods, plan)?;
    let held_out = held_out_periods(&whole)?;
    let training_periods: Vec<Period> =
        plan.periods.iter().flat_map(|period| period.without(&held_out)).collect();
    let blocks = blocks(&whole, &held_out)?;
    let inputs = with_archives_in(&training_periods);
    let other_periods: Vec<Period> =
        plan.periods.iter().flat_map(|period| period.without(&training_periods)).collect();
    let dataset_of = |blocks: &[Period]| {
        let within = blocks
            .iter()
            .flat_map(|&block| other_periods.iter().filter_map(move |period| period.overlap(block)));
        Ok::<_, Error>(
            Dataset::new(&samples, &inputs, &within.collect::<Vec<_>>(), plan)?.with_flow_stds_of(&whole),
        )
    };
    let dataset = Dataset::new(&samples, &inputs, &training_periods, plan)?;
    let validation = dataset_of(&blocks.map(|[validating, _]| validating))?;
    let test_days = dataset_of(&blocks.map(|[_, testing]| testing))?.days.len();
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
    let (networks, reports) = train_each(starts()?, &card, &dataset, Some(&validation), plan, &base.hash)?;
    card.training = reports[reports.len() - 1];

    // `[block, before and after]`, both measured on the same batches.
    let (mut losses, before) = (Vec::new(), starts()?);
    for [_, testing] in blocks {
        let dataset = dataset_of(&[testing])?;
        let loss = |all: &[Weights]| {
            let each = all.iter().map(|weights| {
                let network = Network::new(card.config, &inputs, &mut weights.snapshot()?)?;
                learn::mean_loss(BATCHES_PER_BLOCK, |rng| dataset.loss(&network, Purpose::Validation, rng))
            });
            Ok::<_, Error>((each.sum::<Result<f64>>()? / all.len() as f64) as f32)
        };
        losses.push([loss(&before)?, loss(&networks)?]);
    }
    Ok(FineTuningResult {
        held_out,
        test_days,
        losses: [0, 1].map(|side| Moments::of(losses.iter().map(|both| both[side])).mean),
        improved_model: is_clear_gain(&losses).then(|| card.encode(&networks)).transpose()?,
    })
}

/// Whether the mean gain is large enough to matter, and nearly every block shows a gain.
fn is_clear_gain(losses: &[[f32; 2]]) -> bool {
    let gains = || losses.iter().map(|[before, after]| before - after);
    // Wins are counted too, because one flood can make a single block dominate the mean.
    Moments::of(gains()).mean >= MIN_GAIN && gains().filter(|&gain| gain > 0.0).count() >= MIN_WINNING_BLOCKS
}

/// Pairs of adjacent validation and test periods, each with the same number of dates that have a flow.
fn blocks(dataset: &Dataset, held_out: &[Period]) -> Result<[[Period; 2]; TEST_BLOCKS]> {
    let dates: BTreeSet<Date> = dataset
        .days
        .iter()
        .map(|&(_, day)| day)
        .filter(|&day| held_out.iter().any(|period| period.contains(day)))
        .collect();
    let dates: Vec<Date> = dates.into_iter().collect();
    if dates.len() < MIN_ARCHIVED_DAYS {
        return Err(Error::Data(TOO_SHORT.into()));
    }
    let start = |block: usize| block * dates.len() / (2 * TEST_BLOCKS);
    let block = |block: usize| Period { from: dates[start(block)], to: dates[start(block + 1) - 1] };
    Ok(std::array::from_fn(|pair| [block(2 * pair), block(2 * pair + 1)]))
}

/// The periods to hold out: the latest days, taken from the archives if those are long enough for both
/// training and testing. If that gives less than two years, the rest comes from before the archives.
fn held_out_periods(dataset: &Dataset) -> Result<Vec<Period>> {
    let archived: BTreeSet<Date> = dataset.archived_days.iter().flatten().map(|&(_, day)| day).collect();
    let follows_archives = archived.len() >= 2 * MIN_ARCHIVED_DAYS;
    let mut dates: Vec<Date> = if follows_archives {
        archived.into_iter().collect()
    } else {
        dataset.days.iter().map(|&(_, day)| day).collect()
    };
    dates.sort_unstable();
    let from_share = |share: f64| dates[((1.0 - share) * dates.len() as f64) as usize];
    let last = dates[dates.len() - 1];
    let years_from = add_days(last, -729).max(if follows_archives { from_share(0.5) } else { Date::MIN });
    let latest = Period { from: from_share(HELD_OUT_SHARE).min(years_from), to: last };
    let earlier =
        Period { from: add_days(dates[0], latest.len_days() as i64 - 730), to: add_days(dates[0], -1) };
    let held_out = if earlier.from < earlier.to { vec![earlier, latest] } else { vec![latest] };
    if dataset.days.iter().filter(|&&(_, day)| held_out.iter().all(|period| !period.contains(day))).count()
        < 365
    {
        return Err(Error::Data(TOO_SHORT.into()));
    }
    Ok(held_out)
}

#[test]
fn a_gain_must_be_large_and_steady() {
    let with = |gains: [f32; TEST_BLOCKS]| is_clear_gain(&gains.map(|gain| [1.0, 1.0 - gain]));
    assert!(with([0.05, 0.1, 0.02, 0.08, -0.01, 0.06, 0.04, 0.07]));
    assert!(with([4.0, 0.03, 0.05, 0.02, 0.04, -0.01, 0.06, 0.03]));
    assert!(!with([0.005; TEST_BLOCKS]));
    assert!(!with([0.9, -0.02, 0.0, -0.03, 0.01, -0.01, 0.0, -0.02]));
}
