"""Checks a table for leaks and dependent rows, and chooses a study's columns and splits."""
