"""Fits sets of columns, and finds the column that adds most to a given set."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Effort
from kxray.data.dataset import Classes
from kxray.engine.fitting import Fit, fit
from kxray.engine.problem import Problem
from kxray.engine.selection.screens import Screen
from kxray.engine.selection.twins import is_twin
from kxray.stats.sampling import Statistic

_SHORTLIST: dict[Effort, int] = {"quick": 1, "normal": 3}
_WORK_A_STEP = 500_000  # rows times outputs times columns; a larger table gets a shorter list
_CLOSE, _CLOSE_ALONE = 0.6, 0.8  # shares of the leader's promise that earn a fit
_CLEAR_GUESS = 12.0  # below this, a screen's guess may well be luck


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
        self._scores: dict[frozenset[str], float] = {}
        self._yields: dict[str, float] = {}
        self._likeness: dict[str, dict[str, float]] = {}
        self._twins: dict[str, set[str]] = {}

    def run(self, names: Iterable[str]) -> Trial:
        names = tuple(names)
        trial = Trial(names, fit(self.problem.only(names), light=True))
        self._scores[frozenset(names)] = trial.nats
        return trial

    def placebo(self, names: Sequence[str], shuffled: str, draw: int) -> Statistic:
        """The information in these columns once one of them has been made useless."""
        problem = self.problem.only(names)
        order = np.random.default_rng([problem.options.seed, draw]).permutation(len(problem.order))
        inputs = problem.inputs
        matrix, position = inputs.matrix.copy(), inputs.names.index(shuffled)
        matrix[:, position] = matrix[order, position]
        calendars = {n: at[order] if n == shuffled else at for n, at in inputs.calendars.items()}
        inputs = replace(inputs, matrix=matrix, calendars=calendars)
        return fit(replace(problem, inputs=inputs), light=True).information

    def was_run(self, names: Iterable[str]) -> bool:
        return frozenset(names) in self._scores

    def nats(self, names: Sequence[str]) -> float:
        return self._scores[frozenset(names)] if self.was_run(names) else self.run(names).nats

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
        promises = self.promises(base, among)
        ranked = sorted(among, key=lambda name: -promises[name])
        most = most or self._shortlist(base)
        close = _CLOSE if base.names else _CLOSE_ALONE
        best: Trial | None = None
        for name in ranked[:most]:
            if best is not None and self.problem.options.effort != "thorough":
                # A leader that disappoints lowers the bar for those behind it.
                bar = close * min(promises[ranked[0]], best.nats - base.nats)
                if promises[name] < max(bar, self._as_nats(_CLEAR_GUESS)):
                    break
            trial = self.run((*base.names, name))
            self._learn(base, name, promises[name], trial.nats - base.nats)
            if best is None or trial.nats > best.nats:
                best = replace(trial, foreseen=promises[name] >= self._as_nats(_CLEAR_GUESS))
        assert best is not None
        return best

    def promises(self, base: Trial, among: Sequence[str]) -> dict[str, float]:
        """What each column is expected to add, in nats."""
        if not base.names:
            return {name: self._alone[name].value for name in among}
        guesses = self.screen.guesses(base.fit, base.names, among)
        return {
            name: self._as_nats(guess) * (self._yields.get(name, 1.0) if guess > 0 else 1.0)
            for name, guess in guesses.items()
        }

    def _as_nats(self, guess: float) -> float:
        return -math.log1p(-min(guess / self.screen.rows, 0.99)) / 2

    def _learn(self, base: Trial, name: str, promised: float, gained: float) -> None:
        """A column that fell short of its guess, as one tied to groups can, is doubted later."""
        if base.names and promised > 0:
            held = self._yields.get(name, 1.0) * gained / promised
            self._yields[name] = min(max(held, 0.2), 1.0)

    def _shortlist(self, base: Trial) -> int:
        problem = self.problem
        if problem.options.effort == "thorough":
            return len(problem.inputs.names)
        classes = len(problem.target.labels) if isinstance(problem.target, Classes) else 1
        work = len(problem.order) * (classes if classes > 2 else 1) * (len(base.names) + 3)
        return max(min(_SHORTLIST[problem.options.effort], _WORK_A_STEP // work), 1)
