"""`kxray scenario`."""
