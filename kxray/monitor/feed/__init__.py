"""Monitoring of a feed: each delivery's statistics, their control limits, and the rules."""
