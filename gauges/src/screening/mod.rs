//! Finds flow readings and rain that are probably sensor faults or typing errors.
//!
//! Nothing is deleted. A suspect value is masked in the record that the models read, and stays in the store.

mod flow;
mod norms;
mod part_day;
mod rain;
mod running_totals;
#[cfg(test)]
mod tests;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    norms::{Norms, WaterBalance},
    part_day::PartDay,
    rain::MIN_SUSPECT_RAIN_MM,
    running_totals::running_totals,
};
use crate::{Date, Period, Record, Variable, add_days};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspect {
    pub date: NaiveDate,
    pub fault: Fault,
    /// In mm for rain, and in m³/s for a flow.
    pub value: f32,
    /// The source of the rain. Null for a flow.
    pub source: Option<String>,
}

impl Suspect {
    pub fn is_flow(&self) -> bool {
        self.fault != Fault::Rain
    }

    /// Whether the suspect value belongs to this source and variable.
    pub fn concerns(&self, source: &str, variable: Variable) -> bool {
        match &self.source {
            Some(own) => own == source && variable == Variable::Precipitation,
            None => Variable::READINGS.contains(&variable),
        }
    }
}

/// The suspects of one day. The list must be sorted by date.
pub fn on_day(suspects: &[Suspect], date: Date) -> &[Suspect] {
    &suspects
        [suspects.partition_point(|own| own.date < date)..suspects.partition_point(|own| own.date <= date)]
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screening {
    /// In order of date.
    pub suspects: Vec<Suspect>,
    /// The issue dates on which a forecast would have found different suspects, because later readings
    /// decided them.
    pub undecided: Vec<Period>,
}

impl Record {
    /// Screens the days before `issue_date`, using only data from those days.
    pub fn screening(&self, norms: &Norms, issue_date: Date) -> Screening {
        let known = Period { from: Date::MIN, to: add_days(issue_date, -1) };
        let (mut screening, flow_m3s) = (Screening::default(), self.discharge_m3s());
        rain::screen(self, &flow_m3s, norms, known, &mut screening);
        flow::screen(self, &flow_m3s, norms, known, &mut screening);
        screening.suspects.sort_by_key(|suspect| suspect.date);
        screening
    }

    /// Screens the whole record, with norms fitted to that same record.
    pub fn suspects(&self) -> Vec<Suspect> {
        self.screening(&Norms::fit(self), Date::MAX).suspects
    }

    /// Masks the suspect values of a whole record, and returns its norms.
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
