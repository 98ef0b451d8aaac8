-- The river model's state at each gauge some weeks ago. It only saves time, so any row may be deleted.
CREATE TABLE warm_states (
    gauge_id TEXT PRIMARY KEY REFERENCES gauges (id),
    days     BIGINT NOT NULL,
    hash     TEXT NOT NULL,
    state    BYTEA NOT NULL
);
