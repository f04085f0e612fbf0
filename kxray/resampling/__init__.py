"""Splits rows into training and test sets, independently of any model."""
