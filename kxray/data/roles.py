"""Which columns the options ask for, and in what roles. This needs only their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from kxray.core import InputError, Kind, Options, Role
from kxray.io.names import find_column, match_columns, named_without_glob

SINGLE_COLUMN_ROLES: tuple[Role, ...] = ("target", "group", "time", "weight", "duration")
# After the key, `kxray outcomes` writes these two columns, and then any that start with the prefix.
OUTCOME_COLUMNS, OUTCOME_SUM = ("cutoff", "events"), "sum_"
OUTCOME_END = "until"  # its last column, if windows overlap


@dataclass(frozen=True)
class ColumnRequest:
    """A command's request to read the columns whose names match `patterns`, in a given `role`.

    The columns are no longer inputs of the model, unless that role is "input".
    """

    key: str  # under which `Dataset.columns_by_request` lists the columns that matched
    flag: str  # the option that gave the patterns, for messages
    patterns: tuple[str, ...]
    role: Role
    as_labels: bool = False  # read them as labels even if they are numbers


@dataclass(frozen=True)
class RoleAssignment:
    """The role that the options give each column, before any cell has been read."""

    column_by_role: Mapping[Role, str] = field(default_factory=dict)  # `SINGLE_COLUMN_ROLES`
    columns_by_request: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by key
    requested: Mapping[str, Role] = field(default_factory=dict)  # by requests, other than inputs
    as_labels: frozenset[str] = frozenset()  # requested as labels
    candidates: tuple[str, ...] = ()  # inputs, unless their kind sets them aside
    confirmed: frozenset[str] = frozenset()  # named as inputs, even if they look like identifiers
    required: frozenset[str] = frozenset()  # inputs whatever their kind
    texts: frozenset[str] = frozenset()  # --text
    labels: frozenset[str] = frozenset()  # --categorical
    outcomes: tuple[str, ...] = ()  # that would be inputs, if they were not from after the cutoff

    @property
    def roles(self) -> dict[str, Role]:
        """The role of each column that has one other than "input"."""
        single = {name: role for role, name in reversed([*self.column_by_role.items()])}
        return {**self.requested, **single}

    def needed_among(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that have a role or may be inputs, in the same order."""
        needed = {*self.roles, *self.candidates}
        return [name for name in names if name in needed]

    def kind_with_options(self, name: str, inferred: Kind) -> Kind:
        """A column's kind, after --text and --categorical have overridden the inferred one."""
        if name in self.texts and inferred not in ("empty", "constant"):
            return "text"
        return "categorical" if inferred == "text" and name in self.labels else inferred


def assign_roles(
    names: Sequence[str],
    options: Options,
    requests: Sequence[ColumnRequest],
    target_where_columns: Sequence[str],
    *,
    inputs: bool,
) -> RoleAssignment:
    """The role of each of the columns `names`, as the options and `requests` assign them.

    If `inputs` is False, a column is an input only if a request asks for it.
    """
    by_role = _single_columns(names, options)
    named = {r.key: match_columns(r.patterns, names, r.flag) for r in requests}
    non_inputs = [request for request in requests if request.role != "input"]
    requested = {name: request.role for request in non_inputs for name in named[request.key]}
    for name in named_without_glob(options.features, names).intersection(target_where_columns):
        raise InputError(f"--features takes inputs, and --target-where compares '{name}'.")
    other_roles = {
        **dict.fromkeys(target_where_columns, "target's source"),
        **requested,
        **{name: role for role, name in by_role.items()},
    }
    required: set[str] = set()
    for request in (request for request in requests if request.role == "input"):
        for name in named_without_glob(request.patterns, names) & other_roles.keys():
            raise InputError(
                f"{request.flag} takes inputs, and '{name}' is the {other_roles[name]}."
            )
        named[request.key] = tuple(name for name in named[request.key] if name not in other_roles)
        required.update(named[request.key])
    features = match_columns(options.features, names, "--features")
    offered = {*(features or names)} - {*match_columns(options.drop, names, "--drop")}
    chosen = ((offered if inputs else set()) | required) - other_roles.keys()
    excused = {*required, *named_without_glob((*options.features, *options.trust), names)}
    outcomes = tuple(
        n for n in _outcome_columns(names) if n in chosen - excused and "target" in by_role
    )
    numbers = match_columns(options.numeric, names, "--numeric")
    labels = match_columns(options.categorical, names, "--categorical")
    texts = match_columns(options.text, names, "--text")
    for name in (name for name in texts if name in other_roles):
        raise InputError(f"--text takes inputs, and '{name}' is the {other_roles[name]}.")
    return RoleAssignment(
        column_by_role=by_role,
        columns_by_request=named,
        requested=requested,
        as_labels=frozenset(name for r in non_inputs if r.as_labels for name in named[r.key]),
        candidates=tuple(name for name in names if name in chosen and name not in outcomes),
        confirmed=frozenset((*named_without_glob(options.features, names), *numbers, *labels)),
        texts=frozenset(texts),
        labels=frozenset(labels),
        required=frozenset(required),
        outcomes=outcomes,
    )


def _outcome_columns(names: Sequence[str]) -> tuple[str, ...]:
    """The columns of a table from `kxray outcomes` that describe what followed the cutoff date.

    They are `events`, `sum_*` and `until`. The result is empty for any other table.
    """
    if not set(OUTCOME_COLUMNS) <= set(names):
        return ()
    events = OUTCOME_COLUMNS[1]
    following = names[names.index(events) + 1 :]
    return (
        events,
        *takewhile(lambda name: name.startswith(OUTCOME_SUM) or name == OUTCOME_END, following),
    )


def _single_columns(names: Sequence[str], options: Options) -> dict[Role, str]:
    """The column of each of --target, --group, --time, --weight and --duration that is given."""
    _check_event_options(options)
    by_role = {
        role: find_column(typed, names, f"--{role}")
        for role in SINGLE_COLUMN_ROLES
        if (typed := getattr(options, role)) is not None
    }
    for role, name in by_role.items():
        if role != "target" and name == by_role.get("target"):
            raise InputError(f"'{name}' cannot be both the target and --{role}.")
        if role != "duration" and name == by_role.get("duration"):
            raise InputError(f"'{name}' cannot be both --duration and --{role}.")
    return by_role


def _check_event_options(options: Options) -> None:
    if (options.duration is None) != (options.within is None):
        raise InputError(
            "--duration COL and --within N go together: the time until the event or the end of "
            "observation, and the time within which to predict it. Pass both, or neither."
        )
    if options.duration is not None and options.horizon is not None:
        raise InputError(
            "--duration is for one row per subject, and --horizon for series. Pass only one."
        )
    if options.duration is not None and options.target is None:
        raise InputError("--duration is the time until an event. Name its column with --target.")
