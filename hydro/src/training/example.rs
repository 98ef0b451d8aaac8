//! One training sequence and its targets.

use gauges::{
    ALERT_WINDOW_DAYS, Date, DayWeather, MAX_HORIZON_DAYS, Moments, Period, SkillCurve, add_days,
    archived_member, correlation, known_days, simulated_forecast,
};
use learn::{Rng, normal};
use rand::{Rng as _, seq::IndexedRandom};

use super::{
    SCORED_DAYS,
    products::{Products, Source, choose_main},
    withholding::Withholding,
};
use crate::{Basin, basin::MAX_GAP_DAYS, branch::Branch, inputs::Inputs, sequence::Sequence};

/// The share of forecasts whose weather is a simulated forecast, and not the observed weather.
const SIMULATED_SHARE: f64 = 0.5;
/// The share of those that end early, and are continued by one possible truth.
const CONTINUED_SHARE: f64 = 0.15;
/// The shares of days on which a basin stays below its high flows.
const HIGH_FLOW_LEVELS: [f32; 3] = [0.99, 0.997, 0.999];

pub struct TrainingBasin<'a> {
    /// The basin without its flows outside the training periods, so none can leak into targets or readings.
    pub basin: Basin<'a>,
    pub scored_days: Vec<Date>,
    inputs: &'a Inputs,
    sources: Vec<Source<'a>>,
    periods: Vec<Period>,
    pub flow_std: f32,
    high_flows: [f32; 3],
}

pub struct Example<'a> {
    pub basin: &'a TrainingBasin<'a>,
    pub sequence: Sequence<'a>,
    first_day: Date,
    /// The archive whose weather the forecasts use, on the days that it covers.
    archive: Option<usize>,
    flows: Vec<f32>,
    /// One of the basin's high flows, scaled.
    pub high_flow: f32,
    /// The weather that simulated forecasts start from. A real forecast shares only some of the main source's errors,
    /// so its rain is halfway to another source.
    forecastable: Vec<DayWeather>,
    /// The correlation of that rain with the main source.
    agreement: f32,
    /// For each day, whether enough weather precedes it for a simulation.
    is_warm: Vec<bool>,
}

impl Example<'_> {
    /// The scaled flow `lead` days after `branch_day`, if it and all weather up to it are known.
    pub fn target(&self, branch_day: usize, lead: usize) -> Option<f32> {
        let has_weather = self.is_warm[branch_day]
            && self.sequence.weather[branch_day..=branch_day + lead].iter().all(|day| day.is_known());
        Some(self.flows[branch_day + lead]).filter(|flow| has_weather && !flow.is_nan())
    }

    /// A forecast that is issued the morning after `day`.
    pub fn branch(&self, day: usize, rng: &mut Rng) -> Branch<'_> {
        let (TrainingBasin { basin, inputs, .. }, sequence) = (self.basin, &self.sequence);
        let (issue_date, horizon_days) = (add_days(self.first_day, day as i64 + 1), inputs.horizon_days());
        let observed = &sequence.weather[day + 1..][..horizon_days];
        let branch = Branch {
            sequence,
            day,
            weather: observed.into(),
            archive: None,
            correlations: Vec::new().into(),
        };
        let archived = self.archive.and_then(|i| {
            archived_member(basin.record, &inputs.archives[i], basin.source, issue_date, horizon_days)
        });
        if let Some(weather) = archived {
            return Branch { weather: weather.into(), archive: self.archive, ..branch };
        }
        if !inputs.is_format_2() || !rng.random_bool(SIMULATED_SHARE) {
            return branch;
        }
        let skill = SkillCurve {
            at_lead_1: rng.random_range(0.5..0.97),
            decay_days: rng.random_range(1.4..3.2_f32).exp(),
        };
        let days = if rng.random_bool(CONTINUED_SHARE) {
            rng.random_range(ALERT_WINDOW_DAYS..horizon_days)
        } else {
            horizon_days
        };
        let mut weather =
            simulated_forecast(&self.forecastable, day + 1, &skill.correlations(days), || normal(rng));
        weather.extend(&observed[days..]);
        // In operation, the correlations are measured on one year, and so are uncertain.
        let error = 0.15 * normal(rng);
        let stated = skill
            .correlations(days)
            .into_iter()
            .map(|value| (value * self.agreement + error * (1.0 - value).min(0.5)).clamp(0.0, 1.0));
        Branch { weather: weather.into(), correlations: stated.collect(), ..branch }
    }

    /// For each lead of the branch: the scaled flow, and the highest flow so far.
    pub fn targets(&self, branch: &Branch) -> Vec<[Option<f32>; 2]> {
        let (known, mut highest) = (known_days(&branch.weather), Some(0.0));
        let at = |lead: usize| {
            let flow = self.target(branch.day, lead).filter(|_| lead <= known);
            highest = highest.zip(flow).map(|(before, flow)| flow.max(before));
            [flow, highest]
        };
        (1..=branch.weather.len()).map(at).collect()
    }
}

impl<'a> TrainingBasin<'a> {
    pub fn new(mut basin: Basin<'a>, inputs: &'a Inputs, periods: &[Period], sources: &'a [String]) -> Self {
        basin.discharge_m3s = basin.discharge_m3s.within(periods);
        let days = basin.discharge_m3s.days().map(|(day, _)| day);
        let unit_m3s = basin.unit_m3s(inputs) as f32;
        let mut flows: Vec<f32> = basin.discharge_m3s.values().collect();
        flows.sort_unstable_by(f32::total_cmp);
        let high_flow =
            |level: f32| flows.get((level * flows.len() as f32) as usize).map_or(0.0, |flow| flow / unit_m3s);
        Self {
            scored_days: days.filter(|&day| basin.weather_gap_days(add_days(day, 1)).is_ok()).collect(),
            inputs,
            sources: sources.iter().filter_map(|name| Source::new(&basin, name, periods)).collect(),
            periods: periods.into(),
            high_flows: HIGH_FLOW_LEVELS.map(high_flow),
            flow_std: Moments::of(basin.discharge_m3s.values()).std / unit_m3s,
            basin,
        }
    }

    /// The scored days on which this archive has a forecast.
    pub fn archived_days(&self, archive: &str) -> impl Iterator<Item = Date> {
        let Basin { record, source, .. } = self.basin;
        self.scored_days
            .iter()
            .copied()
            .filter(move |&day| archived_member(record, archive, source, day, ALERT_WINDOW_DAYS).is_some())
    }

    /// Samples a sequence whose scored days include `day`.
    pub fn draw(&self, day: Date, archive: Option<usize>, is_portable: bool, rng: &mut Rng) -> Example<'_> {
        let from = add_days(day, -(rng.random_range(SCORED_DAYS) as i64));
        let days = Period { from, to: add_days(from, (SCORED_DAYS.end + MAX_HORIZON_DAYS) as i64 - 1) };
        let withholding = Withholding::draw(is_portable, !self.inputs.sources.is_empty(), rng);
        // If the named sources are withheld, any source can be the forcing, since a user's will differ too.
        let covering: Vec<&Source> =
            self.sources.iter().filter(|source| source.period.overlap(days) == Some(days)).collect();
        let is_any =
            if self.inputs.reads_any_rain { is_portable } else { withholding.withholds_named_sources };
        let own = self.sources.iter().find(|source| source.name == self.basin.source);
        let main = choose_main(&covering, rng).filter(|_| is_any).or(own);

        let mut sequence =
            Sequence::new(self.inputs, &self.basin, main.map_or(self.basin.source, |main| main.name), days);
        let mut independent_mm = Vec::new();
        if let Some(main) = main.filter(|_| self.inputs.reads_any_rain) {
            // The statistics need days on which all the sequence's sources have rain.
            let shared = covering
                .iter()
                .fold(main.period, |shared, source| shared.overlap(source.period).unwrap_or(shared));
            let mut candidates = (0..8).filter_map(|_| self.scored_days.choose(rng)).copied();
            let centre = candidates.find(|&day| shared.contains(day)).unwrap_or(day);
            let products = Products {
                basin: &self.basin,
                inputs: self.inputs,
                sources: covering,
                main,
                periods: &self.periods,
                days,
            };
            independent_mm = products.apply(&mut sequence, centre, is_portable, rng);
        }
        let (flows, high_flow) =
            (sequence.readings.clone(), self.high_flows[rng.random_range(0..HIGH_FLOW_LEVELS.len())]);
        withholding.apply(&mut sequence, rng);
        let mut forecastable = sequence.weather.clone();
        for (day, mm) in forecastable.iter_mut().zip(independent_mm).filter(|(_, mm)| !mm.is_nan()) {
            day.precipitation_mm = day.precipitation_mm.midpoint(mm);
        }
        let agreement = correlation(
            forecastable.iter().zip(&sequence.weather).map(|(a, b)| [a.precipitation_mm, b.precipitation_mm]),
        );
        let is_warm = sequence.weather.iter().scan((0, 0), |(total, running), day| {
            (*total, *running) = if day.is_known() { (*total + 1, *running + 1) } else { (*total, 0) };
            Some(*total + MAX_GAP_DAYS >= SCORED_DAYS.start && *running >= gauges::RECENT_DAYS)
        });
        Example {
            basin: self,
            first_day: from,
            archive,
            flows,
            high_flow,
            forecastable,
            agreement,
            is_warm: is_warm.collect(),
            sequence,
        }
    }
}
