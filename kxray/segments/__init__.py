"""Subgroup discovery: finds readable rules for the rows where a difference in loss is largest."""
