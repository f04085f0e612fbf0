"""A feed: a table that arrives in periodic batches of rows, called deliveries.

Each delivery's statistics are compared with control limits from the earlier deliveries.
"""
