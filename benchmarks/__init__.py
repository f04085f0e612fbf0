"""Measurements of accuracy, speed and memory. Run one as `python -m benchmarks.NAME`."""

# For figures that are compared with a reference which had random splits and every column.
AS_GIVEN = {"split": "random", "trust": "*"}
