//! Blends an emulator's members with climatology, by the skill that training measured.
//!
//! No values are averaged. Each member follows the emulator up to some lead, and then takes the weather that an
//! earlier year really had. A *weight* is the share of the members that still follow the emulator.

mod past_years;
mod skill;

use chrono::Datelike;
use gauges::{MIN_CLIMATOLOGY_MEMBERS, Member, Record, Variable, climatology};
use learn::{Result, seeded};
use rand::Rng as _;

pub(crate) use self::{past_years::PastYears, skill::measure_weights};
use crate::{Archive, Emulator, EnsembleRequest};

/// The weights of an emulator whose skill is unknown, from lead 1. Even one gauge's past says something about
/// the next day or two.
const UNMEASURED_WEIGHTS: [f32; 2] = [1.0, 0.5];

impl EnsembleRequest {
    /// For each member, a number from 0 to 1. The member follows the emulator while the weight is above it. All
    /// places share it, so that a member stays one weather map.
    fn switch_weights(&self) -> impl Iterator<Item = f32> {
        let rng = seeded("blend", &[self.seed, self.issue_date.num_days_from_ce() as u64]);
        rng.random_iter().take(self.members.end).skip(self.members.start)
    }

    fn climatology_members(&self) -> usize {
        self.members.end.max(MIN_CLIMATOLOGY_MEMBERS)
    }
}

/// The past weather for the member with this number. `None` if there is too little to stand for a climate.
fn past_of<T>(past: &[T], member: usize) -> Option<&T> {
    (past.len() >= MIN_CLIMATOLOGY_MEMBERS).then(|| &past[member % past.len()])
}

impl Emulator {
    /// The share of the members that follow the emulator in this field and at this lead.
    pub fn weight(&self, field: usize, lead: usize) -> f32 {
        let measured = self.card.blend_weights.as_ref().and_then(|fields| fields.get(field));
        measured.map_or(&UNMEASURED_WEIGHTS[..], Vec::as_slice).get(lead - 1).copied().unwrap_or(0.0)
    }

    /// Blends one gauge's members with the climatology of its weather from `source`.
    pub fn blend(&self, members: &mut [Member], draw: &EnsembleRequest, record: &Record, source: &str) {
        let horizon_days = members.first().map_or(0, Vec::len);
        let past = climatology(record, source, draw.issue_date, draw.climatology_members(), horizon_days);
        let fields = Variable::WEATHER.map(|variable| self.card.domain.field_of(variable));
        for ((member, number), switch) in
            members.iter_mut().zip(draw.members.clone()).zip(draw.switch_weights())
        {
            let Some(past) = past_of(&past, number) else { return };
            for ((day, past_day), lead) in member.iter_mut().zip(past).zip(1..) {
                for (variable, field) in Variable::WEATHER.into_iter().zip(fields) {
                    if past_day.is_known() && field.is_some_and(|field| self.weight(field, lead) <= switch) {
                        *day.get_mut(variable) = past_day.get(variable);
                    }
                }
            }
        }
    }

    /// Does to each cell what [`Self::blend`] does to a gauge. `weather` is `[members, leads, cells, fields]`.
    pub fn blend_cells(
        &self,
        weather: &mut [f32],
        draw: &EnsembleRequest,
        archive: &Archive,
        leads: &[usize],
    ) -> Result<()> {
        let domain = &self.card.domain;
        let past = PastYears::before(draw, archive, domain, leads)?;
        let (width, fields) = (domain.scales.len(), domain.fields.len());
        let members = weather.chunks_mut(leads.len() * width).zip(draw.members.clone());
        for ((member, number), switch) in members.zip(draw.switch_weights()) {
            for (day, (values, &lead)) in member.chunks_mut(width).zip(leads).enumerate() {
                for (cell, values) in values.chunks_mut(fields).enumerate() {
                    let Some(past) = past.member(cell, number) else { continue };
                    for (field, (value, &past)) in values.iter_mut().zip(&past[day * fields..]).enumerate() {
                        if !past.is_nan() && self.weight(field, lead) <= switch {
                            *value = past;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
