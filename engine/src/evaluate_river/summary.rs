//! The scores of one lead over all gauges.

use gauges::skill::{EventScore, Score, WarningSummary, median};

use super::score::Scored;

pub struct LeadSummary {
    /// The gauges that had a day to score.
    pub gauges: usize,
    pub median_nse: Option<f64>,
    pub median_kge: Option<f64>,
    pub median_crps_m3s: Option<f64>,
    pub median_skill_persistence: Option<f64>,
    /// This and the fields below pool the days and the events of all gauges.
    pub coverage: f64,
    pub coverage_high_flow: f64,
    pub two_year_events: EventScore,
}

/// Our model beside another, on the gauges at which both have an NSE.
pub struct ComparisonSummary {
    pub gauges: usize,
    pub our_median_nse: Option<f64>,
    pub their_median_nse: Option<f64>,
    /// At how many gauges our NSE is higher.
    pub ours_better: usize,
}

impl Scored {
    /// Floods warned of in time, pooled over the gauges at which they could be scored.
    pub fn warnings(&self) -> Option<WarningSummary> {
        WarningSummary::of(self.scores.iter().filter_map(|(_, score)| score.warnings.as_ref()))
    }

    pub fn summary(&self, lead_days: usize) -> LeadSummary {
        let scores = || {
            self.scores
                .iter()
                .map(|(_, score)| score)
                .filter(|score| score.lead_days == lead_days && score.n_days > 0)
        };
        let median_of = |pick: fn(&Score) -> Option<f64>| median(scores().filter_map(pick));
        let pooled = |pick: fn(&Score) -> Option<f64>| {
            let shares = || scores().filter_map(|score| Some((pick(score)?, score.n_days as f64)));
            shares().map(|(share, days)| share * days).sum::<f64>()
                / shares().map(|(_, days)| days).sum::<f64>()
        };
        let events =
            |pick: fn(&EventScore) -> usize| scores().filter_map(|score| score.event(2.0)).map(pick).sum();
        LeadSummary {
            gauges: scores().count(),
            median_nse: median_of(|score| score.nse),
            median_kge: median_of(|score| score.kge),
            median_crps_m3s: median_of(|score| score.crps_m3s),
            median_skill_persistence: median_of(|score| score.skill_persistence),
            coverage: pooled(|score| score.coverage),
            coverage_high_flow: pooled(|score| score.coverage_high_flow),
            two_year_events: EventScore::new(
                2.0,
                [events(|event| event.observed_events), events(|event| event.observed_matched)],
                [events(|event| event.forecast_events), events(|event| event.forecast_matched)],
            ),
        }
    }

    /// `model` is an index into the other models that were compared.
    pub fn comparison(&self, model: usize, lead_days: usize) -> ComparisonSummary {
        let at_lead = self
            .comparisons
            .iter()
            .map(|others| &others[model])
            .filter(|both| both.ours.lead_days == lead_days);
        let pairs: Vec<(f64, f64)> = at_lead.filter_map(|both| both.ours.nse.zip(both.theirs.nse)).collect();
        ComparisonSummary {
            gauges: pairs.len(),
            our_median_nse: median(pairs.iter().map(|pair| pair.0)),
            their_median_nse: median(pairs.iter().map(|pair| pair.1)),
            ours_better: pairs.iter().filter(|(ours, theirs)| ours > theirs).count(),
        }
    }
}
