"""Reads a table or a query of SQLite, DuckDB or PostgreSQL, through a read-only connection."""
