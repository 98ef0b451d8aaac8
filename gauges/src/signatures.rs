//! Statistics that tell the river model what a gauge's rain sources are like, and how its river responds to them.
//!
//! Each is scaled to be about 1 in size. Trained models depend on these exact definitions.

use serde::{Deserialize, Serialize};

use crate::{Moments, Period, correlation};

/// Flow signatures need this many days of flow and rain.
pub const MIN_SIGNATURE_DAYS: usize = 730;
pub type RainStatistics = [f32; 6];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RainSource {
    pub name: String,
    pub statistics: RainStatistics,
}

/// What the river model is told about a river from its flow record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adaptation {
    /// The first and the last day of flow that were used.
    pub period: Period,
    pub signatures: Signatures,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signatures {
    /// The size and the shape of the flow duration curve, and how fast the flow changes.
    pub flow: [f32; 10],
    /// For each rain source: the correlation of the river's rise with the rain from three days before to one day
    /// after. It shows how far the source can be trusted, and how its day is shifted against the gauge's day.
    pub responses: Vec<[f32; 5]>,
}

/// The correlation of `a` with the value of `b` from `days` days earlier.
fn lagged(a: &[f32], b: &[f32], days: isize) -> f32 {
    let (a, b) = (a.iter().skip(days.max(0) as usize), b.iter().skip((-days).max(0) as usize));
    correlation(a.zip(b).map(|(&a, &b)| [a, b]))
}

fn square_roots(values: &[f32]) -> Vec<f32> {
    values.iter().map(|value| value.sqrt()).collect()
}

/// A source's amount, variability and share of wet days, and its agreement with the gauge's main source on the day
/// before, the same day and the day after. Both slices cover the same days, with NaN where a value is missing.
pub fn rain_statistics(rain_mm: &[f32], main_mm: &[f32]) -> RainStatistics {
    let shared = |values: &[f32], other: &[f32]| {
        Moments::of(values.iter().zip(other).map(|(value, other)| value + 0.0 * other))
    };
    let (own, main) = (shared(rain_mm, main_mm), shared(main_mm, rain_mm));
    let wet_share = Moments::of(rain_mm.iter().map(|&mm| f32::from(mm > 0.2) + 0.0 * mm)).mean;
    let [before, same, after] = [1, 0, -1].map(|days| 3.0 * lagged(main_mm, rain_mm, days));
    [
        4.0 * ((own.mean + 0.05) / (main.mean + 0.05)).ln(),
        own.std / (own.mean + 0.05) - 2.2,
        5.0 * (wet_share - 0.5),
        before - 1.0,
        same - 2.0,
        after - 1.0,
    ]
    .map(|value| value.clamp(-4.0, 4.0))
}

impl Signatures {
    /// All slices cover the same days, with NaN where a value is missing. The main rain source comes first.
    pub fn of(runoff_mm: &[f32], rains_mm: &[Vec<f32>], temperature_c: &[f32]) -> Option<Self> {
        let both = || runoff_mm.iter().zip(&rains_mm[0]).filter(|(runoff, rain)| !(*runoff + *rain).is_nan());
        let mut flows: Vec<f32> = both().map(|(&runoff, _)| runoff).collect();
        let days = Some(flows.len()).filter(|&days| days >= MIN_SIGNATURE_DAYS)?;
        let mean_mm = Moments::of(flows.iter().copied()).mean + 0.02;
        let rain_mm = Moments::of(both().map(|(_, &rain)| rain)).mean + 0.05;
        let [low, median, high, flood] = [0.05, 0.5, 0.95, 0.995].map(|level| {
            let (_, flow, _) = flows.select_nth_unstable_by((level * days as f32) as usize, f32::total_cmp);
            ((*flow + 0.01) / mean_mm).ln()
        });
        // A change belongs to its later day.
        let changes: Vec<f32> =
            [f32::NAN].into_iter().chain(runoff_mm.windows(2).map(|pair| pair[1] - pair[0])).collect();
        let flashiness = Moments::of(changes.iter().map(|change| change.abs())).mean / mean_mm;
        let (roots, rises) = (
            square_roots(runoff_mm),
            changes.iter().map(|change| change.max(0.0).sqrt() + 0.0 * change).collect::<Vec<_>>(),
        );
        let flow = [
            mean_mm.ln(),
            1.5 * (mean_mm / rain_mm).ln() + 1.2,
            low + 2.0,
            2.0 * median + 1.2,
            3.0 * high - 3.6,
            1.5 * flood - 3.2,
            (flashiness + 0.01).ln() + 1.4,
            4.0 * lagged(&roots, &roots, 10) - 2.2,
            5.0 * lagged(&roots, &roots, 60) - 0.8,
            2.5 * lagged(&roots, temperature_c, 0),
        ];
        let response = |rain_mm: &Vec<f32>| {
            let roots = square_roots(rain_mm);
            [3, 2, 1, 0, -1].map(|days| 5.0 * lagged(&rises, &roots, days) - 1.0)
        };
        Some(Self {
            flow: flow.map(|value| value.clamp(-4.0, 4.0)),
            responses: rains_mm.iter().map(response).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn storms(days: usize, first: usize) -> Vec<f32> {
        (0..days).map(|day| if day % 9 == first { 18.0 } else { 0.0 }).collect()
    }

    #[test]
    fn the_responses_show_each_sources_day_shift() {
        let runoff_mm = storms(900, 4).iter().map(|mm| 0.5 * mm).collect::<Vec<_>>();
        let signatures = Signatures::of(&runoff_mm, &[storms(900, 3), storms(900, 4)], &[9.0; 900]).unwrap();
        let strongest = |response: &[f32; 5]| response.iter().position(|&value| value > 3.9);
        assert_eq!(signatures.responses.iter().map(strongest).collect::<Vec<_>>(), [Some(2), Some(3)]);
        assert!(rain_statistics(&storms(900, 4), &storms(900, 3))[5] > 1.9);
    }

    #[test]
    fn a_dry_river_has_finite_signatures_and_a_short_record_has_none() {
        let dry =
            Signatures::of(&[0.0; 900], &[vec![0.0; 900], vec![f32::NAN; 900]], &[f32::NAN; 900]).unwrap();
        let all = dry
            .responses
            .concat()
            .into_iter()
            .chain(dry.flow)
            .chain(rain_statistics(&[f32::NAN; 9], &[0.0; 9]));
        assert_eq!(all.filter(|value| value.is_finite()).count(), 26);
        assert_eq!(Signatures::of(&[1.0; 700], &[storms(700, 0)], &[9.0; 700]), None);
    }
}
