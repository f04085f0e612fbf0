"""`kxray suboptimality`."""
