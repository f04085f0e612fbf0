"""Runs commands as jobs, one or many, for the command line and for batches."""
