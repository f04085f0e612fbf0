"""From held-out forecasts to the best decision under each of the user's own metrics.

Whatever is chosen for a fold is chosen on the held-out forecasts of its training rows.
"""
