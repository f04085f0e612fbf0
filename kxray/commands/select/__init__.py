"""`kxray select`."""
