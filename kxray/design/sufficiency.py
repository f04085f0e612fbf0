"""Whether the rows that were scored are enough for a requirement to be judged on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Options, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes
from kxray.data.predictions.blanks import BlankRows, where_not_blank
from kxray.design.target import FEW_EVENTS, FEW_UNITS, counted_units
from kxray.stats.sampling import Sampling

# The largest share of blank predictions at which a requirement is judged. The first applies if the
# figures are also bounded by imputing the blanks, and the second if not. Both are set by judgement.
MAX_BLANK_SHARE_WITH_BOUNDS = 0.5
MAX_BLANK_SHARE = 0.05

# Counts of rows, and facts about how they were read. These are exact however few the rows are.
_EXACT_KEYS = frozenset({
    "unlabelled_rows", "segment_rows", "clustered_by", "task", "target", "prediction_kind",
    "positive", "split",
})  # fmt: skip
# Counts that are exact on few rows too, but that blank predictions would add to.
_COUNTS_OF_DECISIONS = ("confusion",)
# Means over all rows, whose precision does not depend on the size of any one class.
_ROW_MEANS = frozenset({"accuracy", "zero_one", "log_loss", "log", "brier", "squared"})
_MEANS_OVER_CLASSES = frozenset({"auc", "balanced_accuracy", "macro_f1"})


@dataclass(frozen=True)
class Sufficiency:
    """The reasons, each with a next step, why requirements on a result cannot be judged."""

    too_many_blanks: str | None = None
    too_few_rows: str | None = None
    rare_classes: tuple[str, ...] = ()  # with fewer than `FEW_EVENTS` independent rows
    class_count: int = 0
    more_rows: str = ""  # the next step, where rows are too few
    blanks: BlankRows | None = None

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        blanks: BlankRows,
        options: Options,
        max_blank_share: float = MAX_BLANK_SHARE,
    ) -> "Sufficiency":
        """The reasons why `dataset` cannot support a requirement, given the `blanks` left out."""
        too_many = _too_many_unmatched(dataset, blanks, max_blank_share)
        if too_many is None and blanks.count > max_blank_share * blanks.rows:
            too_many = (
                f"{blanks.count:,} of the {blanks.rows:,} rows have no prediction. {blanks.advice}"
            )
        return replace(cls.of_rows(dataset, options), too_many_blanks=too_many, blanks=blanks)

    @classmethod
    def of_rows(cls, dataset: Dataset, options: Options) -> "Sufficiency":
        """The reasons why `dataset` has too few rows, groups or events for a requirement."""
        sampling = Sampling(len(dataset.requested), dataset.weights, dataset.groups)
        more_rows, too_few = _more_rows_advice(dataset, options), None
        if round(sampling.weighted_rows) < FEW_UNITS:
            rows = counted_units(Sampling(sampling.rows, dataset.weights))
            too_few = f"there are only {rows}, and a requirement needs {FEW_UNITS}. Gather more"
        elif round(sampling.size) < FEW_EVENTS:
            groups = counted_units(sampling)
            too_few = f"there are only {groups}, and a requirement needs {FEW_EVENTS}. {more_rows}"
        target = dataset.target
        rare: tuple[str, ...] = ()
        if isinstance(target, Classes):
            sizes = sampling.sizes(target.codes).round()
            rare = tuple(target.labels[code] for code in np.flatnonzero(sizes < FEW_EVENTS))
        return cls(
            too_few_rows=too_few,
            rare_classes=rare,
            class_count=target.class_count if target else 0,
            more_rows=more_rows,
        )

    def why_undefined(self, path: Sequence[object]) -> str | None:
        """Why a requirement on the figures at `path` cannot be judged, or None if it can."""
        if is_exact(path):
            return None
        if self.too_many_blanks or path[0] in _COUNTS_OF_DECISIONS:
            return self.too_many_blanks
        if self.too_few_rows or not self._depends_on_a_rare_class(path):
            return self.too_few_rows
        return (
            f"there are fewer than {FEW_EVENTS} independent rows of {listed(self.rare_classes)}, "
            f"on which this figure depends. {self.more_rows}"
        )

    def _depends_on_a_rare_class(self, path: Sequence[object]) -> bool:
        if not self.rare_classes:
            return False
        if path[0] == "classes" and len(path) > 1:
            is_named = isinstance(path[1], str | int)
            return not is_named or str(path[1]) in self.rare_classes
        if self.class_count == 2:
            return _ROW_MEANS.isdisjoint(path)
        return not _MEANS_OVER_CLASSES.isdisjoint(path)


def is_exact(path: Sequence[object]) -> bool:
    """Whether the figure at `path` has no sampling error, as a row count or the task has none.

    `path` is the sequence of keys that leads to the figure in a result.
    """
    return not path or path[0] in _EXACT_KEYS or path[-1] == "rows"


def _too_many_unmatched(dataset: Dataset, blanks: BlankRows, max_blank_share: float) -> str | None:
    """A message if --join dropped too many unmatched rows to judge any requirement, or else None.

    Unmatched rows count as missing predictions that cannot be imputed. They do not count if the
    joined file supplies the target and no prediction, since they are then merely unlabelled.
    """
    unmatched = dataset.unmatched
    if not unmatched.count:
        return None
    joined = [c for c in dataset.summary.columns if c.name in unmatched.joined_columns]
    predictions = [column.name for column in joined if column.role == "prediction"]
    if not predictions and any(column.role == "target" for column in joined):
        return None
    rows = unmatched.count + unmatched.matched
    share = unmatched.count / rows
    with_blanks = share + (1 - share) * blanks.count / blanks.rows
    if share <= MAX_BLANK_SHARE and with_blanks <= max_blank_share:
        return None
    fullest = [column.name for column in sorted(joined, key=lambda column: column.missing)]
    marks_a_match = (predictions or fullest or unmatched.joined_columns)[:1]
    where = where_not_blank(dict.fromkeys([*marks_a_match, *blanks.columns]))
    remedy = f"pass {where}" if marks_a_match else "remove them from the table"
    return (
        f"{unmatched.count:,} of the {rows:,} rows have no match in --join, and were not scored. "
        f"Add them to that file or, if that is intended, {remedy}"
    )


def _more_rows_advice(dataset: Dataset, options: Options) -> str:
    if dataset.groups is None:
        return "Gather more rows"
    if options.group:
        return "Gather more groups"
    return "Gather more entities, or pass --split random if the rows are independent"
