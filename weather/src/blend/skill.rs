//! Measures the weight that an emulator deserves against climatology, on days that it was not trained on.
//!
//! If a share w of the members is from the emulator, their CRPS is that of climatology − w × gain + w² × distance.
//! The best weight is therefore gain / (2 × distance), and any weight up to twice that still beats climatology.

use gauges::{ALERT_WINDOW_DAYS, Date, MAX_HORIZON_DAYS, add_days, season_starts, valid_date};
use learn::{Progress, Result};

use super::PastYears;
use crate::{Archive, Emulator, EnsembleRequest};

const MEMBERS: usize = 8;
/// With fewer blocks of held-out days, the uncertainty of the gain cannot be estimated.
const MIN_BLOCKS: usize = 3;
/// The issue dates are thinned to about this many cells in total, but at least one of each block is kept.
const CELLS_TO_SCORE: usize = 100_000;
/// Climatology comes from training years up to this far before and after the issue date.
const YEARS_AROUND: i32 = 30;

/// The two terms of the CRPS of a blend.
#[derive(Clone, Copy, Debug, Default)]
struct Terms {
    gain: f64,
    distance: f64,
}

impl Terms {
    /// Both ensembles need two members. The terms are fair: they do not depend on the number of members.
    fn of(emulated: &[f32], past: &[f32], truth: f32) -> Self {
        let apart = |one: &[f32], other: &[f32]| {
            let sum: f32 = one.iter().map(|a| other.iter().map(|b| (a - b).abs()).sum::<f32>()).sum();
            f64::from(sum) / (one.len() * other.len()) as f64
        };
        let spread = |all: &[f32]| apart(all, all) * all.len() as f64 / (all.len() - 1) as f64;
        let (between, past_spread) = (apart(emulated, past), spread(past));
        Self {
            gain: apart(past, &[truth]) - apart(emulated, &[truth]) + between - past_spread,
            distance: between - spread(emulated).midpoint(past_spread),
        }
    }
}

/// The best weight, less its standard error. Days that follow each other are alike, so the error is estimated from
/// the sums of whole `blocks`.
fn cautious_weight(blocks: &[Terms]) -> f32 {
    let count = blocks.len() as f64;
    let mean = |term: &dyn Fn(&Terms) -> f64| blocks.iter().map(term).sum::<f64>() / count;
    let (gain, distance) = (mean(&|block| block.gain), mean(&|block| block.distance));
    let best_for = |gain: f64| if gain > 0.0 { gain / (2.0 * distance).max(gain) } else { 0.0 };
    // Unusual weather raises both terms of a block. Only the gain that its distance does not explain is an error.
    let residual = |block: &Terms| block.gain - gain - 2.0 * best_for(gain) * (block.distance - distance);
    best_for(gain - (mean(&|block| residual(block).powi(2)) / (count - 1.0)).sqrt()) as f32
}

/// The weights `[fields][leads]`, or `None` if there are too few held-out days. Each of the `issue_dates` must
/// start a week of held-out days.
pub fn measure_weights(
    emulator: &Emulator,
    archive: &Archive,
    issue_dates: &[Date],
    progress: &Progress,
) -> Result<Option<Vec<Vec<f32>>>> {
    let (domain, fields) = (&emulator.card.domain, emulator.card.domain.fields.len());
    let blocks: Vec<&[Date]> = issue_dates.chunk_by(|&date, &next| add_days(date, 1) == next).collect();
    if blocks.len() < MIN_BLOCKS {
        return Ok(None);
    }
    let stride = (issue_dates.len() * domain.layout.cells()).div_ceil(CELLS_TO_SCORE);
    let task = progress.task("measuring the skill", blocks.len());
    // `[blocks][leads × fields]`
    let mut sums = vec![vec![Terms::default(); MAX_HORIZON_DAYS * fields]; blocks.len()];
    for (block, sums) in blocks.iter().zip(&mut sums) {
        let last_day = valid_date(block[block.len() - 1], ALERT_WINDOW_DAYS);
        for &issue_date in block.iter().step_by(stride) {
            let is_held_out = |&lead: &usize| valid_date(issue_date, lead) <= last_day;
            let leads: Vec<usize> = (1..=MAX_HORIZON_DAYS).filter(is_held_out).collect();
            add_issue_date(sums, emulator, archive, issue_date, &leads)?;
        }
        task.advance(1)?;
    }
    let of_field = |field: usize| {
        // A weight never rises with the lead, so a member leaves the emulator only once.
        let mut weight = 1.0_f32;
        let at_lead = |day: usize| {
            let blocks: Vec<Terms> = sums.iter().map(|block| block[day * fields + field]).collect();
            weight = weight.min(cautious_weight(&blocks));
            weight
        };
        (0..MAX_HORIZON_DAYS).map(at_lead).collect()
    };
    Ok(Some((0..fields).map(of_field).collect()))
}

/// Adds all cells, weighted by their area, to `sums` of shape `[leads, fields]`.
fn add_issue_date(
    sums: &mut [Terms],
    emulator: &Emulator,
    archive: &Archive,
    issue_date: Date,
    leads: &[usize],
) -> Result<()> {
    let domain = &emulator.card.domain;
    let (width, fields, areas) = (domain.scales.len(), domain.fields.len(), domain.layout.areas());
    let draw = EnsembleRequest { issue_date, members: 0..MEMBERS, seed: emulator.card.training.seed };
    let members = emulator.draw(archive, &draw, leads, 1)?;
    let starts = season_starts(issue_date, (1..=YEARS_AROUND).flat_map(|years| [years, -years]))
        .filter(|&start| leads.iter().all(|&lead| domain.is_training_day(valid_date(start, lead))));
    let past_years = PastYears::read(archive, domain, starts, MEMBERS, leads)?;
    let mut past = Vec::new();
    for (day, &lead) in leads.iter().enumerate() {
        for (index, truth) in archive.days.get(valid_date(issue_date, lead))?.into_iter().enumerate() {
            let (cell, slot) = (index / fields, day * fields + index % fields);
            let emulated: [f32; MEMBERS] =
                std::array::from_fn(|member| members[(member * leads.len() + day) * width + index]);
            past.clear();
            past.extend(
                past_years.of_cell(cell).iter().map(|year| year[slot]).filter(|value| !value.is_nan()),
            );
            if past.len() >= 2 && !(truth + emulated[0]).is_nan() {
                let (terms, area) = (Terms::of(&emulated, &past, truth), f64::from(areas[cell]));
                sums[slot].gain += area * terms.gain;
                sums[slot].distance += area * terms.distance;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use learn::{normal, seeded};

    use super::*;

    /// The truth is a signal plus noise. `forecast` makes a member from the signal and from noise of its own.
    fn weight_of(forecast: fn(f32, f32) -> f32) -> f32 {
        let mut rng = seeded("test", &[]);
        let mut case = || {
            let signal = normal(&mut rng);
            let emulated = [(); MEMBERS].map(|()| forecast(signal, normal(&mut rng)));
            let past = [(); MEMBERS].map(|()| normal(&mut rng) + normal(&mut rng));
            Terms::of(&emulated, &past, signal + normal(&mut rng))
        };
        cautious_weight(&[(); 20_000].map(|()| case()))
    }

    #[test]
    fn a_forecast_gets_the_weight_that_it_deserves() {
        let calibrated = weight_of(|signal, noise| signal + noise);
        let overconfident = weight_of(|signal, _| signal);
        let biased = weight_of(|_, noise| 1.0 + 1.4 * noise);
        assert!(calibrated > 0.95 && biased < 0.03, "{calibrated} {biased}");
        assert!((0.35..0.65).contains(&overconfident), "{overconfident}");
    }

    #[test]
    fn a_gain_that_only_one_block_shows_earns_no_weight() {
        let weight = |gains: [f64; 3]| cautious_weight(&gains.map(|gain| Terms { gain, distance: 1.0 }));
        assert_eq!([weight([1.0, 1.0, 1.0]), weight([4.0, 0.0, -1.0])], [0.5, 0.0]);
    }

    #[test]
    fn blocks_that_agree_on_the_weight_leave_no_doubt() {
        let blocks = [1.0, 2.0, 9.0].map(|size| Terms { gain: 1.5 * size, distance: size });
        assert!((cautious_weight(&blocks) - 0.75).abs() < 1e-6);
    }
}
