//! Turns the forecasts of weather services into a gauge's members.

use std::cmp::Reverse;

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
    /// The members of all these ensembles that were issued `age_days` before the issue date. Each ensemble has its own
    /// correction. One that is shorter than the alert window is used only if there is no other, and then alone.
    pub fn pooled(&self, names: &[String], age_days: usize) -> Option<GaugeMembers> {
        let mut all: Vec<GaugeMembers> =
            names.iter().filter_map(|name| self.ensemble(name, age_days)).collect();
        // The errors of a single forecast are described by correlations, which hold for all members.
        let can_pool = |each: &GaugeMembers| each.covers_alert_window() && each.correlations.is_empty();
        if !all.iter().any(can_pool) {
            return all
                .into_iter()
                .min_by_key(|each| Reverse(each.members.first().map(|member| known_days(member))));
        }
        all.retain(can_pool);
        all.into_iter().reduce(|mut pool, next| {
            pool.members.extend(next.members);
            pool.ensembles.extend(next.ensembles);
            pool
        })
    }

    fn ensemble(&self, name: &str, age_days: usize) -> Option<GaugeMembers> {
        let Self { drawn, record, past_source, issue_date, horizon_days, .. } = *self;
        let ensemble = record.ensembles.get(name)?.get(&add_days(issue_date, -(age_days as i64)))?;
        let members = if ensemble.values().flatten().any(|day| !day.temperature_c.is_nan()) {
            ensemble_members(ensemble, age_days, horizon_days)
        } else {
            let yesterday = record.day(past_source, add_days(issue_date, -1));
            let each = ensemble
                .iter()
                .map(|(&number, rain)| (number, gauges::with_temperature(rain.clone(), yesterday)));
            ensemble_members(&each.collect(), age_days, horizon_days)
        };
        let ensembles = vec![name.to_owned()];
        let correction = Correction::of_forecast(record, name, past_source, issue_date);
        let corrected = |members: &[Member]| -> Vec<Member> {
            members.iter().map(|member| Correction::apply_to_member(correction, member)).collect()
        };
        let members = if is_small(&members) {
            let distinct = corrected(&distinct_members(&members));
            if self.keeps_single && distinct.len() == 1 {
                let kept = self.kept(distinct, &ensembles, correction, age_days)?;
                return Some(GaugeMembers { ensembles, ..kept });
            }
            drawn.perturb(&distinct, age_days, record, past_source, issue_date)?
        } else {
            corrected(&members)
        };
        Some(GaugeMembers { members, correction, age_days, ensembles, ..GaugeMembers::default() })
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
        let mut rng = learn::seeded(
            self.drawn.error_seed(&record.gauge.id),
            &[seed, days_between(Date::MIN, issue_date) as u64],
        );
        let correlations = SkillCurve::TYPICAL.correlations(horizon_days);
        let member = simulated_forecast(&weather, EARLIER_DAYS, &correlations, || learn::normal(&mut rng));
        GaugeMembers { members: vec![member], correlations, ..GaugeMembers::default() }
    }
}
