//! Carries an outside forecast on to the horizon, with the emulator or else with climatology.

use gauges::{ALERT_WINDOW_DAYS, Continuation, Date, Member, Record, continue_members, known_days};
use weather::Emulator;

use super::{
    gauge_members::{GaugeMembers, MIN_ENSEMBLE_MEMBERS, climatology_members},
    model_members::{MemberRequest, ModelMembers},
};
use crate::{ErrorKind, Result};

/// The sources of the days after an outside forecast's end.
pub struct LaterWeather {
    pub emulator: Option<Box<Emulator>>,
    pub members: usize,
    pub horizon_days: usize,
}

impl LaterWeather {
    /// Runs the emulator. If it fails, climatology takes its place, because the forecast can do without it.
    pub async fn draw(&self, request: MemberRequest<'_>) -> Result<Option<Box<ModelMembers>>> {
        let Some(emulator) = &self.emulator else { return Ok(None) };
        match (MemberRequest { members: self.members, ..request }).of_emulator(emulator).await {
            Ok(drawn) => Ok(Some(Box::new(drawn))),
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) => {
                let progress = request.loader.progress;
                progress.warn(format_args!("the emulator cannot continue the weather forecast: {error}"));
                Ok(None)
            }
        }
    }

    /// A forecast that ends inside the alert window stays short. Ordinary weather in place of its missing days
    /// would make the river look calmer than is known.
    pub fn continued(
        &self,
        outside: GaugeMembers,
        drawn: Option<&ModelMembers>,
        record: &Record,
        past_source: &str,
        issue_date: Date,
    ) -> GaugeMembers {
        let outside_days = shortest_days(&outside.members);
        if !(ALERT_WINDOW_DAYS..self.horizon_days).contains(&outside_days) {
            return outside;
        }
        let emulated = self.emulator.as_ref().zip(drawn).and_then(|(emulator, drawn)| {
            Some(("emulator", drawn.emulated(emulator, record, past_source, issue_date).ok()?))
        });
        let later = emulated.or_else(|| {
            let past = climatology_members(record, past_source, issue_date, self.members, self.horizon_days);
            Some(("climatology", past.ok()?))
        });
        let Some((source, later)) = later.filter(|(_, later)| shortest_days(later) > outside_days) else {
            return outside;
        };
        // A few members cannot show the spread of the later days, so they are repeated. All are repeated equally
        // often, which leaves the distribution of the earlier days as it is.
        let count = outside.members.len();
        let repeats = if count < MIN_ENSEMBLE_MEMBERS { (later.len() / count).max(1) } else { 1 };
        let mut members: Vec<Member> =
            outside.members.iter().cycle().take(count * repeats).cloned().collect();
        continue_members(&mut members, &later);
        let continuation = Some(Continuation { source: source.into(), from_lead_days: outside_days + 1 });
        GaugeMembers { members, continuation, ..outside }
    }
}

fn shortest_days(members: &[Member]) -> usize {
    members.iter().map(|member| known_days(member)).min().unwrap_or(0)
}
