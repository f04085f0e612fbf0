"""Limits on input, set well above real use. A table that exceeds one is refused."""

MOST_COLUMNS = 100_000
MOST_HISTORY_CELLS = 100_000_000  # rows times columns, of time series, which cannot be sampled
MOST_CLASSES = 1_000  # of a target
MOST_RELATED_TABLES = 20
MOST_DERIVED_COLUMNS = 1_000  # from all the related tables
MOST_DERIVED_CELLS = 40_000_000  # those columns times the rows that are learned from
DATABASE_MEGABYTES = 1_000  # for aggregating events; beyond it, DuckDB works on disk
LONGEST_CELL = 1_000_000  # characters, in a CSV
LONGEST_LINE = 64_000_000  # characters
