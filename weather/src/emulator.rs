//! A trained emulator and its file.

use std::ops::Range;

use candle_core::Tensor;
use chrono::Datelike;
use gauges::{Date, DayWeather, Footprint, Member, Variable, add_days, footprint_mean, valid_date};
use learn::{Error, ModelFile, Result, Rng, seeded};
use rayon::prelude::*;

use crate::{
    Archive, Domain,
    card::{Card, KIND},
    rollout::{Rollout, Start, Stepper},
};

/// A batch holds enough members to have about this many cells in total.
const CELLS_PER_BATCH: usize = 4096;
/// The most member values held in memory at once. A group may always have up to three members.
const VALUES_PER_GROUP: usize = 1 << 23;
const MAX_MEMBERS_PER_GROUP: usize = 64;

pub struct Emulator {
    pub card: Card,
    pub hash: String,
    pub parameters: usize,
    stepper: Stepper,
}

/// Which members to draw. A member depends only on the weather, the seed, the date and its number.
#[derive(Clone)]
pub struct EnsembleRequest {
    pub issue_date: Date,
    pub members: Range<usize>,
    pub seed: u64,
}

impl EnsembleRequest {
    pub(crate) fn rngs(&self) -> Vec<Rng> {
        let day = self.issue_date.num_days_from_ce() as u64;
        self.members
            .clone()
            .map(|member| seeded("weather member", &[self.seed, day, member as u64]))
            .collect()
    }

    /// Splits the members into about equal parts of at most `size`.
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

    /// Groups of members to process one at a time, so that memory does not grow with the ensemble size.
    pub(crate) fn groups(&self, values_per_member: usize) -> Vec<Self> {
        self.parts((VALUES_PER_GROUP / values_per_member).clamp(3, MAX_MEMBERS_PER_GROUP))
    }

    /// Runs batches of the members in parallel, and concatenates the results.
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

    /// Forecasts `[members, leads, cells, fields]` from only the two days before the issue date. `leads` must
    /// ascend. Each is reached by steps of `step_days`, plus one shorter step for any remainder.
    pub fn draw(
        &self,
        archive: &Archive,
        draw: &EnsembleRequest,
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

    /// Each footprint's members, in one-day steps. `None` for a footprint whose precipitation and temperature
    /// were not observed on the day before.
    pub fn members(
        &self,
        archive: &Archive,
        draw: &EnsembleRequest,
        horizon_days: usize,
        footprints: &[Footprint],
    ) -> Result<Vec<Option<Vec<Member>>>> {
        let leads: Vec<usize> = (1..=horizon_days).collect();
        let day_before = archive.days.get(add_days(draw.issue_date, -1))?;
        let is_observed = |footprint| self.card.domain.day_weather(&day_before, footprint).is_known();
        let members = self
            .card
            .domain
            .members(draw, horizon_days, footprints, |group| self.draw(archive, group, &leads, 1))?;
        Ok(members
            .into_iter()
            .zip(footprints)
            .map(|(members, footprint)| members.filter(|_| is_observed(footprint)))
            .collect())
    }
}

impl Domain {
    /// The mean weather over a footprint, from one day's `[cells, fields]`.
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

    /// Each footprint's members, or `None` if a value is missing.
    /// `weather` returns a group of members, `[members, horizon_days, cells, fields]`.
    pub(crate) fn members(
        &self,
        draw: &EnsembleRequest,
        horizon_days: usize,
        footprints: &[Footprint],
        weather: impl Fn(&EnsembleRequest) -> Result<Vec<f32>>,
    ) -> Result<Vec<Option<Vec<Member>>>> {
        let width = self.scales.len();
        let mut members: Vec<Vec<Member>> =
            footprints.iter().map(|_| Vec::with_capacity(draw.members.len())).collect();
        for group in draw.groups(horizon_days * width) {
            for member in weather(&group)?.chunks(horizon_days * width) {
                for (members, footprint) in members.iter_mut().zip(footprints) {
                    members.push(member.chunks(width).map(|day| self.day_weather(day, footprint)).collect());
                }
            }
        }
        Ok(members
            .into_iter()
            .map(|members| members.iter().flatten().all(|day| day.is_known()).then_some(members))
            .collect())
    }
}
