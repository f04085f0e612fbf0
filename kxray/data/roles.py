"""Which columns the options ask for, and in what roles. This needs only their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kxray.core import InputError, Kind, Options, Role
from kxray.io.names import find_column, match_columns, named_outright

DESIGN_ROLES: tuple[Role, ...] = ("target", "group", "time", "weight")


@dataclass(frozen=True)
class ColumnRequest:
    """Columns that an analysis asks for. With the role "input" they stay among the inputs."""

    key: str
    flag: str
    patterns: tuple[str, ...]
    role: Role
    as_labels: bool = False


@dataclass(frozen=True)
class Assignment:
    design: Mapping[Role, str]  # the target, group, time and weight that were named
    named: Mapping[str, tuple[str, ...]]  # by the key of each request
    requested: Mapping[str, Role]
    as_labels: frozenset[str]
    candidates: tuple[str, ...]  # inputs, unless their kind sets them aside
    vouched: frozenset[str]  # inputs even if they look like identifiers
    texts: frozenset[str]  # --text
    labels: frozenset[str]  # --categorical
    required: frozenset[str]  # inputs whatever their kind

    @property
    def roles(self) -> dict[str, Role]:
        """Of all but the inputs."""
        return {**self.requested, **{name: role for role, name in reversed([*self.design.items()])}}

    def needed_among(self, names: Sequence[str]) -> list[str]:
        """The names that have a role or may be inputs, in their order."""
        needed = {*self.roles, *self.candidates}
        return [name for name in names if name in needed]

    def kind_as_asked(self, name: str, found: Kind) -> Kind:
        if name in self.texts and found not in ("empty", "constant"):
            return "text"
        return "categorical" if found == "text" and name in self.labels else found


def assign_roles(
    names: Sequence[str],
    options: Options,
    requests: Sequence[ColumnRequest],
    *,
    inputs: bool,
    behind_target: Sequence[str] = (),
) -> Assignment:
    """`behind_target` are the columns that --target-where compares."""
    design = _design(names, options)
    named = {each.key: match_columns(each.patterns, names, each.flag) for each in requests}
    taken = [request for request in requests if request.role != "input"]
    requested = {name: request.role for request in taken for name in named[request.key]}
    for name in named_outright(options.features, names).intersection(behind_target):
        raise InputError(f"--features takes inputs, and --target-where compares '{name}'.")
    occupied = {
        **dict.fromkeys(behind_target, "target's source"),
        **requested,
        **{name: role for role, name in design.items()},
    }
    required: set[str] = set()
    for request in (request for request in requests if request.role == "input"):
        for name in named_outright(request.patterns, names) & occupied.keys():
            raise InputError(f"{request.flag} takes inputs, and '{name}' is the {occupied[name]}.")
        named[request.key] = tuple(name for name in named[request.key] if name not in occupied)
        required.update(named[request.key])
    features = match_columns(options.features, names, "--features")
    offered = {*(features or names)} - {*match_columns(options.drop, names, "--drop")}
    chosen = ((offered if inputs else set()) | required) - occupied.keys()
    numbers = match_columns(options.numeric, names, "--numeric")
    labels = match_columns(options.categorical, names, "--categorical")
    texts = match_columns(options.text, names, "--text")
    for name in (name for name in texts if name in occupied):
        raise InputError(f"--text takes inputs, and '{name}' is the {occupied[name]}.")
    return Assignment(
        design=design,
        named=named,
        requested=requested,
        as_labels=frozenset(name for c in taken if c.as_labels for name in named[c.key]),
        candidates=tuple(name for name in names if name in chosen),
        vouched=frozenset((*named_outright(options.features, names), *numbers, *labels)),
        texts=frozenset(texts),
        labels=frozenset(labels),
        required=frozenset(required),
    )


def _design(names: Sequence[str], options: Options) -> dict[Role, str]:
    design = {
        role: find_column(typed, names, f"--{role}")
        for role in DESIGN_ROLES
        if (typed := getattr(options, role)) is not None
    }
    for role in DESIGN_ROLES[1:]:
        if role in design and design[role] == design.get("target"):
            raise InputError(f"'{design[role]}' cannot be both the target and --{role}.")
    return design
