"""`kxray batch`."""
