//! Serves the scripts, styles and basemap, which are embedded in the binary.

use std::sync::Arc;

use axum::{
    http::header::{CONTENT_ENCODING, CONTENT_TYPE},
    response::IntoResponse,
};

use super::Page;
use crate::{problem::Problem, request::Id};

macro_rules! embedded {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../assets/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embedded![
    "add.js",
    "backtest.js",
    "basemap.js",
    "bulletin.js",
    "desk.js",
    "docs.js",
    "dom.js",
    "dots.js",
    "finder.js",
    "flood-layer.js",
    "gauge-map.js",
    "history.js",
    "icon.svg",
    "map.js",
    "page.js",
    "plots.css",
    "print.css",
    "site.css",
    "subscriptions.js",
    "triggers.js",
    "value-map.js",
    "vendor/leaflet.css",
    "vendor/leaflet.js",
    "vendor/topojson-client.min.js",
    "vendor/uPlot.iife.min.js",
    "vendor/uPlot.min.css",
    "vendor/world_50m.json"
];

pub async fn file(Id(name): Id) -> Page {
    let absent = || Problem::not_found("no_path", "there is no such file");
    if let Some(name) = name.strip_prefix("swagger/") {
        let file =
            utoipa_swagger_ui::serve(name, Arc::default()).map_err(Problem::internal)?.ok_or_else(absent)?;
        let encoding = file.gzpipped.then_some([(CONTENT_ENCODING, "gzip")]);
        return Ok(([(CONTENT_TYPE, file.content_type)], encoding, file.bytes).into_response());
    }
    let (_, text) = FILES.iter().find(|file| file.0 == name).ok_or_else(absent)?;
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/json",
    };
    Ok(([(CONTENT_TYPE, media_type)], *text).into_response())
}
