"""Related tables: how they link to the main table, and the columns that are derived from them."""
