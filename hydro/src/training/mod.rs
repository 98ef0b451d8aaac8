//! Training on whole sequences: warm up once, score every following day, and branch forecasts off
//! the same hindcast.

mod example;

use candle_core::{Device, Tensor};
use gauges::{Climate, Date, LEAD_DAYS, Period, Record};
use learn::{Budget, Error, ModelFile, Objective, Result, Rng, Weights};
use rand::{Rng as _, seq::IndexedRandom};
use rayon::prelude::*;

use self::example::{Example, SCORED, TrainingBasin};
use crate::{
    Basin, Card, Config,
    head::Targets,
    inputs::{Inputs, Sample, WEATHER_WIDTH},
    model::KIND,
    network::Network,
};

const SEQUENCES_PER_BATCH: usize = 16;
/// Forecasts that branch off each sequence.
const BRANCHES: usize = 16;

pub struct Plan {
    /// The days whose flows may be learned from. Weather from other days only warms sequences up.
    pub periods: Vec<Period>,
    /// The weather sources to learn from. A gauge is driven by the first of them that it has.
    pub sources: Vec<String>,
    /// Whether each source is also an input group of its own, with all its variables.
    pub names_sources: bool,
    pub attribute_sets: Vec<String>,
    pub config: Config,
    pub budget: Budget,
    pub seed: u64,
}

/// Trains a model on those of the records that have flow and weather, and gives its file.
pub fn train(records: &[Record], plan: &Plan) -> Result<Vec<u8>> {
    let samples: Vec<Sample> = records.par_iter().filter_map(|record| sample(record, plan)).collect();
    let named = if plan.names_sources { plan.sources.as_slice() } else { &[] };
    let inputs = Inputs::fit(&samples, &plan.periods, named, &plan.attribute_sets);
    let basins: Vec<TrainingBasin> = samples
        .par_iter()
        .map(|sample| {
            TrainingBasin::new(Basin::new(sample.record, sample.source, &sample.climate), &inputs, plan)
        })
        .filter(|basin| !basin.scored_days.is_empty())
        .collect();
    let days: Vec<(usize, Date)> = basins
        .iter()
        .enumerate()
        .flat_map(|(i, basin)| basin.scored_days.iter().map(move |&day| (i, day)))
        .collect();
    let Some(span) = days.iter().map(|&(_, day)| Period { from: day, to: day }).reduce(Period::hull) else {
        return Err(Error::Data(
            "no gauge has flow in the training period with a year of precipitation and temperature before it"
                .into(),
        ));
    };

    let mut weights = Weights::fresh(plan.seed);
    let network = Network::new(plan.config, &inputs, &mut weights)?;
    let objective = Likelihood { network, inputs: &inputs, basins: &basins, days: &days };
    let (weights, training) = learn::train(&objective, &weights, plan.budget, plan.seed)?;

    let mut gauges: Vec<String> = basins.iter().map(|basin| basin.basin.record.gauge.id.clone()).collect();
    gauges.sort();
    let seen = samples.iter().map(|sample| sample.climate.period).fold(span, Period::hull);
    let periods = plan.periods.iter().filter_map(|period| period.overlap(seen)).collect();
    ModelFile::encode(
        KIND,
        &Card { config: plan.config, inputs: inputs.clone(), periods, gauges, training },
        &weights,
    )
}

fn sample<'a>(record: &'a Record, plan: &'a Plan) -> Option<Sample<'a>> {
    let (source, (rain, heat)) =
        plan.sources.iter().find_map(|source| Some((source, record.weather(source)?)))?;
    let m3s_per_mm = gauges::m3s_per_mm(record.gauge.area_km2) as f32;
    let runoff_mm = record.discharge_m3s().within(&plan.periods).map(|flow| flow / m3s_per_mm);
    runoff_mm.period()?;
    Some(Sample { record, source, climate: Climate::fit(&rain.within(&plan.periods), heat)?, runoff_mm })
}

struct Likelihood<'a> {
    network: Network,
    inputs: &'a Inputs,
    basins: &'a [TrainingBasin<'a>],
    /// Every day that can be scored, with its basin.
    days: &'a [(usize, Date)],
}

impl Objective for Likelihood<'_> {
    const PEAK_LEARNING_RATE: f64 = 5e-3;

    fn batch_loss(&self, rng: &mut Rng, _progress: f64) -> Result<Tensor> {
        let (mut examples, mut sequences, mut statics) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..SEQUENCES_PER_BATCH {
            let &(basin, day) =
                self.days.choose(rng).ok_or_else(|| Error::Data("no days to train on".into()))?;
            let (example, sequence) = self.basins[basin].draw(day, self.inputs, rng, &mut statics);
            examples.push(example);
            sequences.push(sequence);
        }
        let eves: Vec<usize> = (0..BRANCHES).map(|_| rng.random_range(SCORED)).collect();
        let hindcast = self.network.hindcast(&sequences, statics, SCORED, &eves)?;

        // Every row is (eve, lead, example), in the order in which the two LSTMs give their states.
        let across = |eve, lead| (0..SEQUENCES_PER_BATCH).map(move |example| (eve, lead, example));
        let ahead = || (1..=LEAD_DAYS).flat_map(|lead| eves.iter().flat_map(move |&eve| across(eve, lead)));
        let weather = ahead().flat_map(|(eve, lead, example)| sequences[example].weather[eve + lead]);
        let weather = Tensor::from_iter(weather, &Device::Cpu)?.reshape((LEAD_DAYS, (), WEATHER_WIDTH))?;
        let forecast = self.network.forecast(&hindcast.handoffs, &weather)?;
        let hidden = Tensor::cat(&[hindcast.hidden.flatten_to(1)?, forecast.flatten_to(1)?], 0)?;

        let rows = SCORED.flat_map(|eve| across(eve, 0)).chain(ahead());
        let targets = targets(rows.map(|(eve, lead, example)| (&examples[example], eve, lead)))?;
        let throughput = SCORED.flat_map(|eve| across(eve, 0)).chain(ahead()).map(|(eve, lead, example)| {
            let sequence = &sequences[example];
            let start = if lead == 0 { sequence.throughput(eve) } else { sequence.handed_throughput(eve) };
            sequence.rain[eve + 1..=eve + lead].iter().fold(start, |day, &rain| day.next_day(rain))
        });
        Ok(self.network.head.forward(&hidden, throughput)?.loss(&targets)?)
    }
}

fn targets<'a>(rows: impl Iterator<Item = (&'a Example, usize, usize)>) -> Result<Targets> {
    let (flows, stds): (Vec<Option<f32>>, Vec<f32>) =
        rows.map(|(example, eve, lead)| (example.target(eve, lead), example.flow_std)).unzip();
    let share = 1.0 / flows.iter().flatten().count().max(1) as f32;
    Ok(Targets {
        // A missing flow is replaced before any arithmetic, because zero times NaN is NaN.
        flow: Tensor::from_iter(flows.iter().map(|flow| flow.unwrap_or(0.0)), &Device::Cpu)?,
        weight: Tensor::from_iter(flows.iter().map(|flow| flow.map_or(0.0, |_| share)), &Device::Cpu)?,
        basin_std: Tensor::new(stds, &Device::Cpu)?,
    })
}
