"""Each command as a function that takes arrays too, and that shows its keywords."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache, reduce
from inspect import Parameter, Signature, getdoc, signature
from operator import or_
from os import PathLike
from typing import Any, get_args, get_origin, get_type_hints

from kxray.commands import COMMANDS
from kxray.commands.command import Command, Option
from kxray.core import Options

# These take the values themselves as well as the names of columns.
TAKE_VALUES = ("prediction", "proba", "group", "time", "weight", "series", "by", "period")
_TAKE_OBJECTS = (*TAKE_VALUES, "train", "learner")
_LABELS = ("LABEL", "WORD")
_ON_Y = "\n\n`y` gives the target's values, in place of naming its column in `target`."


def leaving_no_trace() -> AbstractContextManager[Any]:
    """SciPy, scikit-learn and matplotlib add warning filters as they are imported."""
    return warnings.catch_warnings()


@cache
def function_for(name: str) -> Callable[..., Any]:
    command = COMMANDS[name]
    with leaving_no_trace():
        work = command.function()
        from kxray.api.tables import as_table
    shown = signature_of(command)
    first = next(iter(shown.parameters))

    def call(*values: Any, **keywords: Any) -> Any:
        # Unknown keywords go on to the command, which offers the nearest that it knows.
        known = {
            key: keywords.pop(key)
            for key in (first, "y")
            if key in keywords and key in shown.parameters
        }
        given = shown.bind(*values, **known).arguments
        with leaving_no_trace():
            if name == "batch":
                return work(given[first], **keywords)
            source, keywords = as_table(given[first], given.get("y"), keywords)
            return work(source, **keywords)

    call.__name__ = call.__qualname__ = name
    call.__module__, call.__doc__ = "kxray", f"{getdoc(work)}{_ON_Y * ('y' in shown.parameters)}"
    call.__signature__ = shown  # type: ignore[attr-defined]
    call.__annotations__ = {key: own.annotation for key, own in shown.parameters.items()}
    call.__annotations__["return"] = shown.return_annotation
    return call


def signature_of(command: Command) -> Signature:
    work = command.function()
    leading = [
        Parameter(
            next(iter(signature(work).parameters)), Parameter.POSITIONAL_OR_KEYWORD, annotation=Any
        )
    ]
    if any(option.name == "target" for option in command.options):
        leading.append(
            Parameter("y", Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=Any)
        )
    keywords = (
        Parameter(
            option.name,
            Parameter.KEYWORD_ONLY,
            default=getattr(Options, option.name, None),
            annotation=_hint(option),
        )
        for option in command.options
    )
    return Signature([*leading, *keywords], return_annotation=get_type_hints(work)["return"])


def _hint(option: Option) -> Any:
    if option.name in _TAKE_OBJECTS:
        return Any
    is_list = get_origin(option.type) is list
    kind = get_args(option.type)[0] if is_list else option.type
    if option.metavar in _LABELS:
        kind = str | float
    elif option.metavar in ("FILE", "BASE.json"):
        kind = str | PathLike[str]
    elif option.metavar == "COL":
        kind = str | int
    return reduce(or_, [kind, *[Iterable[kind]] * is_list, None])  # type: ignore[valid-type]
