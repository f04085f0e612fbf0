"""The exit statuses."""

from collections.abc import Iterable

from kxray.core import Status

DONE = 0
FAULT = 1
BAD_INPUT = 2
FAILED = 3
UNDEFINED = 4

EXIT_STATUS: dict[Status, int] = {"pass": DONE, "fail": FAILED, "undefined": UNDEFINED}
STATUS_NAMES = {
    DONE: "pass",
    FAULT: "fault",
    BAD_INPUT: "error",
    FAILED: "fail",
    UNDEFINED: "undefined",
}


def most_severe(statuses: Iterable[int]) -> int:
    """The lowest nonzero exit status, or 0 if all are 0."""
    return min(filter(None, statuses), default=DONE)
