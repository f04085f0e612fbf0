"""Finds readable conditions on the inputs under which a difference is largest."""
