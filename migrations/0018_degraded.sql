-- The bulletin counts the degraded forecasts of a region.
ALTER TABLE forecasts ADD COLUMN is_degraded BIGINT NOT NULL DEFAULT 0;
UPDATE forecasts SET is_degraded = 1 WHERE body LIKE '%"degraded":[%' AND body NOT LIKE '%"degraded":[]%';
CREATE INDEX forecasts_degraded ON forecasts (run_id, gauge_id) WHERE is_degraded = 1;
