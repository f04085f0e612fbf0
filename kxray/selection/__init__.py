"""Orders columns by the information that each adds to those before it."""
