"""Encoders turn a table's columns into numbers. Each is fitted on one table, and transforms any."""
