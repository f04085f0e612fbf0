"""A study holds one run's dataset, its design and its fits. The commands that fit share it."""
