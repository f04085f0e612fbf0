"""Checks for what in a table would make a result mislead."""
