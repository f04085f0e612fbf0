"""Rows as series in time: their step and seasons, and what was known some steps before each."""
