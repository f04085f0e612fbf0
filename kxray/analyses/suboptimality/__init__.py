"""How much has a model left on the table, and where?"""

from kxray.analyses.suboptimality.audit import suboptimality
from kxray.analyses.suboptimality.result import SuboptimalityResult

__all__ = ["SuboptimalityResult", "suboptimality"]
