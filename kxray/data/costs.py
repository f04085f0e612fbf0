"""What each decision costs: from --cost-fp and --cost-fn, or from a --cost-matrix file."""

from collections.abc import Sequence

import numpy as np

from kxray.core import Floats, InputError, Notice, Options, listed
from kxray.data.dataset import load_raw_table
from kxray.data.outcomes import Target
from kxray.io.cells.labels import find_label


def read_costs(
    options: Options, target: Target, labels: Sequence[str]
) -> tuple[Floats | None, tuple[Notice, ...]]:
    """The (cost matrix, warnings) that the options give. The matrix is None without a cost option.

    Rows are true classes and columns are decisions, both in the order of `labels`.
    """
    given = [
        "--" + name.replace("_", "-")
        for name in ("cost_matrix", "cost_fp", "cost_fn", "prevalence")
        if getattr(options, name) is not None
    ]
    if not given:
        return None, ()
    if not target.class_count:
        raise InputError(
            f"{given[0]} applies to classes, but '{target.name}' is read as numbers. "
            "Leave it out, or say --task classification."
        )
    if given != ["--cost-matrix"] and len(labels) != 2:
        raise InputError(
            f"{given[-1]} needs two classes, and there are {len(labels)}. Use --cost-matrix alone."
        )
    warnings: tuple[Notice, ...] = ()
    if options.cost_matrix is None:
        cost_fp, cost_fn = (1.0 if c is None else c for c in (options.cost_fp, options.cost_fn))
        costs = np.array([[0, cost_fp], [cost_fn, 0]])
        costs = costs if target.positive == 1 else costs.T
    elif {"--cost-fp", "--cost-fn"} & set(given):
        raise InputError("Give either --cost-matrix or --cost-fp and --cost-fn, not both.")
    else:
        costs, warnings = _read_matrix(options.cost_matrix, labels)
    if np.ptp(costs) == 0:
        raise InputError("Every decision costs the same. Make wrong decisions cost more.")
    if (np.diag(costs) >= costs.max(axis=1)).all():
        raise InputError(
            "In the cost matrix the right decision always costs the most. "
            "If it holds gains, put a minus sign before each."
        )
    return costs, warnings


def _read_matrix(path: str, labels: Sequence[str]) -> tuple[Floats, tuple[Notice, ...]]:
    # Its header may be all numbers, which would pass for data.
    table = load_raw_table(path, Options(header=True))
    corner, *decisions = table.frame.columns
    true_classes = table.text[corner].fillna("").tolist()
    rows = _label_positions(true_classes, labels, f"'{path}' needs one row")
    columns = _label_positions(decisions, labels, f"'{path}' needs one column")
    costs = np.empty((len(labels), len(labels)))
    for at, name in enumerate(decisions[column] for column in columns):
        cells = table.frame[name].iloc[rows]
        if cells.dtype.kind != "f" or not np.isfinite(cells).all():
            raise InputError(
                f"The column '{name}' of '{path}' has a cell that is blank or not a number. "
                "Give every pair of classes a cost, 0 included."
            )
        costs[:, at] = cells
    if not (unused := [name for at, name in enumerate(decisions) if at not in columns]):
        return costs, ()
    message = (
        f"'{path}' has a cost for {listed(unused)}, which is not a class of the target or the "
        "model and was left out. Remove that column, or check its spelling."
    )
    return costs, (Notice("unused_decision", (), message),)


def _label_positions(names: Sequence[str], labels: Sequence[str], requirement: str) -> list[int]:
    """Each label's position among `names`. Raises unless each occurs exactly once.

    The error message begins with `requirement`.
    """
    label_of_name = [find_label(name, labels) for name in names]
    if faulty := [label for at, label in enumerate(labels) if label_of_name.count(at) != 1]:
        raise InputError(
            f"{requirement} for {listed(faulty)}, and has {listed(names) or 'none'}. A cost "
            "matrix names the true classes in its first column and the decisions in its header."
        )
    return [label_of_name.index(at) for at in range(len(labels))]
