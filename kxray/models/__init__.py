"""Encoders, learners and their blend, and the cross-fitting that gives held-out predictions."""
