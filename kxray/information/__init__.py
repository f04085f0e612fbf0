"""Estimates information and reachable scores from held-out predictions."""
