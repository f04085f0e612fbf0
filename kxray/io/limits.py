"""Limits on input, set well above real use. Past them a table is refused at once."""

MOST_COLUMNS = 100_000
MOST_HISTORY_CELLS = 100_000_000  # rows times columns, since a history cannot be sampled
MOST_CLASSES = 1_000
LONGEST_CELL = 1_000_000  # characters, in a CSV
LONGEST_LINE = 64_000_000
