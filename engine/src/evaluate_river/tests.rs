use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use gauges::{Gauge, Record};
use learn::{Observer, TaskObserver};

use super::*;
use crate::{
    daily_run::daily_run,
    models::ModelKind,
    testing::{GAUGE, TestProject, climatology, date},
};

pub const EARLIER_MODEL: &str = "0123456789abcdef";

/// Keeps the notes and the warnings.
#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Observer for Log {
    fn start_task(&self, _: &'static str, _: usize, _: usize) -> Box<dyn TaskObserver> {
        Box::new(Self::default())
    }
    fn note(&self, text: &str) {
        self.0.lock().unwrap().push(text.into());
    }
    fn warning(&self, text: &str) {
        self.note(&format!("warning: {text}"));
    }
}

impl TaskObserver for Log {
    fn update(&self, _: usize, _: &str) {}
}

impl Log {
    fn count(&self, text: &str) -> usize {
        self.0.lock().unwrap().iter().filter(|line| line.contains(text)).count()
    }
}

/// Stores an evaluation of February 1984 at these gauges, as if the earlier built-in model had made it.
async fn store_earlier(
    project: &Project,
    ids: &[&str],
    name: &str,
    weather: &str,
    suffix: &str,
) -> Evaluation {
    let progress = Progress::default();
    let pipeline = climatology().with_one_source(project, 2, &progress).await.unwrap();
    let evaluation = Evaluation {
        name: name.into(),
        period: Period { from: date("1984-02-01"), to: date("1984-02-20") },
        weather: weather.into(),
        members: 3,
        assimilation: false,
        model: format!("{EARLIER_MODEL}{suffix}"),
        weather_model: None,
        evaluated_at: project.clock.now(),
    };
    let mut gauges = project.gauges(None).await.unwrap();
    gauges.retain(|gauge| ids.contains(&gauge.id.as_str()));
    let scope = Scope { gauges: &gauges, period: evaluation.period, leads: &[1, 7] };
    let id = pipeline.store.begin_evaluation(name).await.unwrap();
    let scored = score(&pipeline, &scope, id, &[], |_| Ok(())).await.unwrap();
    pipeline.store.finish_evaluation(id, &evaluation, &scored.scores).await.unwrap();
    evaluation
}

async fn stored(project: &Project) -> Vec<(EvaluationId, Evaluation, Vec<usize>)> {
    project.store().await.unwrap().evaluations().await.unwrap()
}

#[tokio::test]
async fn the_daily_run_repeats_earlier_evaluations_once_and_survives_one_that_fails() {
    let (mut test, log) = (TestProject::fulda().await, Arc::new(Log::default()));
    test.set_today("1989-01-01");
    let (project, progress) = (&test.project, Progress::new(log.clone()));
    let name = format!("model {EARLIER_MODEL}-basic");
    let old = store_earlier(project, &[GAUGE], &name, "climatology", "-basic").await;
    store_earlier(project, &[GAUGE], "lost", "deleted-service", "").await;
    for _ in 0..4 {
        assert!(daily_run(project, &progress).await.unwrap().forecast.is_ok());
    }
    let model = format!("{}-basic", project.river_model(None).unwrap().hash);
    let all = stored(project).await;
    assert_eq!((all.len(), &all[0].1, &all[2].2), (3, &old, &vec![1, 7]));
    assert_eq!(all[2].1, Evaluation { name: format!("model {model}"), model, ..old });
    assert_eq!([log.count("part 1 of 1"), log.count("warning: the evaluation \"lost\"")], [1, 3]);
}

#[tokio::test]
async fn a_repeat_that_runs_out_of_time_goes_on_in_the_next_call() {
    let (test, log) = (TestProject::fulda().await, Arc::new(Log::default()));
    let (project, progress) = (&test.project, Progress::new(log.clone()));
    let (store, record) = (project.store().await.unwrap(), test.record().await);
    let mut import = store.begin_import().await.unwrap();
    for id in ["twin", "unscored"] {
        let gauge = Gauge { id: id.into(), ..test.gauge.clone() };
        import.put_gauge(&gauge).await.unwrap();
        import.put_series(&Record { gauge, ..record.clone() }).await.unwrap();
    }
    import.finish("test", project.clock.now()).await.unwrap();
    let old = store_earlier(project, &[GAUGE, "twin"], "mine", "climatology", "").await;

    rescore(project, Duration::ZERO, &progress).await.unwrap();
    assert_eq!(stored(project).await[0].1, old);
    rescore(project, Duration::ZERO, &progress).await.unwrap();
    let [(id, new, _)] = &stored(project).await[..] else { panic!("the old evaluation was not replaced") };
    assert_eq!(*new, Evaluation { model: project.river_model(None).unwrap().hash, ..old });
    let scored = store.scored_gauges(*id, Some(1), &mut String::new()).await.unwrap().unwrap();
    let days: Vec<_> = scored.iter().map(|gauge| (gauge.id.as_str(), gauge.scores[0].n_days)).collect();
    assert_eq!(days, [(GAUGE, 20), ("twin", 20)]);
    assert_eq!([log.count("part 1 of 2"), log.count("part 2 of 2")], [1, 1]);
}

#[tokio::test]
async fn a_project_with_its_own_model_repeats_nothing() {
    let test = TestProject::fulda().await;
    let (project, progress) = (&test.project, Progress::default());
    let old = store_earlier(project, &[GAUGE], "mine", "climatology", "").await;
    let own = project.model_path(ModelKind::River);
    std::fs::create_dir_all(own.parent().unwrap()).unwrap();
    std::fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/0.1/models/river.safetensors"),
        own,
    )
    .unwrap();
    rescore(project, Duration::ZERO, &progress).await.unwrap();
    assert_eq!(stored(project).await[0].1, old);
}
