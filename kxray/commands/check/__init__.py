"""`kxray check`."""
