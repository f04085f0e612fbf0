"""`kxray achievable`."""
