"""`kxray labels`: which labels are probably wrong, and what they cost."""
