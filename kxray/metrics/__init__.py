"""Scores of predictions in ordinary units. Each metric is declared once, in `table`."""
