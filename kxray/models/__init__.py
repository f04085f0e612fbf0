"""Encoders, learners and their stack: from a problem to held-out predictions."""
