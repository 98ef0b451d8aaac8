//! The daily run, from new files to sent notifications.

use std::time::Duration;

use learn::Progress;

use crate::{
    ErrorKind, IssuedRun, Project, Result,
    deliveries::{DeliveryReport, deliver},
    desk::wait_for_holds,
    evaluate_river::rescore,
    fetch::{FetchReport, fetch_archives, fetch_for_today, is_incomplete},
    flood_maps,
    forecast::{ForecastOptions, forecast},
    inbox::{InboxReport, import_inbox},
    track_record::{self, DAILY_BUDGET},
};

pub struct DailyReport {
    pub inbox: InboxReport,
    /// `None` if no gauge has a feed, or if the fetch could not start.
    pub fetch: Option<FetchReport>,
    pub forecast: Result<IssuedRun>,
    pub delivery: Result<DeliveryReport>,
}

/// Each step runs even if the step before it failed. The forecast then says what it had to do without, and a run
/// that could judge no gauge is news for the subscribers too.
pub async fn daily_run(project: &Project, progress: &Progress) -> Result<DailyReport> {
    let lock = project.lock(store::Task::Cycle, progress).await?;
    let inbox = import_inbox(project, progress).await;
    progress.check()?;
    let fetch = fetch_for_today(project, progress).await;
    progress.check()?;
    let forecast = forecast(project, &ForecastOptions::default(), progress).await;
    drop(lock);
    progress.check()?;
    let delivery = deliver(project, progress).await;
    let delivery = wait_for_holds(project, progress).await.and(delivery);
    progress.check()?;
    if forecast.is_ok() && delivery.is_ok() {
        update_scores(project, progress).await;
    }
    Ok(DailyReport { inbox, fetch, forecast, delivery })
}

/// The warnings are out by now, so nothing that happens here fails the run.
async fn update_scores(project: &Project, progress: &Progress) {
    let update = async {
        // After an incomplete fetch, a server soon repeats the run, and that must not wait long.
        let budget = if is_incomplete(project).await? { Duration::ZERO } else { DAILY_BUDGET };
        let lock = project.lock(store::Task::Cycle, progress).await?;
        if project.store().await?.has_feeds().await? {
            fetch_archives(project, progress).await?;
        }
        track_record::update(project, |_| true, Some(budget), progress).await?;
        drop(lock);
        flood_maps::fetch_missing(project, |_| true, budget, progress).await?;
        rescore(project, budget, progress).await?;
        crate::scores::derive_tables(project.store().await?).await
    };
    if let Err(error) = update.await
        && error.kind() != ErrorKind::Cancelled
    {
        progress.warn(format_args!("the scores could not be updated: {error}"));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, OnceLock};

    use learn::{Observer, TaskObserver};

    use super::*;
    use crate::testing::TestProject;

    /// Cancels the work when the task with this label starts.
    struct CancelAt(&'static str, OnceLock<Progress>);
    struct Silent;

    impl Observer for CancelAt {
        fn start_task(&self, label: &'static str, _: usize, _: usize) -> Box<dyn TaskObserver> {
            if label == self.0 {
                self.1.get().unwrap().cancel();
            }
            Box::new(Silent)
        }
        fn note(&self, _: &str) {}
        fn warning(&self, _: &str) {}
    }

    impl TaskObserver for Silent {
        fn update(&self, _: usize, _: &str) {}
    }

    #[tokio::test]
    async fn the_forecast_uses_the_file_in_the_inbox() {
        let mut test = TestProject::fulda().await;
        test.set_today("1989-01-01");
        test.set(gauges::Variable::Discharge, "1988-12-31", 1.0).await;
        let file = test.fill_inbox();
        let report = daily_run(&test.project, &Progress::default()).await.unwrap();
        assert_eq!((report.inbox.counts.values_changed, file.exists()), (1, false));
        assert_eq!(report.forecast.unwrap().forecasts[0].inputs.reading.unwrap().discharge_m3s, 30.5);
    }

    #[tokio::test]
    async fn a_run_that_is_cancelled_at_once_leaves_the_inbox_as_it_was() {
        let (test, progress) = (TestProject::without_series().await, Progress::default());
        let file = test.fill_inbox();
        progress.cancel();
        assert_eq!(daily_run(&test.project, &progress).await.err().unwrap().kind(), ErrorKind::Cancelled);
        assert!(file.exists() && test.record().await.sources.is_empty());
    }

    #[tokio::test]
    async fn a_cancelled_forecast_stores_no_run() {
        let mut test = TestProject::fulda().await;
        test.set_today("1989-01-01");
        let observer = Arc::new(CancelAt("forecasting", OnceLock::new()));
        let progress = observer.1.get_or_init(|| Progress::new(observer.clone()));
        assert_eq!(daily_run(&test.project, progress).await.err().unwrap().kind(), ErrorKind::Cancelled);
        assert_eq!(test.project.store().await.unwrap().run(None, None).await.unwrap(), None);
    }
}
