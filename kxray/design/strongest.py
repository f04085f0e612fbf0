"""The inputs that say most about the target alone, which the user should check for leaks."""

import numpy as np

from kxray.design.probe import Probe
from kxray.information.problem import Problem
from kxray.information.univariate import each_alone

_SHORTLIST, _NAMED = 12, 3  # inputs that are measured, and that are named


def strongest_inputs(problem: Problem) -> tuple[str, ...]:
    """Best first, and only those whose information held-out rows demonstrate."""
    probe, inputs = Probe.of(problem.data), problem.inputs
    unexplained = probe.alone(np.asfortranarray(inputs.matrix[probe.rows]), inputs.levels)
    shortlist = [inputs.names[at] for at in np.argsort(unexplained, kind="stable")[:_SHORTLIST]]
    measured = each_alone(problem, [*shortlist, *inputs.texts])
    return tuple(name for name, information in measured.items() if information.low > 0)[:_NAMED]
