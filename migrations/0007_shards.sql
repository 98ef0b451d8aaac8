-- The shards of a run that is not yet whole. Nothing reads them but the one who completes it.
CREATE TABLE run_shards (
    -- A hash of all that the shards of one run share.
    batch      TEXT NOT NULL,
    shard      BIGINT NOT NULL,
    kind       TEXT NOT NULL,
    issue_date TEXT NOT NULL,
    -- Seconds since 1970 at which the run is issued without the others; null once it has been.
    due_at     BIGINT,
    body       TEXT NOT NULL,
    PRIMARY KEY (batch, shard)
);

CREATE TABLE shard_forecasts (
    batch    TEXT NOT NULL,
    shard    BIGINT NOT NULL,
    gauge_id TEXT NOT NULL,
    body     TEXT NOT NULL,
    days     BYTEA NOT NULL,
    PRIMARY KEY (batch, shard, gauge_id),
    FOREIGN KEY (batch, shard) REFERENCES run_shards (batch, shard) ON DELETE CASCADE
);

-- The finished shards of an evaluation.
CREATE TABLE evaluation_shards (
    evaluation_id BIGINT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    shard         BIGINT NOT NULL,
    PRIMARY KEY (evaluation_id, shard)
);
