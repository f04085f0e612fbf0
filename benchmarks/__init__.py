"""Measurements of accuracy, speed and memory. Run one as `python -m benchmarks.NAME`."""
