-- Orders the alerts of one severity, and the watches. It is 0 in earlier runs.
ALTER TABLE forecasts ADD COLUMN rarity BIGINT NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN rarity BIGINT NOT NULL DEFAULT 0;
CREATE INDEX forecasts_with_alert ON forecasts (run_id, gauge_id, severity, rarity) WHERE severity > 1;
DROP INDEX forecasts_with_watch;
CREATE INDEX forecasts_with_watch ON forecasts (run_id, gauge_id, rarity) WHERE has_watch = 1;

-- An evaluation's scores by measure, so that a page of all gauges need not read each score. The rows are derived from
-- `scores`, and are deleted when those or the gauges change.
CREATE TABLE score_columns (
    evaluation_id BIGINT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    -- `gauges` and `totals` are JSON. `positions` and each `MEASURE LEAD` are little-endian f32.
    name          TEXT NOT NULL,
    body          BYTEA NOT NULL,
    PRIMARY KEY (evaluation_id, name)
);
