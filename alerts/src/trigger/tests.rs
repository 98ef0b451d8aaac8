use gauges::{
    Cause, FlowDistribution, ForecastDay, Gauge, GaugeForecast, InputSummary, QUANTILE_LEVELS, Reading,
    Severity, Station, add_days, new_year,
};

use super::*;

/// A rule with a threshold of 100 m³/s. Its probability is 0.5 unless `more` sets `mean` or `probability_within`.
pub fn rule(more: &str) -> Result<Rule, Box<dyn std::error::Error>> {
    let chance = if more.contains("mean") || more.starts_with("probability_within") {
        ""
    } else {
        "probability = 0.5"
    };
    let text = format!("name = 'test'\ngauges = ['a', 'b', 'c']\ndischarge_m3s = 100\n{chance}\n{more}");
    let trigger: Trigger = toml::from_str(&text)?;
    let trigger_gauge = |id: &String| TriggerGauge {
        gauge: Gauge { id: id.clone(), ..Gauge::default() },
        has_readings: true,
        ..TriggerGauge::default()
    };
    Ok(trigger.rule(&trigger.gauges.iter().map(trigger_gauge).collect::<Vec<_>>())?)
}

/// Each day's flow is uniform over 100 m³/s around its median, with a mean 10 m³/s above the median.
pub fn days(medians: &[f32]) -> Vec<ForecastDay> {
    let flow = |median: f32| FlowDistribution {
        mean_m3s: median + 10.0,
        quantiles_m3s: QUANTILE_LEVELS.map(|p| median + 100.0 * (p as f32 - 0.5)),
    };
    medians
        .iter()
        .zip(1..)
        .map(|(&median, lead_days)| ForecastDay { lead_days, flow: flow(median), highest: None })
        .collect()
}

/// Like [`days`], with the highest flows that follow if the days are independent of each other.
pub fn independent_days(medians: &[f32]) -> Vec<ForecastDay> {
    let highest = |medians: &[f32]| {
        let share_below = |flow: f32| -> f32 {
            medians.iter().map(|median| ((flow - median) / 100.0 + 0.5).clamp(0.0, 1.0)).product()
        };
        let quantile = |level: f64| {
            let halve = |(low, high): (f32, f32), _| match low.midpoint(high) {
                middle if share_below(middle) < level as f32 => (middle, high),
                middle => (low, middle),
            };
            (0..24).fold((-100.0, 1000.0), halve).0
        };
        FlowDistribution { mean_m3s: quantile(0.5), quantiles_m3s: QUANTILE_LEVELS.map(quantile) }
    };
    let with_highest =
        |day: ForecastDay| ForecastDay { highest: Some(highest(&medians[..day.lead_days])), ..day };
    days(medians).into_iter().map(with_highest).collect()
}

/// A day for each letter from the start of 2000: `x` is met, `.` is not and `?` is unknown.
pub fn verdicts(letters: &str) -> Verdicts {
    new_year(2000)
        .iter_days()
        .zip(letters.chars())
        .map(|(date, letter)| (date, Verdict::of((letter != '?').then_some(letter == 'x'))))
        .collect()
}

fn with_reading(medians: &[f32]) -> GaugeForecast {
    let reading = Some(Reading { date: add_days(new_year(2000), -1), discharge_m3s: 1.0 });
    GaugeForecast {
        days: days(medians),
        inputs: gauges::ForecastInputs { reading, ..Default::default() },
        ..GaugeForecast::default()
    }
}

fn judged(more: &str, forecast: &GaugeForecast) -> Verdict {
    let (stage, station) = (&rule(more).unwrap().stages[0], Station::default());
    let day = GaugeDay::of(forecast, InputSummary::of(forecast, new_year(2000), ""), &station);
    stage.judge(&stage.flows[0], &day, &mut InputHistory::default())
}

#[test]
fn each_condition_of_one_forecast_counts() {
    let medians = [95.0, 110.0, 120.0, 60.0, 130.0];
    for (more, expected) in [
        ("max_lead_days = 1", Verdict::NotMet),
        ("max_lead_days = 1\nmean = true", Verdict::Met),
        ("min_lead_days = 4\nmax_lead_days = 4", Verdict::NotMet),
        ("max_lead_days = 5\ndays_running = 2", Verdict::Met),
        ("max_lead_days = 5\ndays_running = 3", Verdict::NotMet),
        ("days_running = 3", Verdict::Unknown),
        ("max_lead_days = 4\nnot_falling = true", Verdict::NotMet),
        ("max_lead_days = 5\nnot_falling = true", Verdict::Met),
    ] {
        assert_eq!(judged(more, &with_reading(&medians)), expected, "{more}");
    }
}

#[test]
fn the_chance_within_a_window_is_not_the_chance_on_one_day() {
    // Each day has a chance of 20 %: that is 49 % in three days, and 59 % in four.
    let forecast = GaugeForecast { days: independent_days(&[70.0; 5]), ..with_reading(&[]) };
    for (more, expected) in [
        ("max_lead_days = 4", Verdict::NotMet),
        ("probability_within = 0.55\nmax_lead_days = 3", Verdict::NotMet),
        ("probability_within = 0.55\nmax_lead_days = 4", Verdict::Met),
        ("probability_within = 0.55", Verdict::Met),
        ("probability_within = 0.75", Verdict::Unknown),
        ("[[stages]]\nname = 'ready'\nprobability_within = 0.55", Verdict::Met),
    ] {
        assert_eq!(judged(more, &forecast), expected, "{more}");
    }
}

#[test]
fn a_forecast_without_highest_flows_never_clears_a_chance_within() {
    let of = |median| judged("probability_within = 0.5", &with_reading(&[median; 7]));
    assert_eq!([10.0, 110.0].map(of), [Verdict::Unknown, Verdict::Met]);
}

#[test]
fn two_of_three_is_unknown_only_if_the_unknown_gauge_could_change_it() {
    let stage = &rule("min_gauges = 2").unwrap().stages[0];
    let of = |letters| {
        let mut tally = VerdictCounts::default();
        for verdict in verdicts(letters).into_values() {
            tally.add(verdict);
        }
        tally.verdict(stage)
    };
    assert_eq!(
        ["xx?", "x.?", "..?", "x.."].map(of),
        [Verdict::Met, Verdict::Unknown, Verdict::NotMet, Verdict::NotMet]
    );
}

#[test]
fn activations_follow_runs_seasons_and_stages() {
    let fired = |more: &str, stages: &[&str]| {
        let followed =
            rule(more).unwrap().follow(&stages.iter().map(|letters| verdicts(letters)).collect::<Vec<_>>());
        let day = |activation: &Activation| gauges::days_between(new_year(2000), activation.activated_on);
        followed.last().unwrap().1.iter().map(day).collect::<Vec<_>>()
    };
    let letters = [".x.xx?x.......x"];
    assert_eq!(fired("", &letters), [1, 14]);
    assert_eq!(fired("rearm_days = 1", &letters), [1, 3, 14]);
    assert_eq!(fired("forecasts_running = 2", &letters), [4]);
    assert_eq!(
        fired("season = { from = '01-04', to = '01-03' }\nonce_per_season = true\nrearm_days = 1", &letters),
        [1, 3]
    );
    assert_eq!(fired("season = { from = '01-06', to = '01-10' }", &letters), [6]);
    let staged = "[[stages]]\nname = 'ready'\n[[stages]]\nname = 'act'\nrequires_previous = true";
    assert_eq!(fired(staged, &["..x............", letters[0]]), [3]);
    let winter = rule("season = { from = '11-01', to = '02-29' }").unwrap();
    assert_eq!(
        [-1, 59, 60].map(|day| winter.season_of(add_days(new_year(2000), day))),
        [Some(1999), Some(1999), None]
    );
}

#[test]
fn invalid_triggers_are_refused_with_a_reason() {
    for (more, cause) in [
        ("max_lead_days = 16", "expected 1 to 15"),
        ("max_lead_days = 2\ndays_running = 3", "days_running = 3"),
        ("probability_within = 0.5\nmin_lead_days = 2", "needs min_lead_days = 1"),
        ("probability_within = 0.5\ndays_running = 2", "days_running must be 1"),
        ("probability_within = 0.5\nprobability = 0.5", "exactly one of"),
        ("probability_within = 50", "probability_within = 50: expected between"),
        ("min_gauges = 4", "min_gauges = 4"),
        ("return_period_years = 2", "only one of"),
        ("max_leed_days = 3", "unknown field"),
        ("once_per_season = true", "needs a season"),
        ("season = { from = '31-10', to = '01-01' }", "a month and a day"),
        ("[[stages]]\nname = 'act'\nprobability = 50", "between 0 and 1"),
        ("[[stages]]\nname = 'act'\ndischarge_m3s = { a = 1, b = 2 }", "gauge \"c\": it has no threshold"),
        ("[[stages]]\nname = 'act'\nrearm_days = 3", "belong to the whole trigger"),
    ] {
        assert!(rule(more).unwrap_err().to_string().contains(cause), "{more}: {:?}", rule(more));
    }
}

#[test]
fn a_degraded_or_doubted_forecast_can_fire_a_trigger_and_not_clear_it() {
    let reading = Reading { date: new_year(2000), discharge_m3s: 900.0 };
    let silent = Cause::SilentAfterHighReading { reading, severity: Severity::Danger };
    for (reason, degraded, when_low) in [
        (None, None, Verdict::NotMet),
        (None, Some(Cause::ShortForecast { days: 1 }), Verdict::NotMet),
        (None, Some(Cause::GuessedWeather { days: 1 }), Verdict::Unknown),
        (Some(silent), None, Verdict::Unknown),
    ] {
        let of = |median| {
            let (reason, degraded) = (reason.clone(), Vec::from_iter(degraded.clone()));
            judged("max_lead_days = 1", &GaugeForecast { reason, degraded, ..with_reading(&[median]) })
        };
        assert_eq!([60.0, 160.0].map(of), [when_low, Verdict::Met]);
    }
}

#[test]
fn a_flow_is_never_compared_with_a_model_that_no_record_has_corrected() {
    let without_readings = GaugeForecast { days: days(&[500.0]), ..GaugeForecast::default() };
    assert_eq!(judged("max_lead_days = 1", &without_readings), Verdict::Unknown);
    let ungauged = TriggerGauge::default();
    assert!(
        Threshold::DischargeM3s(ByGauge::All(100.0))
            .pin(&ungauged, None)
            .unwrap_err()
            .to_string()
            .contains("return_period_years")
    );
}
