//! `floodcast add`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::{
    Project,
    add::{self, AddOptions, AddPlan, Place},
    fetch::FetchCost,
    track_record::archived_scores,
};
use formats::plain_text;
use gauges::{DayStart, Gauge, POSSIBLE_AREA_KM2, skill::WarningSummary};
use wording::{counted, few_floods, scored_weather};

use super::{
    Context, evaluate_river::warnings::print_rates, options::number_in, run::print_fetch,
    status::print_readiness,
};
use crate::output::say;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Add {
    /// A station like `usgs:01031500`, `ea:GUID` or `hubeau:J421191001`, a gauge of the project, or an id for a new place
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Add every gauge of the project that has no feeds yet
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// The gauge's latitude. This and the options below override what the service or the project says
    #[arg(long, requires = "lon", value_parser = number_in(-90.0, 90.0))]
    lat: Option<f64>,
    /// The gauge's longitude
    #[arg(long, requires = "lat", value_parser = number_in(-180.000_001, 180.0))]
    lon: Option<f64>,
    /// The basin's area [default: the area of its polygon]
    #[arg(long, value_name = "AREA", value_parser = number_in(*POSSIBLE_AREA_KM2.start(), *POSSIBLE_AREA_KM2.end()))]
    area_km2: Option<f64>,
    /// The basin's polygon, as Shapefile, GeoPackage or GeoJSON [default: it is drawn as by `floodcast basin`]
    #[arg(long, value_name = "FILE")]
    basin: Option<PathBuf>,
    /// The gauge's name
    #[arg(long, value_parser = plain_text)]
    name: Option<String>,
    /// The id that a station gets in the project [default: the station's code]
    #[arg(long, value_parser = plain_text)]
    id: Option<String>,
    /// The hour at which the days of the flow record start, counted from 00 UTC: 5 for midnight in New York, -6 in Dhaka [default: the agency's day, or else midnight by the sun]
    #[arg(long, value_name = "HOUR", value_parser = clap::value_parser!(i8).range(-12..=12))]
    day_start_utc: Option<i8>,
    /// Draw the basin, show how many requests its weather would cost, and add nothing
    #[arg(long)]
    dry_run: bool,
}

impl Add {
    pub async fn run(self, context @ Context { project, progress, .. }: &Context) -> Result<()> {
        let Self { ids, all, lat, lon, area_km2, basin, name, id, day_start_utc, dry_run } = self;
        let day_start = day_start_utc.map(DayStart::at_utc_hour);
        let place = Place {
            position: lon.zip(lat).map(Into::into),
            area_km2,
            basin,
            outline: None,
            name,
            id,
            day_start,
        };
        let plan = add::plan(project, &AddOptions { ids, all, place }, progress).await?;
        print_plan(&plan, project.settings.feeds.history_years);
        if dry_run {
            return Ok(());
        }
        let gauges: Vec<Gauge> = plan.gauges.iter().map(|planned| planned.gauge.clone()).collect();
        let report = add::add(project, plan, progress).await?;
        print_fetch(&report);
        print_track_records(project, &gauges).await?;
        print_readiness(context, &gauges).await?;
        Ok(report.check_complete()?)
    }
}

fn print_plan(plan: &AddPlan, history_years: impl std::fmt::Display) {
    for planned in &plan.gauges {
        let (Gauge { id, name, lat, lon, area_km2, .. }, points) =
            (&planned.gauge, planned.feed.points.len());
        say!(
            "{id}: {name}, {lat:.4}° N {lon:.4}° E, {area_km2:.1} km², weather at {}, for days from {}",
            counted(points, "point"),
            planned.feed.day_start()
        );
    }
    let FetchCost { history_calls, archive_calls, daily_calls, cpc_gb } = plan.cost;
    say!(
        "Open-Meteo counts {history_calls:.0} calls for {history_years} years of history, about {archive_calls:.0} for archived forecasts and GloFAS, and then {daily_calls:.0} a day. Its free tier allows 10,000 a day, for non-commercial use only."
    );
    if let Some(gb) = cpc_gb {
        say!(
            "CPC's rain gauge analysis is a download of about {gb:.1} GB. The project keeps it for later gauges."
        );
    }
}

async fn print_track_records(project: &Project, gauges: &[Gauge]) -> Result<()> {
    let (mut rows, mut method) = (Vec::new(), None);
    for gauge in gauges {
        let Some((evaluation, scores)) = archived_scores(project, gauge).await? else { continue };
        let summary = WarningSummary::of(scores.iter().filter_map(|score| score.warnings.as_ref()));
        rows.extend(summary.map(|summary| (gauge.id.clone(), summary.forecast)));
        method = Some(evaluation);
    }
    let Some(evaluation) = method else { return Ok(()) };
    let method = format!("{}, with {}", evaluation.period, scored_weather(&evaluation.weather));
    if rows.is_empty() {
        say!(
            "Reforecasts are stored for {method}. You can backtest triggers on them. Scores of floods need a flow record."
        );
        return Ok(());
    }
    say!("Floods warned of in time in {method}");
    let most_floods = rows.iter().map(|(_, rates)| rates.floods).max().unwrap_or(0);
    print_rates("gauge", rows.into_iter());
    if let Some(caveat) = few_floods(most_floods) {
        say!("{caveat}");
    }
    say!("");
    Ok(())
}
