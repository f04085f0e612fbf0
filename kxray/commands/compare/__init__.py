"""`kxray compare`."""
