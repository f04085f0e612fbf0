"""kxray from Python: arrays and frames in, and results that show themselves."""
