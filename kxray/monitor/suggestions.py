"""Suggests rules that every row of a healthy table satisfies, as options for a POSIX shell."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations

import numpy as np
import pandas as pd

from kxray.core import Ints
from kxray.core.shell import shell_word
from kxray.data.dataset import RawTable
from kxray.io.where import quoted_name, quoted_text
from kxray.monitor.record import Baseline, ColumnProfile


@dataclass(frozen=True)
class SuggestionConstants:
    """Limits set by judgement."""

    fewest_rows: int = 100  # by the rule of three, fewer allow exceptions in over 3% of later rows
    most_of_a_kind: int = 2
    longest: int = 78  # characters, so that a terminal does not break the line
    most_labels: int = 6
    most_paired_columns: int = 40
    screened_rows: int = 1000
    # `a <= b` is suggested only if it fails this often when a and b come from different rows.
    least_broken_by_chance: float = 0.05


SUGGESTIONS = SuggestionConstants()


@dataclass(frozen=True)
class RuleSuggester:
    """Finds --key and --rule options that every row of the table satisfies.

    `deliveries` has each row's delivery, or -1 for none. No rule is suggested on the values of a
    personal column.
    """

    base: Baseline
    table: RawTable
    deliveries: Ints | None

    def options(self) -> tuple[str, ...]:
        if len(self.table.frame) < SUGGESTIONS.fewest_rows:
            return ()
        key = [] if self.base.rules.key else [*islice(self._keys(), 1)]
        options = [f"--key {shell_word(name, bare_if_plain=True)}" for name in key]
        rules = self.base.rules
        covered = {*key, *rules.key, *(n for rule in rules.expressions for n in rule.columns)}
        for candidates in (self._orders(), self._label_sets(), self._signs(), self._filled()):
            count = 0
            for names, expression in candidates:
                option = f"--rule {shell_word(expression)}"
                fits = len(option) <= SUGGESTIONS.longest and option.isprintable()
                if fits and not covered.issuperset(names):
                    options.append(option)
                    covered.update(names)
                    if (count := count + 1) == SUGGESTIONS.most_of_a_kind:
                        break
        return tuple(options)

    @cached_property
    def _never_blank(self) -> list[ColumnProfile]:
        frame, unusable = self.table.frame, self.table.unusable_reasons
        return [
            profile
            for profile in self.base.expected_columns
            if profile.kind != "constant" and profile.name.isprintable()
            if profile.name not in unusable and frame[profile.name].notna().all()
        ]

    def _with_values(self, kind: str, dtype_kind: str) -> list[str]:
        names = (p.name for p in self._never_blank if p.read_as == kind and not p.ascending)
        return [name for name in names if self.table.frame[name].dtype.kind == dtype_kind]

    def _keys(self) -> Iterator[str]:
        """The columns that could be a --key: identifiers or codes that are unique per delivery."""
        frame = self.table.frame
        within = np.zeros(len(frame), int) if self.deliveries is None else self.deliveries
        largest = np.bincount(within[within >= 0]).max()
        for profile in self._never_blank:
            column = frame[profile.name]
            recurs = self.deliveries is not None and column.nunique() <= 2 * largest
            is_code = profile.kind == "categorical" or (
                recurs and column.dtype.kind == "f" and (column % 1 == 0).all()
            )
            if profile.kind == "identifier" or is_code:
                pairs = pd.DataFrame({"delivery": within, "key": column.array})[within >= 0]
                if not pairs.duplicated().any():
                    yield profile.name

    def _orders(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Rules of the form `a <= b` that hold in every row, each with its two columns."""
        frame = self.table.frame
        rng = np.random.default_rng(0)
        rows, others = rng.integers(len(frame), size=(2, SUGGESTIONS.screened_rows))
        for kind, dtype_kind in (("datetime", "M"), ("numeric", "f")):
            names = self._with_values(kind, dtype_kind)[: SUGGESTIONS.most_paired_columns]
            values = {name: frame[name].to_numpy() for name in names}
            for one, other in permutations(names, 2):
                low, high = values[one], values[other]
                by_chance = np.mean(low[rows] > high[others])
                may_hold = (low[rows] <= high[rows]).all() and (low[rows] < high[rows]).any()
                is_informative = by_chance >= SUGGESTIONS.least_broken_by_chance
                if may_hold and is_informative and (low <= high).all():
                    yield (one, other), f"{quoted_name(one)} <= {quoted_name(other)}"

    def _label_sets(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Rules of the form `a in (...)`, for columns with a few labels that are all stored."""
        for name in self._with_values("categorical", "O"):
            profile = self.base.profiles[name]
            if not profile.counts[-2] and profile.bins <= SUGGESTIONS.most_labels:
                labels = ", ".join(map(quoted_text, sorted(profile.labels or ())))
                yield (name,), f"{quoted_name(name)} in ({labels})"

    def _signs(self) -> Iterator[tuple[tuple[str, ...], str]]:
        for name in self._with_values("numeric", "f"):
            if (least := self.table.frame[name].min()) >= 0:
                yield (name,), f"{quoted_name(name)} {'>' if least else '>='} 0"

    def _filled(self) -> Iterator[tuple[tuple[str, ...], str]]:
        for profile in sorted(self._never_blank, key=lambda profile: profile.kind != "identifier"):
            yield (profile.name,), f"{quoted_name(profile.name)} is not null"
