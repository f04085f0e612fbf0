"""Formulas, metrics, intervals and tests: arrays in, numbers out."""
