"""Typed columns in their roles: the dataset, its target, and given predictions."""
