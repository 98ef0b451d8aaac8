//! The members of weather services' ensembles, a row for each gauge and issue date.

use std::collections::BTreeMap;

use gauges::{Date, ENSEMBLE_DAYS, Ensemble, Period};
use sqlx::{query, query_as, query_scalar};

use crate::{
    Import, Result, Store,
    encoding::{pack, parse_date, unpack, weather_from, weather_values},
    import::Block,
};

const MEMBER_WIDTH: usize = 1 + 2 * ENSEMBLE_DAYS;

fn decode(bytes: &[u8]) -> Ensemble {
    let member = |[number, days @ ..]: &[f32; MEMBER_WIDTH]| (*number as u32, weather_from(days));
    unpack(bytes).as_chunks().0.iter().map(member).collect()
}

impl Import {
    /// Lays the members over those stored, and gives them all. A missing value never erases one.
    pub(crate) async fn put_ensemble(
        &mut self,
        gauge_id: &str,
        source: &str,
        issue_date: Date,
        new: &Ensemble,
    ) -> Result<Ensemble> {
        let stored = query_scalar(
            "SELECT members FROM weather_ensembles WHERE gauge_id = $1 AND issue_date = $2 AND source = $3",
        );
        let stored = stored.bind(gauge_id).bind(issue_date.to_string()).bind(source);
        let stored: Option<Vec<u8>> = stored.fetch_optional(&mut *self.transaction).await?;
        let mut ensemble = decode(&stored.unwrap_or_default());
        for (&number, days) in new {
            let mut block = Block::new(
                ensemble.get(&number).map_or_else(Vec::new, |held| weather_values(*held).collect()),
            );
            block.overlay(&weather_values(*days).collect::<Vec<_>>(), &mut self.outcome);
            ensemble.insert(number, weather_from(&block.values));
        }
        let values = ensemble
            .iter()
            .flat_map(|(&number, &days)| [number as f32].into_iter().chain(weather_values(days)));
        let put = query(
            "INSERT INTO weather_ensembles VALUES ($1, $2, $3, $4)
             ON CONFLICT (gauge_id, issue_date, source) DO UPDATE SET members = $4",
        );
        let put = put.bind(gauge_id).bind(issue_date.to_string()).bind(source).bind(pack(values));
        put.execute(&mut *self.transaction).await?;
        Ok(ensemble)
    }
}

impl Store {
    pub async fn ensembles(
        &self,
        gauge_id: &str,
        source: &str,
        issued: Period,
    ) -> Result<BTreeMap<Date, Ensemble>> {
        let rows = query_as(
            "SELECT issue_date, members FROM weather_ensembles
             WHERE gauge_id = $1 AND issue_date BETWEEN $2 AND $3 AND source = $4",
        );
        let rows = rows.bind(gauge_id).bind(issued.from.to_string()).bind(issued.to.to_string()).bind(source);
        let rows: Vec<(String, Vec<u8>)> = rows.fetch_all(&self.pool).await?;
        rows.iter().map(|(date, members)| Ok((parse_date(date)?, decode(members)))).collect()
    }
}
