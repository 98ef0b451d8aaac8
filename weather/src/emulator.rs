//! A trained emulator and its file.

use std::ops::Range;

use candle_core::Tensor;
use chrono::Datelike;
use gauges::{
    Date, DayWeather, Footprint, LEAD_DAYS, Member, Variable, add_days, footprint_mean, valid_date,
};
use learn::{Error, ModelFile, Report, Result, Rng, Weights, seeded};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    Archive, Domain, Objective,
    network::Config,
    rollout::{Rollout, Start, Stepper},
};

const KIND: &str = "weather";
/// Members go through a network together until they have about this many cells between them.
const CELLS_PER_BATCH: usize = 4096;
/// No more values of members than this are held at once, if a group of two allows.
const VALUES_PER_GROUP: usize = 1 << 23;
const MAX_MEMBERS_PER_GROUP: usize = 64;

/// Everything in the model file but the tensors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub domain: Domain,
    pub(crate) config: Config,
    pub objective: Objective,
    /// It has learned steps of up to this many days.
    pub max_step_days: usize,
    /// The most steps in a roll-out of its training.
    pub rollout_steps: usize,
    pub training: Report,
}

impl Card {
    pub(crate) fn encode(&self, weights: Weights) -> Result<Vec<u8>> {
        ModelFile::encode(KIND, self, &self.domain.save_scales(weights)?)
    }
}

pub struct Emulator {
    pub card: Card,
    pub hash: String,
    pub parameters: usize,
    stepper: Stepper,
}

/// Which members to draw. Each depends on nothing but the weather, the seed, the date and its number.
#[derive(Clone)]
pub struct Draw {
    pub issue_date: Date,
    pub members: Range<usize>,
    pub seed: u64,
}

impl Draw {
    pub(crate) fn rngs(&self) -> Vec<Rng> {
        let day = self.issue_date.num_days_from_ce() as u64;
        self.members
            .clone()
            .map(|member| seeded("weather member", &[self.seed, day, member as u64]))
            .collect()
    }

    /// The members in about equal parts of at most `size`.
    fn parts(&self, size: usize) -> Vec<Self> {
        let (first, count) = (self.members.start, self.members.len());
        let parts = count.div_ceil(size);
        (0..parts)
            .map(|part| Self {
                members: first + part * count / parts..first + (part + 1) * count / parts,
                ..self.clone()
            })
            .collect()
    }

    /// Parts to work through one by one, so that memory does not grow with the members.
    pub(crate) fn groups(&self, values_per_member: usize) -> Vec<Self> {
        self.parts((VALUES_PER_GROUP / values_per_member).clamp(3, MAX_MEMBERS_PER_GROUP))
    }

    /// Runs batches of the members side by side, and joins what they give.
    pub(crate) fn in_batches(
        &self,
        cells: usize,
        run: impl Fn(&Self) -> Result<Vec<f32>> + Sync + Send,
    ) -> Result<Vec<f32>> {
        Ok(self
            .parts(CELLS_PER_BATCH.div_ceil(cells))
            .par_iter()
            .map(run)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}

pub(crate) fn finite_values(states: &Tensor) -> Result<Vec<f32>> {
    let values = states.flatten_all()?.to_vec1::<f32>()?;
    if values.iter().all(|value| value.is_finite()) {
        return Ok(values);
    }
    Err(Error::Data("the weather model gave a value that is not a number; its file may be damaged".into()))
}

impl Emulator {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ModelFile::<Card> { mut card, mut weights, hash } = ModelFile::decode(KIND, bytes)?;
        card.domain.load_scales(&mut weights)?;
        let parameters = weights.part("").iter().map(|(_, weight)| weight.elem_count()).sum();
        Ok(Self { stepper: Stepper::new(&card, &mut weights)?, card, hash, parameters })
    }

    /// The weather `[members, leads, cells, fields]`, from the two days before the issue date alone.
    /// Each of the rising `leads` is reached by steps of `step_days`, and one of the days left over.
    pub fn draw(
        &self,
        archive: &Archive,
        draw: &Draw,
        leads: &[usize],
        step_days: usize,
    ) -> Result<Vec<f32>> {
        let (domain, issue_date) = (&self.card.domain, draw.issue_date);
        let state = |date| Result::Ok(domain.state(&archive.days.get(date)?, date));
        let (before, now) = (state(add_days(issue_date, -2))?, state(add_days(issue_date, -1))?);
        draw.in_batches(domain.layout.cells(), |batch| {
            let starts = vec![Start { issue_date, days: [&before, &now] }; batch.members.len()];
            let (mut rollout, mut reached, mut states) =
                (Rollout::new(&self.stepper, domain, &starts, batch.rngs())?, 0, Vec::new());
            for &lead in leads {
                while reached + step_days <= lead {
                    rollout.step(step_days)?;
                    reached += step_days;
                }
                let mut branch = rollout.clone();
                if lead > reached {
                    branch.step(lead - reached)?;
                }
                states.push(finite_values(&branch.now)?);
            }
            let mut weather = Vec::with_capacity(starts.len() * leads.len() * now.len());
            for member in 0..starts.len() {
                for (state, &lead) in states.iter().zip(leads) {
                    weather.extend(
                        domain
                            .weather(&state[member * now.len()..][..now.len()], valid_date(issue_date, lead)),
                    );
                }
            }
            Ok(weather)
        })
    }

    /// Each footprint's members, in one-day steps. It has none unless its precipitation and
    /// temperature were observed on the day before.
    pub fn members(
        &self,
        archive: &Archive,
        draw: &Draw,
        footprints: &[Footprint],
    ) -> Result<Vec<Option<Vec<Member>>>> {
        let leads: [usize; LEAD_DAYS] = std::array::from_fn(|day| day + 1);
        let eve = archive.days.get(add_days(draw.issue_date, -1))?;
        let is_observed = |footprint| self.card.domain.day_weather(&eve, footprint).is_known();
        let weeks = self.card.domain.weeks(draw, footprints, |group| self.draw(archive, group, &leads, 1))?;
        Ok(weeks
            .into_iter()
            .zip(footprints)
            .map(|(weeks, footprint)| weeks.filter(|_| is_observed(footprint)))
            .collect())
    }
}

impl Domain {
    /// A footprint's part of one day's `[cells, fields]`.
    fn day_weather(&self, day: &[f32], footprint: &Footprint) -> DayWeather {
        let mean = |variable| {
            self.field_of(variable).map_or(f32::NAN, |field| {
                footprint_mean(footprint, |cell| day[cell * self.fields.len() + field])
            })
        };
        DayWeather {
            precipitation_mm: mean(Variable::Precipitation),
            temperature_c: mean(Variable::Temperature),
        }
    }

    /// Each footprint's members, if they are whole, from groups of `[members, LEAD_DAYS, cells, fields]`.
    pub(crate) fn weeks(
        &self,
        draw: &Draw,
        footprints: &[Footprint],
        weather: impl Fn(&Draw) -> Result<Vec<f32>>,
    ) -> Result<Vec<Option<Vec<Member>>>> {
        let width = self.scales.len();
        let mut weeks: Vec<Vec<Member>> =
            footprints.iter().map(|_| Vec::with_capacity(draw.members.len())).collect();
        for group in draw.groups(LEAD_DAYS * width) {
            for member in weather(&group)?.chunks(LEAD_DAYS * width) {
                for (weeks, footprint) in weeks.iter_mut().zip(footprints) {
                    weeks
                        .push(std::array::from_fn(|day| self.day_weather(&member[day * width..], footprint)));
                }
            }
        }
        Ok(weeks
            .into_iter()
            .map(|weeks| weeks.as_flattened().iter().all(|day| day.is_known()).then_some(weeks))
            .collect())
    }
}
