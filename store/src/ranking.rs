//! Lists of a run's gauges with the worst first, and their details.

use std::collections::HashMap;

use alerts::Alert;
use gauges::{Date, Severity};
use sqlx::{AssertSqlSafe, Row, any::AnyRow};

use crate::{
    FoundGauge, Result, Transaction, View,
    encoding::parse,
    overview::{found_gauge, sql},
};

const IDS_PER_QUERY: usize = 500;

#[derive(Clone, Copy)]
pub enum Ranked {
    /// Those at `unknown` gauges too.
    Alerts,
    Watches,
    /// In order of id.
    Unknown,
    /// The gauges whose forecast left out a suspect value. Those that are not `normal` come first.
    Suspects,
    /// The gauges whose forecast had worse data than usual, in order of id.
    Degraded,
}

pub struct RankedGauge {
    pub id: String,
    /// Longitude and latitude.
    pub position: [f64; 2],
}

macro_rules! ranked {
    ($from:expr, $condition:expr, $order:literal) => {
        concat!(
            "SELECT g.id, g.lon, g.lat FROM ",
            $from,
            " WHERE",
            sql!(in_box),
            "AND ",
            $condition,
            " ORDER BY ",
            $order,
            " LIMIT $9"
        )
    };
}

fn ranked_gauge(row: &AnyRow) -> Result<RankedGauge> {
    Ok(RankedGauge { id: row.try_get(0)?, position: [row.try_get(1)?, row.try_get(2)?] })
}

impl Transaction {
    pub async fn ranked(&mut self, view: View<'_>, list: Ranked, limit: usize) -> Result<Vec<RankedGauge>> {
        let sql = match list {
            Ranked::Alerts => ranked!(
                concat!(sql!(alerting), "CROSS JOIN gauges g"),
                "g.id = gauge_id",
                "severity DESC, rarity DESC, g.id"
            ),
            Ranked::Watches => ranked!(
                "forecasts CROSS JOIN gauges g",
                "g.id = gauge_id AND run_id = $8 AND has_watch = 1",
                "rarity DESC, g.id"
            ),
            Ranked::Degraded => ranked!(
                "forecasts CROSS JOIN gauges g",
                "g.id = gauge_id AND run_id = $8 AND is_degraded = 1",
                "gauge_id"
            ),
            Ranked::Unknown => ranked!("gauges g", sql!(is_unknown), "g.id"),
            Ranked::Suspects => ranked!(
                "forecasts CROSS JOIN gauges g",
                "g.id = gauge_id AND run_id = $5 AND has_suspect = 1",
                "severity = 1, severity DESC, g.id"
            ),
        };
        let rows = view.query(sql).bind(limit.min(i64::MAX as usize) as i64);
        rows.fetch_all(self.connection()).await?.iter().map(ranked_gauge).collect()
    }

    /// The number of alerts anywhere, by their severity and by whether their gauge is `unknown`.
    pub async fn count_alerts(&mut self, view: View<'_>) -> Result<Vec<(Severity, bool, usize)>> {
        let rows = view.query(concat!(
            "SELECT severity, CAST(is_unknown AS BIGINT), COUNT(*) FROM",
            sql!(alerting),
            "GROUP BY severity, is_unknown"
        ));
        let count = |row: &AnyRow| {
            let number = |column| row.try_get::<i64, usize>(column).map(|number| number as usize);
            Ok((Severity::ALL[number(0)?], number(1)? == 1, number(2)?))
        };
        rows.fetch_all(self.connection()).await?.iter().map(count).collect()
    }

    /// The number of watches anywhere.
    pub async fn count_watches(&mut self, view: View<'_>) -> Result<usize> {
        let count = view.query("SELECT COUNT(*) FROM forecasts WHERE run_id = $8 AND has_watch = 1");
        Ok(count.fetch_one(self.connection()).await?.try_get::<i64, _>(0)? as usize)
    }

    /// The alerts that were open on a date or ended on it. Each has its gauge's position, and its rarity in the run.
    pub async fn alerts_during(&mut self, view: View<'_>, date: Date) -> Result<Vec<(Alert, [f64; 2], i64)>> {
        let rows = view.query(concat!(
            "SELECT a.body, g.lon, g.lat,
             COALESCE((SELECT rarity FROM forecasts WHERE run_id = $8 AND severity > 1 AND gauge_id = g.id), a.rarity)
             FROM alerts a CROSS JOIN gauges g WHERE g.id = a.gauge_id AND",
            sql!(in_box),
            "AND a.kind = $7 AND a.opened_on <= $9 AND (a.ended_on IS NULL OR a.ended_on >= $9)"
        ));
        let alert = |row: &AnyRow| {
            Ok((parse(&row.try_get::<String, _>(0)?)?, [row.try_get(1)?, row.try_get(2)?], row.try_get(3)?))
        };
        rows.bind(date.to_string()).fetch_all(self.connection()).await?.iter().map(alert).collect()
    }

    /// In the order of `ids`. A gauge that does not exist is left out.
    pub async fn gauges_by_id(&mut self, view: View<'_>, ids: &[&str]) -> Result<Vec<FoundGauge>> {
        let mut found = HashMap::new();
        for ids in ids.chunks(IDS_PER_QUERY) {
            let places: Vec<String> = (0..ids.len()).map(|index| format!("${}", index + 9)).collect();
            let sql =
                format!("SELECT {} FROM gauges g WHERE g.id IN ({})", sql!(found_columns), places.join(","));
            let rows = ids.iter().fold(view.query(AssertSqlSafe(sql)), |rows, id| rows.bind(*id));
            for row in rows.persistent(false).fetch_all(self.connection()).await? {
                let gauge = found_gauge(&row)?;
                found.insert(gauge.gauge.id.clone(), gauge);
            }
        }
        Ok(ids.iter().filter_map(|id| found.remove(*id)).collect())
    }
}
