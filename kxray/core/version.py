# Raise this for every release. The build reads it from here, so it needs no git.
__version__ = "0.3.0"

# Raise this when a change moves the estimates, since baselines store them.
ESTIMATOR_VERSION = 5
