"""Forecasts of series at a horizon, as a kind of problem whose baseline is a naive forecast."""
