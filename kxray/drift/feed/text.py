"""Faults in a delivery's free text. Its history holds lengths and a signal, and no word."""

import math

import numpy as np

from kxray.drift.feed.measures import LOG
from kxray.drift.feed.watched import Watched
from kxray.drift.findings import LEAST_RESIZING, Finding, likely_resizing

# Judgements, which benchmarks/text.py checks.
_LEAST_HEAP = 0.15
_LEAST_SIGNAL, _LEFT_OF_IT = 0.05, 0.25  # generalized R², and the share of it that a loss leaves


def _one_length(column: Watched) -> Finding | None:
    top = column.share("its commonest length", column.course("commonest"), _LEAST_HEAP)
    if top.side <= 0:
        return None
    news = f"has one length in {top.now} of rows ({top.usually}): cut short, or a stock text?"
    return column.found("shifted", news, top.value - top.centre, top)


def _resized(column: Watched) -> Finding | None:
    if not (usual := column.profile.magnitude):
        return None
    lengths, least = np.exp(column.course("magnitude")), math.log(LEAST_RESIZING)
    length = column.measure("typical length of", lengths, LOG, least, usual.sd_log)
    if not length.side:
        return None
    factor = length.value / length.centre
    news = f"is typically {length.now} characters ({length.usually}): {likely_resizing(factor)}"
    return column.found("shifted", news, 1 - min(factor, 1 / factor), length)


def _faded(column: Watched) -> Finding | None:
    target = column.arrival.history.base.target_name
    r2 = column.share(f"R² for {target}", column.course("r2"), _LEAST_SIGNAL).unheard_of()
    if r2.side >= 0 or r2.value > _LEFT_OF_IT * r2.centre:
        return None
    news = f"explains {r2.now} of '{target}' ({r2.usually}): joined to the wrong rows?"
    return column.found("lost_signal", news, 1 - r2.value / r2.centre, r2)


RULES = (_one_length, _resized, _faded)
