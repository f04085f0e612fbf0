"""`kxray inspect`."""
