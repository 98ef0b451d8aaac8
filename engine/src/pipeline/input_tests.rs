//! What the river model reads, and what it must not read.

use std::{path::PathBuf, slice::from_ref};

use gauges::{
    Cause, GaugeForecast, MissingInput, Period, Record, Reforecast, Series, Severity, Variable, add_days,
};

use super::tests::forecast;
use crate::{
    Dates, PipelineOptions, Progress, WeatherChoice,
    evaluate_river::{EvaluateRiverOptions, evaluate_river},
    testing::{GAUGE, TestProject, climatology, date},
};

const BEFORE_FLOOD: &str = "1984-02-06";

fn observed() -> PipelineOptions {
    PipelineOptions { weather: Some(WeatherChoice::Observed), ..Default::default() }
}

fn period(text: &str) -> Period {
    text.parse().unwrap()
}

fn median_m3s(forecast: &GaugeForecast, lead_days: usize) -> f32 {
    forecast.days[lead_days - 1].flow.quantile_m3s(0.5)
}

/// The Fulda's rain, temperature and flow.
async fn fulda_series() -> [Series; 3] {
    let all = TestProject::fulda().await.record().await.sources.into_values().next().unwrap();
    [Variable::Precipitation, Variable::Temperature, Variable::Discharge]
        .map(|variable| all[&variable].clone())
}

async fn put(test: &TestProject, source: &str, variable: Variable, series: &Series) {
    let mut record = Record::new(test.gauge.clone());
    record.insert(source, variable, series.clone());
    test.put(&record).await;
}

async fn project_with(rain_mm: &Series, temperature_c: &Series, flow_m3s: &Series) -> TestProject {
    let test = TestProject::without_series().await;
    put(&test, "main", Variable::Precipitation, rain_mm).await;
    put(&test, "main", Variable::Temperature, temperature_c).await;
    put(&test, "main", Variable::Discharge, flow_m3s).await;
    test
}

/// The reforecasts of an evaluation at lead 3.
async fn reforecasts(test: &TestProject, pipeline: PipelineOptions, days: Period) -> Vec<Reforecast> {
    let dates = Dates { from: Some(days.from), to: Some(days.to) };
    let options = EvaluateRiverOptions { dates, leads: vec![3], pipeline, ..Default::default() };
    let made = evaluate_river(&test.project, &options, &Progress::default()).await.unwrap().unwrap();
    let store = test.project.store().await.unwrap();
    let all = store.evaluations().await.unwrap();
    let (id, ..) = all.iter().find(|(_, evaluation, _)| *evaluation == made.evaluation).unwrap();
    store.reforecasts(*id, GAUGE).await.unwrap()
}

#[tokio::test]
async fn a_gauge_with_only_rain_is_forecast_and_says_that_its_temperature_is_assumed() {
    let ([rain_mm, temperature_c, flow_m3s], test) =
        (fulda_series().await, TestProject::without_series().await);
    put(&test, "main", Variable::Precipitation, &rain_mm).await;
    put(&test, "main", Variable::Discharge, &flow_m3s).await;
    for options in [climatology(), observed()] {
        let made = forecast(&test, options, "1985-09-12").await;
        assert!(made.inputs.past_weather.has_assumed_temperature);
        assert_eq!((made.days.len(), made.severity), (15, Severity::Normal));
        assert!((0.5..2.0).contains(&(median_m3s(&made, 1) / flow_m3s.get(date("1985-09-12")).unwrap())));
    }
    put(&test, "main", Variable::Temperature, &temperature_c).await;
    assert!(!forecast(&test, climatology(), "1985-09-12").await.inputs.past_weather.has_assumed_temperature);
}

#[tokio::test]
async fn a_second_rain_source_is_used_and_named_and_losing_it_still_gives_a_forecast() {
    let ([rain_mm, ..], test) = (fulda_series().await, TestProject::fulda().await);
    let on_day = async || forecast(&test, climatology(), "1985-09-12").await;
    put(&test, "radar", Variable::Precipitation, &rain_mm.map(|mm| 1.1 * mm)).await;
    let both = on_day().await;
    assert_eq!(both.inputs.past_weather.further_rain_sources, ["radar"]);

    put(&test, "radar", Variable::Precipitation, &Series::new(date("1985-09-10"), vec![35.0, 40.0])).await;
    assert!(median_m3s(&on_day().await, 2) > 1.01 * median_m3s(&both, 2));

    let mut import = test.project.store().await.unwrap().begin_import().await.unwrap();
    import.erase(GAUGE, "radar", |day| day >= date("1985-08-01")).await.unwrap();
    import.finish("test", test.project.clock.now()).await.unwrap();
    let lost = on_day().await;
    assert_eq!((lost.days.len(), lost.severity), (15, Severity::Normal));
    let [before, now] = [&both, &lost].map(|each| gauges::InputSummary::of(each, date("1985-09-12"), ""));
    assert_eq!(now.loss_since(&before, true, &test.gauge.station), Some(gauges::Loss::PastWeather));
    assert!(lost.inputs.past_weather.further_rain_sources.is_empty());
    assert!((0.67..1.5).contains(&(median_m3s(&lost, 2) / median_m3s(&both, 2))));
}

#[tokio::test]
async fn the_flows_of_an_evaluated_period_do_not_change_its_reforecasts_without_readings() {
    let ([rain_mm, temperature_c, flow_m3s], scored) =
        (fulda_series().await, period("1984-01-01..1984-12-31"));
    // This river has much less water than its rain suggests, so any model gains by adapting to it.
    let flow_m3s = flow_m3s.map(|flow| 0.4 * flow);
    let test = project_with(&rain_mm, &temperature_c, &flow_m3s).await;
    let options = PipelineOptions { no_assimilation: true, refit: true, ..observed() };
    let before = reforecasts(&test, options.clone(), scored).await;
    let double = async |days| {
        put(&test, "main", Variable::Discharge, &flow_m3s.within(from_ref(&days)).map(|flow| 2.0 * flow))
            .await;
        reforecasts(&test, options.clone(), scored).await
    };
    assert!(before.len() == 366 && double(scored).await == before);
    assert!(double(period("1982-01-01..1982-12-31")).await != before, "the model did not adapt");
}

#[tokio::test]
async fn a_late_reading_keeps_the_first_median_of_a_river_in_flood() {
    let [rain_mm, temperature_c, flow_m3s] = fulda_series().await;
    let on_time = project_with(&rain_mm, &temperature_c, &flow_m3s).await;
    // The gauge falls silent after each of the record's three highest flows.
    let peaks = ["1984-02-08", "1986-04-02", "1988-03-18"].map(date);
    let mut with_gaps = flow_m3s.clone();
    for peak in peaks {
        with_gaps.erase(add_days(peak, 1));
        with_gaps.erase(add_days(peak, 2));
    }
    let late = project_with(&rain_mm, &temperature_c, &with_gaps).await;
    for late_days in [1, 2] {
        let mut ratios = Vec::new();
        for peak in peaks {
            let day = add_days(peak, 1 + late_days).to_string();
            let made = forecast(&late, observed(), &day).await;
            assert_eq!(made.inputs.reading.unwrap().date, peak);
            ratios.push(median_m3s(&made, 1) / median_m3s(&forecast(&on_time, observed(), &day).await, 1));
        }
        // Without readings the model lets the Fulda fall too slowly, which is the safer error.
        assert!(
            ratios.iter().all(|ratio| (1.0 / 1.5..2.0).contains(ratio)),
            "{late_days} days late: {ratios:?}"
        );
    }
}

#[tokio::test]
async fn a_replay_with_observed_weather_reads_the_later_rain_and_no_later_flow() {
    let test = TestProject::fulda().await;
    let first = forecast(&test, observed(), BEFORE_FLOOD).await;
    assert_eq!((first.days.len(), first.inputs.reading.unwrap().date), (15, date("1984-02-05")));
    assert_eq!(first.inputs.future_weather.rain_mm[2], [9.2; 3]);

    test.set(Variable::Discharge, BEFORE_FLOOD, 300.0).await;
    assert_eq!(forecast(&test, observed(), BEFORE_FLOOD).await, first);
    test.set(Variable::Precipitation, "1984-02-10", 40.0).await;
    let wetter = forecast(&test, observed(), BEFORE_FLOOD).await;
    assert!(median_m3s(&wetter, 7) > 1.1 * median_m3s(&first, 7));
}

#[tokio::test]
async fn a_replay_with_observed_weather_gives_the_flows_of_its_reforecast() {
    let (test, options) = (TestProject::fulda().await, PipelineOptions { no_adaptation: true, ..observed() });
    let run = forecast(&test, options.clone(), BEFORE_FLOOD).await;
    let made = reforecasts(&test, options, period("1984-02-08..1984-02-08")).await;
    assert!((made[0].day.flow.quantile_m3s(0.5) / median_m3s(&run, 3) - 1.0).abs() < 1e-5);
}

#[tokio::test]
async fn a_replay_with_observed_weather_ends_with_the_record() {
    let test = TestProject::fulda().await;
    let short = forecast(&test, observed(), "1988-12-29").await;
    assert_eq!((short.days.len(), short.degraded), (3, vec![Cause::ShortForecast { days: 3 }]));
    let none = forecast(&test, observed(), "1989-01-01").await;
    assert_eq!((none.days.len(), none.severity), (0, Severity::Unknown));
    assert!(matches!(none.reason, Some(Cause::MissingInput(MissingInput::NoFutureWeather(_)))));
}

#[tokio::test]
async fn a_model_of_format_1_gives_7_leads_and_gets_members_around_a_single_forecast() {
    let test = TestProject::fulda().await;
    super::tests::put_forecast(&test, 15).await;
    let file: PathBuf =
        [env!("CARGO_MANIFEST_DIR"), "../tests/fixtures/0.1/models/river.safetensors"].iter().collect();
    for (model, expected) in [(Some(file), (7, 5)), (None, (15, 1))] {
        let options = PipelineOptions { model, members: Some(5), ..Default::default() };
        let made = forecast(&test, options, "1984-02-07").await;
        assert_eq!((made.days.len(), made.inputs.future_weather.members), expected);
    }
}

#[tokio::test]
async fn a_second_source_that_is_stuck_at_zero_hides_no_storm() {
    let ([rain_mm, ..], test) = (fulda_series().await, TestProject::fulda().await);
    test.set(Variable::Precipitation, "1985-09-11", 45.0).await;
    test.set(Variable::Precipitation, "1985-09-12", 55.0).await;
    let alone = forecast(&test, climatology(), "1985-09-13").await;
    put(&test, "radar", Variable::Precipitation, &rain_mm).await;
    put(&test, "radar", Variable::Precipitation, &Series::new(date("1985-05-01"), vec![0.0; 140])).await;
    let stuck = forecast(&test, climatology(), "1985-09-13").await;
    assert!(median_m3s(&stuck, 2) > 0.67 * median_m3s(&alone, 2));
    assert!(stuck.inputs.past_weather.further_rain_sources.is_empty());
}

#[tokio::test]
async fn past_sources_must_exist_and_the_first_may_have_only_rain() {
    let ([rain_mm, temperature_c, flow_m3s], progress) = (fulda_series().await, Progress::default());
    let test = project_with(&rain_mm, &temperature_c, &flow_m3s).await;
    put(&test, "radar", Variable::Precipitation, &rain_mm).await;
    let with =
        |names: [&str; 2]| PipelineOptions { past_sources: names.map(String::from).into(), ..climatology() };
    let error = with(["main", "rdar"]).for_run(&test.project, date(BEFORE_FLOOD), &progress).await.err();
    assert_eq!(error.unwrap().code(), "unknown_past_source");
    let past = forecast(&test, with(["radar", "main"]), BEFORE_FLOOD).await.inputs.past_weather;
    assert_eq!((past.source.unwrap().as_str(), past.has_assumed_temperature), ("radar", false));
}

#[tokio::test]
async fn a_pinned_trigger_follows_the_scale_of_the_model() {
    let test = TestProject::fulda().await;
    let (store, mut rules) = (test.project.store().await.unwrap(), Vec::new());
    let trigger =
        "name = 'a'\ngauges = ['fulda']\nreturn_period_years = 3\nprobability = 0.5\nmax_lead_days = 1";
    let (trigger, mut calibrations) = (toml::from_str(trigger).unwrap(), Vec::new());
    for no_adaptation in [true, false] {
        let (options, progress) = (PipelineOptions { no_adaptation, ..climatology() }, Progress::default());
        let pipeline = options.for_run(&test.project, date(BEFORE_FLOOD), &progress).await.unwrap();
        calibrations.extend(pipeline.calibrate(from_ref(&test.gauge), date(BEFORE_FLOOD)).await.unwrap());
        rules.push(crate::triggers::pin(store, &trigger, Some(&pipeline.model.hash)).await.unwrap());
    }
    assert_ne!(rules[0], rules[1]);
    rules[0].rescale(GAUGE, &calibrations[1]);
    assert_eq!(rules[0], rules[1]);
}

#[tokio::test]
async fn a_little_temperature_does_not_stop_the_forecasts_of_a_long_rain_record() {
    let [rain_mm, temperature_c, _] = fulda_series().await;
    for (source, days) in [
        ("feed", "1986-02-01..1986-03-31"),
        ("new", "1986-03-01..1988-12-31"),
        ("old", "1979-01-01..1981-12-31"),
    ] {
        let test = TestProject::without_series().await;
        put(&test, "main", Variable::Precipitation, &rain_mm).await;
        put(&test, source, Variable::Temperature, &temperature_c.within(&[period(days)])).await;
        put(&test, "feed", Variable::Precipitation, &rain_mm.within(&[period("1986-02-01..1986-03-31")]))
            .await;
        let made = forecast(&test, climatology(), "1986-04-01").await;
        assert_eq!(
            (made.days.len(), made.inputs.past_weather.has_assumed_temperature),
            (15, true),
            "{source}"
        );
    }
}
