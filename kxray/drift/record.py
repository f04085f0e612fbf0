"""What a baseline holds. These classes are the file format, which docs/monitoring.md describes.

Users keep these files for years: a new field needs a default, and any other change a new version.
"""

from functools import cached_property
from itertools import pairwise
from statistics import NormalDist
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from kxray.core import Estimate, Kind, Task

FORMAT: Final = "kxray-baseline"
FORMAT_VERSION: Final = 1
MOST_BINS = 64
BINNED_KINDS: Final = ("numeric", "categorical", "datetime")

Count = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Inflation = Annotated[float, Field(ge=1, le=1e12)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class Magnitude(_Part):
    """The mean and deviation of log |x| where x is not 0. A new unit moves the mean alone."""

    rows: Annotated[float, Field(gt=0)]
    mean_log: Annotated[float, Field(ge=-750, le=750)]
    sd_log: Annotated[float, Field(ge=0, le=750)]


class Span(_Part):
    """Generous limits of a column's values, and the share that lay beyond them even so."""

    low: float
    high: float
    outside: Share


class Profile(_Part):
    """One column. `counts` has each bin, then the unlisted labels, then the blanks."""

    name: str
    kind: Kind
    edges: Annotated[tuple[float, ...], Field(max_length=MOST_BINS)] | None = None
    labels: Annotated[tuple[str, ...], Field(max_length=MOST_BINS)] | None = None
    counts: tuple[Count, ...]
    design_effect: Inflation = 1.0
    magnitude: Magnitude | None = None
    span: Span | None = None
    ascending: bool = False
    information: Annotated[float, Field(ge=0)] | None = None

    @property
    def has_bins(self) -> bool:
        """Identifiers, free text and constants have none, and are watched only for going blank."""
        return self.kind in BINNED_KINDS

    @property
    def bins(self) -> int:
        return len(self.labels or ()) if self.edges is None else len(self.edges) + 1

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        has = (self.edges is not None, self.labels is not None)
        if has != (self.kind in ("numeric", "datetime"), self.kind == "categorical"):
            raise ValueError(f"its edges or labels do not suit the kind {self.kind}")
        if any(low >= high for low, high in pairwise(self.edges or ())):
            raise ValueError("its edges do not rise")
        if len(self.counts) != self.bins + 2 or not sum(self.counts[:-1]):
            raise ValueError("its counts do not match its bins")
        return self


class Relation(_Part):
    """Counts of the crossed bins of `columns` (down) by the bins of `against` (across).

    With `parts`, inputs are merged into that many parts of like size and their blanks left out.
    """

    columns: Annotated[tuple[str, ...], Field(min_length=1, max_length=3)]
    against: str
    parts: Annotated[int, Field(ge=2, le=4)] | None = None
    design_effect: Inflation = 1.0
    counts: tuple[tuple[Count, ...], ...]


class CurvePoint(_Part):
    """The joint information that quick learners found in so many rows, and their scores."""

    rows: Annotated[int, Field(gt=0)]
    information: Annotated[float, Field(ge=-100, le=100)]
    standard_error: Annotated[float, Field(ge=0, le=100)]
    metrics: dict[str, tuple[float, float, float]] = {}  # each --metric: value, low and high

    def estimate(self, confidence: float) -> Estimate:
        value, margin = self.information, NormalDist(0, 1).inv_cdf((1 + confidence) / 2)
        margin *= self.standard_error
        return Estimate(value, value - margin, value + margin).clip(0)


class Baseline(_Part):
    format: Literal["kxray-baseline"] = FORMAT
    format_version: Literal[1] = FORMAT_VERSION
    kxray_version: str
    estimator_version: int | str
    settings: dict[str, JsonValue]
    rows: Annotated[int, Field(gt=0)]
    repeated: Share = 0.0
    task: Task
    curve: tuple[CurvePoint, ...]
    target: Profile
    columns: Annotated[tuple[Profile, ...], Field(min_length=1)]
    ignored: tuple[str, ...]
    relations: tuple[Relation, ...]

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """The target and every watched column, by name."""
        return {profile.name: profile for profile in (self.target, *self.columns)}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        profiles = self.profiles
        if len(profiles) <= len(self.columns):
            raise ValueError("a column is listed twice")
        if self.target.kind != ("numeric" if self.task == "regression" else "categorical"):
            raise ValueError("the target's kind does not suit the task")
        if any(small.rows >= large.rows for small, large in pairwise(self.curve)):
            raise ValueError("the curve's rows do not rise")
        scores = (score for point in self.curve for score in point.metrics.values())
        if not all(low <= value <= high for value, low, high in scores):
            raise ValueError("a score lies outside its interval")
        for relation in self.relations:
            if unknown := {*relation.columns, relation.against} - profiles.keys():
                raise ValueError(f"a relation names the unknown column '{min(unknown)}'")
            down, across = table_shape(relation, profiles, self.target.name)
            if [len(row) for row in relation.counts] != [across] * down:
                raise ValueError(f"the counts of '{relation.columns[0]}' do not match its bins")
        alone = {r.columns for r in self.relations if r.parts is None}
        if alone != {(profile.name,) for profile in self.columns if profile.bins}:
            raise ValueError("a column lacks its relation to the target")
        return self


def table_shape(relation: Relation, profiles: dict[str, Profile], target: str) -> tuple[int, int]:
    across = profiles[target].bins if relation.against == target else relation.parts or 0
    if relation.parts is None:
        return profiles[relation.columns[0]].bins + 1, across
    return relation.parts ** len(relation.columns), across
