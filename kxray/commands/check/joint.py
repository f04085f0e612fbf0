"""Compares what all the inputs say together. This sees what no stored table of counts does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import special

from kxray.commands.check.relations import Remeasured
from kxray.commands.check.result import JointInformation, Scores
from kxray.commands.check.text import TextSignal, text_signals
from kxray.core import Estimate, Options
from kxray.drift.findings import Code, Finding, named_in
from kxray.drift.joint import measure, problem_of, read_curve, read_scores
from kxray.drift.power import LEVEL
from kxray.drift.record import Baseline, CurvePoint
from kxray.drift.snapshot import Snapshot
from kxray.information.problem import Problem
from kxray.information.univariate import each_alone
from kxray.metrics.table import MetricName

_ERRORS = -float(special.ndtri(LEVEL / 2))
# Judgements, which benchmarks/monitoring.py checks as a set.
_LEAST_INFORMATION = 0.01
# Learners vary from sample to sample by more than their held-out scores show, and most where the
# curve is steep. So a table is in order if it scores as the baseline did with this factor fewer or
# more rows.
_SLACK = 1.5


@dataclass(frozen=True)
class Joint:
    """`is_watched` says that there were rows enough to notice the loss of half the signal."""

    information: JointInformation
    is_watched: bool
    findings: tuple[Finding, ...]
    scores: dict[MetricName, Scores]
    texts: tuple[TextSignal, ...]


@dataclass(frozen=True)
class JointCheck:
    base: Baseline
    snapshot: Snapshot
    inputs: Sequence[str]
    options: Options
    tolerance: float

    def run(self, relations: Sequence[Remeasured], found: Sequence[Finding]) -> Joint | None:
        """Any finding already `found` accounts for a loss, but only a gain accounts for a gain."""
        if not (problem := self._problem(self.options.seed)):
            return None
        now = measure(problem)
        then, error = read_curve(self.base.curve, now.rows)
        texts = tuple(text_signals(self.base.curve, now))
        changed = (text.finding() for text in texts if text.name not in named_in(found))
        own = [finding for finding in changed if finding and finding.size > self.tolerance]
        explained = any(now.information < then or f.code == "gained_signal" for f in (*found, *own))
        if not explained and self._recurs(now):
            own.append(self._finding(now, problem, relations))
        matched = CurvePoint(rows=now.rows, information=then, standard_error=error)
        level = self.options.confidence
        information = JointInformation(now.rows, matched.estimate(level), now.estimate(level))
        lowest = read_curve(self.base.curve, now.rows / _SLACK)[0]
        scores = {
            name: Scores(stored, Estimate(*now.metrics[name]))
            for name, stored in read_scores(self.base.curve, now.rows).items()
            if name in now.metrics
        }
        is_watched = lowest - then / 2 > _ERRORS * math.sqrt(2) * error
        return Joint(information, is_watched, tuple(own), scores, texts)

    def _problem(self, seed: int) -> Problem | None:
        curve = self.base.curve
        if not (curve and self.inputs and self.base.task):
            return None
        options = replace(self.options, seed=seed)
        problem = problem_of(self.snapshot, self.inputs, self.base.task, curve[-1].rows, options)
        return problem if problem and len(problem.order) * _SLACK >= curve[0].rows else None

    def _recurs(self, now: CurvePoint) -> bool:
        """A learner can miss a pattern by chance, so an alarm must sound on other folds too."""
        again = self._problem(self.options.seed + 1) if self._alarm(now) else None
        return again is not None and self._alarm(measure(again)) == self._alarm(now)

    def _alarm(self, now: CurvePoint) -> int:
        """-1 for a loss, 1 for a gain, 0 for neither."""
        sign, size, errors = self._change(now)
        return sign if size > self.tolerance and errors > _ERRORS else 0

    def _change(self, now: CurvePoint) -> tuple[int, float, float]:
        """Its sign, its share of the larger figure, and its standard errors beyond the slack."""
        then, error = read_curve(self.base.curve, now.rows)
        near = [then, *(read_curve(self.base.curve, now.rows * f)[0] for f in (1 / _SLACK, _SLACK))]
        if self.options.time:
            # A short stretch of time is easier to learn than as many rows spread over a long one.
            near += [point.information for point in self.base.curve[-1:]]
        # Below zero there is only noise, and nothing to lose or regain.
        found = max(now.information, 0)
        beyond = max(min(near) - found, found - max(*near, 0), 0)
        size = beyond / max(then, found, _LEAST_INFORMATION)
        errors = beyond / max(math.hypot(error, now.standard_error), 1e-9)
        return (1 if found > then else -1), size, errors

    def _finding(
        self, now: CurvePoint, problem: Problem, relations: Sequence[Remeasured]
    ) -> Finding:
        sign, size, errors = self._change(now)
        then = max(read_curve(self.base.curve, now.rows)[0], 0)
        suspects = self._suspects(problem, relations, sign, abs(now.information - then))
        news = (
            f"The inputs together have {'gained' if sign > 0 else 'lost'} signal: from "
            f"{then:.3f} to {max(now.information, 0):.3f} nats on {now.rows:,} rows."
        )
        names = " or ".join(f"'{name}'" for name in suspects)
        clue = f"The likeliest cause is {names}." if suspects else "No single column shows why."
        p_value = 2 * float(special.ndtr(-errors))
        code: Code = "gained_signal" if sign > 0 else "lost_signal"
        return Finding(code, suspects, f"{news} {clue}", size, p_value)

    def _suspects(
        self, problem: Problem, relations: Sequence[Remeasured], sign: int, change: float
    ) -> tuple[str, ...]:
        """Something has changed, so weaker evidence will do to say where."""
        stored = {profile.name: profile.information or 0.0 for profile in self.base.columns}
        moves = {
            name: found.low - stored.get(name, 0.0)
            if sign > 0
            else stored.get(name, 0.0) - found.high
            for name, found in each_alone(problem).items()
        }
        furthest = max(moves, key=moves.__getitem__)
        if moves[furthest] > change / 4:
            return (furthest,)
        likeliest = min(
            relations,
            key=lambda relation: (relation.kind != "alone", relation.p_value),
            default=None,
        )
        if likeliest and likeliest.p_value < 0.2:
            return likeliest.columns
        new = tuple(name for name in moves if name not in stored)
        return new if sign > 0 else ()
