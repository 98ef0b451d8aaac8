//! Each step of the pipeline, on a real river and with the built-in model.

use std::slice::from_ref;

use gauges::{
    Calibration, Cause, Continuation, GaugeForecast, MissingInput, Period, Record, RunKind, Series, Severity,
    Variable, WarmState,
};

use super::{Scope, assemble::GaugeInputs, run::Draws};
use crate::{
    PipelineOptions, Progress, WeatherChoice,
    testing::{GAUGE, TestProject, climatology, date},
};

const BEFORE_FLOOD: &str = "1984-02-07";

async fn calibrate(test: &TestProject, day: &str) -> Calibration {
    let progress = Progress::default();
    let pipeline = climatology().for_run(&test.project, date(day), &progress).await.unwrap();
    pipeline.calibrate(from_ref(&test.gauge), date(day)).await.unwrap().remove(0)
}

async fn prepare(test: &TestProject, options: PipelineOptions, day: &str) -> GaugeInputs {
    let (progress, calibration) = (Progress::default(), calibrate(test, day).await);
    let pipeline = options.for_run(&test.project, date(day), &progress).await.unwrap();
    let mut draws = Draws::new(from_ref(&test.gauge), date(day));
    pipeline.prepare(&test.gauge, &calibration, RunKind::Replay, &mut draws).await.unwrap()
}

pub async fn forecast(test: &TestProject, options: PipelineOptions, day: &str) -> GaugeForecast {
    let progress = Progress::default();
    let pipeline = options.for_run(&test.project, date(day), &progress).await.unwrap();
    pipeline.forecast(from_ref(&test.gauge), date(day), RunKind::Replay).await.unwrap().remove(0)
}

/// Stores a single forecast of steady rain for the morning before the flood.
pub async fn put_forecast(test: &TestProject, days: usize) {
    let (mut record, issue_date) = (Record::new(test.gauge.clone()), date(BEFORE_FLOOD));
    for variable in Variable::WEATHER {
        record.insert_forecast("gfs", issue_date, None, variable, &Series::new(issue_date, vec![3.0; days]));
    }
    test.put(&record).await;
}

#[tokio::test]
async fn a_calibration_is_kept_until_a_day_before_the_issue_date_changes() {
    let test = TestProject::fulda().await;
    let first = calibrate(&test, BEFORE_FLOOD).await;
    assert_eq!(first.record_maxima.len(), 9);
    test.set(Variable::Discharge, "1984-02-08", 420.0).await;
    assert_eq!(calibrate(&test, BEFORE_FLOOD).await, first);
    assert_ne!(calibrate(&test, "1984-02-09").await.record, first.record);
}

#[tokio::test]
async fn loaded_inputs_end_on_the_day_before_the_issue_date() {
    let inputs = prepare(&TestProject::fulda().await, climatology(), BEFORE_FLOOD).await;
    let series = inputs.checked.record.sources.values().flat_map(|source| source.values());
    assert_eq!(series.filter_map(|series| Some(series.period()?.to)).max(), Some(date("1984-02-06")));
}

#[tokio::test]
async fn a_spike_in_the_readings_is_masked() {
    let test = TestProject::fulda().await;
    test.set(Variable::Discharge, "1985-09-10", 1500.0).await;
    let checked = prepare(&test, climatology(), "1985-09-12").await.checked;
    assert_eq!(
        checked.repairs.suspects.iter().map(|suspect| suspect.date).collect::<Vec<_>>(),
        [date("1985-09-10")]
    );
    assert_eq!(checked.record.discharge_m3s().get(date("1985-09-10")), None);
}

#[tokio::test]
async fn a_short_gap_in_the_weather_is_filled_and_a_long_one_is_not() {
    let test = TestProject::fulda().await;
    test.end_record_before("1988-09-10").await;
    let checked = prepare(&test, climatology(), "1988-09-11").await.checked;
    assert_eq!((gauges::guessed_days(&checked.repairs.bridged), checked.missing), (1, None));
    let late = forecast(&test, climatology(), "1988-11-01").await;
    assert_eq!((late.severity, late.days.len()), (Severity::Unknown, 0));
}

#[tokio::test]
async fn a_gauge_falls_back_to_the_next_source_of_members_and_says_why() {
    let test = TestProject::fulda().await;
    put_forecast(&test, 7).await;

    let on_time = prepare(&test, PipelineOptions::default(), BEFORE_FLOOD).await;
    assert_eq!((on_time.source.as_str(), on_time.fallback), ("gfs", None));
    let late = prepare(&test, PipelineOptions::default(), "1984-02-20").await;
    let lack = MissingInput::NoWeatherForecast { source: "gfs".into(), issue_date: date("1984-02-20") };
    assert_eq!(late.fallback, Some(Cause::Fallback { weather: "climatology".into(), age_days: 0, lack }));
}

#[tokio::test]
async fn a_longer_horizon_adds_leads_and_changes_none_of_the_first_seven() {
    let test = TestProject::fulda().await;
    put_forecast(&test, 10).await;
    for options in [climatology(), PipelineOptions::default()] {
        let week =
            forecast(&test, PipelineOptions { horizon_days: Some(7), ..options.clone() }, BEFORE_FLOOD).await;
        let longer = forecast(&test, options, BEFORE_FLOOD).await;
        assert_eq!((week.days.len(), longer.days.len(), longer.severity), (7, 15, week.severity));
        for (short, long) in week.days.iter().zip(&longer.days) {
            assert!((short.flow.quantile_m3s(0.5) / long.flow.quantile_m3s(0.5) - 1.0).abs() < 1e-5);
        }
    }
}

#[tokio::test]
async fn an_outside_forecast_is_continued_only_if_it_covers_the_alert_window() {
    let test = TestProject::fulda().await;
    for (outside_days, days, continued_from) in
        [(6, 6, None), (7, 15, Some(8)), (10, 15, Some(11)), (16, 15, None)]
    {
        put_forecast(&test, outside_days).await;
        let made = forecast(&test, PipelineOptions::default(), BEFORE_FLOOD).await;
        let continuation = continued_from
            .map(|from_lead_days| Continuation { source: "climatology".into(), from_lead_days });
        assert_eq!((made.days.len(), made.inputs.future_weather.continuation), (days, continuation));
        assert_eq!(made.degraded, Vec::from_iter((days < 7).then_some(Cause::ShortForecast { days })));
    }
}

#[tokio::test]
async fn an_outside_ensemble_stays_short_if_there_is_no_earlier_year_to_continue_it() {
    let (test, day) = (TestProject::fulda().await, "1979-12-01");
    let mut record = Record::new(test.gauge.clone());
    for member in 0..12_u8 {
        for variable in Variable::WEATHER {
            let series = Series::new(date(day), vec![member.into(); 9]);
            record.insert_forecast("eps", date(day), Some(member.into()), variable, &series);
        }
    }
    test.put(&record).await;
    let future = prepare(&test, PipelineOptions::default(), day).await.future.unwrap();
    assert_eq!((gauges::known_days(&future.members[0]), future.continuation), (9, None));
}

#[tokio::test]
async fn a_river_in_flood_is_assessed_as_an_alert_and_a_low_river_as_normal() {
    let test = TestProject::fulda().await;
    assert!(forecast(&test, climatology(), "1984-02-09").await.severity.is_alert());
    assert_eq!(forecast(&test, climatology(), "1985-09-12").await.severity, Severity::Normal);
}

#[tokio::test]
async fn a_reforecast_gives_the_flows_of_a_run() {
    let (test, progress) = (TestProject::fulda().await, Progress::default());
    let run = forecast(&test, climatology(), BEFORE_FLOOD).await;
    let pipeline = climatology().with_one_source(&test.project, 5, &progress).await.unwrap();
    let evaluation = pipeline.store.begin_evaluation("test").await.unwrap();
    let period = Period { from: date("1984-02-09"), to: date("1984-02-09") };
    let scope = Scope { gauges: from_ref(&test.gauge), period, leads: &[3] };
    pipeline.reforecast(&scope, &[calibrate(&test, BEFORE_FLOOD).await], evaluation).await.unwrap();
    let made = pipeline.store.reforecasts(evaluation, GAUGE).await.unwrap();
    assert_eq!(made.iter().map(|each| each.issue_date).collect::<Vec<_>>(), [date(BEFORE_FLOOD)]);
    assert!((made[0].day.flow.quantile_m3s(0.5) / run.days[2].flow.quantile_m3s(0.5) - 1.0).abs() < 1e-5);
}

#[tokio::test]
async fn a_live_run_refuses_weather_from_hindsight_and_a_horizon_out_of_range() {
    let (mut test, progress) = (TestProject::without_series().await, Progress::default());
    test.set_today(BEFORE_FLOOD);
    for (options, code) in [
        (PipelineOptions { weather: Some(WeatherChoice::Observed), ..climatology() }, "observed_in_run"),
        (PipelineOptions { weather: Some(WeatherChoice::Simulated), ..climatology() }, "simulated_in_run"),
        (PipelineOptions { horizon_days: Some(16), ..climatology() }, "out_of_range"),
    ] {
        let error = options.for_run(&test.project, date(BEFORE_FLOOD), &progress).await.err().unwrap();
        assert_eq!(error.code(), code);
    }
}

#[tokio::test]
async fn a_kept_warm_state_changes_no_flow_even_after_old_data_is_revised() {
    let (test, progress) = (TestProject::fulda().await, Progress::default());
    let store = test.project.store().await.unwrap();
    let kept = async || store.warm_states(&[GAUGE]).await.unwrap().remove(GAUGE).unwrap();
    let run = async |day: &str| {
        let pipeline = climatology().for_run(&test.project, date(day), &progress).await.unwrap();
        pipeline.forecast(from_ref(&test.gauge), date(day), RunKind::Live).await.unwrap().remove(0).days
    };
    let run_without_state = async |day: &str| {
        let unusable = WarmState { hash: "other".into(), ..kept().await };
        store.put_warm_states(vec![(GAUGE.into(), unusable)]).await.unwrap();
        run(day).await
    };
    run("1984-03-01").await;
    for day in ["1984-03-02", "1984-03-20"] {
        assert_eq!(run(day).await, run_without_state(day).await);
    }
    let (day, before) = ("1984-03-20", run("1984-03-20").await);
    test.set(Variable::Precipitation, "1984-02-01", 30.0).await;
    let revised = run(day).await;
    assert!(revised != before && revised == run_without_state(day).await);

    // The state is really read.
    let state = kept().await;
    store
        .put_warm_states(vec![(GAUGE.into(), WarmState { values: vec![0.0; state.values.len()], ..state })])
        .await
        .unwrap();
    assert_ne!(run(day).await, revised);
}
