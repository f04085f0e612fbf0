"""`kxray rank`."""
