-- If 1, each forecast day of the block also holds the mean and the quantiles of the highest flow up to its lead.
ALTER TABLE reforecasts ADD COLUMN has_highest BIGINT NOT NULL DEFAULT 0;
