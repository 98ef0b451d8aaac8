//! Reading gauges.

use gauges::{
    BoundingBox, Footprint, Gauge, GaugeForecast, Grid, RunKind, Severity,
    outline::{self, Rings},
};
use geo::MultiPolygon;
use sqlx::{
    Any, AnyConnection, Row,
    any::{AnyArguments, AnyRow},
    query,
    query::Query,
    query_scalar,
};

use crate::{Result, Store, encoding::parse};

/// The condition that gauge `g` lies in the box that [`in_box`] binds to `$1` to `$4`.
macro_rules! box_condition {
    () => {
        "g.lat BETWEEN $2 AND $4 AND (g.lon BETWEEN $1 AND $3 OR ($1 > $3 AND (g.lon >= $1 OR g.lon <= $3)))"
    };
}
pub(crate) use box_condition;

pub(crate) fn in_box(sql: &'static str, bbox: BoundingBox) -> Query<'static, Any, AnyArguments> {
    query(sql).bind(bbox.west).bind(bbox.south).bind(bbox.east).bind(bbox.north)
}

pub struct GaugeFilter<'a> {
    pub bbox: BoundingBox,
    /// Part of the id or name, in any case.
    pub text: &'a str,
    pub min_severity: Severity,
    /// The kind whose open alerts count too, so that a gauge that goes dark in a flood stays listed.
    pub alerts: Option<RunKind>,
    /// Only ids after this one.
    pub after: &'a str,
    pub limit: usize,
}

pub struct FoundGauge {
    pub gauge: Gauge,
    /// Less its days.
    pub forecast: Option<GaugeForecast>,
}

fn from_row(row: &AnyRow) -> Result<Gauge> {
    Ok(Gauge {
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        lat: row.try_get("lat")?,
        lon: row.try_get("lon")?,
        area_km2: row.try_get("area_km2")?,
        water_year_start_month: row
            .try_get::<Option<i64>, _>("water_year_start_month")?
            .map(|month| month as u32),
        attributes: parse(&row.try_get::<String, _>("attributes")?)?,
        station: parse(&row.try_get::<String, _>("station")?)?,
    })
}

pub(crate) async fn gauge(connection: &mut AnyConnection, id: &str) -> Result<Option<Gauge>> {
    let row = query("SELECT * FROM gauges WHERE id = $1").bind(id).fetch_optional(connection).await?;
    row.as_ref().map(from_row).transpose()
}

impl Store {
    pub async fn gauge(&self, id: &str) -> Result<Option<Gauge>> {
        gauge(&mut *self.pool.acquire().await?, id).await
    }

    pub async fn gauges(&self) -> Result<Vec<Gauge>> {
        query("SELECT * FROM gauges ORDER BY id").fetch_all(&self.pool).await?.iter().map(from_row).collect()
    }

    /// With all that is stored of it.
    pub async fn remove_gauge(&self, id: &str) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for table in [
            "basins",
            "series_blocks",
            "calibrations",
            "forecasts",
            "alerts",
            "reforecasts",
            "scores",
            "weather_forecasts",
            "weather_ensembles",
            "feeds",
        ] {
            query(sqlx::AssertSqlSafe(format!("DELETE FROM {table} WHERE gauge_id = $1")))
                .bind(id)
                .execute(&mut *transaction)
                .await?;
        }
        query("DELETE FROM gauges WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn outline(&self, gauge_id: &str) -> Result<Option<Rings>> {
        let text =
            query_scalar::<_, String>("SELECT coordinates FROM basins WHERE gauge_id = $1").bind(gauge_id);
        text.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    pub async fn basin(&self, gauge_id: &str) -> Result<Option<MultiPolygon>> {
        Ok(self.outline(gauge_id).await?.map(outline::from_rings))
    }

    /// The cells of a grid that make up the gauge's basin, if it lies inside.
    pub async fn footprint(&self, gauge: &Gauge, grid: &Grid) -> Result<Option<Footprint>> {
        Ok(grid.footprint(gauge.lon, gauge.lat, self.basin(&gauge.id).await?.as_ref()))
    }

    /// Gauges in order of id, each with what the run says of it. A gauge that the
    /// run does not have counts as `unknown`.
    pub async fn find_gauges(
        &self,
        run_id: Option<i64>,
        filter: &GaugeFilter<'_>,
    ) -> Result<Vec<FoundGauge>> {
        let sql = concat!(
            "SELECT g.*, f.body FROM gauges g LEFT JOIN forecasts f ON f.run_id = $5 AND f.gauge_id = g.id WHERE ",
            box_condition!(),
            " AND g.id > $6 AND g.search_text LIKE $7 ESCAPE '!' AND (COALESCE(f.severity, 0) >= $8 OR g.id IN
                 (SELECT gauge_id FROM alerts WHERE kind = $10 AND ended_on IS NULL AND severity >= $8))
             ORDER BY g.id LIMIT $9"
        );
        let literal = filter.text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let rows = in_box(sql, filter.bbox)
            .bind(run_id)
            .bind(filter.after)
            .bind(format!("%{literal}%"))
            .bind(filter.min_severity as i64)
            .bind(filter.limit as i64)
            .bind(filter.alerts.map(RunKind::name));
        let pair = |row: &AnyRow| {
            let forecast = row.try_get::<Option<String>, _>("body")?.as_deref().map(parse).transpose()?;
            Ok(FoundGauge { gauge: from_row(row)?, forecast })
        };
        rows.fetch_all(&self.pool).await?.iter().map(pair).collect()
    }

    /// How many gauges in the box (or just the one named) the run leaves `unknown`.
    pub async fn count_unknown(
        &self,
        run_id: Option<i64>,
        bbox: BoundingBox,
        gauge_id: Option<&str>,
    ) -> Result<usize> {
        let sql = concat!(
            "SELECT COUNT(*) FROM gauges g LEFT JOIN forecasts f ON f.run_id = $5 AND f.gauge_id = g.id WHERE ",
            box_condition!(),
            " AND COALESCE(f.severity, 0) = 0 AND ($6 IS NULL OR g.id = $6)"
        );
        let count = in_box(sql, bbox).bind(run_id).bind(gauge_id);
        Ok(count.fetch_one(&self.pool).await?.try_get::<i64, _>(0)? as usize)
    }
}
