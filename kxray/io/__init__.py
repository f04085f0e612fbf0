"""Reads files and DataFrames as batches of cells, and parses the cells into typed columns."""
