//! The simulations and forecasts of other flow models.

use std::collections::BTreeMap;

use chrono::Datelike;
use gauges::{OtherFlows, Period, Record, Series, new_year};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Import, Result, Store, Transaction,
    encoding::{pack, parse_date, unpack},
    import::Block,
    series::years,
};

type ByModel = BTreeMap<String, OtherFlows>;

async fn other_flows(connection: &mut AnyConnection, gauge_id: &str, period: Period) -> Result<ByModel> {
    let ([from, to], mut all) = (years(period), ByModel::new());
    let blocks = query_as(
        "SELECT model, year, daily_values FROM other_simulations WHERE gauge_id = $1 AND year BETWEEN $2 AND $3",
    );
    let blocks: Vec<(String, i64, Vec<u8>)> =
        blocks.bind(gauge_id).bind(from).bind(to).fetch_all(&mut *connection).await?;
    for (model, year, values) in blocks {
        let flows = &mut all.entry(model).or_default().simulated_m3s;
        *flows = flows.or(&Series::new(new_year(year as i32), unpack(&values)).within(&[period]));
    }
    // Only dates with four digits in the year sort as text.
    let [from, to] =
        [period.from, period.to].map(|date| date.clamp(new_year(1000), new_year(9999)).to_string());
    let rows = query_as(
        "SELECT model, issue_date, members, lead_days FROM other_forecasts
         WHERE gauge_id = $1 AND issue_date BETWEEN $2 AND $3",
    );
    let rows: Vec<(String, String, Vec<u8>, i64)> =
        rows.bind(gauge_id).bind(from).bind(to).fetch_all(connection).await?;
    for (model, issue_date, values, lead_days) in rows {
        let members = unpack(&values).chunks(lead_days as usize).map(<[f32]>::to_vec).collect();
        all.entry(model).or_default().forecasts.insert(parse_date(&issue_date)?, members);
    }
    Ok(all)
}

impl Import {
    /// Simulated days are merged into the stored ones. A forecast replaces the model's forecast of the same date.
    pub(crate) async fn put_other_flows(&mut self, record: &Record) -> Result<()> {
        for (model, OtherFlows { simulated_m3s, forecasts }) in &record.other_models {
            let years = simulated_m3s.period().into_iter().flat_map(|days| days.from.year()..=days.to.year());
            for year in years {
                self.put_simulated_year(&record.gauge.id, model, year, simulated_m3s).await?;
            }
            for (issue_date, members) in forecasts {
                let lead_days = members.iter().map(Vec::len).fold(1, usize::max);
                let padded = |flows: &Vec<f32>| {
                    flows.clone().into_iter().chain(std::iter::repeat(f32::NAN)).take(lead_days)
                };
                let values: Vec<f32> = members.iter().flat_map(padded).collect();
                let count = values.iter().filter(|flow| !flow.is_nan()).count();
                let put = query(
                    "INSERT INTO other_forecasts AS f VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (gauge_id, issue_date, model) DO UPDATE SET members = $4, lead_days = $5
                     WHERE f.members <> $4 OR f.lead_days <> $5",
                );
                let put = put.bind(&record.gauge.id).bind(issue_date.to_string()).bind(model);
                let written =
                    put.bind(pack(values)).bind(lead_days as i64).execute(&mut *self.transaction).await?;
                self.counts.values_added += count * written.rows_affected() as usize;
            }
        }
        Ok(())
    }

    async fn put_simulated_year(
        &mut self,
        gauge_id: &str,
        model: &str,
        year: i32,
        flows: &Series,
    ) -> Result<()> {
        let stored = query_scalar(
            "SELECT daily_values FROM other_simulations WHERE gauge_id = $1 AND year = $2 AND model = $3",
        );
        let stored = stored.bind(gauge_id).bind(i64::from(year)).bind(model);
        let stored: Option<Vec<u8>> = stored.fetch_optional(&mut *self.transaction).await?;
        let mut block = Block::new(unpack(&stored.unwrap_or_default()));
        block.overlay(&flows.window(Period::year(year)), &mut self.counts);
        if block.first_change.is_some() {
            let put = query(
                "INSERT INTO other_simulations VALUES ($1, $2, $3, $4)
                 ON CONFLICT (gauge_id, year, model) DO UPDATE SET daily_values = $4",
            );
            let put = put.bind(gauge_id).bind(i64::from(year)).bind(model).bind(pack(block.values));
            put.execute(&mut *self.transaction).await?;
        }
        Ok(())
    }

    pub async fn erase_other_model(&mut self, gauge_id: &str, model: &str) -> Result<()> {
        let statements = [
            "DELETE FROM other_simulations WHERE gauge_id = $1 AND model = $2",
            "DELETE FROM other_forecasts WHERE gauge_id = $1 AND model = $2",
        ];
        self.erase_rows(statements, gauge_id, model).await
    }
}

impl Store {
    /// By model: the simulated days of the period, and the forecasts that were issued in it.
    pub async fn other_flows(&self, gauge_id: &str, period: Period) -> Result<ByModel> {
        other_flows(&mut *self.pool.acquire().await?, gauge_id, period).await
    }
}

impl Transaction {
    /// As [`Store::other_flows`].
    pub async fn other_flows(&mut self, gauge_id: &str, period: Period) -> Result<ByModel> {
        other_flows(self.connection(), gauge_id, period).await
    }
}
