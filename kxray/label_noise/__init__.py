"""Estimates which labels are wrong, how many are, and what they cost a model."""
