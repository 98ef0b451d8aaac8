//! Turns the forecasts of weather services into a gauge's members.

use gauges::{
    Correction, Date, Member, Record, SkillCurve, add_days, continue_members, corrected_forecasts,
    days_between, distinct_members, ensemble_members, known_days, measured_correlations, observed_member,
    simulated_forecast,
};
use weather::Seeds;

use super::{
    gauge_members::{GaugeMembers, MIN_ENSEMBLE_MEMBERS},
    model_members::ModelMembers,
};

/// Copies of one forecast do not count as members.
pub fn is_small(members: &[Member]) -> bool {
    distinct_members(members).len() < MIN_ENSEMBLE_MEMBERS
}

/// The forecasts of weather services in one gauge's record, corrected to the climate of its past weather.
pub struct ServiceForecasts<'a> {
    pub drawn: &'a ModelMembers,
    pub record: &'a Record,
    pub past_source: &'a str,
    pub issue_date: Date,
    pub horizon_days: usize,
    pub keeps_single: bool,
}

impl ServiceForecasts<'_> {
    /// The members of the ensemble that was issued `age_days` before the issue date.
    pub fn ensemble(&self, name: &str, age_days: usize) -> Option<GaugeMembers> {
        let Self { drawn, record, past_source, issue_date, horizon_days, .. } = *self;
        let ensemble = record.ensembles.get(name)?.get(&add_days(issue_date, -(age_days as i64)))?;
        let members = ensemble_members(ensemble, age_days, horizon_days);
        let correction = Correction::of_forecast(record, name, past_source, issue_date);
        let corrected = |members: &[Member]| -> Vec<Member> {
            members.iter().map(|member| Correction::apply_to_member(correction, member)).collect()
        };
        let members = if is_small(&members) {
            let distinct = corrected(&distinct_members(&members));
            if self.keeps_single && distinct.len() == 1 {
                return self.kept(distinct, &[name.to_owned()], correction, age_days);
            }
            drawn.perturb(&distinct, age_days, record, past_source, issue_date)?
        } else {
            corrected(&members)
        };
        Some(GaugeMembers { members, correction, age_days, ..GaugeMembers::default() })
    }

    /// A seeds model draws one week. The default error model gives the later days of a longer forecast.
    pub fn after_seeded_week(&self, mut members: Vec<Member>, names: &[String]) -> Vec<Member> {
        if self.horizon_days > Seeds::LEAD_DAYS
            && let Some(longer) = self.perturbed(names, 0)
        {
            continue_members(&mut members, &longer.members);
        }
        members
    }

    /// Members around the single forecasts that were issued `age_days` before the issue date.
    pub fn perturbed(&self, names: &[String], age_days: usize) -> Option<GaugeMembers> {
        let Self { drawn, record, past_source, issue_date, horizon_days, .. } = *self;
        let (forecasts, correction) =
            corrected_forecasts(record, names, past_source, issue_date, age_days, horizon_days);
        if self.keeps_single {
            return self.kept(forecasts, names, correction, age_days);
        }
        let members = drawn.perturb(&forecasts, age_days, record, past_source, issue_date)?;
        Some(GaugeMembers { members, correction, age_days, ..GaugeMembers::default() })
    }

    /// Single forecasts as they are, with their measured skill.
    fn kept(
        &self,
        forecasts: Vec<Member>,
        names: &[String],
        correction: Option<Correction>,
        age_days: usize,
    ) -> Option<GaugeMembers> {
        let Self { record, past_source, issue_date, .. } = *self;
        let yesterday = record.day(past_source, add_days(issue_date, -1));
        let members = forecasts.into_iter().map(|member| gauges::with_temperature(member, yesterday));
        let mut members: Vec<Member> = members.filter(|member| known_days(member) > 0).collect();
        let days = members.iter().map(|member| known_days(member)).min()?;
        // Later days would have no correlation, and so would count as true.
        for member in &mut members {
            member[days..].fill(gauges::DayWeather::MISSING);
        }
        let each: Vec<Vec<f32>> = names
            .iter()
            .map(|name| measured_correlations(record, name, past_source, issue_date, age_days + days))
            .collect();
        let mean = |lead: usize| each.iter().map(|all| all[age_days + lead]).sum::<f32>() / each.len() as f32;
        let correlations = (0..days).map(mean).collect();
        Some(GaugeMembers { members, correlations, correction, age_days, ..GaugeMembers::default() })
    }

    /// One forecast with typical errors. They are the same whatever the horizon.
    pub fn simulated(&self, seed: u64) -> GaugeMembers {
        const EARLIER_DAYS: usize = 46;
        let Self { record, past_source, issue_date, horizon_days, .. } = *self;
        let first_day = add_days(issue_date, -(EARLIER_DAYS as i64));
        let weather = observed_member(record, past_source, first_day, EARLIER_DAYS + horizon_days + 4);
        let mut rng = learn::seeded(&record.gauge.id, &[seed, days_between(Date::MIN, issue_date) as u64]);
        let correlations = SkillCurve::TYPICAL.correlations(horizon_days);
        let member = simulated_forecast(&weather, EARLIER_DAYS, &correlations, || learn::normal(&mut rng));
        GaugeMembers { members: vec![member], correlations, ..GaugeMembers::default() }
    }
}
