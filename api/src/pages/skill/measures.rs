//! How the pages name and colour each measure.

use gauges::skill::Measure;

use crate::pages::{value_map::Edges, words};

const EFFICIENCY_EDGES: Edges = [0.0, 0.3, 0.5, 0.7];
const SKILL_EDGES: Edges = [0.0, 0.1, 0.25, 0.5];
const SHARE_EDGES: Edges = [0.2, 0.4, 0.6, 0.8];
const RATIO_EDGES: Edges = [0.7, 0.9, 1.1, 1.3];
const COVERAGE_EDGES: Edges = [0.7, 0.8, 0.87, 0.93];
const DAY_EDGES: Edges = [1.0, 2.0, 4.0, 6.0];

pub fn name_and_edges(measure: Measure) -> (&'static str, Edges) {
    match measure {
        Measure::Nse => ("NSE", EFFICIENCY_EDGES),
        Measure::Kge => ("KGE", EFFICIENCY_EDGES),
        Measure::UsefulDays => ("Useful days ahead", DAY_EDGES),
        Measure::WarnedOnTheDay => ("Floods warned of on the day", SHARE_EDGES),
        Measure::WarnedTwoDaysAhead => ("Floods warned of 2 days ahead", SHARE_EDGES),
        Measure::WarnedFourDaysAhead => ("Floods warned of 4 days ahead", SHARE_EDGES),
        Measure::FalseAlerts => ("Share of false alerts", SHARE_EDGES),
        Measure::UsualWarningDays => ("Usual warning, days", DAY_EDGES),
        Measure::SkillPersistence => ("Skill against persistence", SKILL_EDGES),
        Measure::SkillClimatology => ("Skill against climatology", SKILL_EDGES),
        Measure::Coverage => ("Share within the 90 % band", COVERAGE_EDGES),
        Measure::CoverageHighFlow => ("Share of high flows within the band", COVERAGE_EDGES),
        Measure::Crps => ("CRPS, m³/s", [0.3, 1.0, 3.0, 10.0]),
        Measure::Correlation => ("Correlation", [0.5, 0.7, 0.8, 0.9]),
        Measure::BiasRatio => ("Bias ratio", RATIO_EDGES),
        Measure::VariabilityRatio => ("Variability ratio", RATIO_EDGES),
        Measure::PeakTimingDays => ("Peak timing error, days", [0.5, 1.0, 1.5, 2.0]),
        Measure::PeakBias => ("Peak bias", [-0.5, -0.3, -0.1, 0.1]),
    }
}

pub fn name(measure: Measure) -> &'static str {
    name_and_edges(measure).0
}

pub fn text(measure: Measure, value: Option<f64>) -> String {
    match (measure, value) {
        (Measure::UsefulDays | Measure::UsualWarningDays, Some(days)) => days.to_string(),
        _ => words::score(&value),
    }
}

pub fn find(key: &str) -> Option<Measure> {
    Measure::ALL.iter().copied().find(|measure| measure.into_str() == key)
}
