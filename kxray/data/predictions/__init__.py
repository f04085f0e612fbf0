"""A model's predictions, read from its columns."""
