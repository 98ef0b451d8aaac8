//! The caveats that are shown with a backtest.

use gauges::skill::{OBSERVED_WEATHER, SIMULATED_WEATHER};

use super::{Backtest, outcome::MIN_JUDGED_SHARE};

impl Backtest {
    pub fn add_notes(&mut self, is_in_training: bool, is_model_in_use: bool) {
        let (weather, years) = (self.outcome.weather.as_str(), &self.outcome.last.year_table);
        let is_ours = self.trigger.other_models().is_empty();
        let notes = [
            (
                !is_ours,
                "A stage on another model can be judged only on the days whose forecasts the project has kept. Its perfect foresight is that model's own simulation, and live forecasts will warn later and less surely.",
            ),
            (
                is_ours && weather == OBSERVED_WEATHER,
                "These reforecasts knew the weather that really came. Live runs will warn later and less surely.",
            ),
            (
                weather == SIMULATED_WEATHER,
                "These reforecasts had simulated weather forecasts: the weather that really came, with random errors. Live runs can do better or worse.",
            ),
            (
                is_ours && weather != OBSERVED_WEATHER,
                "Live runs with better weather than these reforecasts had will be nearer to the result with perfect foresight, and mostly fire more often.",
            ),
            (
                is_ours && weather != OBSERVED_WEATHER && self.perfect_foresight.is_none(),
                "That result is missing, because no reforecasts with the weather that really came are stored.",
            ),
            (
                weather == "climatology",
                "A forecast from climatology is degraded. It can fire a trigger, but cannot show that it is not met, so the trigger fires again only after a month.",
            ),
            (
                years.iter().any(|year| !year.is_counted && !year.activated_on.is_empty()),
                "The trigger also fired in a year with too few forecasts. How often it fires is estimated from the complete years alone.",
            ),
            (is_in_training, "A model has learned from some of these years, which flatters the result."),
            (
                !is_model_in_use,
                "These reforecasts are of another river model or emulator than the one in use.",
            ),
            (self.truth.is_none(), "There is no record to tell floods by; give dated floods as events."),
            (
                self.truth == Some("events"),
                "Every day that the events do not list counts as having had no flood. Events outside the period or the season are left out.",
            ),
            (
                years.iter().any(|year| {
                    year.is_counted && year.recorded_share.is_some_and(|share| share < MIN_JUDGED_SHARE)
                }),
                "The record has long gaps, in which floods would not be counted; the table of years shows where.",
            ),
        ];
        self.notes = notes.into_iter().filter(|note| note.0).map(|note| note.1.to_owned()).collect();
    }
}
