"""Paths into a result's JSON, such as metrics.auc.low: parsing, formatting and resolving them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Wildcard(Enum):
    """The step [*], which stands for every member of a list or an object."""

    ANY_MEMBER = "*"


Step = str | int | Wildcard
Path = tuple[Step, ...]

ESTIMATE_KEYS = ("value", "low", "high")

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
            steps.append(Wildcard.ANY_MEMBER)
        elif match["index"]:
            steps.append(int(match["index"]))
        elif match["quoted"]:
            steps.append(json.loads(match["quoted"], strict=False))
        else:
            steps.append(match["name"] or match["literal"])
    return tuple(steps), text[position:]


def format_path(path: Iterable[Step]) -> str:
    """Write a path so that `read_path` reads it back."""
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if not isinstance(step, str):
        return f"[{step.value if isinstance(step, Wildcard) else step}]"
    return f".{step}" if step.isidentifier() else f"[{json.dumps(step, ensure_ascii=False)}]"


def gated_figures(report: Mapping[str, Any]) -> dict[str, Any]:
    """The object that the paths of --require refer to: a report's `result` plus its `input`."""
    return {**report["result"], "input": report["input"]}


def is_estimate(node: Any) -> bool:
    # The type test tells an estimate from groups or columns that are named value, low and high.
    return (
        isinstance(node, dict) and tuple(node) == ESTIMATE_KEYS and isinstance(node["value"], float)
    )


def members(node: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


def leaves(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The path and value of every estimate and every scalar inside `node`."""
    if is_estimate(node) or not isinstance(node, dict | list):
        yield path, node
    else:
        for key, member in members(node):
            yield from leaves(member, (*path, key))


@dataclass(frozen=True)
class PathMatch:
    """The `value` that was found at a `path` in a result's JSON.

    `value` is None if the path leads to a null, an empty list, or a name or index that is absent.
    """

    path: Path
    value: Any = None
    available_names: tuple[str, ...] | None = None  # set if the last step's name is unknown


def resolve_path(node: Any, path: Path, prefix: Path = ()) -> Iterator[PathMatch]:
    """The matches of `path` in `node`: at least one, and with [*] one for each member."""
    if not path or node is None:
        yield PathMatch(prefix, node)
        return
    step, rest = path[0], path[1:]
    if step is Wildcard.ANY_MEMBER:
        if not (children := list(members(node))):
            yield PathMatch((*prefix, step))
        for key, member in children:
            yield from resolve_path(member, rest, (*prefix, key))
    elif isinstance(node, list) and isinstance(step, int):
        member = node[step] if -len(node) <= step < len(node) else None
        yield from resolve_path(member, rest, (*prefix, step))
    elif isinstance(node, list):
        yield from resolve_path({member["name"]: member for member in node}, path, prefix)
    elif isinstance(node, dict) and str(step) in node:
        yield from resolve_path(node[str(step)], rest, (*prefix, step))
    else:
        yield PathMatch(
            (*prefix, step), available_names=tuple(node) if isinstance(node, dict) else ()
        )
