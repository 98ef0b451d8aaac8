//! The API routes, with one module for each resource.

mod alert;
mod backtest;
mod bulletin;
mod cap;
mod desk;
mod export;
mod flood_map;
mod forecast;
mod gauge;
mod health;
mod job;
pub mod metrics;
mod observations;
pub mod ogc;
mod skill;
mod subscription;

use utoipa_axum::{router::OpenApiRouter, routes};

pub use self::{backtest::BacktestFormat, export::Format};
use crate::Service;

pub fn all() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(gauge::list_gauges))
        .routes(routes!(gauge::get_gauge))
        .routes(routes!(forecast::get_forecast))
        .routes(routes!(flood_map::get_flood_map))
        .routes(routes!(flood_map::get_people))
        .routes(routes!(observations::get_observations))
        .routes(routes!(skill::get_skill))
        .routes(routes!(alert::list_alerts))
        .routes(routes!(alert::get_alert))
        .routes(routes!(cap::get_cap))
        .routes(routes!(cap::get_feed))
        .routes(routes!(bulletin::get_bulletin))
        .routes(routes!(desk::get_desk))
        .routes(routes!(desk::act, desk::list_actions))
        .routes(routes!(job::submit_job, job::list_jobs))
        .routes(routes!(job::get_job))
        .routes(routes!(job::cancel_job))
        .routes(routes!(backtest::backtest))
        .routes(routes!(subscription::subscribe, subscription::list_subscriptions))
        .routes(routes!(subscription::get_subscription, subscription::delete_subscription))
        .routes(routes!(subscription::send_test))
        .routes(routes!(subscription::replace_secret))
        .routes(routes!(subscription::list_deliveries))
        .routes(routes!(subscription::retry))
        .routes(routes!(backtest::backtest_subscription))
        .routes(routes!(export::export_forecast))
        .routes(routes!(export::export_series))
        .routes(routes!(export::export_scores))
        .routes(routes!(ogc::conformance))
        .routes(routes!(ogc::collections))
        .routes(routes!(ogc::collection))
        .routes(routes!(ogc::gauge_items))
        .routes(routes!(ogc::gauge_item))
        .routes(routes!(ogc::alert_items))
        .routes(routes!(ogc::alert_item))
        .routes(routes!(health::health))
        .routes(routes!(health::readiness))
        .routes(routes!(metrics::metrics))
}
