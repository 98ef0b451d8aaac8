//! Runs the hindcast over all but the last weeks. A caller may keep the state that this reaches, and give it back for
//! a later forecast. It is used only if nothing that it was computed from has changed, so it never changes a flow.

use std::collections::BTreeMap;

use candle_core::Tensor;
use gauges::WarmState;
use learn::{Result, device, file_hash};

use crate::{RiverModel, network::Past, sequence::Sequence};

/// The data of the last weeks is often revised.
const UNSETTLED_DAYS: usize = 28;
/// A state is renewed after this many days.
const KEPT_DAYS: usize = 7;

/// How many days of a hindcast are warm-up, if its first output is on this day.
pub fn warm_up_days(first_output: usize) -> usize {
    (first_output - UNSETTLED_DAYS) / KEPT_DAYS * KEPT_DAYS
}

impl RiverModel {
    fn hash_before(&self, sequence: &Sequence, day: usize) -> String {
        let values = sequence.values_before(day);
        let bytes: Vec<[u8; 4]> = values.into_iter().map(f32::to_le_bytes).collect();
        file_hash(
            &[env!("CARGO_PKG_VERSION").as_bytes(), self.hash.as_bytes(), bytes.as_flattened()].concat(),
        )
    }

    /// Each sequence's state after so many days.
    pub(crate) fn warm_up(
        &self,
        sequences: &[Sequence],
        kept: &[Option<&WarmState>],
        days: usize,
    ) -> Result<Vec<WarmState>> {
        let width = self.networks.iter().map(|network| 2 * network.cells).sum();
        let usable = |(sequence, kept): (&Sequence, Option<&WarmState>)| {
            let is_true =
                |own: &&WarmState| own.days <= days && own.hash == self.hash_before(sequence, own.days);
            kept.filter(is_true).cloned().unwrap_or(WarmState {
                days: 0,
                hash: String::new(),
                values: vec![0.0; width],
            })
        };
        let (mut states, mut behind): (Vec<_>, BTreeMap<usize, Vec<usize>>) =
            (sequences.iter().zip(kept.iter().copied()).map(usable).collect(), BTreeMap::new());
        for (index, state) in states.iter().enumerate().filter(|(_, state)| state.days < days) {
            behind.entry(state.days).or_default().push(index);
        }
        for (first_day, indices) in behind {
            let past = Past::new(indices.iter().map(|&index| &sequences[index]).collect(), first_day..days)?;
            let starts = self.network_states(indices.iter().map(|&index| &states[index]))?;
            let ends =
                self.networks.iter().zip(starts).map(|(network, start)| network.advance(&past, &start));
            let ends = Tensor::cat(&ends.collect::<candle_core::Result<Vec<_>>>()?, 1)?.to_vec2()?;
            for (index, values) in indices.into_iter().zip(ends) {
                states[index] = WarmState { days, hash: self.hash_before(&sequences[index], days), values };
            }
        }
        Ok(states)
    }

    /// For each network: `[states, 2 cells]`.
    pub(crate) fn network_states<'a>(
        &self,
        states: impl ExactSizeIterator<Item = &'a WarmState>,
    ) -> Result<Vec<Tensor>> {
        let (rows, mut first) = (states.len(), 0);
        let all = Tensor::from_vec(
            states.map(|state| &state.values[..]).collect::<Vec<_>>().concat(),
            (rows, ()),
            device(),
        )?;
        let part = |cells: usize| {
            first += 2 * cells;
            Ok(all.narrow(1, first - 2 * cells, 2 * cells)?)
        };
        self.networks.iter().map(|network| network.cells).map(part).collect()
    }
}
