"""Finds the unchosen columns that could stand in for a chosen one."""

from collections.abc import Sequence

from kxray.engine.selection.search import Taken
from kxray.engine.selection.trials import Trials

# Shares of the chosen column's variation that another accounts for:
_RELATED, _WORTH_A_FIT, _NEAR_COPY = 0.2, 0.4, 0.95
_MOST_FITS = 2
_ENOUGH_OF_THE_GAIN = 0.8


def substitutes(trials: Trials, path: Sequence[Taken], position: int) -> tuple[str, ...]:
    """Near copies, and related columns that in its place bring most of its gain; closest first."""
    step, chosen = path[position], [taken.column for taken in path]
    likeness = trials.likeness(step.column)
    related = [name for name, share in likeness.items() if share > _RELATED and name not in chosen]
    related.sort(key=lambda name: -likeness[name])
    before = chosen[:position]
    start = trials.nats(before)
    enough = start + _ENOUGH_OF_THE_GAIN * (step.information.value - start)
    found, fits = [], 0
    for name in related:
        if likeness[name] > _NEAR_COPY or name in trials.twins(step.column):
            found.append(name)
        elif step.basis == "clear":  # any other gain is too unsure to be compared
            if not trials.was_run([*before, name]):
                if likeness[name] < _WORTH_A_FIT or fits == _MOST_FITS:
                    continue
                fits += 1
            if trials.nats([*before, name]) >= enough:
                found.append(name)
    return tuple(found)
