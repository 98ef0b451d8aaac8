//! What screening found in a record.

use gauges::screening::{Fault, Suspect, WaterBalance};

use crate::{Describe, significant};

impl Describe for Suspect {
    fn describe(&self) -> String {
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
        format!("the {what} of {} {unit} on {date} is suspect: {why}", significant(f64::from(*value), 4))
    }
}

impl Describe for WaterBalance {
    fn describe(&self) -> String {
        format!(
            "its water balance is impossible: {:.0} mm of runoff a year from {:.0} mm of precipitation; check the units and the basin's area",
            self.runoff_mm, self.precipitation_mm
        )
    }
}
