"""`kxray crossval`."""
