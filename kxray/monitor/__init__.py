"""The statistics that `baseline` stores of a healthy table, and the tests that `check` applies.

A baseline describes either a single table or a feed, which is a table that is delivered again every
period. A rule compares one statistic with its control limits, and returns a finding if it lies
outside them. The limits come from sampling error for a single table (`sample.py`), and from past
forecast errors for a feed (`feed/history.py`).
"""
