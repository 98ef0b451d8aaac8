//! Queries for lists and maps: gauges with their forecast and severity in one run.

use gauges::{BoundingBox, Gauge, GaugeForecast, RunKind, Severity, skill::TrackRecord};
use sqlx::{
    Any, Row, SqlSafeStr,
    any::{AnyArguments, AnyRow},
    query,
    query::Query,
};

use crate::{Error, Result, Store, encoding::parse, forecast_rows};

/// The area and the run that a gauge query uses. A gauge that is not in the run is `unknown`.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub bbox: BoundingBox,
    pub run_id: Option<i64>,
    /// If the run is stale, every gauge is `unknown`.
    pub is_stale: bool,
    /// The hash of the run's river model.
    pub model: &'a str,
    /// The alerts of this kind that were open on the run's date also count, so that a gauge stays listed if its data stop during a flood.
    pub alerts: Option<RunKind>,
}

impl View<'_> {
    pub const WORLD: Self =
        Self { bbox: BoundingBox::WORLD, run_id: None, is_stale: false, model: "", alerts: None };

    /// Binds `$1` to `$8` for the fragments of the `sql!` macro. All fragments use the alias `g` for the gauge.
    pub(crate) fn query(self, sql: impl SqlSafeStr) -> Query<'static, Any, AnyArguments> {
        let Self { bbox, run_id, is_stale, model, alerts } = self;
        let boxed = query(sql).bind(bbox.west).bind(bbox.south).bind(bbox.east).bind(bbox.north);
        boxed
            .bind(run_id)
            .bind(model)
            .bind(alerts.map(|kind| kind.into_str()))
            .bind(run_id.filter(|_| !is_stale))
    }
}

macro_rules! sql {
    (in_box) => {
        " g.lat BETWEEN $2 AND $4 AND (g.lon BETWEEN $1 AND $3 OR ($1 > $3 AND (g.lon >= $1 OR g.lon <= $3))) "
    };
    // Test for `normal` first: nearly all gauges are normal, and that test needs only an index.
    (severity) => {
        " CASE WHEN $8 IS NULL THEN 0
          WHEN (SELECT 1 FROM forecasts WHERE run_id = $8 AND severity = 1 AND gauge_id = g.id) = 1 THEN 1
          ELSE COALESCE((SELECT severity FROM forecasts WHERE run_id = $8 AND gauge_id = g.id), 0) END "
    };
    (is_unknown) => {
        " ($8 IS NULL OR g.id IN (SELECT gauge_id FROM forecasts WHERE run_id = $8 AND severity = 0)
          OR ((SELECT COUNT(*) FROM gauges) > (SELECT COUNT(*) FROM forecasts WHERE run_id = $8)
              AND NOT EXISTS (SELECT 1 FROM forecasts WHERE run_id = $8 AND gauge_id = g.id))) "
    };
    (run_date) => {
        " (SELECT issue_date FROM runs WHERE id = $5) "
    };
    // For the alert `a`.
    (is_open_on_run_date) => {
        concat!(" a.kind = $7 AND a.opened_on <=", sql!(run_date), "AND (a.ended_on IS NULL OR a.ended_on >", sql!(run_date), ") ")
    };
    (severity_on_run_date) => {
        concat!(
            " COALESCE((SELECT f.severity FROM runs r JOIN forecasts f ON f.run_id = r.id AND f.gauge_id = a.gauge_id
              WHERE r.kind = $7 AND r.issue_date <=", sql!(run_date), "AND f.severity > 1
              ORDER BY r.issue_date DESC, r.id DESC LIMIT 1), a.severity) "
        )
    };
    // The gauges that alert in the run, and the `unknown` gauges that have an open alert.
    (alerting) => {
        concat!(
            " (SELECT gauge_id, severity, rarity, 0 AS is_unknown FROM forecasts WHERE run_id = $8 AND severity > 1
              UNION ALL SELECT a.gauge_id,", sql!(severity_on_run_date), ", a.rarity, 1 FROM alerts a WHERE", sql!(is_open_on_run_date),
            "AND NOT EXISTS (SELECT 1 FROM forecasts WHERE run_id = $8 AND severity > 1 AND gauge_id = a.gauge_id)
             AND NOT EXISTS (SELECT 1 FROM forecasts WHERE run_id = $8 AND severity = 1 AND gauge_id = a.gauge_id)) AS alerting "
        )
    };
    (alerting_at $least:literal) => {
        concat!(" g.id IN (SELECT gauge_id FROM", sql!(alerting), "WHERE severity >= ", $least, ") ")
    };
    (has_watch) => {
        " g.id IN (SELECT gauge_id FROM forecasts WHERE run_id = $8 AND has_watch = 1) "
    };
    // A deterministic sample of one gauge in `$9`, spread evenly over the map. Zero gives no gauge.
    (sampled) => {
        " CAST(g.lon * 99991 + g.lat * 77773 AS BIGINT) % NULLIF($9, 0) = 0 "
    };
    (open_alert $column:expr) => {
        concat!(" (SELECT ", $column, " FROM alerts a WHERE a.gauge_id = g.id AND", sql!(is_open_on_run_date), "LIMIT 1) ")
    };
    (found_columns) => {
        concat!(
            " g.id, g.name, g.lat, g.lon, g.area_km2, g.station,
            (SELECT body FROM forecasts WHERE run_id = $5 AND gauge_id = g.id),
            (SELECT days FROM forecasts WHERE run_id = $5 AND gauge_id = g.id),
            (SELECT track_record FROM confidences WHERE gauge_id = g.id AND model = $6),",
            sql!(open_alert "a.id"), ",", sql!(open_alert sql!(severity_on_run_date))
        )
    };
}
pub(crate) use sql;

pub struct GaugeFilter<'a> {
    /// Words that are part of the id or name. Case, accents and punctuation are ignored.
    pub text: &'a str,
    pub min_severity: Severity,
    pub only_unknown: bool,
    pub only_watches: bool,
    /// Only ids after this one.
    pub after: &'a str,
    /// Samples about one gauge in this many.
    pub one_in: usize,
    pub limit: usize,
}

impl GaugeFilter<'_> {
    pub fn first(limit: usize) -> Self {
        Self {
            text: "",
            min_severity: Severity::Unknown,
            only_unknown: false,
            only_watches: false,
            after: "",
            one_in: 1,
            limit,
        }
    }
}

pub struct FoundGauge {
    /// The gauge, without its attributes and water year.
    pub gauge: Gauge,
    pub forecast: Option<GaugeForecast>,
    pub track_record: TrackRecord,
    /// The id and the severity of the alert that spans the run's date.
    pub alert: Option<(String, Severity)>,
}

/// Decodes a row that starts with `found_columns`.
pub(crate) fn found_gauge(row: &AnyRow) -> Result<FoundGauge> {
    let text = |column| row.try_get::<Option<String>, usize>(column);
    let forecast = text(6)?.zip(row.try_get::<Option<Vec<u8>>, _>(7)?);
    Ok(FoundGauge {
        gauge: Gauge {
            id: row.try_get(0)?,
            name: row.try_get(1)?,
            lat: row.try_get(2)?,
            lon: row.try_get(3)?,
            area_km2: row.try_get(4)?,
            station: parse(&row.try_get::<String, _>(5)?)?,
            ..Gauge::default()
        },
        forecast: forecast.map(|(body, days)| forecast_rows::decode(&body, &days)).transpose()?,
        track_record: text(8)?.as_deref().map(parse).transpose()?.unwrap_or_default(),
        alert: text(9)?
            .zip(row.try_get::<Option<i64>, _>(10)?.map(|severity| Severity::ALL[severity as usize])),
    })
}

/// A gauge on a map.
pub struct MapMarker {
    pub id: String,
    pub name: String,
    pub lon: f64,
    pub lat: f64,
    pub severity: Severity,
    /// The severity of the gauge's open alert if the gauge is `unknown` and has one, and otherwise `unknown`.
    pub held_severity: Severity,
    pub has_watch: bool,
}

impl Store {
    pub async fn find_gauge(&self, view: View<'_>, id: &str) -> Result<Option<FoundGauge>> {
        let row =
            view.query(concat!("SELECT", sql!(found_columns), "FROM gauges g WHERE g.id = $9")).bind(id);
        row.fetch_optional(&self.pool).await?.as_ref().map(found_gauge).transpose()
    }

    /// The matching gauges, sorted by id.
    pub async fn find_gauges(&self, view: View<'_>, filter: &GaugeFilter<'_>) -> Result<Vec<FoundGauge>> {
        let rows = view.query(concat!(
            "SELECT",
            sql!(found_columns),
            "FROM gauges g WHERE g.id IN (SELECT g.id FROM gauges g WHERE",
            sql!(in_box),
            "AND ($9 = 1 OR",
            sql!(sampled),
            ") AND g.id > $10 AND ($11 = '%%' OR g.search_text LIKE $11 ESCAPE '!' OR ($16 <> '%%'
               AND g.search_text LIKE $16 AND g.search_text LIKE $17 AND g.search_text LIKE $18 AND g.search_text LIKE $19))
             AND ($12 = 0 OR",
            sql!(alerting_at "$12"),
            "OR ($12 = 1 AND",
            sql!(severity),
            "= 1)) AND ($14 = 0 OR",
            sql!(is_unknown),
            ") AND ($15 = 0 OR",
            sql!(has_watch),
            ") ORDER BY g.id LIMIT $13) ORDER BY g.id"
        ));
        let mut words = gauges::search::words(filter.text);
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        // The four longest words are enough to find a name. They have no punctuation, so nothing needs escaping.
        let pattern = |index: usize| format!("%{}%", words.get(index).map_or("", String::as_str));
        let literal = filter.text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let rows = rows.bind(filter.one_in as i64).bind(filter.after).bind(format!("%{literal}%"));
        let rows = rows
            .bind(filter.min_severity as i64)
            .bind(filter.limit as i64)
            .bind(i64::from(filter.only_unknown))
            .bind(i64::from(filter.only_watches));
        let rows = (0..4).fold(rows, |rows, index| rows.bind(pattern(index)));
        rows.fetch_all(&self.pool).await?.iter().map(found_gauge).collect()
    }

    /// Every gauge with an alert or a watch, and a sample of about one in `one_in` of the others. Zero gives no others.
    pub async fn dots(&self, view: View<'_>, one_in: usize) -> Result<Vec<MapMarker>> {
        let rows = view.query(concat!(
            "SELECT g.id, g.name, g.lon, g.lat,",
            sql!(severity),
            ", CASE WHEN",
            sql!(is_unknown),
            "THEN COALESCE(",
            sql!(open_alert sql!(severity_on_run_date)),
            ", 0) ELSE 0 END,
             CAST(CASE WHEN",
            sql!(has_watch),
            "THEN 1 ELSE 0 END AS BIGINT)
             FROM gauges g WHERE",
            sql!(in_box),
            "AND (",
            sql!(sampled),
            "OR",
            sql!(alerting_at "2"),
            "OR",
            sql!(has_watch),
            ") ORDER BY g.id"
        ));
        let dot = |row: &AnyRow| {
            let severity =
                |column| Ok::<_, Error>(Severity::ALL[row.try_get::<i64, usize>(column)? as usize]);
            Ok(MapMarker {
                id: row.try_get(0)?,
                name: row.try_get(1)?,
                lon: row.try_get(2)?,
                lat: row.try_get(3)?,
                severity: severity(4)?,
                held_severity: severity(5)?,
                has_watch: row.try_get::<i64, _>(6)? == 1,
            })
        };
        rows.bind(one_in as i64).fetch_all(&self.pool).await?.iter().map(dot).collect()
    }

    pub async fn count_gauges(&self, view: View<'_>) -> Result<usize> {
        let count = view.query(concat!("SELECT COUNT(*) FROM gauges g WHERE", sql!(in_box)));
        Ok(count.fetch_one(&self.pool).await?.try_get::<i64, _>(0)? as usize)
    }

    /// Counts the `unknown` gauges in the bounding box. With `gauge_id`, only that gauge is considered.
    pub async fn count_unknown(&self, view: View<'_>, gauge_id: Option<&str>) -> Result<usize> {
        let count = view.query(concat!(
            "SELECT COUNT(*) FROM gauges g WHERE",
            sql!(in_box),
            "AND ($9 IS NULL OR g.id = $9) AND",
            sql!(is_unknown)
        ));
        // Do not cache the statement, because a plan made for one bounding box may be slow for another.
        Ok(count.persistent(false).bind(gauge_id).fetch_one(&self.pool).await?.try_get::<i64, _>(0)? as usize)
    }

    /// The bounding box of all gauges.
    pub async fn extent(&self) -> Result<Option<BoundingBox>> {
        let edges =
            sqlx::query_as("SELECT MIN(lon), MIN(lat), MAX(lon), MAX(lat) FROM gauges HAVING COUNT(*) > 0");
        let edges: Option<(f64, f64, f64, f64)> = edges.fetch_optional(&self.pool).await?;
        Ok(edges.map(|(west, south, east, north)| BoundingBox { west, south, east, north }))
    }
}
