//! One gauge's weather for a run: its last days bridged, and its coming week from the best source that has one.

use anyhow::Result;
use gauges::{Bridged, Calibration, Date, Filling, Gauge, Period, Record, add_days, guessed_days};

use super::{Bridge, Cycle, FutureWeather, drawn::Drawn, outlook::Future};
use crate::output::counted;

/// A reanalysis is some days late in the ordinary way. Later than this, something has failed.
const USUAL_STAND_IN_DAYS: usize = 10;

pub struct Prepared {
    /// No observation from the issue date on is even read.
    pub record: Record,
    pub bridged: Vec<Bridged>,
    pub degraded: Vec<String>,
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
        let bridge = Bridge { issue_date, max_guessed_days: cycle.settings.max_guessed_days.into() };
        Self { cycle, gauges, bridge, drawn: Vec::new() }
    }

    pub async fn prepare(&mut self, gauge: &Gauge, calibration: &Calibration) -> Result<Prepared> {
        let (Cycle { store, outlook, fallbacks, .. }, date) = (self.cycle, self.bridge.issue_date);
        let (issued, mut lacks, mut missed) = (Period { from: date, to: date }, Vec::new(), None);
        let mut outlooks = [outlook].into_iter().chain(fallbacks.iter().flatten()).enumerate().peekable();
        loop {
            let Some((index, outlook)) = outlooks.next() else { unreachable!("the last one returns") };
            let mut record = outlook.record(store, gauge, issued, add_days(date, -1)).await?;
            let bridged = match &calibration.driver {
                Ok(driver) => self
                    .bridge
                    .over(store, &mut record, &driver.weather_source)
                    .await?
                    .map(|parts| (driver, parts)),
                Err(reason) => Err(reason.clone()),
            };
            let (source, bridged) = match bridged {
                Ok((driver, bridged)) => (&driver.weather_source, bridged),
                Err(reason) => {
                    return Ok(Prepared {
                        fallbacks: index,
                        record,
                        bridged: Vec::new(),
                        degraded: Vec::new(),
                        future: Err(reason),
                    });
                }
            };
            if self.drawn.len() == index {
                self.drawn.push(match outlook.draw(store, self.gauges, issued, Some(self.bridge)).await {
                    Err(error) if fallbacks.is_none() => return Err(error),
                    drawn => drawn.map_err(|error| format!("{error:#}")),
                });
            }
            let future = self.drawn[index]
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|drawn| outlook.future(drawn, &record, source, date));
            let future = match future {
                Ok(future) => future,
                Err(lack) => {
                    // Nobody fetches weather for a gauge without a feed.
                    let is_fetched = outlook.name().starts_with(feeds::open_meteo::FORECAST);
                    if missed.is_none() && (!is_fetched || store.has_feed(&gauge.id).await?) {
                        missed = Some(lack.clone());
                    }
                    lacks.push(lack);
                    if outlooks.peek().is_some() {
                        continue;
                    }
                    return Ok(Prepared {
                        fallbacks: index,
                        record,
                        bridged,
                        degraded: Vec::new(),
                        future: Err(lacks.join("; ")),
                    });
                }
            };
            let mut degraded = bridging_faults(source, &bridged);
            let is_last_resort = fallbacks.is_some() && matches!(outlook.weather, FutureWeather::Climatology);
            if let Some(lack) = missed
                .as_deref()
                .or(is_last_resort.then_some("the project has no usable weather forecast or emulator"))
            {
                let age = if future.age_days > 0 {
                    format!(" that is {} old", counted(future.age_days, "day"))
                } else {
                    String::new()
                };
                degraded.insert(0, format!("it fell back on {} weather{age}: {lack}", outlook.name()));
            }
            return Ok(Prepared {
                fallbacks: index,
                record,
                bridged,
                degraded,
                future: Ok((outlook.name(), future)),
            });
        }
    }
}

fn bridging_faults(source: &str, bridged: &[Bridged]) -> Vec<String> {
    let guessed = Some(guessed_days(bridged)).filter(|&days| days > 0);
    let guessed = guessed.map(|days| {
        format!("the weather of {} is guessed, since no source observed it", counted(days, "recent day"))
    });
    let late =
        bridged.iter().filter(|part| part.by == Filling::Observed && part.dates.len() > USUAL_STAND_IN_DAYS);
    let late =
        late.map(|part| format!("{} stands in for {source} on {} days", part.source, part.dates.len()));
    guessed.into_iter().chain(late).collect()
}
