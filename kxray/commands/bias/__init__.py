"""`kxray bias`."""
