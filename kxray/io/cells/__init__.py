"""Parses a column of cells as numbers, dates or labels, and recognizes missing values."""
