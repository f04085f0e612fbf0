"""Has a table lost or gained signal since its baseline, and in which column?"""

import os
from dataclasses import replace
from typing import Any

from kxray.analyses.check.comparison import Comparison
from kxray.analyses.check.report import result_of
from kxray.analyses.check.result import CheckResult
from kxray.commands.monitoring import CHECK, DEFAULT_TOLERANCE
from kxray.commands.shared import READING
from kxray.core import InputError, Options
from kxray.core.parallel import workers
from kxray.data.dataset import Source, Table, load_table
from kxray.drift.record import Baseline
from kxray.drift.storage import read_baseline, restored_options
from kxray.io.names import match_columns, matching_columns, named_outright

_OVERRIDING = (*(option.name for option in READING), "seed", "confidence", "jobs", "scheduler")


def check(
    source: Source,
    *,
    baseline: str | os.PathLike[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    inputs_only: bool = False,
    **shared: Any,
) -> CheckResult:
    """Compare a table with the file that `baseline` wrote for a healthy one.

    `status` is "fail" if there are `findings`: changes that are significant and larger than
    `tolerance`. It is "undefined" if there are none, but too few rows or no labels to be sure.
    With `inputs_only` the target is ignored, so that rows without labels can pass.
    """
    own = {"baseline": baseline, "tolerance": tolerance, "inputs_only": inputs_only}
    given, settings = CHECK.resolve(**own, **shared)
    path = settings["baseline"]
    base = read_baseline(path)
    overrides = {name: getattr(given, name) for name in _OVERRIDING if shared.get(name) is not None}
    options = _overridden(restored_options(base, path), overrides)
    _refuse_mismatch(base, path, given, options)
    # The learners' effort must match the baseline's. A given one only limits the rows read.
    cap = replace(options, effort=given.effort).row_cap if shared.get("effort") else options.row_cap
    inherited = [o for o in READING if o.name in base.settings and o.name not in overrides]
    table = _read(source, options, cap, [option.flag for option in inherited])
    comparison = Comparison(
        base=base,
        table=table,
        options=options,
        skipped=_skipped(given.drop, base, table),
        tolerance=DEFAULT_TOLERANCE if tolerance is None else settings["tolerance"],
        inputs_only=bool(inputs_only),
    )
    in_force = {name: getattr(options, name) for name in (*_OVERRIDING, "target", "effort")}
    with workers(options):
        return result_of(comparison, settings | in_force | {"tolerance": comparison.tolerance})


def _read(source: Source, options: Options, cap: int, inherited: list[str]) -> Table:
    try:
        return load_table(source, options, cap=cap)
    except InputError as error:
        if not inherited:
            raise
        note = f"The baseline supplied {', '.join(inherited)}: give a value here to replace its own"
        note += ", or --where '' for every row." if "--where" in inherited else "."
        raise InputError(f"{error} {note}") from None


def _overridden(stored: Options, overrides: dict[str, Any]) -> Options:
    if overrides.keys() & {"header", "no_header"}:
        stored = replace(stored, header=False, no_header=False)
    options = replace(stored, **overrides)
    return replace(options, where=options.where or None)


def _refuse_mismatch(base: Baseline, path: str, given: Options, options: Options) -> None:
    if given.target is not None and not matching_columns([given.target], [base.target.name]):
        raise InputError(
            f"The baseline '{path}' is for the target '{base.target.name}', not '{given.target}'. "
            "Leave out --target, or name another baseline."
        )
    if options.on and not options.join:
        raise InputError("The baseline was made with --join. Name the file to join with --join.")


def _skipped(drop: tuple[str, ...], base: Baseline, table: Table) -> frozenset[str]:
    names = list(dict.fromkeys([*base.profiles, *base.ignored, *table.frame]))
    if base.target.name in named_outright(drop, names):
        raise InputError(
            f"--drop: '{base.target.name}' is the target. To check without it, use --inputs-only."
        )
    return frozenset(match_columns(drop, names, "--drop"))
