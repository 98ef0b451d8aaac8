//! The members of weather services' ensembles, a row for each gauge and issue date.

use std::collections::BTreeMap;

use gauges::{Date, Ensemble, Period};
use sqlx::{query, query_as};

use crate::{
    Import, Result, Store,
    encoding::{pack, parse_date, unpack, weather_from, weather_values},
    import::Block,
};

/// Each member is stored as its number, and then precipitation and temperature for each day.
fn decode(bytes: &[u8], lead_days: i64) -> Ensemble {
    let member = |values: &[f32]| (values[0] as u32, weather_from(&values[1..]));
    unpack(bytes).chunks(1 + 2 * lead_days as usize).map(member).collect()
}

impl Import {
    /// Merges the new members into the stored ensemble, and returns the result. A missing value never erases a
    /// stored value.
    pub(crate) async fn put_ensemble(
        &mut self,
        gauge_id: &str,
        source: &str,
        issue_date: Date,
        new: &Ensemble,
    ) -> Result<Ensemble> {
        let stored = query_as(
            "SELECT members, lead_days FROM weather_ensembles WHERE gauge_id = $1 AND issue_date = $2 AND source = $3",
        );
        let stored = stored.bind(gauge_id).bind(issue_date.to_string()).bind(source);
        let stored: Option<(Vec<u8>, i64)> = stored.fetch_optional(&mut *self.transaction).await?;
        let mut ensemble = stored.map_or_else(Ensemble::new, |(bytes, lead_days)| decode(&bytes, lead_days));
        // Shorter members are padded to the length of the longest.
        let lead_days = ensemble.values().chain(new.values()).map(Vec::len).fold(0, usize::max);
        for (&number, days) in new {
            let member = ensemble.entry(number).or_default();
            let mut block = Block::new(weather_values(member, lead_days).collect());
            block.overlay(&weather_values(days, lead_days).collect::<Vec<_>>(), &mut self.counts);
            *member = weather_from(&block.values);
        }
        let values = ensemble
            .iter()
            .flat_map(|(&number, days)| [number as f32].into_iter().chain(weather_values(days, lead_days)));
        let put = query(
            "INSERT INTO weather_ensembles VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (gauge_id, issue_date, source) DO UPDATE SET members = $4, lead_days = $5",
        );
        let put = put
            .bind(gauge_id)
            .bind(issue_date.to_string())
            .bind(source)
            .bind(pack(values))
            .bind(lead_days as i64);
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
            "SELECT issue_date, members, lead_days FROM weather_ensembles
             WHERE gauge_id = $1 AND issue_date BETWEEN $2 AND $3 AND source = $4",
        );
        let rows = rows.bind(gauge_id).bind(issued.from.to_string()).bind(issued.to.to_string()).bind(source);
        let rows: Vec<(String, Vec<u8>, i64)> = rows.fetch_all(&self.pool).await?;
        rows.iter()
            .map(|(date, members, lead_days)| Ok((parse_date(date)?, decode(members, *lead_days))))
            .collect()
    }
}
