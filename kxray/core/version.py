__version__ = "0.1.0"

# Raise this when a change moves the estimates, since baselines store them.
ESTIMATOR_VERSION = 3
