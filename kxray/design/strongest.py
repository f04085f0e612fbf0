"""The inputs of highest univariate information, which the user should check for leaks."""

import numpy as np

from kxray.design.neighbours import TargetSample
from kxray.information.problem import Problem
from kxray.information.univariate import univariate_information

_SHORTLIST, _NAMED = 12, 3  # inputs that are measured, and that are named


def strongest_inputs(problem: Problem) -> tuple[str, ...]:
    """The most informative inputs, best first, among those whose interval lies above zero."""
    sample, inputs = TargetSample.of(problem.data), problem.inputs
    if not inputs.names:
        return ()
    ratios = sample.column_ratios(np.asfortranarray(inputs.matrix[sample.rows]), inputs.levels)
    shortlist = [inputs.names[at] for at in np.argsort(ratios, kind="stable")[:_SHORTLIST]]
    measured = univariate_information(problem, [*shortlist, *inputs.texts])
    return tuple(name for name, information in measured.items() if information.low > 0)[:_NAMED]
