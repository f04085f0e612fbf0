"""Which runs look for which problems, so that --fail-on cannot pass where nothing was checked."""

from kxray.core import Options
from kxray.reporting.result import Result

_AUDITS_OF_A_FIT = ("achievable", "report", "select", "suboptimality")
_REVIEWS = (*_AUDITS_OF_A_FIT, "crossval", "inspect", "labels")

# The problems that are found only by a search for them, with the commands that make that search.
# Other warnings tell of something that the run itself met, so their absence is always meaningful.
_SEARCHING_COMMANDS: dict[str, tuple[str, ...]] = {
    "leak": (*_REVIEWS, "baseline", "check"),
    "time_at_risk": _REVIEWS,
    "repeated_entities": (*_REVIEWS, "baseline", "evaluate", "compare", "bias"),
    "ordered_rows": (*_REVIEWS, "baseline"),
    "outlier": (*_REVIEWS, "baseline"),
    "duplicate_rows": (*_REVIEWS, "baseline", "check", "explain"),
    "repeated_text": (*_REVIEWS, "baseline", "explain"),
    "own_past": _AUDITS_OF_A_FIT,
    "test_shift": ("achievable", "report", "evaluate", "compare"),
    "train_overlap": ("achievable", "report", "evaluate", "compare", "suboptimality"),
    "beats_ceiling": ("suboptimality", "report"),
    "drift": ("check",),
}


def is_searched_for(code: str) -> bool:
    """Whether the warning `code` comes only from a search, which a run may not have made."""
    return code in _SEARCHING_COMMANDS


def can_warn(command: str, code: str) -> bool:
    """Whether the command, with suitable options, looks for the problem of the warning `code`."""
    return command == "batch" or command in _SEARCHING_COMMANDS.get(code, (command,))


def why_unchecked(result: Result, code: str) -> str | None:
    """Why this run did not look for the problem of the warning `code`, or None if it looked.

    The reason ends with a remedy.
    """
    command = result.run.command
    if not can_warn(command, code):
        suited = _SEARCHING_COMMANDS[code][0]
        return f"`{command}` does not look for that. Use `kxray {suited}`"
    if is_searched_for(code) and (reason := _why_turned_off(command, result.run.options, code)):
        return reason
    return result._why_unchecked(code)


def _why_turned_off(command: str, options: Options, code: str) -> str | None:
    """Why these options kept the command from a search that it can make, or None."""
    has_model = bool(options.prediction or options.proba)
    if options.split == "random" and code == "ordered_rows":
        return "--split random turns off the search for an order in time. Leave it out"
    if options.split == "random" and code == "repeated_entities" and not options.group:
        return "--split random turns off the search for repeated entities. Leave it out"
    if command == "labels" and has_model:
        return "`labels` does not look for that when it is given predictions. Leave them out"
    if command == "report" and code == "beats_ceiling" and not has_model:
        return "there is no model to compare with the ceiling. Name its predictions with -p"
    if code in ("test_shift", "train_overlap") and command != "batch":
        tables = [option.name for option in options.accepted() if option.name in ("test", "train")]
        if all(getattr(options, name) is None for name in tables):
            flags = " or ".join(f"--{name}" for name in tables)
            return f"there is no second table to compare the rows with. Give it as {flags}"
    return None
