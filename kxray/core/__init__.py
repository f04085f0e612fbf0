"""Types and plumbing that every layer shares. Nothing here imports NumPy when loaded."""
