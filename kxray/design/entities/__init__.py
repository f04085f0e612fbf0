"""Rows that repeat patients, shops or states, whose targets a model can learn by heart.

Groupings are found from the inputs. One counts if its groups differ in the target by more than a
model of other groups explains.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import itemgetter

import numpy as np
import pandas as pd

from kxray.core import Ints, Notice, listed
from kxray.core.parallel import fan_out
from kxray.data.kinds import has_identifier_name
from kxray.design.entities import groupings
from kxray.design.entities.groupings import Grouping, Profile, Sign
from kxray.design.entities.memory import Memory, between_groups, beyond_a_model, coarse_data
from kxray.models.encoded import EncodedDataset
from kxray.models.inputs import Inputs
from kxray.models.training import TrainingSet

# Judgements of when to warn, and so to leave more room above the ceiling.
_SCREENED_ROWS, _TRIED = 20_000, 4
# The least memory that counts: for an id, for values that other columns bear out, and for the
# rest. Most categories are no entities, and runs or clumps of rows often lie along a map.
_FOR_AN_ID, _BORNE_OUT, _OTHERWISE = Memory(0.02, 3.5), Memory(0.05, 4.5), Memory(0.1, 4.5)
_ALIKE, _MOST_NAMED = 0.4, 5
_NEARLY_ALL = 0.97
_PLAIN_SIGN = 1.3  # how much more one column counts among rival groupings, and an identifier again

_SIGNS: dict[Sign, str] = {
    "value": "rows with the same {}",
    "values": "rows that agree in {}",
    "runs": "runs of adjacent rows, alike in {}",
    "closeness": "near copies, alike in {}",
}


@dataclass(frozen=True, eq=False)
class Entities:
    codes: Ints  # for each of the encoded rows
    sign: Sign
    columns: tuple[str, ...]  # that give them away
    identifier: str | None  # the column that does nothing but name them
    has_test_table: bool = False
    shared_rows: int | None = None  # of that table, if its rows can be matched to entities

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def notice(self) -> Notice:
        count, sign = self.count, _SIGNS[self.sign].format(listed(self.columns))
        step = f"--group '{self.columns[0]}'" if self.sign == "value" else "their id as --group"
        step, shared = f"pass {step}", ""
        if self.has_test_table:
            step = "keep each one's rows in a single table"
            some = "Some" if self.shared_rows is None else f"{self.shared_rows:,}"
            shared = f"{some} of the test rows are of the same entities. "
        return Notice(
            "repeated_entities",
            self.columns,
            f"The rows seem to repeat about {count:,} entities ({sign}), whose targets a model can "
            f"learn by heart. {shared}Scores here hold for more rows of the same ones. If you will "
            f"predict for new ones, {step}.",
        )


def find_entities(encoded: EncodedDataset) -> Entities | None:
    # One row of each unit, since exact copies are kept together anyway.
    unit = pd.factorize(encoded.splitter.units)[0]
    rows = np.flatnonzero(~pd.Index(unit).duplicated())
    inputs = encoded.inputs
    if len(rows) < len(unit):
        inputs = inputs.take(rows)
    profile, data = Profile.of(inputs), coarse_data(encoded, inputs, rows)
    if not len(profile.columns):
        return None
    found = _screened(_groupings(inputs, profile, np.argsort(encoded.order[rows])), data)
    passed = []
    for grouping in found[:_TRIED]:
        columns, is_borne_out = _telling_columns(grouping, profile)
        names = tuple(inputs.names[at] for at in columns)
        is_named = grouping.sign == "value" and has_identifier_name(names[0])
        is_label = grouping.sign == "value" and inputs.levels[columns[0]] > 0
        identifier = names[0] if is_named or is_label else None
        memory = beyond_a_model(data, grouping.codes, columns if identifier else ())
        least = _BORNE_OUT if is_borne_out and grouping.columns else _OTHERWISE
        if memory.reaches(_FOR_AN_ID if is_named else least):
            merit = _merit(grouping, memory) * (_PLAIN_SIGN if identifier else 1)
            passed.append((merit, Entities(grouping.codes[unit], grouping.sign, names, identifier)))
    return max(passed, key=lambda pair: pair[0])[1] if passed else None


def _groupings(inputs: Inputs, profile: Profile, in_file: Ints) -> Iterator[Grouping]:
    """Of two that are the same, the one that is easier to act on comes first."""
    plainness = [
        (not has_identifier_name(n), not k)
        for n, k in zip(inputs.names, inputs.levels, strict=True)
    ]
    samples = inputs.matrix[:_SCREENED_ROWS].T.copy()
    for at in sorted(range(len(plainness)), key=plainness.__getitem__):
        distinct = len(np.unique(samples[at]))
        if groupings.FEWEST_ENTITIES <= distinct < _NEARLY_ALL * samples.shape[1]:
            yield groupings.by_value(inputs.matrix[:, at], at)
    signs = (
        groupings.by_closeness,
        groupings.by_traits,
        partial(groupings.by_runs, in_file=in_file),
    )
    close, *others = fan_out(_listed, [(sign, profile) for sign in signs], groupings.STAGE)
    yield from chain(*others, close)


def _listed(sign: Callable[[Profile], Iterable[Grouping]], profile: Profile) -> list[Grouping]:
    return list(sign(profile))


def _screened(candidates: Iterable[Grouping], data: TrainingSet) -> list[Grouping]:
    """Those that differ in what straight lines leave of the target, likeliest first."""
    plausible = filter(lambda each: each.is_plausible, candidates)
    if (first := next(plausible, None)) is None:
        return []
    left = data.linear_residuals()
    variance = float(data.responses[:, -left.shape[1] :].var(axis=0).sum()) or 1.0
    found: dict[tuple[int, float], tuple[float, Grouping]] = {}
    for grouping in chain([first], plausible):
        memory = between_groups(left, grouping.codes, variance)
        # Its sizes all but identify a grouping, which several signs may have found.
        key = len(grouping.sizes), grouping.effective_count
        if memory.reaches(_FOR_AN_ID):
            found.setdefault(key, (_merit(grouping, memory), grouping))
    return [grouping for _, grouping in sorted(found.values(), key=itemgetter(0), reverse=True)]


def _merit(grouping: Grouping, memory: Memory) -> float:
    return memory.share * (_PLAIN_SIGN if grouping.sign == "value" else 1)


def _telling_columns(grouping: Grouping, profile: Profile) -> tuple[Sequence[int], bool]:
    """Also whether several columns are alike within its groups."""
    likeness = profile.likeness(grouping.codes)
    ranked = profile.columns[np.argsort(-likeness, kind="stable")].tolist()
    alike = int((likeness >= _ALIKE).sum())
    return grouping.columns or ranked[: min(max(alike, 1), _MOST_NAMED)], alike > 1
