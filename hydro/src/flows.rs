//! The flow distributions of one forecast.

use gauges::{FlowDistribution, ForecastDay, WarmState};

use crate::Mixture;

pub struct Flows<'a> {
    /// It can spare a later forecast of this basin most of its hindcast.
    pub warm_state: &'a WarmState,
    /// From lead 0 to the last lead that the weather reaches.
    pub daily: Vec<Mixture>,
    /// From lead 1: the highest daily flow up to that lead.
    pub(crate) highest: Vec<Mixture>,
}

impl Flows<'_> {
    /// The days of those of the rising `leads` that the forecast reaches. The highest flow is never below the flow
    /// of one of its days, and never falls from one lead to the next.
    pub fn days(&self, leads: &[usize]) -> Vec<ForecastDay> {
        let wanted = |(lead, _): &(usize, _)| *lead > 0 || leads.first() == Some(&0);
        let all = self.daily.iter().enumerate().take(leads.last().map_or(0, |last| last + 1)).filter(wanted);
        let days = all.scan(None, |highest: &mut Option<FlowDistribution>, (lead_days, mixture)| {
            let flow = mixture.distribution();
            *highest = match *highest {
                Some(before) => {
                    Some(self.highest[lead_days - 1].distribution().at_least(&before).at_least(&flow))
                }
                None => (lead_days == 1).then_some(flow),
            };
            Some(ForecastDay { lead_days, flow, highest: *highest })
        });
        days.filter(|day| leads.contains(&day.lead_days)).collect()
    }
}
