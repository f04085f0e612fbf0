"""Which columns and values look personal, and which of them a run has read."""
