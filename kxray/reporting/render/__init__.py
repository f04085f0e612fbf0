"""Output formats. They present a report and compute nothing."""
