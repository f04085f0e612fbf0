"""The greedy search, and the rule that stops it.

A column is taken when its held-out gain is clear. When none is, columns that work only together
are looked for. Fainter gains are taken only while the whole table holds more than the chosen.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from scipy import special

from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Metric
from kxray.engine.problem import Problem
from kxray.engine.selection.trials import Trial, Trials
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic

Basis = Literal["kept", "clear", "together", "faint", "noise"]
Stop = Literal["noise", "spread_thin", "limit", "exhausted"]

_CLEAR = 3.0  # standard errors; more where many columns compete
_FAINT_DISCOUNT = 1.75  # standard errors fewer, when the whole table vouches for more
_MATERIAL = 0.002  # of the information so far; less is within the learners' own noise
_LEAST_REMAINDER = 0.004  # in generalized R²
_LOOK_AHEAD = 4
_BEYOND_LUCK = 0.2  # of the information so far
_PLACEBOS = 2


@dataclass(frozen=True)
class Taken:
    """A step, with the held-out scores of all columns up to it."""

    column: str
    basis: Basis
    information: Statistic
    metrics: dict[Metric, Statistic]


class Search:
    """Takes steps one after another. `path` holds them, and `current` their fit."""

    def __init__(self, problem: Problem, alone: Mapping[str, Estimate]) -> None:
        self.trials = Trials(problem, alone)
        self.current = self.trials.run(())
        self.path: list[Taken] = []
        self._to_beat = self.current.fit.information
        self._sampling = problem.sampling
        self._names = problem.inputs.names
        self._refused: set[frozenset[str]] = set()

    @cached_property
    def whole(self) -> Trial:
        if len(self.current.names) == len(self._names):
            return self.current
        return self.trials.run(self._names)

    def keep(self, names: Sequence[str]) -> None:
        """Start from these columns, in the order of their gains."""
        while rest := [n for n in self._names if n in names and n not in self.current.names]:
            self._take(self.trials.best_next(self.current, rest, most=1), "kept")

    def advance(self, most: int) -> Stop:
        """Add columns, up to `most` in all, for as long as they add information."""
        while rest := self.trials.candidates(self.current.names):
            if len(self.path) >= most:
                return "limit"
            if (move := self._move(rest)) is None:
                return "spread_thin" if self._remainder_is_clear() else "noise"
            if len(move[0].names) > most:
                return "limit"
            self._take(*move)
        return "exhausted" if len(self.path) == len(self._names) else "noise"

    def rank_rest(self, most: int) -> None:
        """Go on past the stop. Columns that restate a chosen one come last."""
        while len(self.path) < min(most, len(self._names)):
            chosen = self.current.names
            rest = self.trials.candidates(chosen) or [n for n in self._names if n not in chosen]
            self._take(self.trials.best_next(self.current, rest, most=1), "noise")

    def _move(self, rest: Sequence[str]) -> tuple[Trial, Basis] | None:
        screen, current = self.trials.screen, self.current
        bar = _bar(len(rest))
        single = self.trials.best_next(current, rest)
        if self._gains(single, bar) and self._beats_placebos(single, bar):
            return single, "clear"
        if joint := self._together(screen.products(current.fit), rest):
            return joint, "together"
        if not self._whole_holds_more():
            return None
        if joint := self._together(screen.pairs(current.fit, current.names, rest), rest):
            return joint, "together"
        for ahead in self._ahead(single):
            if self._gains(ahead, bar - _FAINT_DISCOUNT):
                return self._pruned(ahead), "faint"
        return None

    def _beats_placebos(self, trial: Trial, errors: float) -> bool:
        """A modest gain that no screen foresaw may be luck in how the learners were tuned.

        Then a shuffled copy of the column gains as much, and becomes the score to beat.
        """
        if trial.foreseen or trial.nats > (1 + _BEYOND_LUCK) * self.current.nats:
            return True
        for draw in range(_PLACEBOS):
            placebo = self.trials.placebo(trial.names, trial.names[-1], draw)
            self._to_beat = max(self._to_beat, placebo, key=lambda score: score.value)
            if not self._gains(trial, errors):
                return False
        return True

    def _together(self, groups: Sequence[tuple[str, ...]], rest: Sequence[str]) -> Trial | None:
        for group in groups:
            new = [name for name in group if name in rest]
            if new and frozenset(new) not in self._refused:
                trial = self.trials.run((*self.current.names, *new))
                if self._gains(trial, _bar(math.comb(len(rest), len(new)))):
                    return self._pruned(trial)
                self._refused.add(frozenset(new))
        return None

    def _ahead(self, trial: Trial) -> Iterator[Trial]:
        """The step, then further ones: gains too faint to see singly may show in sum."""
        yield trial
        for _ in range(_LOOK_AHEAD - 1):
            if not (rest := self.trials.candidates(trial.names)):
                return
            trial = self.trials.best_next(trial, rest, most=1)
            yield trial

    def _pruned(self, trial: Trial) -> Trial:
        """Without those of the new columns that the others do as well without."""
        for name in trial.names[len(self.path) : -1]:
            fewer = [other for other in trial.names if other != name]
            if self.trials.nats(fewer) >= trial.nats:
                trial = self.trials.run(fewer)
        return trial

    def _take(self, trial: Trial, basis: Basis) -> None:
        for count in range(len(self.path) + 1, len(trial.names) + 1):
            upto = trial if count == len(trial.names) else self.trials.run(trial.names[:count])
            self.path.append(Taken(upto.names[-1], basis, upto.fit.information, upto.fit.metrics))
        self.current, self._to_beat = trial, trial.fit.information

    def _gains(self, trial: Trial, errors: float) -> bool:
        """Whether it beats the current columns by so many standard errors, and materially."""
        gain = trial.fit.information - self._to_beat
        least = max(errors * self._sampling.standard_error(gain), _MATERIAL * self.current.nats)
        return gain.value > max(least, 1e-9)

    def _whole_holds_more(self) -> bool:
        # Useless columns only cost a model, so once there is signal a slim lead is telling.
        errors = 0.5 if self.current.nats > 0 else 2.0
        lead = generalized_r2(self.whole.nats) - generalized_r2(self._to_beat.value)
        return lead > _LEAST_REMAINDER and self._gains(self.whole, errors)

    def _remainder_is_clear(self) -> bool:
        return self._gains(self.whole, self._sampling.critical)


def _bar(rivals: int) -> float:
    """The standard errors that the best of so many useless candidates rarely reaches."""
    return max(_CLEAR, float(-special.ndtri(0.1 / rivals)))
