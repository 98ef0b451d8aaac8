//! Finds the flow readings and the rain that are probably faults of a sensor or of typing.
//!
//! Nothing is deleted. A suspect value is masked in the record that the models read, and stays in the store.

mod flow;
mod norms;
mod part_day;
mod rain;
mod running_totals;
#[cfg(test)]
mod tests;

use std::fmt;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    norms::{Norms, WaterBalance},
    part_day::{PartDay, TimedReading},
    rain::MIN_SUSPECT_RAIN_MM,
    running_totals::running_totals,
};
use crate::{Date, Period, Record, Variable, add_days, words::significant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// The flow rose more than rain and snowmelt can explain, and no later reading has confirmed that.
    Spike,
    /// The flow fell much faster than this river can fall.
    Drop,
    /// The reading stayed exactly the same for much longer than is usual at this gauge.
    Stuck,
    /// The rain is far beyond the place's climate, and neither another source nor the river confirms it.
    Rain,
}
crate::named!(Fault { Spike => "spike", Drop => "drop", Stuck => "stuck", Rain => "rain" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspect {
    pub date: NaiveDate,
    pub fault: Fault,
    /// In mm for rain, and else in m³/s.
    pub value: f32,
    /// The source of the rain. Null for a flow.
    pub source: Option<String>,
}

impl Suspect {
    pub fn is_flow(&self) -> bool {
        self.fault != Fault::Rain
    }

    /// Whether it is about this variable of this source.
    pub fn concerns(&self, source: &str, variable: Variable) -> bool {
        match &self.source {
            Some(own) => own == source && variable == Variable::Precipitation,
            None => Variable::READINGS.contains(&variable),
        }
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { date, fault, value, .. } = self;
        let (what, unit) = if self.is_flow() { ("reading", "m³/s") } else { ("rain", "mm") };
        let why = match fault {
            Fault::Spike => {
                "the rain does not explain such a rise, which could be a sensor fault or a dam break"
            }
            Fault::Drop => "this river does not fall so fast, so the sensor may have failed",
            Fault::Stuck => "it has not changed for days, so the sensor may be stuck",
            Fault::Rain => "it is far more than this place gets, and nothing confirms it",
        };
        write!(f, "the {what} of {} {unit} on {date} is suspect: {why}", significant(f64::from(*value), 4))
    }
}

/// Those of one day, from a list in order of date.
pub fn on_day(suspects: &[Suspect], date: Date) -> &[Suspect] {
    &suspects
        [suspects.partition_point(|own| own.date < date)..suspects.partition_point(|own| own.date <= date)]
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screening {
    /// In order of date.
    pub suspects: Vec<Suspect>,
    /// The issue dates on which a forecast would have had other suspects, because later readings decided them.
    pub undecided: Vec<Period>,
}

impl Record {
    /// Judges the days before `issue_date`, by what was known on that morning.
    pub fn screening(&self, norms: &Norms, issue_date: Date) -> Screening {
        let known = Period { from: Date::MIN, to: add_days(issue_date, -1) };
        let (mut screening, flow_m3s) = (Screening::default(), self.discharge_m3s());
        rain::screen(self, &flow_m3s, norms, known, &mut screening);
        flow::screen(self, &flow_m3s, norms, known, &mut screening);
        screening.suspects.sort_by_key(|suspect| suspect.date);
        screening
    }

    /// For a gauge's whole record, from which its norms are taken too.
    pub fn suspects(&self) -> Vec<Suspect> {
        self.screening(&Norms::fit(self), Date::MAX).suspects
    }

    /// Masks the suspect values of a whole record, and gives its norms.
    pub fn screen(&mut self) -> Norms {
        let norms = Norms::fit(self);
        self.mask(&self.screening(&norms, Date::MAX).suspects);
        norms
    }

    pub fn mask(&mut self, suspects: &[Suspect]) {
        for (source, variables) in &mut self.sources {
            for (&variable, series) in variables {
                for suspect in suspects.iter().filter(|suspect| suspect.concerns(source, variable)) {
                    series.erase(suspect.date);
                }
            }
        }
    }
}
