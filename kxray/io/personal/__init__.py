"""Recognizes personal data, and records the values that a report must mask."""
