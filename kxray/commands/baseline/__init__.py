"""`kxray baseline`."""
