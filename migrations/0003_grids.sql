-- Gridded weather archives.
CREATE TABLE grids (
    name TEXT PRIMARY KEY,
    -- JSON: the axes, the fields and the period.
    body TEXT NOT NULL
);

CREATE TABLE grid_blocks (
    grid        TEXT NOT NULL,
    field       TEXT NOT NULL,
    -- Days since 1970 divided by the days in a block, which are as many as fit into 65,536 values,
    -- from 1 to 366.
    block       BIGINT NOT NULL,
    -- For each day and each cell from the south-west, row by row, a little-endian f32; NaN is missing.
    cell_values BYTEA NOT NULL,
    PRIMARY KEY (grid, field, block)
);
