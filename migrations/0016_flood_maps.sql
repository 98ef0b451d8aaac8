-- Each gauge's library of flood maps.
CREATE TABLE flood_maps (
    gauge_id TEXT NOT NULL REFERENCES gauges (id),
    -- The flood that the map shows, as JSON, like {"return_period_years":100.0}.
    flood    TEXT NOT NULL,
    -- The depths in m.
    geotiff  BYTEA NOT NULL,
    PRIMARY KEY (gauge_id, flood)
);

-- What is derived from a gauge's flood maps, so that a forecast does not have to read them.
CREATE TABLE reaches (
    gauge_id TEXT PRIMARY KEY REFERENCES gauges (id),
    -- JSON: the maps' source and floods, and the people in the flood of each step.
    body     TEXT NOT NULL,
    -- JSON: the people by population cell and district, and the sites.
    exposure TEXT NOT NULL,
    -- A GeoTIFF of the first step that floods each cell.
    steps    BYTEA NOT NULL
);
