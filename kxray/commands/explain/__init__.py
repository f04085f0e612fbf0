"""`kxray explain`."""
