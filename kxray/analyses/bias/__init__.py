"""Does a protected attribute bear on a model's decisions, and through which inputs?"""

from kxray.analyses.bias.audit import bias
from kxray.analyses.bias.result import BiasResult

__all__ = ["BiasResult", "bias"]
