"""Keeps personal values out of results and error messages."""
