"""`kxray outcomes`: a prediction task, made from a log of events."""
