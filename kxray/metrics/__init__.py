"""Scores of predictions in ordinary units. `table` declares each once, and the rest reads that."""
