-- 1 if the forecast has a watch. Few have, so maps and notifications find them in a small index.
ALTER TABLE forecasts ADD COLUMN has_watch BIGINT NOT NULL DEFAULT 0;
CREATE INDEX forecasts_with_watch ON forecasts (run_id, gauge_id) WHERE has_watch = 1;
