//! The single numbers by which gauges are compared.

use super::{GOOD_NSE, Score, WarningCounts, YearCounts};

/// A forecast beats a baseline only if its error is lower by at least this fraction.
const MIN_SKILL: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Measure {
    Nse,
    Kge,
    UsefulDays,
    #[strum(serialize = "warned_0d")]
    WarnedOnTheDay,
    #[strum(serialize = "warned_2d")]
    WarnedTwoDaysAhead,
    #[strum(serialize = "warned_4d")]
    WarnedFourDaysAhead,
    FalseAlerts,
    UsualWarningDays,
    SkillPersistence,
    SkillClimatology,
    Coverage,
    CoverageHighFlow,
    #[strum(serialize = "crps_m3s")]
    Crps,
    Correlation,
    BiasRatio,
    VariabilityRatio,
    PeakTimingDays,
    PeakBias,
}

impl Measure {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The other measures have one value for all leads.
    pub fn has_lead(self) -> bool {
        !(Self::UsefulDays..=Self::UsualWarningDays).contains(&self)
    }

    /// `scores` are one gauge's, sorted by lead.
    pub fn of(self, scores: &[Score], lead_days: usize) -> Option<f64> {
        let score = scores.iter().find(|score| score.lead_days == lead_days);
        let total = || WarningCounts::of(scores).map(|counts| YearCounts::total(&counts.forecast));
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let warned = |index: usize| total().and_then(|all| share(all.warned[index], all.floods));
        match self {
            Self::Nse => score?.nse,
            Self::Kge => score?.kge,
            Self::UsefulDays => useful_days(scores).map(|days| days as f64),
            Self::WarnedOnTheDay => warned(0),
            Self::WarnedTwoDaysAhead => warned(1),
            Self::WarnedFourDaysAhead => warned(2),
            Self::FalseAlerts => total().and_then(|all| share(all.false_alerts, all.alerts)),
            Self::UsualWarningDays => total()?.usual_warning_days(),
            Self::SkillPersistence => score?.skill_persistence,
            Self::SkillClimatology => score?.skill_climatology,
            Self::Coverage => score?.coverage,
            Self::CoverageHighFlow => score?.coverage_high_flow,
            Self::Crps => score?.crps_m3s,
            Self::Correlation => score?.correlation,
            Self::BiasRatio => score?.bias_ratio,
            Self::VariabilityRatio => score?.variability_ratio,
            Self::PeakTimingDays => score?.peak_timing_days,
            Self::PeakBias => score?.peak_bias,
        }
    }
}

/// The number of leads from 1 on at which the forecast has a good NSE and beats the baselines. Beating the baselines
/// alone separates few gauges, because even a poor forecast does that. Returns `None` if lead 1 was not scored.
/// `scores` must be sorted by lead.
pub fn useful_days(scores: &[Score]) -> Option<usize> {
    let mut leads = scores.iter().filter(|score| score.lead_days > 0).zip(1..).peekable();
    leads.peek().filter(|(first, _)| first.lead_days == 1 && first.skill_persistence.is_some())?;
    let is_useful = |(score, lead): &(&Score, usize)| {
        score.lead_days == *lead
            && score.nse >= Some(GOOD_NSE)
            && score.skill_persistence >= Some(MIN_SKILL)
            && score.skill_climatology.is_none_or(|skill| skill >= MIN_SKILL)
    };
    Some(leads.take_while(is_useful).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecast_is_useful_until_its_nse_is_poor_or_a_baseline_is_as_good() {
        let days = |leads: &[(usize, f64, f64)]| {
            let score = |&(lead_days, nse, skill)| Score {
                lead_days,
                nse: Some(nse),
                skill_persistence: Some(0.5),
                skill_climatology: Some(skill),
                ..Score::default()
            };
            useful_days(&leads.iter().map(score).collect::<Vec<_>>())
        };
        assert_eq!(
            days(&[(0, 0.0, 0.0), (1, 0.9, 0.5), (2, 0.6, 0.3), (3, 0.4, 0.3), (4, 0.6, 0.3)]),
            Some(2)
        );
        assert_eq!(days(&[(1, 0.9, 0.5), (2, 0.9, 0.01)]), Some(1));
        assert_eq!(days(&[(1, 0.9, 0.5), (3, 0.9, 0.5)]), Some(1));
        assert_eq!(days(&[(1, 0.1, 0.5)]), Some(0));
        assert_eq!(days(&[(0, 0.9, 0.9), (3, 0.9, 0.9)]), None);
    }
}
