//! Forecasts for any set of basins and issue dates. Live runs, reforecasts and the simulations for thresholds
//! all use this code, so they agree.

use std::collections::BTreeMap;

use gauges::{Date, Member, Period, WarmState, add_days, days_between};
use learn::Result;
use rayon::prelude::*;

use crate::{
    Basin, Flows, Mixture, RiverModel,
    branch::Branch,
    component::Component,
    hindcast_start,
    network::{Hindcast, Network, Past},
    sequence::Sequence,
    throughput::Throughput,
    warm_up::warm_up_days,
};

/// Hindcasts that share one pass through the LSTM.
const HINDCASTS_PER_BATCH: usize = 16;
/// Weather members that share one pass, unless a single forecast has more.
const MEMBERS_PER_BATCH: usize = 96;
/// The relative flow error of a specialised model on an unseen basin without readings. With this value, the
/// prediction interval covered 88 % of flows on held-out CAMELS-US basins in 1988-89.
const UNSEEN_BASIN_BIAS: f64 = 0.4;

/// A request for one forecast. The caller must have checked [`Basin::weather_gap_days`].
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// An index into the basins.
    pub basin: usize,
    pub issue_date: Date,
    pub uses_readings: bool,
    /// With no members, only lead 0 is computed.
    pub members: &'a [Member],
    /// An index into [`RiverModel::archives`], if the one member is that source's forecast.
    pub archive: Option<usize>,
    /// From lead 1, the correlation of each member's rain with the truth. On later leads, or with none, each member
    /// is one possible truth. Only a model that [knows forecast errors](RiverModel::knows_forecast_errors) reads it.
    pub correlations: &'a [f32],
}

impl Request<'_> {
    /// For the flow of one day, from the observed weather alone.
    pub fn simulation(basin: usize, day: Date) -> Self {
        Self {
            basin,
            issue_date: add_days(day, 1),
            uses_readings: false,
            members: &[],
            archive: None,
            correlations: &[],
        }
    }
}

/// `((basin, uses_readings), request indices)`: the requests that share one hindcast.
type HindcastGroup = ((usize, bool), Vec<usize>);

impl RiverModel {
    /// Calls `summarise` on each request's flows, from lead 0 to the last lead that its members cover.
    pub fn predict<T: Send>(
        &self,
        basins: &[Basin],
        requests: &[Request],
        summarise: impl Fn(&Flows) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut years: BTreeMap<Date, BTreeMap<_, Vec<usize>>> = BTreeMap::new();
        for (index, request) in requests.iter().enumerate() {
            let hindcasts = years.entry(hindcast_start(request.issue_date)).or_default();
            hindcasts.entry((request.basin, request.uses_readings)).or_default().push(index);
        }
        let years: Vec<Vec<HindcastGroup>> =
            years.into_values().map(|year| year.into_iter().collect()).collect();
        let batches = years.par_iter().flat_map(|year| year.par_chunks(HINDCASTS_PER_BATCH));
        let batches: Vec<_> = batches
            .map(|batch| self.predict_batch(basins, requests, batch, &summarise))
            .collect::<Result<_>>()?;
        let mut summaries: Vec<(usize, T)> = batches.into_iter().flatten().collect();
        summaries.sort_unstable_by_key(|(index, _)| *index);
        Ok(summaries.into_iter().map(|(_, summary)| summary).collect())
    }

    /// Each basin's flow without readings, on every day that its weather allows.
    pub fn simulate<T: Send>(
        &self,
        basins: &[Basin],
        summarise: impl Fn(&Mixture) -> T + Sync,
    ) -> Result<Vec<Vec<(Date, T)>>> {
        let requests = basins.par_iter().enumerate().flat_map_iter(|(index, basin)| {
            let days = basin.weather_period.into_iter().flat_map(Period::days);
            days.filter(|&day| basin.weather_gap_days(add_days(day, 1)).is_ok())
                .map(move |day| Request::simulation(index, day))
        });
        let requests: Vec<Request> = requests.collect();
        let mut days: Vec<Vec<_>> = basins.iter().map(|_| Vec::new()).collect();
        for (request, flow) in
            requests.iter().zip(self.predict(basins, &requests, |flows| summarise(&flows.daily[0]))?)
        {
            days[request.basin].push((add_days(request.issue_date, -1), flow));
        }
        Ok(days)
    }

    fn predict_batch<T: Send>(
        &self,
        basins: &[Basin],
        requests: &[Request],
        batch: &[HindcastGroup],
        summarise: &(impl Fn(&Flows) -> T + Sync),
    ) -> Result<Vec<(usize, T)>> {
        let batch_requests = || batch.iter().flat_map(|(_, indices)| indices).map(|&index| &requests[index]);
        let dates = || batch_requests().map(|request| request.issue_date);
        let issues =
            Period { from: dates().min().unwrap_or_default(), to: dates().max().unwrap_or_default() };
        let branches = batch_requests().any(|request| !request.members.is_empty());
        let (hindcasts, sequences, warm_states) = self.hindcast(basins, batch, issues, branches)?;
        // Maps a row of the hindcast's `[days × hindcasts]` outputs to its sequence and day.
        let first_branch_day = sequences[0].weather.len() - issues.len_days();
        let branch_day = |row: usize| (&sequences[row % batch.len()], first_branch_day + row / batch.len());
        let throughput = (0..issues.len_days() * batch.len())
            .map(branch_day)
            .map(|(sequence, day)| sequence.throughput(day));
        let throughput = Throughput::tensor(throughput)?;
        let each = self.networks.iter().zip(&hindcasts).map(|(network, hindcast)| {
            network.head.forward(&hindcast.hidden.flatten_to(1)?, &throughput)?.components()
        });
        let lead_0 = self.interleaved(&each.collect::<candle_core::Result<Vec<_>>>()?);
        let has_unknown_bias = |&((basin, uses_readings), _): &HindcastGroup| {
            !uses_readings && self.is_unseen_basin(&basins[basin].record.gauge)
        };
        let biases: Vec<f64> = batch
            .iter()
            .map(|column| if has_unknown_bias(column) { UNSEEN_BASIN_BIAS } else { 0.0 })
            .collect();
        let components = self.card.config.components * self.networks.len();

        // Pairs each request's index with its row.
        let row = |column, index: usize| {
            days_between(issues.from, requests[index].issue_date) as usize * batch.len() + column
        };
        let columns = batch.iter().enumerate();
        let rows: Vec<(usize, usize)> = columns
            .flat_map(|(column, (_, indices))| indices.iter().map(move |&i| (i, row(column, i))))
            .collect();
        let most_members = rows.iter().map(|&(index, _)| requests[index].members.len()).fold(1, usize::max);
        let finish = |rows: &[(usize, usize)]| {
            let branches = |&(index, row): &(usize, usize)| {
                let (Request { members, archive, correlations, .. }, (sequence, branch_day)) =
                    (requests[index], branch_day(row));
                members.iter().map(move |member| {
                    (
                        row as u32,
                        Branch {
                            sequence,
                            day: branch_day,
                            weather: member.into(),
                            archive,
                            correlations: correlations.into(),
                        },
                    )
                })
            };
            let (handoff_rows, member_branches): (Vec<u32>, Vec<Branch>) =
                rows.iter().flat_map(branches).unzip();
            let [daily, highest] = self.roll_out(&hindcasts, &handoff_rows, &member_branches)?;
            let mut first_member = 0;
            let summary = |&(index, row): &(usize, usize)| {
                let Request { basin, members, .. } = requests[index];
                let unit_m3s = basins[basin].unit_m3s(&self.card.inputs);
                let pooled =
                    |components: &[Component]| pooled(components, unit_m3s, biases[row % batch.len()]);
                let days = |all: &[Component]| {
                    let from = |day: usize| (day * member_branches.len() + first_member) * components;
                    (0..leads_with_weather(members))
                        .map(|day| pooled(&all[from(day)..][..members.len() * components]))
                        .collect::<Vec<_>>()
                };
                let mut flows = Flows {
                    warm_state: &warm_states[row % batch.len()],
                    daily: days(&daily),
                    highest: days(&highest),
                };
                flows.daily.insert(0, pooled(&lead_0[row * components..][..components]));
                first_member += members.len();
                (index, summarise(&flows))
            };
            Ok(rows.iter().map(summary).collect::<Vec<_>>())
        };
        let parts: Vec<_> =
            rows.par_chunks(MEMBERS_PER_BATCH.div_ceil(most_members)).map(finish).collect::<Result<_>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Each network's states on the day before each issue date. No later day is read.
    fn hindcast(
        &self,
        basins: &[Basin],
        batch: &[HindcastGroup],
        issues: Period,
        branches: bool,
    ) -> Result<(Vec<Hindcast>, Vec<Sequence<'_>>, Vec<WarmState>)> {
        let inputs = &self.card.inputs;
        let read = Period { from: hindcast_start(issues.from), to: add_days(issues.to, -1) };
        let sequence = |&((basin, uses_readings), _): &HindcastGroup| {
            let mut sequence = Sequence::new(inputs, &basins[basin], basins[basin].source, read);
            if !uses_readings {
                sequence.readings.fill(f32::NAN);
            }
            if self.reads_basic_inputs {
                sequence.keep_basic_inputs();
            }
            sequence
        };
        let sequences: Vec<Sequence> = batch.iter().map(sequence).collect();
        let output_days = read.len_days() - issues.len_days()..read.len_days();
        let branch_days: Vec<usize> =
            output_days.clone().take(if branches { output_days.len() } else { 1 }).collect();
        let (kept, warm_days): (Vec<_>, _) = (
            batch.iter().map(|&((basin, _), _)| basins[basin].warm_state).collect(),
            warm_up_days(output_days.start),
        );
        let warm_states = self.warm_up(&sequences, &kept, warm_days)?;
        let past = Past::new(sequences.iter().collect(), warm_days..output_days.end)?;
        let run = |(network, state): (&Network, _)| {
            Ok(network.hindcast(&past, &state, output_days.start, &branch_days)?)
        };
        let hindcasts = self
            .networks
            .iter()
            .zip(self.network_states(warm_states.iter())?)
            .map(run)
            .collect::<Result<_>>()?;
        Ok((hindcasts, sequences, warm_states))
    }

    /// Runs each branch from its row of the hindcast. Returns the daily and the highest flows, each as
    /// `[leads, branches, components]`.
    fn roll_out(
        &self,
        hindcasts: &[Hindcast],
        rows: &[u32],
        branches: &[Branch],
    ) -> Result<[Vec<Component>; 2]> {
        if branches.is_empty() {
            return Ok(Default::default());
        }
        let (weather, throughput) =
            (Branch::inputs(branches)?, Throughput::tensor(Branch::throughputs(branches))?);
        let run = |(network, hindcast): (&Network, &Hindcast)| {
            let hidden = network.forecast(&hindcast.handoffs, rows, &weather)?;
            let mixtures = network.head.forward(&hidden.flatten_to(1)?, &throughput)?;
            let daily = mixtures.components()?;
            let highest = match &network.highest_head {
                Some(head) => head.forward(&hidden, &mixtures)?.components()?,
                None => highest_days(&daily, branches.len(), self.card.config.components),
            };
            Ok((daily, highest))
        };
        let (daily, highest): (Vec<_>, Vec<_>) =
            self.networks.iter().zip(hindcasts).map(run).collect::<Result<_>>()?;
        Ok([self.interleaved(&daily), self.interleaved(&highest)])
    }

    /// Joins each network's `[rows, components]` into `[rows, networks × components]`.
    fn interleaved(&self, each: &[Vec<Component>]) -> Vec<Component> {
        let width = self.card.config.components;
        let mut all = Vec::with_capacity(each.len() * each[0].len());
        for start in (0..each[0].len()).step_by(width) {
            for one in each {
                all.extend_from_slice(&one[start..start + width]);
            }
        }
        all
    }
}

fn leads_with_weather(members: &[Member]) -> usize {
    members.iter().map(|member| gauges::known_days(member)).min().unwrap_or(0)
}

/// The highest flows of a network that has no head for them: each branch's mixture of the day with the highest mean
/// so far. `daily` and the result are `[leads, branches, width]`.
fn highest_days(daily: &[Component], branches: usize, width: usize) -> Vec<Component> {
    let mean = |mixture: &[Component]| mixture.iter().map(|each| each.weight * each.mean()).sum::<f64>();
    let mut highest = daily.to_vec();
    for start in (branches * width..daily.len()).step_by(width) {
        let before = start - branches * width;
        if mean(&highest[before..][..width]) > mean(&daily[start..][..width]) {
            highest.copy_within(before..before + width, start);
        }
    }
    highest
}

/// Pools the members' components into one mixture in m³/s, widened for an unknown relative `bias`.
fn pooled(components: &[Component], unit_m3s: f64, bias: f64) -> Mixture {
    let share = components.iter().map(|component| component.weight).sum::<f64>().recip();
    let convert = |c: &Component| Component {
        weight: c.weight * share,
        location: c.location * unit_m3s,
        scale: c.scale * unit_m3s,
        asymmetry: c.asymmetry,
    };
    Mixture { components: components.iter().map(|c| convert(c).widened(bias)).collect() }
}
