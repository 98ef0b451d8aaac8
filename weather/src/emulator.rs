//! A trained emulator and its file.

use std::collections::BTreeMap;

use chrono::Datelike;
use gauges::{Date, LEAD_DAYS, Member, Period, add_days, valid_date};
use learn::{Error, ModelFile, Report, Result, seeded};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{Archive, Domain},
    network::{Config, Network},
    rollout::{Start, roll_out},
};

pub(crate) const KIND: &str = "weather";
/// Members are rolled out together until they have about this many points between them.
pub(crate) const POINTS_PER_BATCH: usize = 1024;

/// Everything in the model file but the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub(crate) config: Config,
    pub(crate) domain: Domain,
    pub(crate) neighbours: Vec<Vec<u32>>,
    pub periods: Vec<Period>,
    pub training: Report,
}

pub struct Emulator {
    pub card: Card,
    pub hash: String,
    network: Network,
}

impl Emulator {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ModelFile::<Card> { card, mut weights, hash } = ModelFile::decode(KIND, bytes)?;
        let network = Network::new(card.config, card.domain.variables.len(), &card.neighbours, &mut weights)?;
        Ok(Self { card, hash, network })
    }

    pub fn source(&self) -> &str {
        &self.card.domain.source
    }

    pub fn gauge_ids(&self) -> impl Iterator<Item = &str> {
        self.card.domain.points.iter().map(|point| point.gauge_id.as_str())
    }

    /// The members of each point that had precipitation and temperature on the day before. Only the
    /// two days before the issue date are read, and a member depends on nothing but those, the
    /// seed, the date and its number.
    pub fn forecast(
        &self,
        archive: &Archive,
        issue_date: Date,
        members: usize,
        seed: u64,
    ) -> Result<BTreeMap<&str, Vec<Member>>> {
        let domain = &self.card.domain;
        let (points, variables) = (domain.points.len(), domain.variables.len());
        let days = [-2, -1].map(|days| domain.state(archive, add_days(issue_date, days)));
        let start = |&member: &u64| Start {
            issue_date,
            days: [&days[0], &days[1]],
            rng: seeded("weather member", &[seed, issue_date.num_days_from_ce() as u64, member]),
        };
        // [members, points]
        let batch = |numbers: &[u64]| {
            let mut weeks = vec![Member::default(); numbers.len() * points];
            for (day, state) in
                roll_out(&self.network, domain, numbers.iter().map(start).collect(), LEAD_DAYS)?
                    .iter()
                    .enumerate()
            {
                let state = state.flatten_all()?.to_vec1::<f32>()?;
                if state.iter().any(|value| !value.is_finite()) {
                    return Err(Error::Data(
                        "the emulator gave a value that is not a number; its file may be damaged".into(),
                    ));
                }
                let weather = state
                    .chunks(points * variables)
                    .flat_map(|one| domain.weather(one, valid_date(issue_date, day + 1)));
                weeks.iter_mut().zip(weather).for_each(|(week, weather)| week[day] = weather);
            }
            Ok(weeks)
        };
        let numbers: Vec<u64> = (0..members as u64).collect();
        let weeks = numbers
            .par_chunks(POINTS_PER_BATCH.div_ceil(points))
            .map(batch)
            .collect::<Result<Vec<_>>>()?
            .concat();

        let is_observed =
            |point: usize| days[1][point * variables..][..2].iter().all(|value| !value.is_nan());
        let observed = self.gauge_ids().enumerate().filter(|&(point, _)| is_observed(point));
        Ok(observed
            .map(|(point, id)| (id, weeks.iter().skip(point).step_by(points).copied().collect()))
            .collect())
    }
}
