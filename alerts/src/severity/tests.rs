use gauges::{ForecastDay, MarkedDays, Period, Reading, Variable, add_days, new_year};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::trigger::{
    GaugeDay, InputHistory, Verdict,
    tests::{days, independent_days, rule},
};

/// The inputs of one day's run. Each forecast day is uniform over 100 m³/s around the median.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunInputs {
    pub median_m3s: f32,
    pub reading_m3s: f32,
    /// `None` if there is no reading.
    pub reading_age_days: Option<i64>,
    pub guessed_days: usize,
    /// 0 for a weather service's forecast, 1 for the emulator and 2 for climatology.
    pub weather: usize,
    pub weather_age_days: usize,
    pub lead_days: usize,
}

impl RunInputs {
    pub fn complete(median_m3s: f32, reading_m3s: f32) -> Self {
        Self {
            median_m3s,
            reading_m3s,
            reading_age_days: Some(1),
            guessed_days: 0,
            weather: 0,
            weather_age_days: 0,
            lead_days: 7,
        }
    }

    /// The levels are 100, 200 and 300 m³/s.
    pub fn assessed(self, day: i64, earlier: &[Earlier], station: &Station) -> (GaugeForecast, Earlier) {
        self.assessed_with(days(&vec![self.median_m3s; self.lead_days]), day, earlier, station)
    }

    fn assessed_with(
        self,
        days: Vec<ForecastDay>,
        day: i64,
        earlier: &[Earlier],
        station: &Station,
    ) -> (GaugeForecast, Earlier) {
        let issue_date = add_days(new_year(2000), day);
        let level =
            |(severity, discharge_m3s)| AlertLevel { severity, discharge_m3s, return_period_years: None };
        let levels: Vec<_> = Severity::ALERTS.into_iter().zip([100.0, 200.0, 300.0]).map(level).collect();
        let reading = self
            .reading_age_days
            .map(|age| Reading { date: add_days(issue_date, -age), discharge_m3s: self.reading_m3s });
        let forecast = GaugeForecast {
            days,
            reason: (self.lead_days == 0).then_some(Cause::MissingInput(gauges::MissingInput::NoWeather)),
            levels: gauges::ForecastLevels { official: levels.clone(), ..Default::default() },
            inputs: gauges::ForecastInputs {
                reading,
                last_reading_on: reading.map(|reading| reading.date),
                future_weather: gauges::FutureWeather {
                    source: (self.lead_days > 0)
                        .then(|| ["gfs", "emulator", "climatology"][self.weather].into()),
                    age_days: self.weather_age_days,
                    ..Default::default()
                },
                ..Default::default()
            },
            ..GaugeForecast::default()
        };
        let summary = |forecast| InputSummary {
            guessed_days: self.guessed_days,
            ..InputSummary::of(forecast, issue_date, "")
        };
        let readings = Readings { issue_date, latest: reading, levels, ..Readings::default() };
        let evidence = Evidence {
            forecast: &forecast,
            inputs: &summary(&forecast),
            readings: &readings,
            earlier,
            station,
            probabilities: Probabilities { alert: 0.3, watch: 0.1 },
        };
        let assessed = assess(&evidence).applied_to(forecast.clone());
        let as_earlier =
            Earlier { severity: assessed.severity, inputs: summary(&assessed), is_in_alert: true };
        (assessed, as_earlier)
    }
}

/// Assesses the inputs as runs on consecutive days.
fn assess_daily(runs: &[RunInputs], station: &Station) -> Vec<(GaugeForecast, Earlier)> {
    let mut all: Vec<(GaugeForecast, Earlier)> = Vec::new();
    for (run_inputs, day) in runs.iter().zip(0..) {
        let earlier: Vec<_> = all.iter().map(|(_, earlier)| earlier.clone()).collect();
        all.push(run_inputs.assessed(day, &earlier, station));
    }
    all
}

fn severities(runs: &[RunInputs]) -> Vec<&'static str> {
    assess_daily(runs, &Station::default()).iter().map(|(forecast, _)| forecast.severity.into_str()).collect()
}

#[test]
fn a_thirty_percent_chance_on_any_day_or_a_high_reading_raises_the_severity() {
    let runs = [(79.0, 5.0), (81.0, 5.0), (181.0, 5.0), (281.0, 5.0), (10.0, 201.0)];
    let runs = runs.map(|(median, reading)| RunInputs::complete(median, reading));
    assert_eq!(severities(&runs), ["normal", "warning", "danger", "extreme", "danger"]);
}

fn assess_medians(medians: &[f32]) -> GaugeForecast {
    RunInputs::complete(0.0, 5.0).assessed_with(independent_days(medians), 0, &[], &Station::default()).0
}

#[test]
fn a_flood_of_uncertain_day_alerts_although_no_single_day_is_likely() {
    // Each day has a chance of 10 %: that is 27 % in three days, and 34 % in four.
    assert_eq!(
        [3, 4].map(|days| assess_medians(&vec![60.0; days]).severity),
        [Severity::Normal, Severity::Warning]
    );
}

#[test]
fn a_lower_chance_or_a_flood_after_the_alert_window_is_a_watch() {
    let of = |first_week: f32, second_week: f32| {
        let forecast = assess_medians(&[&[first_week; 7][..], &[second_week; 8]].concat());
        let watch = forecast.watch.map(|watch| (watch.last_date.to_string(), (10.0 * watch.chance).round()));
        (forecast.severity, watch)
    };
    assert_eq!(of(51.0, 51.0), (Severity::Normal, None));
    assert_eq!(of(53.0, 10.0), (Severity::Normal, Some(("2000-01-07".into(), 2.0))));
    assert_eq!(of(10.0, 60.0), (Severity::Normal, Some(("2000-01-15".into(), 6.0))));
    assert_eq!(of(60.0, 60.0), (Severity::Warning, None));
}

#[test]
fn a_lost_input_is_near_an_alert_by_the_chance_of_the_week() {
    let station = Station::default();
    let (_, yesterday) = RunInputs::complete(10.0, 5.0).assessed(0, &[], &station);
    let worse = RunInputs { weather: 2, ..RunInputs::complete(0.0, 5.0) };
    let (forecast, _) = worse.assessed_with(independent_days(&[53.0; 7]), 1, &[yesterday], &station);
    assert_eq!(
        (forecast.reason, forecast.watch),
        (Some(Cause::NearAlert { loss: Loss::FutureWeather }), None)
    );
}

#[test]
fn a_reading_alerts_without_a_forecast_and_never_shows_a_river_to_be_normal() {
    let no_forecast = |reading| RunInputs { lead_days: 0, ..RunInputs::complete(0.0, reading) };
    assert_eq!(severities(&[no_forecast(5.0), no_forecast(101.0)]), ["unknown", "warning"]);
}

#[test]
fn an_alert_is_held_until_its_week_is_over_unless_evidence_has_lowered_it() {
    let (flood, worse) =
        (RunInputs::complete(290.0, 50.0), RunInputs { weather: 2, ..RunInputs::complete(10.0, 50.0) });
    assert_eq!(severities(&[&[flood][..], &[worse; 7]].concat())[5..], ["unknown", "unknown", "normal"]);
    let lower = RunInputs::complete(90.0, 50.0);
    let runs = [flood, RunInputs { weather: 1, ..lower }, lower, RunInputs { weather: 1, ..lower }, worse];
    assert_eq!(severities(&runs), ["extreme", "unknown", "warning", "warning", "unknown"]);
}

#[test]
fn a_lost_input_near_a_level_is_unknown_and_far_from_it_normal() {
    let late = |median| RunInputs { reading_age_days: Some(2), ..RunInputs::complete(median, 5.0) };
    assert_eq!(
        severities(&[RunInputs::complete(60.0, 5.0), late(60.0), late(10.0)]),
        ["normal", "unknown", "normal"]
    );
    assert_eq!(severities(&[late(60.0), late(60.0)]), ["normal", "normal"]);
}

#[test]
fn excluding_the_reading_that_raised_an_alert_withdraws_it() {
    let (_, spike) = RunInputs::complete(10.0, 900.0).assessed(0, &[], &Station::default());
    let after = |excluded: &str| {
        let period: Period = excluded.parse().unwrap();
        let days = MarkedDays { period, variables: Variable::READINGS.to_vec(), source: None, reason: None };
        let run_inputs = RunInputs { reading_age_days: Some(3), ..RunInputs::complete(10.0, 5.0) };
        let (forecast, _) = run_inputs.assessed(
            1,
            std::slice::from_ref(&spike),
            &Station { exclusions: vec![days], ..Station::default() },
        );
        (forecast.severity, forecast.withdraws_alert)
    };
    assert_eq!(after("1999-12-31..2000-01-01"), (Severity::Normal, true));
    assert_eq!(after("2000-01-01..2000-01-01"), (Severity::Unknown, false));
}

fn run_inputs() -> impl Strategy<Value = RunInputs> {
    let parts = (
        0.0..400.0_f32,
        0.0..400.0_f32,
        prop::option::weighted(0.8, 1..4_i64),
        0..2_usize,
        0..3_usize,
        0..2_usize,
        0..8_usize,
    );
    parts.prop_map(|(median_m3s, reading_m3s, reading_age_days, guessed_days, weather, age, lead_days)| {
        RunInputs {
            median_m3s,
            reading_m3s,
            reading_age_days,
            guessed_days,
            weather,
            weather_age_days: if weather == 0 { age } else { 0 },
            lead_days,
        }
    })
}

/// Removes one input from `had`, and takes the flows from `flows`. `None` if `had` already lacks that input.
fn without(input: usize, had: RunInputs, flows: RunInputs) -> Option<RunInputs> {
    let next = RunInputs { median_m3s: flows.median_m3s, reading_m3s: flows.reading_m3s, ..had };
    let has_forecast = had.lead_days > 0;
    match input {
        0 => had.reading_age_days.map(|age| RunInputs { reading_age_days: Some(age + 1), ..next }),
        1 => had.reading_age_days.map(|_| RunInputs { reading_age_days: None, ..next }),
        2 => Some(RunInputs { guessed_days: had.guessed_days + 1, ..next }),
        3 => (has_forecast && had.weather < 2).then_some(RunInputs {
            weather: had.weather + 1,
            weather_age_days: 0,
            ..next
        }),
        4 => (has_forecast && had.weather == 0)
            .then_some(RunInputs { weather_age_days: had.weather_age_days + 1, ..next }),
        _ => has_forecast.then(|| RunInputs { lead_days: had.lead_days - 1, ..next }),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..ProptestConfig::default() })]

    #[test]
    fn losing_an_input_never_lowers_or_ends_an_alert_or_clears_a_trigger(
        past in prop::collection::vec(run_inputs(), 1..5),
        input in 0..6_usize,
        flows in prop::collection::vec(run_inputs(), 1..7),
    ) {
        let (had, station) = (past[past.len() - 1], Station::default());
        let lacking: Vec<RunInputs> = flows.iter().filter_map(|&flows| without(input, had, flows)).collect();
        let all = assess_daily(&[past.clone(), lacking].concat(), &station);
        let (stage, mut memory) = (&rule("max_lead_days = 1").unwrap().stages[0], InputHistory::default());
        let judge = |(forecast, earlier): &(GaugeForecast, Earlier)| {
            stage.judge(&stage.flows[0], &GaugeDay::of(forecast, earlier.inputs.clone(), &station), &mut memory)
        };
        let verdicts: Vec<Verdict> = all.iter().map(judge).collect();
        let (before, was_met) = (all[past.len() - 1].0.severity, verdicts[past.len() - 1] == Verdict::Met);
        for ((forecast, _), verdict) in all.iter().zip(verdicts).skip(past.len()) {
            let GaugeForecast { severity, reason, withdraws_alert, .. } = forecast;
            prop_assert!(*severity >= before || *severity == Severity::Unknown && reason.is_some(), "{before:?} to {severity:?}");
            prop_assert!(!withdraws_alert);
            prop_assert!(!was_met || verdict != Verdict::NotMet);
        }
    }

    #[test]
    fn with_the_same_inputs_the_severity_follows_the_river(past in prop::collection::vec((0.0..400.0_f32, 0.0..400.0_f32), 2..9)) {
        let runs: Vec<RunInputs> = past.iter().map(|&(median, reading)| RunInputs::complete(median, reading)).collect();
        let alone: Vec<&str> = runs.iter().flat_map(|&run_inputs| severities(&[run_inputs])).collect();
        prop_assert_eq!(severities(&runs), alone);
    }
}
