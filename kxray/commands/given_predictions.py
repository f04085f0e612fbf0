"""The rows that `evaluate`, `compare` and `bias` score, and their sensitivity analyses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from kxray.core import Estimate, Floats, InputError, Options
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Prediction, Target
from kxray.data.predictions.blanks import BlankRows, IncompletePrediction, with_blank_rows
from kxray.data.predictions.loading import extract_predictions, with_implied_task
from kxray.data.predictions.single_column import is_positive_stated
from kxray.design.repeated_ids import RepeatedId
from kxray.design.sufficiency import MAX_BLANK_SHARE, MAX_BLANK_SHARE_WITH_BOUNDS, Sufficiency
from kxray.design.target import FEW_UNITS, counted_units
from kxray.design.two_tables import TableComparison
from kxray.reporting.result import Reading, Result
from kxray.stats.sampling import Sampling

End = Literal["low", "high"]
ENDS: tuple[End, ...] = ("low", "high")
Node = TypeVar("Node")


@dataclass(frozen=True)
class GivenPredictions:
    """The user's predictions, with the rows that they are for."""

    every_row: Dataset  # including the rows with a blank prediction
    dataset: Dataset  # the rows that every model predicted
    models: tuple[Prediction, ...]
    options: Options
    clustered_by: str | None = None  # the id that was taken as --group

    @classmethod
    def of(cls, every_row: Dataset, options: Options, several: bool = False) -> "GivenPredictions":
        options = with_implied_task(options)
        return cls(every_row, *extract_predictions(every_row, options, several), options)

    def clustered_on(self, repeated: RepeatedId | None) -> "GivenPredictions":
        if repeated is None:
            return self
        dataset = repeated.as_group(self.dataset)
        every_row = repeated.as_group(self.every_row) if self.blanks.count else dataset
        return replace(self, every_row=every_row, dataset=dataset, clustered_by=repeated.column)

    @cached_property
    def blanks(self) -> BlankRows:
        return BlankRows.of(self.every_row, self.options)

    @cached_property
    def sufficiency(self) -> Sufficiency:
        return Sufficiency.of(self.dataset, self.blanks, self.options, MAX_BLANK_SHARE_WITH_BOUNDS)

    @property
    def are_blanks_worth_filling(self) -> bool:
        return bool(self.blanks.count) and not self.sufficiency.too_many_blanks

    def errors(self) -> Iterator[Floats]:
        """Yields the first model's error on each row, then up to three differences from it.

        Each difference is another model's error minus the first model's, row by row.
        """
        target = self.dataset.target
        assert target
        first = _row_errors(target, self.models[0])
        yield first
        yield from (_row_errors(target, model) - first for model in self.models[1:4])

    def with_other_positive(self, *, is_used: bool) -> "tuple[GivenPredictions, str] | None":
        """These predictions with the other class as positive, and that assumption in words.

        It is None unless the positive class was guessed and the guess matters. It matters if a
        model has a single column of scores, or if the caller passes `is_used`.
        """
        target = self.dataset.target
        if not isinstance(target, Classes) or target.positive is None:
            return None
        decided_meaning = any(m.scores is not None and m.per_class is None for m in self.models)
        if is_positive_stated(target, self.options) or not (decided_meaning or is_used):
            return None
        label = target.labels[1 - target.positive]
        whole = self.every_row.target
        if not isinstance(whole, Classes) or whole.labels != target.labels:
            return None
        every_row = replace(self.every_row, target=replace(whole, positive=1 - target.positive))
        other = GivenPredictions.of(every_row, replace(self.options, positive=label), several=True)
        return replace(other, clustered_by=self.clustered_by), f"if '{label}' is the positive class"


POSITIVE_REMEDY = "Name the positive class with --positive"


def _row_errors(target: Target, model: Prediction) -> Floats:
    if not target.class_count:
        return np.abs(target.outcomes - model.ranking)
    if model.decisions is not None:
        return np.asarray(model.decisions != target.outcomes, float)
    is_high = model.ranking > np.median(model.ranking)
    return np.asarray(is_high != (target.outcomes == model.positive), float)


@dataclass(frozen=True, kw_only=True)
class PredictionsResult(Result):
    """The base class for the results of commands that score the user's own predictions.

    A --require condition on it cannot be judged if too few rows have a prediction.
    """

    clustered_by: str | None = None  # the repeated id that was taken as --group
    _sufficiency: Sufficiency = field(default=Sufficiency(), compare=False)

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        return self._sufficiency.why_undefined(path)

    def _sentences_on_rows(self) -> Iterator[str]:
        """Yields the headline's caveats: that many predictions are blank, or that an id repeats."""
        if (blanks := self._sufficiency.blanks) and blanks.count > MAX_BLANK_SHARE * blanks.rows:
            yield f"That leaves out {blanks.count:,} of {blanks.rows:,} rows without a prediction."
        if self.clustered_by:
            yield (
                f"Since '{self.clustered_by}' repeats, intervals and tests are clustered on it; "
                "--split random undoes that."
            )

    def _unjudgeable(self, reason: str) -> Self:
        """A copy on which requirements cannot be judged, since the blanks could not be imputed."""
        return replace(self, _sufficiency=Sufficiency(too_many_blanks=reason))


def why_training_unchecked(code: str, comparison: TableComparison | None) -> str | None:
    """Why the check behind the warning `code` could not be run, or None if nothing prevented it.

    This concerns "test_shift" and "train_overlap", which compare the test rows with the --train
    table. `comparison` is None if that table was not given.
    """
    if comparison is None:
        is_about_training = code in ("test_shift", "train_overlap")
        return "the training rows are unknown. Give them as --train" if is_about_training else None
    if code == "test_shift" and (reason := comparison.why_unmeasured(["shift"])):
        return f"{reason}. Give both more rows, with the model's inputs"
    return None


ScoresResult = TypeVar("ScoresResult", bound=PredictionsResult)
Scorer = Callable[[Dataset, Sequence[Prediction], Options], ScoresResult]


def score_readings(
    main: ScoresResult, given: GivenPredictions, score: Scorer[ScoresResult]
) -> Iterator[Reading]:
    """Yields the result of `evaluate` or `compare` under each alternative assumption.

    These are the other positive class, extreme imputations of blank predictions and, with few
    independent rows, each end of the intervals. `score` computes a result from any predictions.
    """
    options, dataset = given.options, given.dataset
    has_costs = options.cost_fp != options.cost_fn or options.prevalence is not None
    if other_positive := given.with_other_positive(is_used=has_costs):
        other, assumption = other_positive
        result = score(other.dataset, other.models, other.options)
        yield Reading(result, assumption, POSITIVE_REMEDY)
    if given.are_blanks_worth_filling:
        yield from _blank_readings(main, given, score)
    sampling = Sampling(len(dataset.requested), dataset.weights, dataset.groups)
    if round(sampling.size) < FEW_UNITS:
        for end in ENDS:
            assumption = f"at the {end} end of its interval, with only {counted_units(sampling)}"
            yield Reading(at_interval_end(main, end), assumption, given.sufficiency.more_rows)


def _blank_readings(
    main: ScoresResult, given: GivenPredictions, score: Scorer[ScoresResult]
) -> Iterator[Reading]:
    blanks = given.blanks
    try:
        dataset, models = with_blank_rows(given.every_row, given.options)
        assert dataset.target
        for how, filled in _fillings(models, dataset.target):
            assumption = f"if the predictions that {blanks.count:,} rows lack were {how}"
            yield Reading(score(dataset, filled, given.options), assumption, blanks.advice)
    except InputError as error:
        assumption = "with the rows that lack a prediction"
        yield Reading(main._unjudgeable(str(error)), assumption, blanks.advice)


def _fillings(
    models: Sequence[IncompletePrediction], target: Target
) -> Iterator[tuple[str, list[Prediction]]]:
    """Yields a description and the completed models for each extreme imputation of the blanks."""
    wrong = [model.as_wrong(target) for model in models]
    yield "wrong", wrong
    yield "right", [model.as_right(target) for model in models]
    for end, how in enumerate(("all low", "all high")):
        yield how, [model.filled(model.extremes()[end]) for model in models]
    incomplete = [at for at, model in enumerate(models) if model.is_blank.any()]
    for at in incomplete if len(incomplete) > 1 else ():
        favoured = models[at].as_right(target)
        yield f"right only for '{favoured.name}'", [*wrong[:at], favoured, *wrong[at + 1 :]]


def at_interval_end(node: Node, end: End) -> Node:
    """A copy of a result in which each estimate's value is the low or high end of its interval."""
    moved: Any = node
    if isinstance(node, Estimate):
        moved = replace(node, value=getattr(node, end))
    elif is_dataclass(node) and not isinstance(node, type):
        names = (member.name for member in fields(node) if member.name != "run")
        moved = replace(node, **{name: at_interval_end(getattr(node, name), end) for name in names})
    elif isinstance(node, Mapping):
        moved = {key: at_interval_end(value, end) for key, value in node.items()}
    elif isinstance(node, tuple):
        moved = tuple(at_interval_end(member, end) for member in node)
    return moved  # type: ignore[no-any-return]
