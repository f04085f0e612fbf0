"""The inputs that say most alone. A weak leak is among them, and only the user can tell it."""

import numpy as np

from kxray.engine.problem import Problem
from kxray.engine.univariate import each_alone
from kxray.guards.probe import Probe

_SHORTLIST, _NAMED = 12, 3


def strongest_inputs(problem: Problem) -> tuple[str, ...]:
    """Best first, and only those whose information held-out rows demonstrate."""
    probe, inputs = Probe.of(problem), problem.inputs
    unexplained = probe.alone(np.asfortranarray(inputs.matrix[probe.rows]), inputs.levels)
    shortlist = [inputs.names[at] for at in np.argsort(unexplained, kind="stable")[:_SHORTLIST]]
    measured = each_alone(problem.only(shortlist))
    return tuple(name for name, information in measured.items() if information.low > 0)[:_NAMED]
