"""Fits sets of columns, and finds the column that adds most to a given set."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from kxray.core import Effort, Estimate, Floats
from kxray.core.parallel import fan_out
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.models.inputs import Inputs
from kxray.selection.screens import Screen
from kxray.stats.sampling import Statistic

# Judgements, which benchmarks/selection.py checks as a set.
_SHORTLIST: dict[Effort, int] = {"quick": 1, "normal": 3}
_FITS_KEPT = 10
_WIDE = 50  # columns left
_WORK_A_STEP = 500_000  # rows times outputs times columns; a larger table gets a shorter list
_CLOSE, _CLOSE_ALONE = 0.7, 0.85  # shares of the leader's promise that earn a fit
_ALIKE = 0.1  # the share of a column's variation that another accounts for


def is_twin(inputs: Inputs, name: str, other: str) -> bool:
    """Whether `other` is `name` under other labels, in other units, or rounded."""
    positions = [inputs.names.index(name), inputs.names.index(other)]
    first, second = inputs.matrix[:, positions].T
    if inputs.levels[positions].any():
        return _pair_off(first, second)
    return _rise_together(first, second) or _rise_together(first, -second)


def _pair_off(first: Floats, second: Floats) -> bool:
    codes, others = (pd.factorize(v, use_na_sentinel=False)[0] for v in (first, second))
    # Columns that are different in every row pair off too, whatever they hold.
    return bool(np.array_equal(codes, others) and codes.max() < len(first) / 2)


def _rise_together(first: Floats, second: Floats) -> bool:
    known = ~np.isnan(first)
    if (known == np.isnan(second)).any():
        return False
    # Ties in the first are put against the second, so any difference within one shows as a fall.
    order = np.lexsort((-second[known], first[known]))
    return bool((np.diff(second[known][order]) >= 0).all())


@dataclass(frozen=True)
class Trial:
    """Columns in the order in which they were added, and their light fit."""

    names: tuple[str, ...]
    fit: Fit
    foreseen: bool = False  # a screen found the last column in the residuals of those before it

    @property
    def nats(self) -> float:
        return self.fit.information.value


class Trials:
    """The fits of one search. It remembers their scores, and how far each guess held up."""

    def __init__(self, problem: Problem, alone: Mapping[str, Estimate]) -> None:
        self.problem, self.screen = problem, Screen(problem)
        self._alone = alone
        self._fit = lru_cache(_FITS_KEPT)(self._beyond_no_columns)
        self._without_columns = problem.only(()).fit_for_search()
        self._scores: dict[frozenset[str], float] = {}
        self._yields: dict[str, float] = {}
        self._likeness: dict[str, dict[str, float]] = {}
        self._twins: dict[str, set[str]] = {}

    def run(self, names: Iterable[str]) -> Trial:
        names = tuple(names)
        trial = Trial(names, self._fit(frozenset(names)))
        self._scores[frozenset(names)] = trial.nats
        return trial

    def _beyond_no_columns(self, names: frozenset[str]) -> Fit:
        """Columns count by what they add to a fit without any, which in a forecast has the past."""
        start = self._without_columns
        fit = self.problem.only(names).fit_for_search() if names else start
        return replace(fit, information=fit.information - start.information)

    def replication(self, names: Sequence[str], new: Sequence[str]) -> Statistic:
        """What `new` gain over shuffled copies of themselves, on fresh folds.

        A chance gain from tuning the learners does not repeat, and a copy brings whatever good the
        mere number of columns does them.
        """
        rng = np.random.default_rng([self.problem.options.seed, len(names)])
        problem = self.problem.only(names).split_again(rng)
        order = rng.permutation(len(problem.order))
        placebo = problem.with_inputs(problem.inputs.shuffled(new, order))
        return problem.fit_for_search().information - placebo.fit_for_search().information

    def was_run(self, names: Iterable[str]) -> bool:
        return frozenset(names) in self._scores

    def nats(self, names: Sequence[str]) -> float:
        return self._scores[frozenset(names)] if self.was_run(names) else self.run(names).nats

    def tells_alone(self, name: str) -> bool:
        return self._alone[name].low > 0

    def likeness(self, name: str) -> dict[str, float]:
        if name not in self._likeness:
            others = [other for other in self.problem.inputs.names if other != name]
            self._likeness[name] = self.screen.likeness(name, others)
        return self._likeness[name]

    def twins(self, name: str) -> set[str]:
        """The columns that only restate this one, and so can add nothing to it."""
        if name not in self._twins:
            alike = (other for other, share in self.likeness(name).items() if share > 0.3)
            self._twins[name] = {o for o in alike if is_twin(self.problem.inputs, name, o)}
        return self._twins[name]

    def candidates(self, chosen: Sequence[str]) -> list[str]:
        spent = set(chosen).union(*map(self.twins, chosen))
        return [name for name in self.problem.inputs.names if name not in spent]

    def best_next(self, base: Trial, among: Sequence[str], most: int | None = None) -> Trial:
        """The best of a shortlist of at most `most`, or by default as effort and size allow."""
        return self._best_of(base, self.promises(base, among), most)

    def promising_next(self, base: Trial, among: Sequence[str]) -> Trial | None:
        """As `best_next`, unless columns are many and the screens' favourite is a chance pick."""
        promises = self.promises(base, among)
        favourite = max(among, key=promises.__getitem__)
        has_promise = self.tells_alone(favourite) or promises[favourite] >= self._evident(among)
        if self.is_wide(among) and not has_promise:
            return None
        return self._best_of(base, promises, None)

    def is_wide(self, among: Sequence[str]) -> bool:
        """Whether a fit among so many columns needs a reason."""
        return len(among) > _WIDE and self.problem.options.effort != "thorough"

    def _best_of(self, base: Trial, promises: Mapping[str, float], most: int | None) -> Trial:
        among = list(promises)
        ranked, evident = sorted(among, key=lambda name: -promises[name]), self._evident(among)
        if most is None and self.problem.options.effort == "thorough":
            ranked, most = self._by_fits(base, among), 1
        close = _CLOSE if base.names else _CLOSE_ALONE
        best: Trial | None = None
        for name in ranked[: most or self._shortlist(base)]:
            if best is not None:
                # A leader that disappoints lowers the bar for those behind it.
                gained = best.nats - base.nats
                if promises[name] < max(close * min(promises[ranked[0]], gained), evident):
                    break
                # A column unlike the leader loses nothing by waiting for the next step.
                is_unlike = self.likeness(best.names[-1])[name] < _ALIKE
                if is_unlike and gained > _CLOSE * promises[name]:
                    continue
            trial = self.run((*base.names, name))
            self._learn(base, name, promises[name], trial.nats - base.nats)
            if best is None or trial.nats > best.nats:
                best = replace(trial, foreseen=promises[name] >= evident)
        assert best is not None
        return best

    def extended(self, base: Trial, among: Sequence[str], count: int) -> Trial:
        """With up to `count` more columns, which the screens pick in turn, and only one fit."""
        names = base.names
        for _ in range(min(count, len(among))):
            promises = self.promises(
                replace(base, names=names), [n for n in among if n not in names]
            )
            names = (*names, max(promises, key=promises.__getitem__))
        return self.run(names)

    def promises(self, base: Trial, among: Sequence[str]) -> dict[str, float]:
        """What each column is expected to add, in nats."""
        if not base.names:
            # A fit gets only what held-out rows show; the value orders those that show nothing.
            return {n: 0.9 * self._alone[n].low + 0.1 * self._alone[n].value for n in among}
        guesses = self.screen.guesses(base.fit, base.names, among)
        return {
            name: self._as_nats(guess) * (self._yields.get(name, 1.0) if guess > 0 else 1.0)
            for name, guess in guesses.items()
        }

    def _by_fits(self, base: Trial, among: Sequence[str]) -> list[str]:
        """Best first, with every one fitted."""
        new = [(*base.names, name) for name in among if not self.was_run((*base.names, name))]
        scores = fan_out(_nats, [(self.problem.only(names),) for names in new], "Trying columns")
        start = self._without_columns.information.value
        self._scores |= {frozenset(n): nats - start for n, nats in zip(new, scores, strict=True)}
        return sorted(among, key=lambda name: -self.nats((*base.names, name)))

    def _evident(self, rivals: Sequence[str]) -> float:
        """A promise that the best of so many useless columns rarely makes."""
        return self._as_nats(10 + 3 * math.log(len(rivals)))

    def _as_nats(self, guess: float) -> float:
        return -math.log1p(-min(guess / self.screen.rows, 0.99)) / 2

    def _learn(self, base: Trial, name: str, promised: float, gained: float) -> None:
        """A column that fell short of its guess, as one tied to groups can, is doubted later."""
        if base.names and promised > 0:
            held = self._yields.get(name, 1.0) * gained / promised
            self._yields[name] = min(max(held, 0.2), 1.0)

    def _shortlist(self, base: Trial) -> int:
        problem = self.problem
        classes = problem.target.class_count
        work = len(problem.order) * (classes if classes > 2 else 1) * (len(base.names) + 3)
        return max(min(_SHORTLIST[problem.options.effort], _WORK_A_STEP // work), 1)


def _nats(problem: Problem) -> float:
    return problem.fit_for_search().information.value
