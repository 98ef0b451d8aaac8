//! News of a gauge's watch. Its beginning is sent at once. Its end is sent only when it has lasted, so that a chance
//! near the watch probability does not cause a stream of messages.

use gauges::{Date, GaugeForecast, Severity, days_between, valid_date};
use serde::{Deserialize, Serialize};

use super::{GaugeSnapshot, News, NewsKind};
use crate::{REOPEN_DAYS, watch_peak};

/// A watch that the subscriber has been told of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct WatchState {
    /// The last day that the watch was about.
    last_date: Date,
    /// The date since which every forecast has shown that the watch is over.
    over_since: Option<Date>,
}

impl WatchState {
    pub fn forget_after(&mut self, date: Date) {
        self.over_since.take_if(|since| *since > date);
        self.last_date = self.last_date.min(valid_date(date, gauges::MAX_HORIZON_DAYS));
    }

    /// Until the days of the watch have passed, only a forecast that covers them with good inputs can end it.
    fn is_over_in(&self, forecast: &GaugeForecast, date: Date) -> bool {
        let covers_it = valid_date(date, forecast.days.len()) >= self.last_date;
        forecast.severity == Severity::Normal
            && (date > self.last_date || covers_it && forecast.degraded.is_empty())
    }
}

impl super::SubscriberState {
    /// Call it after [`Self::of_gauge`]: an alert that the subscriber knows of replaces the watch without a message.
    pub fn of_watch(&mut self, snapshot: &GaugeSnapshot, date: Date) -> Option<News> {
        let GaugeSnapshot { gauge, forecast, .. } = snapshot;
        let news = |kind, about| News { gauges: vec![about], ..News::new(kind) };
        if self.gauges.get(&gauge.id).is_some_and(super::of_gauge::GaugeState::has_alert) {
            self.watches.remove(&gauge.id);
            return None;
        }
        if let Some(watch) = forecast.watch {
            let state = WatchState { last_date: watch.last_date, over_since: None };
            let about = snapshot.news_of_peak(date, watch_peak(forecast, date));
            return self
                .watches
                .insert(gauge.id.clone(), state)
                .is_none()
                .then(|| news(NewsKind::WatchBegan, about));
        }
        let state = self.watches.get_mut(&gauge.id)?;
        state.over_since = state.is_over_in(forecast, date).then(|| state.over_since.unwrap_or(date));
        (days_between(state.over_since?, date) >= REOPEN_DAYS).then(|| {
            self.watches.remove(&gauge.id);
            news(NewsKind::WatchEnded, snapshot.news(date))
        })
    }
}

#[cfg(test)]
mod tests {
    use gauges::{Cause, Station};

    use super::*;
    use crate::{
        news::{
            SubscriberState,
            of_gauge::tests::{run_on, snapshot_of},
        },
        severity::tests::RunInputs,
    };

    /// One forecast a day: `.` is quiet, `w` has a watch, `A` alerts, `?` is unknown and `d` is quiet but degraded.
    fn news_for(letters: &str) -> Vec<String> {
        let (mut state, mut lines) = (SubscriberState::default(), Vec::new());
        for (letter, day) in letters.chars().zip(0..) {
            let inputs = match letter {
                'w' => RunInputs::complete(70.0, 5.0),
                'A' => RunInputs::complete(90.0, 5.0),
                '?' => RunInputs { lead_days: 0, ..RunInputs::complete(0.0, 5.0) },
                _ => RunInputs::complete(10.0, 5.0),
            };
            let (mut forecast, _) = inputs.assessed(day, &[], &Station::default());
            forecast.degraded.extend((letter == 'd').then_some(Cause::GuessedWeather { days: 1 }));
            let (snapshot, run) = (snapshot_of(forecast), run_on(day));
            state.of_gauge(&snapshot, &run, Severity::Warning);
            let news = state.of_watch(&snapshot, run.issue_date);
            lines.extend(news.map(|news| format!("{day} {}", news.kind.into_str())));
            assert_eq!(state.of_watch(&snapshot, run.issue_date), None, "a repeated run is no news");
        }
        lines
    }

    #[test]
    fn a_watch_that_comes_and_goes_is_reported_once() {
        assert_eq!(news_for(".w.w..w...."), ["1 watch.began", "9 watch.ended"]);
    }

    #[test]
    fn a_watch_that_becomes_an_alert_has_no_end() {
        assert_eq!(news_for("wAwA....."), ["0 watch.began"]);
    }

    #[test]
    fn missing_or_degraded_forecasts_do_not_end_a_watch() {
        assert_eq!(news_for("w..???????..."), ["0 watch.began", "12 watch.ended"]);
        assert_eq!(news_for("wdddddddddd"), ["0 watch.began", "9 watch.ended"]);
    }
}
