//! A rule in sentences, for people who have not read its file.

use std::collections::BTreeMap;

use wording::{counted, significant};

use super::{ByGauge, Rule, Stage, Threshold};

impl Rule {
    /// One sentence for each stage, and then the conditions of the whole rule. `names` has the gauges' names by id.
    pub fn describe(&self, names: &BTreeMap<String, String>) -> Vec<String> {
        let stages = self.stages.iter().map(|stage| {
            let subject =
                if self.stages.len() > 1 { format!("The stage “{}”", stage.name) } else { "It".into() };
            format!("{subject} fires if {}.", stage.condition(names))
        });
        let season = self.season.map(|season| {
            let once = if self.once_per_season { ", and at most once in each season" } else { "" };
            format!("It can fire only {}{once}.", season.describe())
        });
        let again = (!self.once_per_season).then(|| {
            format!("It can fire again after {} on which it is not met.", counted(self.rearm_days, "day"))
        });
        stages.chain(season).chain(again).collect()
    }
}

impl Stage {
    fn condition(&self, names: &BTreeMap<String, String>) -> String {
        let forecast =
            self.model.as_ref().map_or("the forecast".into(), |name| format!("the forecast of {name}"));
        let days = match (self.min_lead_days, self.max_lead_days) {
            (first, last) if first == last => format!("on its day {first}"),
            (first, last) if self.days_running > 1 => {
                format!("on {} days running of its days {first} to {last}", self.days_running)
            }
            (first, last) if self.probability_within.is_some() => {
                format!("at any time in its days {first} to {last}")
            }
            (first, last) => format!("on a single one of its days {first} to {last}"),
        };
        let passes = match self.probability.or(self.probability_within) {
            Some(chance) => {
                format!("{forecast} gives at least a {} % chance of passing", significant(100.0 * chance, 4))
            }
            None => format!("the mean of {forecast} passes"),
        };
        let places: Vec<String> = self
            .flows
            .iter()
            .map(|flow| {
                let (id, flow_m3s) = (&flow.gauge_id, self.stated_m3s(flow).map(|flow| significant(flow, 3)));
                let own = |values: &ByGauge| values.of(id);
                let amount = match &self.threshold {
                    Threshold::LevelM(levels) => own(levels).map(|level| format!(" ({level} m)")),
                    Threshold::People(people) => own(people).map(|people| format!(" ({people} people)")),
                    _ => flow_m3s.map(|flow| format!(" ({flow} m³/s)")),
                };
                format!("{}{}", names.get(id).unwrap_or(id), amount.unwrap_or_default())
            })
            .collect();
        let level = match self.threshold {
            Threshold::ReturnPeriodYears(years) => format!("the {years}-year flood"),
            Threshold::People(_) => "the flood that reaches the set number of people".into(),
            _ => "the set level".into(),
        };
        let places = match &places[..] {
            [one] => one.clone(),
            all => format!("at least {} of these: {}", self.min_gauges, all.join("; ")),
        };
        let extras = [
            (self.forecasts_running > 1)
                .then(|| format!(". That must hold in {} forecasts running", self.forecasts_running)),
            self.not_falling.then(|| ". The river must not be falling on the last of those days".into()),
            self.requires_previous.then(|| ". The stage before it must be active".into()),
        ];
        format!("{passes} {level} {days}, at {places}{}", extras.into_iter().flatten().collect::<String>())
    }
}
