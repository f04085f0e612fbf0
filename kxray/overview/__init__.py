"""`kxray report`: several analyses of one table, as one page with one decision."""
