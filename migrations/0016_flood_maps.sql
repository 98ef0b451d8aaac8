-- Each gauge's library of flood maps.
CREATE TABLE flood_maps (
    gauge_id TEXT NOT NULL REFERENCES gauges (id),
    -- The flood that the map shows, as JSON, like {"return_period_years":100.0}.
    flood    TEXT NOT NULL,
    -- The depths in m.
    geotiff  BYTEA NOT NULL,
    PRIMARY KEY (gauge_id, flood)
);
