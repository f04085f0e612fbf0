"""Paths into a result: how they are written, and what they lead to."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Every(Enum):
    MEMBER = "*"


Step = str | int | Every
Path = tuple[Step, ...]

ENDS = ("value", "low", "high")

_STEP = re.compile(
    r"""
      (?:^|\.) (?P<name> [^\s.\[\]<>=!"']+ (?: (?: (?<=@0) | (?<=@) ) \.[0-9]+ )? )  # pinball@0.9
    | \[ \s* (?: (?P<index> -?[0-9]{1,9} | \* )
               | (?P<quoted> "(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*" )
               | '(?P<literal> [^']* )' ) \s* \]
    """,
    re.VERBOSE,
)


def read_path(text: str) -> tuple[Path, str]:
    """The path that `text` starts with, and the rest of the text."""
    steps: list[Step] = []
    position = 0
    while match := _STEP.match(text, position):
        position = match.end()
        if "*" in (match["name"], match["index"]):
            steps.append(Every.MEMBER)
        elif match["index"]:
            steps.append(int(match["index"]))
        elif match["quoted"]:
            steps.append(json.loads(match["quoted"], strict=False))
        else:
            steps.append(match["name"] or match["literal"])
    return tuple(steps), text[position:]


def spell(path: Iterable[Step]) -> str:
    """Write a path so that `read_path` reads it back."""
    return "".join(map(_spell_step, path)).removeprefix(".")


def _spell_step(step: Step) -> str:
    if not isinstance(step, str):
        return f"[{step.value if isinstance(step, Every) else step}]"
    return f".{step}" if step.isidentifier() else f"[{json.dumps(step, ensure_ascii=False)}]"


def gated(report: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a whole report in which paths start."""
    return {**report["result"], "input": report["input"]}


def is_estimate(thing: Any) -> bool:
    # The type test tells an estimate from groups or columns that are named value, low and high.
    return isinstance(thing, dict) and tuple(thing) == ENDS and isinstance(thing["value"], float)


def members(thing: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(thing, dict):
        return thing.items()
    return enumerate(thing) if isinstance(thing, list) else ()


def leaves(thing: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every estimate and every single value inside `thing`."""
    if is_estimate(thing) or not isinstance(thing, dict | list):
        yield path, thing
    else:
        for key, member in members(thing):
            yield from leaves(member, (*path, key))


@dataclass(frozen=True)
class Found:
    """Where a path led. `value` is None if it met a null, an empty list or an unknown name."""

    path: Path
    value: Any = None
    known: tuple[str, ...] | None = None  # if the last step is an unknown name, those there are


def follow(thing: Any, path: Path, walked: Path = ()) -> Iterator[Found]:
    """Where `path` leads: to one place, or with [*] to one for each member. Never to none."""
    if not path or thing is None:
        yield Found(walked, thing)
        return
    step, rest = path[0], path[1:]
    if step is Every.MEMBER:
        if not (everyone := list(members(thing))):
            yield Found((*walked, step))
        for key, member in everyone:
            yield from follow(member, rest, (*walked, key))
    elif isinstance(thing, list) and isinstance(step, int):
        member = thing[step] if -len(thing) <= step < len(thing) else None
        yield from follow(member, rest, (*walked, step))
    elif isinstance(thing, list):
        yield from follow({member["name"]: member for member in thing}, path, walked)
    elif isinstance(thing, dict) and str(step) in thing:
        yield from follow(thing[str(step)], rest, (*walked, step))
    else:
        yield Found((*walked, step), known=tuple(thing) if isinstance(thing, dict) else ())
