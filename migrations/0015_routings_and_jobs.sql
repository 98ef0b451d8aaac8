-- What a gauge has learned from the gauges upstream. `model` is as in `calibrations`.
CREATE TABLE routings (
    gauge_id TEXT NOT NULL REFERENCES gauges (id),
    model    TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (gauge_id, model)
);

-- Work that a server does in the background.
CREATE TABLE jobs (
    id     TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    -- The name of the key.
    owner  TEXT NOT NULL,
    -- The jobs of one queue run one after another.
    queue  TEXT NOT NULL,
    -- queued, running, done, failed or cancelled.
    state  TEXT NOT NULL,
    body   TEXT NOT NULL
);
