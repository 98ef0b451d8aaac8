//! The plots of the scores, and an animation of one forecast beside what happened.

use std::path::Path;

use formats::plots::{Map, Panel, Places, write_animation, write_panels};
use gauges::{Date, Moments, Variable, valid_date};
use weather::{EnsembleRequest, Layout, scores::Score};

use super::{EvaluateWeatherError, forecaster::Forecaster};
use crate::{Output, Result};

const FILES: [&str; 3] = ["weather-scores.png", "weather-ranks.png", "weather-forecast.gif"];
/// The plots show at most this many variables.
const MAX_ROWS: usize = 24;
const MAX_ANIMATED_MEMBERS: usize = 16;

pub struct Plots([Output; 3]);

impl Plots {
    pub fn open(folder: &Path) -> Result<Self> {
        let [scores, ranks, forecast] = FILES.map(|name| Output::file(&folder.join(name)));
        Ok(Self([scores?, ranks?, forecast?]))
    }

    pub fn write(
        mut self,
        title: &str,
        scores: &[Score],
        forecaster: &Forecaster,
        request: &EnsembleRequest,
    ) -> Result<()> {
        let mut fields: Vec<&[Score]> = scores.chunk_by(|a, b| a.field == b.field).collect();
        fields.sort_by_key(|leads| leads[0].field.variable.is_none());
        fields.truncate(MAX_ROWS);
        let places = match &forecaster.domain.layout {
            Layout::Grid(grid) => Places::Cells((0..grid.cells()).map(|cell| grid.bounds(cell)).collect()),
            points @ Layout::Points(_) => Places::Points(points.centres()),
        };
        let frames = frames(
            forecaster,
            &EnsembleRequest {
                members: 0..request.members.len().min(MAX_ANIMATED_MEMBERS),
                ..request.clone()
            },
        )?;
        write_panels(
            &mut self.0[0],
            title,
            4,
            &fields.iter().copied().flat_map(score_panels).collect::<Vec<_>>(),
        )
        .and_then(|()| {
            write_panels(
                &mut self.0[1],
                title,
                3,
                &fields.iter().copied().flat_map(rank_panels).collect::<Vec<_>>(),
            )
        })
        .and_then(|()| write_animation(&mut self.0[2], &places, 3, &frames))
        .map_err(|error| EvaluateWeatherError::PlotsFailed(error.to_string()))?;
        self.0.into_iter().try_for_each(Output::finish)
    }
}

/// The panels of one field, from its score at each lead.
fn score_panels(leads: &[Score]) -> [Panel; 4] {
    let (name, unit) = (&leads[0].field.name, &leads[0].field.unit);
    let curve = |value: &dyn Fn(&Score) -> f64| {
        leads.iter().map(|score| (score.lead_days as f64, value(score))).collect()
    };
    let panel =
        |title: String, curves| Panel { title: format!("{name}: {title}"), x_label: "lead, days", curves };
    let beside = |pick: fn(&weather::scores::Skill) -> f64| {
        vec![
            ("forecast", curve(&|score| pick(&score.forecast))),
            ("climatology", curve(&|score| pick(&score.climatology))),
            ("persistence", curve(&|score| pick(&score.persistence))),
        ]
    };
    [
        panel(format!("RMSE, {unit}"), beside(|skill| skill.rmse)),
        panel(format!("CRPS, {unit}"), beside(|skill| skill.crps)),
        panel("anomaly correlation".into(), beside(|skill| skill.anomaly_correlation)),
        panel("spread/skill".into(), vec![("forecast", curve(&|score| score.spread_skill))]),
    ]
}

/// The rank histograms at the first, a middle and the last lead.
fn rank_panels(leads: &[Score]) -> [Panel; 3] {
    [0, (leads.len() - 1) / 2, leads.len() - 1].map(|index| {
        let Score { field, lead_days, ranks, .. } = &leads[index];
        let bins = ranks.len() as f64;
        let steps = ranks
            .iter()
            .zip(0..)
            .flat_map(|(share, bin)| [bin, bin + 1].map(|edge| (f64::from(edge) / bins, share * bins)));
        let curves = vec![("forecast", steps.collect()), ("calibrated", vec![(0.0, 1.0), (1.0, 1.0)])];
        Panel {
            title: format!("{}: ranks on day {lead_days}", field.name),
            x_label: "share of the members below the truth",
            curves,
        }
    })
}

/// The issue date whose day 2 was wettest, or the first if there is no rain. There must be at least one.
pub fn before_wettest_day(
    Forecaster { archive, domain, .. }: &Forecaster,
    issue_dates: &[Date],
) -> Result<Date> {
    let (mut wettest, rain) = ((0.0, issue_dates[0]), domain.field_of(Variable::Precipitation));
    for (&date, field) in issue_dates.iter().zip(rain.into_iter().cycle()) {
        let mean = Moments::of(
            archive.days.get(valid_date(date, 2))?.into_iter().skip(field).step_by(domain.fields.len()),
        )
        .mean;
        if mean > wettest.0 {
            wettest = (mean, date);
        }
    }
    Ok(wettest.1)
}

/// Maps of rain and of the temperature's anomaly for each lead. A domain without these shows its first fields.
fn frames(forecaster: &Forecaster, request: &EnsembleRequest) -> Result<Vec<(String, Vec<Map>)>> {
    let Forecaster { archive, domain, leads, .. } = forecaster;
    let (weather, count) = (forecaster.weather(request)?, domain.fields.len());
    let width = domain.layout.cells() * count;
    let mut shown: Vec<usize> = (0..count).collect();
    shown.sort_by_key(|&field| (domain.fields[field].variable.is_none(), domain.fields[field].variable));
    shown.truncate(2);

    let mut frames = Vec::new();
    for (index, &lead) in leads.iter().enumerate() {
        let date = valid_date(request.issue_date, lead);
        let members: Vec<&[f32]> = weather.chunks(width).skip(index).step_by(leads.len()).collect();
        let mean = (0..width)
            .map(|value| members.iter().map(|member| member[value]).sum::<f32>() / members.len() as f32)
            .collect();
        let (usual, days) = (
            domain.climatology(date),
            [("one member", members[0].to_vec()), ("mean", mean), ("observed", archive.days.get(date)?)],
        );
        let maps = shown.iter().flat_map(|&field| {
            let (usual, own) = (&usual, &domain.fields[field]);
            let (diverges, limit) =
                (own.variable != Some(Variable::Precipitation), domain.mean_anomaly_std(field));
            let limit = limit * if diverges { 3.0 } else { 6.0 };
            let range = if diverges { format!("±{limit:.1}") } else { format!("0 to {limit:.0}") };
            days.iter().map(move |(what, day)| Map {
                title: format!("{}, {what} ({range} {})", own.name, own.unit),
                values: (field..width)
                    .step_by(count)
                    .map(|value| day[value] - if diverges { usual[value] } else { 0.0 })
                    .collect(),
                limit,
                diverges,
            })
        });
        frames.push((
            format!(
                "Issued {}: day {lead}, {date}. Red is above the season's mean, blue below",
                request.issue_date
            ),
            maps.collect(),
        ));
    }
    Ok(frames)
}
