"""What single columns add to some given ones, such as a model's prediction."""

from collections.abc import Sequence

from kxray.core.estimate import Estimate
from kxray.engine.problem import Problem
from kxray.engine.selection.trials import Trials


def gains_given(problem: Problem, given: Sequence[str], most: int) -> dict[str, Estimate]:
    """The gains of the `most` columns that the screens favour, best first and never below 0.

    `given` names at least one of the problem's inputs. Each gain costs a light fit.
    """
    trials = Trials(problem, {})
    base, rest = trials.run(given), trials.candidates(given)
    promises = trials.promises(base, rest) if rest else {}
    gains = {}
    for name in sorted(rest, key=lambda name: -promises[name])[:most]:
        gain = trials.run((*given, name)).fit.information - base.fit.information
        gains[name] = problem.sampling.interval(gain)
    ranked = sorted(gains, key=lambda name: -gains[name].value)
    return {name: gains[name].clip(0) for name in ranked}
