//! A diffusion model that samples whole weeks at once, conditioned on one or two outside forecasts (the
//! seeds). It follows SEEDS (Li et al. 2024).

mod training;

use candle_core::Tensor;
use gauges::{Date, Footprint, Member, add_days, valid_date};
use learn::{ModelFile, Report, Result, Weights, device};
use serde::{Deserialize, Serialize};

pub use self::training::train_seeds;
use crate::{
    Archive, DailyFile, Domain, EnsembleRequest,
    diffusion::{self, LEVEL_WIDTH},
    domain::SEASON_WIDTH,
    emulator::finite_values,
    network::{Config, Network},
};

const KIND: &str = "seeds";
/// The model's fields are precipitation and temperature, in that order.
const FIELDS: usize = 2;
/// The network reads and draws this many days at once.
const LEAD_DAYS: usize = 7;
const WEEK_WIDTH: usize = LEAD_DAYS * FIELDS;

/// The model's metadata: everything in its file except the tensors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub domain: Domain,
    /// The names of the forecast archives that supply the seeds.
    pub forecasts: Vec<String>,
    config: Config,
    pub training: Report,
}

/// One issue date's forecasts as states, `[cells, forecasts, LEAD_DAYS, FIELDS]`.
struct SeedStates(Vec<f32>);

impl Card {
    fn network(&self, weights: &mut Weights) -> Result<Network> {
        let inputs = self.forecasts.len() * (WEEK_WIDTH + FIELDS)
            + 2 * FIELDS
            + SEASON_WIDTH
            + WEEK_WIDTH
            + LEVEL_WIDTH;
        Ok(Network::new(&self.config, &self.domain.layout, [inputs, WEEK_WIDTH], weights)?)
    }

    /// Converts one issue date's `forecasts` from the fields' units to states of the same shape.
    fn seed_states(&self, forecasts: &DailyFile, issue_date: Date) -> Result<SeedStates> {
        let (mut values, width) = (forecasts.get(issue_date)?, self.forecasts.len() * WEEK_WIDTH);
        for start in (0..width).step_by(FIELDS) {
            let day: Vec<f32> =
                values.chunks(width).flat_map(|cell| &cell[start..start + FIELDS]).copied().collect();
            let state = self.domain.state(&day, valid_date(issue_date, start % WEEK_WIDTH / FIELDS + 1));
            for (cell, state) in values.chunks_mut(width).zip(state.chunks(FIELDS)) {
                cell[start..start + FIELDS].copy_from_slice(state);
            }
        }
        Ok(SeedStates(values))
    }

    /// `[cells, inputs]`: the forecasts and the day before, each with flags for its fields, and the season.
    fn conditions(&self, seed_states: &SeedStates, archive: &Archive, issue_date: Date) -> Result<Tensor> {
        let (cells, day_before) = (self.domain.layout.cells(), add_days(issue_date, -1));
        let observed = self.domain.state(&archive.days.get(day_before)?, day_before);
        let mut inputs = Vec::new();
        for ((weeks, observed), season) in seed_states
            .0
            .chunks(seed_states.0.len() / cells)
            .zip(observed.chunks(FIELDS))
            .zip(self.domain.season(issue_date))
        {
            for days in weeks.chunks(WEEK_WIDTH).chain([observed]) {
                let is_complete: [bool; FIELDS] =
                    std::array::from_fn(|field| days.chunks(FIELDS).all(|day| !day[field].is_nan()));
                inputs.extend(
                    days.iter()
                        .zip(is_complete.iter().cycle())
                        .map(|(&value, &is_complete)| if is_complete { value } else { 0.0 }),
                );
                inputs.extend(is_complete.map(f32::from));
            }
            inputs.extend(season);
        }
        Ok(Tensor::from_vec(inputs, (cells, ()), device())?)
    }
}

impl SeedStates {
    /// For each cell, whether any forecast has rain values for the whole week.
    fn seeded(&self, cells: usize) -> impl Iterator<Item = bool> {
        let has_rain = |week: &[f32]| week.iter().step_by(FIELDS).all(|rain| !rain.is_nan());
        self.0.chunks(self.0.len() / cells).map(move |weeks| weeks.chunks(WEEK_WIDTH).any(has_rain))
    }
}

pub struct Seeds {
    pub card: Card,
    pub hash: String,
    pub parameters: usize,
    network: Network,
}

impl Seeds {
    pub const LEAD_DAYS: usize = LEAD_DAYS;
    /// The number of values per cell and forecast: precipitation and temperature, day by day.
    pub const WEEK_WIDTH: usize = WEEK_WIDTH;

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ModelFile::<Card> { mut card, mut weights, hash } = ModelFile::decode(KIND, bytes)?;
        card.domain.load_scales(&mut weights)?;
        let parameters = weights.part("").iter().map(|(_, weight)| weight.elem_count()).sum();
        Ok(Self { network: card.network(&mut weights)?, card, hash, parameters })
    }

    /// The weather `[members, LEAD_DAYS, cells, FIELDS]`, with NaN for a cell that has no seed.
    /// `forecasts` has `[cells, forecasts, WEEK_WIDTH]` for each issue date.
    pub fn draw(&self, archive: &Archive, forecasts: &DailyFile, draw: &EnsembleRequest) -> Result<Vec<f32>> {
        let (domain, cells) = (&self.card.domain, self.card.domain.layout.cells());
        let seed_states = self.card.seed_states(forecasts, draw.issue_date)?;
        let seeded: Vec<bool> = seed_states.seeded(cells).collect();
        if !seeded.contains(&true) {
            return Ok(vec![f32::NAN; draw.members.len() * cells * WEEK_WIDTH]);
        }
        let (conditions, [lower, upper]) =
            (self.card.conditions(&seed_states, archive, draw.issue_date)?, domain.bounds()?);
        let mask = domain.tensor(|_, _| 1.0)?.repeat((1, LEAD_DAYS))?;
        draw.in_batches(cells, |batch| {
            let conditions = [conditions.broadcast_left(batch.members.len())?.contiguous()?];
            let weeks = diffusion::sample(&self.network, &conditions, &mask, &mut batch.rngs())?;
            finite_values(&weeks)?;
            let days = weeks.reshape(((), cells, LEAD_DAYS, FIELDS))?.transpose(1, 2)?;
            let states = finite_values(&days.broadcast_maximum(&lower)?.broadcast_minimum(&upper)?)?;
            let days = states.chunks(cells * FIELDS).zip((1..=LEAD_DAYS).cycle());
            let weather = days.flat_map(|(state, lead)| {
                domain.weather(state, valid_date(draw.issue_date, lead)).enumerate()
            });
            Ok(weather.map(|(index, value)| if seeded[index / FIELDS] { value } else { f32::NAN }).collect())
        })
    }

    /// Each footprint's members, if it has a seed.
    pub fn members(
        &self,
        archive: &Archive,
        forecasts: &DailyFile,
        draw: &EnsembleRequest,
        footprints: &[Footprint],
    ) -> Result<Vec<Option<Vec<Member>>>> {
        self.card.domain.members(draw, LEAD_DAYS, footprints, |group| self.draw(archive, forecasts, group))
    }
}
