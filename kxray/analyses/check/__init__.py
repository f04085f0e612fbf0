"""Is a table as healthy as its baseline, and if not, which column is at fault?"""

import os
from dataclasses import replace
from typing import Any

from kxray.analyses.check.delivery import DeliveryComparison
from kxray.analyses.check.report import result_of
from kxray.analyses.check.result import CheckResult
from kxray.analyses.check.sample import SampleComparison
from kxray.commands.monitoring import CHECK, DEFAULT_TOLERANCE
from kxray.commands.shared import READING
from kxray.core import InputError, Options
from kxray.core.parallel import workers
from kxray.data.dataset import Source, Table, load_table
from kxray.drift.record import Baseline
from kxray.drift.storage import OVERRIDING, overridden, read_baseline, restored_options
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import match_columns, matching_columns, named_outright
from kxray.io.precedent import Precedent


def check(
    source: Source,
    *,
    baseline: str | os.PathLike[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    inputs_only: bool = False,
    **shared: Any,
) -> CheckResult:
    """Compare a table with the file that `baseline` wrote for a healthy one.

    `status` is "fail" if there are `findings`: changes larger than `tolerance`, and than chance or
    a feed's history explains. It is "undefined" if there are none, but too few rows or no labels
    to be sure. With `inputs_only` the target is ignored, so that rows without labels can pass.
    """
    own = {"baseline": baseline, "tolerance": tolerance, "inputs_only": inputs_only}
    given, settings = CHECK.resolve(**own, **shared)
    path = settings["baseline"]
    base = read_baseline(path)
    overrides = {name: getattr(given, name) for name in OVERRIDING if shared.get(name) is not None}
    options = overridden(restored_options(base, path), overrides)
    _refuse_mismatch(base, path, given)
    # The learners' effort must match the baseline's. A given one only limits the rows read.
    cap = replace(options, effort=given.effort).row_cap if shared.get("effort") else options.row_cap
    if base.feed:  # a sample would hide repeated rows
        cap = options.max_rows or MOST_HISTORY_CELLS // len((*base.profiles, *base.ignored))
    inherited = [o for o in READING if o.name in base.settings and o.name not in overrides]
    table = _read(source, options, cap, base.reading, [option.flag for option in inherited])
    comparison = (DeliveryComparison if base.feed else SampleComparison)(
        base=base,
        table=table,
        options=options,
        skipped=_skipped(given.drop, base, table),
        tolerance=DEFAULT_TOLERANCE if tolerance is None else settings["tolerance"],
        inputs_only=bool(inputs_only) or base.target is None,
    )
    in_force = {name: getattr(options, name) for name in (*OVERRIDING, "target", "effort")}
    with workers(options):
        return result_of(comparison, settings | in_force | {"tolerance": comparison.tolerance})


def _read(
    source: Source, options: Options, cap: int, precedent: Precedent, inherited: list[str]
) -> Table:
    try:
        return load_table(source, options, cap=cap, may_be_unlabelled=True, precedent=precedent)
    except InputError as error:
        if not inherited:
            raise
        note = f"The baseline supplied {', '.join(inherited)}: give a value here to replace its own"
        note += ", or --where '' for every row." if "--where" in inherited else "."
        raise InputError(f"{error} {note}") from None


def _refuse_mismatch(base: Baseline, path: str, given: Options) -> None:
    if given.target is not None and not matching_columns([given.target], [base.target_name or ""]):
        own = f"the target '{base.target_name}'" if base.target else "inputs alone"
        raise InputError(
            f"The baseline '{path}' is for {own}, not '{given.target}'. "
            "Leave out --target, or name another baseline."
        )


def _skipped(drop: tuple[str, ...], base: Baseline, table: Table) -> frozenset[str]:
    names = list(dict.fromkeys([*base.profiles, *base.ignored, *table.frame]))
    if base.target_name in named_outright(drop, names):
        raise InputError(
            f"--drop: '{base.target_name}' is the target. To check without it, use --inputs-only."
        )
    return frozenset(match_columns(drop, names, "--drop"))
