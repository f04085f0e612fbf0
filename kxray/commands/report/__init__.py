"""`kxray report`."""
