"""`kxray evaluate`."""
