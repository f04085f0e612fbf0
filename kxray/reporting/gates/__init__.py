"""Requirements on a report, and the exit status that follows."""
