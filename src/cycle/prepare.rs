//! One gauge's inputs for a run: its record screened and filled, and its days ahead from the best source that has any.

use anyhow::Result;
use gauges::{Calibration, Cause, Date, Gauge, Period, Record, add_days};

use super::{
    Cycle, FutureWeather,
    check::{Bridge, Repairs},
    drawn::Drawn,
    outlook::Future,
};

pub struct Prepared {
    /// No daily value from the issue date on is even read.
    pub record: Record,
    pub repairs: Repairs,
    /// Set if the future weather is not the one that the gauge should have had.
    pub fallback: Option<Cause>,
    /// How many better sources were passed over.
    pub fallbacks: usize,
    /// With the name of its source, or else the reason that there is none.
    pub future: Result<(String, Future), String>,
}

/// A fallback's members are drawn only once a gauge needs them.
pub struct Preparer<'a> {
    cycle: &'a Cycle<'a>,
    gauges: &'a [Gauge],
    bridge: Bridge,
    drawn: Vec<Result<Drawn, String>>,
}

impl<'a> Preparer<'a> {
    pub fn new(cycle: &'a Cycle, gauges: &'a [Gauge], issue_date: Date) -> Self {
        Self { cycle, gauges, bridge: cycle.bridge(issue_date), drawn: Vec::new() }
    }

    pub async fn prepare(&mut self, gauge: &Gauge, calibration: &Calibration) -> Result<Prepared> {
        let (cycle @ Cycle { store, is_weather_chosen, .. }, date) = (self.cycle, self.bridge.issue_date);
        let (issued, mut lacks) = (Period { from: date, to: date }, Vec::new());
        // The first source that the gauge should have had, and why it has not.
        let mut missed: Option<(String, String)> = None;
        let mut outlooks = cycle.outlooks().enumerate().peekable();
        loop {
            let Some((index, outlook)) = outlooks.next() else { unreachable!("the last one returns") };
            let mut record = outlook.record(store, gauge, issued, add_days(date, -1)).await?;
            let (repairs, lack) = self.bridge.repair(store, &mut record, calibration).await?;
            let prepared =
                |record, future, fallback| Prepared { record, repairs, fallback, fallbacks: index, future };
            let (Ok(driver), None) = (&calibration.driver, &lack) else {
                return Ok(prepared(record, Err(lack.unwrap_or_default()), None));
            };
            if self.drawn.len() == index {
                self.drawn.push(match outlook.draw(store, self.gauges, issued, Some(self.bridge)).await {
                    Err(error) if *is_weather_chosen => return Err(error),
                    drawn => drawn.map_err(|error| format!("{error:#}")),
                });
            }
            let (name, drawn) = (outlook.name(), self.drawn[index].as_ref().map_err(Clone::clone));
            match drawn.and_then(|drawn| outlook.future(drawn, &record, &driver.weather_source, date)) {
                Ok(future) => {
                    let is_last_resort =
                        !is_weather_chosen && matches!(outlook.weather, FutureWeather::Climatology);
                    // Today's forecast of the same source is no fallback, even if it is short.
                    let missed = missed.filter(|(source, _)| *source != name || future.age_days > 0);
                    let lack = missed.map(|(_, lack)| lack);
                    let fallback = lack
                        .or(is_last_resort
                            .then(|| "the project has no usable weather forecast or emulator".into()))
                        .map(|lack| Cause::Fallback {
                            weather: name.clone(),
                            age_days: future.age_days,
                            lack,
                        });
                    return Ok(prepared(record, Ok((name, future)), fallback));
                }
                Err(lack) => {
                    // Nobody fetches weather for a gauge without a feed.
                    let is_fetched = name.starts_with(feeds::open_meteo::FORECAST);
                    if missed.is_none() && (!is_fetched || store.has_feed(&gauge.id).await?) {
                        missed = Some((name, lack.clone()));
                    }
                    lacks.push(lack);
                    if outlooks.peek().is_none() {
                        return Ok(prepared(record, Err(lacks.join("; ")), None));
                    }
                }
            }
        }
    }
}
