"""Types and helpers that every layer shares. Nothing here imports NumPy when loaded."""

from kxray.core.arrays import Bools, Floats, Ints
from kxray.core.errors import InputError, did_you_mean, listed
from kxray.core.estimate import Estimate
from kxray.core.options import Options
from kxray.core.summary import ColumnSummary, InputSummary, Notice
from kxray.core.vocabulary import Effort, Kind, PredictionKind, Role, Status, Task

__all__ = [
    "Bools", "ColumnSummary", "Effort", "Estimate", "Floats", "InputError", "InputSummary", "Ints",
    "Kind", "Notice", "Options", "PredictionKind", "Role", "Status", "Task",
    "did_you_mean", "listed",
]  # fmt: skip
