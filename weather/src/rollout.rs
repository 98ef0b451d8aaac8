//! Rolling the network out a day at a time, for training and for forecasts alike.

use candle_core::{Result, Tensor};
use gauges::{Date, valid_date};
use learn::{Rng, device};

use crate::{
    domain::Domain,
    graph::position_km,
    network::{CONTEXT_WIDTH, Network},
    noise::Noise,
    seasons::harmonics,
};

/// One member to be rolled out over the whole domain.
pub struct Start<'a> {
    pub issue_date: Date,
    /// The [`Domain::state`] of the two days before, the older first.
    pub days: [&'a [f32]; 2],
    /// The member's own noise, which no other member's draws can disturb.
    pub rng: Rng,
}

/// The states of leads 1 to `leads`, each `[starts × points, variables]`.
pub fn roll_out(
    network: &Network,
    domain: &Domain,
    mut starts: Vec<Start>,
    leads: usize,
) -> Result<Vec<Tensor>> {
    let (variables, rows) = (domain.variables.len(), starts.len() * domain.points.len());
    // A missing value enters as a dry day of the usual temperature, and is flagged.
    let observed = |day: usize| {
        let values =
            starts.iter().flat_map(|start| start.days[day]).map(|&v| if v.is_nan() { 0.0 } else { v });
        Tensor::from_iter(values, device())?.reshape((rows, variables))
    };
    let mut states = vec![observed(0)?, observed(1)?];
    let positions: Vec<_> = domain.points.iter().map(|point| position_km(point.lon, point.lat)).collect();
    for lead in 1..=leads {
        let mut context = Vec::with_capacity(rows * CONTEXT_WIDTH);
        for start in &mut starts {
            let date = valid_date(start.issue_date, lead);
            let (season, noise) = (harmonics(date), Noise::draw(&mut start.rng));
            let points = domain.scaled_climatology(date).zip(&positions).zip(start.days[1].chunks(variables));
            for ((usual, &position), last) in points {
                let is_missing = lead == 1 && last.iter().any(|value| value.is_nan());
                context.extend([season[1], season[2], usual[0], usual[1], f32::from(is_missing)]);
                context.extend(noise.at(position));
            }
        }
        let context = Tensor::from_vec(context, (rows, CONTEXT_WIDTH), device())?;
        states.push(network.step(&states[lead - 1], &states[lead], &context)?);
    }
    Ok(states.split_off(2))
}
