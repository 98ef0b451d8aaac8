//! Losses, weighted by field and by cell area.

use candle_core::{Result, Tensor};
use learn::device;

use crate::{Domain, diffusion::DRY, layers::Edges, layout::nearest};

/// The number of cells in a neighbourhood.
const NEIGHBOURHOOD: usize = 8;
const SPELL_STEPS: usize = 3;

/// The observed states and their mask, both `[dates, cells, width]`.
pub struct Truth {
    /// Zero where the state is missing, since zero times NaN is NaN.
    pub values: Tensor,
    pub known: Tensor,
}

impl Truth {
    pub fn new(domain: &Domain, states: &[f32], width: usize) -> Result<Self> {
        let tensor = |value: fn(f32) -> f32| {
            Tensor::from_iter(states.iter().map(|&state| value(state)), device())?.reshape((
                (),
                domain.layout.cells(),
                width,
            ))
        };
        Ok(Self {
            values: tensor(|state| if state.is_nan() { 0.0 } else { state })?,
            known: tensor(|state| f32::from(!state.is_nan()))?,
        })
    }

    /// Targets in which dry days are `DRY`. `width` may hold the fields of several days, day by day.
    pub fn for_diffusion(domain: &Domain, mut states: Vec<f32>, width: usize) -> Result<Self> {
        let rain = domain.field_of(gauges::Variable::Precipitation).unwrap_or(states.len());
        for wetness in
            states.iter_mut().skip(rain).step_by(domain.fields.len()).filter(|wetness| **wetness <= 0.0)
        {
            *wetness = DRY;
        }
        Self::new(domain, &states, width)
    }
}

pub fn weighted_mean(losses: &Tensor, weights: &Tensor) -> Result<Tensor> {
    (losses * weights)?.sum_all()? / weights.sum_all()?.maximum(1e-9)?
}

pub struct Loss {
    /// `[cells, fields]`
    weights: Tensor,
    /// The weight of wet spells and of the square of the rain.
    heavy_rain_weight: f64,
    curve: [Tensor; 2],
    neighbours: Edges,
    /// `[edges, fields]`
    shares: Tensor,
}

impl Loss {
    pub fn new(domain: &Domain, field_weights: &[f32], heavy_rain_weight: f64) -> Result<Self> {
        let (areas, positions) = (Tensor::new(domain.layout.areas(), device())?, domain.layout.positions());
        let neighbours = Edges::new(&nearest(&positions, &positions, NEIGHBOURHOOD));
        Ok(Self {
            weights: areas.unsqueeze(1)?.broadcast_mul(&Tensor::new(field_weights, device())?)?,
            heavy_rain_weight,
            curve: domain.curve()?,
            shares: Tensor::full(
                1.0 / neighbours.degree() as f32,
                (neighbours.count(), field_weights.len()),
                device(),
            )?,
            neighbours,
        })
    }

    fn mean(&self, losses: &Tensor, truth: &Truth) -> Result<Tensor> {
        weighted_mean(losses, &truth.known.broadcast_mul(&self.weights)?)
    }

    pub fn squared(&self, errors: &Tensor, truth: &Truth) -> Result<Tensor> {
        self.mean(&errors.sqr()?, truth)
    }

    /// The loss of states `[members × dates, cells, fields]`: the squared error for one member, or the fair
    /// CRPS for two. `earlier` collects the errors of a roll-out's steps.
    pub fn ensemble_loss(&self, states: &Tensor, truth: &Truth, earlier: &mut Vec<Tensor>) -> Result<Tensor> {
        let dates = truth.values.dim(0)?;
        // [members, dates, cells, fields]
        let states = states.reshape((states.dim(0)? / dates, dates, states.dim(1)?, ()))?;
        let linear =
            |state: &Tensor| state * state.broadcast_mul(&self.curve[1])?.broadcast_add(&self.curve[0])?;
        let (amounts, wanted) = (linear(&states)?, linear(&truth.values)?);
        let errors = amounts.broadcast_sub(&wanted)?.broadcast_mul(&truth.known)?;
        if states.dim(0)? == 1 {
            return self.squared(&errors.squeeze(0)?, truth);
        }
        let regional = self.neighbours.sum(&errors.flatten_to(1)?, &self.shares)?.reshape(errors.shape())?;
        // The neighbourhood mean keeps members from being speckled; the departure from it keeps them sharp.
        let mut views =
            vec![(0.7, states.broadcast_sub(&truth.values)?), (0.3, (&errors - &regional)?), (0.7, regional)];
        if self.heavy_rain_weight > 0.0 {
            let spell = earlier
                .iter()
                .rev()
                .take(SPELL_STEPS - 1)
                .try_fold(errors.clone(), |sum, step| sum + step)?;
            let squares = amounts.sqr()?.broadcast_sub(&wanted.sqr()?)?.broadcast_mul(&self.curve[1])?;
            views.extend([(0.3 * self.heavy_rain_weight, spell), (0.8 * self.heavy_rain_weight, squares)]);
            earlier.push(errors);
        }
        let add = |sum: Tensor, (weight, errors): &(f64, Tensor)| {
            sum + (fair_crps(&errors.get(0)?, &errors.get(1)?)? * *weight)?
        };
        self.mean(&views.iter().try_fold(truth.known.zeros_like()?, add)?, truth)
    }
}

/// The unbiased CRPS of two members, from their errors: mean error less half their distance.
fn fair_crps(first: &Tensor, second: &Tensor) -> Result<Tensor> {
    ((first.abs()? + second.abs()?)? - (first - second)?.abs()?)? * 0.5
}
