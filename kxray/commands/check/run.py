"""Is a table as healthy as its baseline, and if not, which column is at fault?"""

from dataclasses import replace

from kxray.commands.baseline.stored_options import OVERRIDING, overridden, restored_options
from kxray.commands.check.delivery import DeliveryComparison
from kxray.commands.check.options import CheckOptions
from kxray.commands.check.report import result_of
from kxray.commands.check.result import CheckResult
from kxray.commands.check.sample import SampleComparison
from kxray.commands.shared import READING
from kxray.core import InputError, Options
from kxray.core.parallel import workers
from kxray.data.dataset import RawTable, Source, load_raw_table
from kxray.data.schema import Schema
from kxray.drift.record import Baseline
from kxray.drift.storage import read_baseline
from kxray.drift.stored_schema import restored_schema
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import match_columns, matching_columns, named_without_glob
from kxray.io.rows import OpenSource


def run(source: Source, options: CheckOptions) -> CheckResult:
    """Compare a table with the file that `baseline` wrote for a healthy one.

    `status` is "fail" if there are `findings`: changes larger than `tolerance`, and than chance or
    a feed's history explains. It is "undefined" if there are none, but too few rows or no labels
    to be sure. With `inputs_only` the target is ignored, so that rows without labels can pass.
    """
    path = options.baseline
    assert path is not None
    base = read_baseline(path)
    in_force = overridden(restored_options(base, path), options)
    _refuse_mismatch(base, path, options)
    # The learners' effort must match the baseline's. A given one only limits the rows read.
    effort = options.effort if "effort" in options.given else in_force.effort
    cap = replace(in_force, effort=effort).row_cap
    if base.feed:  # a sample would hide repeated rows
        cap = in_force.max_rows or MOST_HISTORY_CELLS // len((*base.profiles, *base.ignored))
    inherited = [name for name in READING if name in base.settings and name not in options.given]
    table = _read(
        source, in_force, cap, restored_schema(base), [Options.declared(n).flag for n in inherited]
    )
    comparison = (DeliveryComparison if base.feed else SampleComparison)(
        base=base,
        table=table,
        options=in_force,
        skipped=_skipped(options.drop, base, table),
        tolerance=options.tolerance,
        inputs_only=options.inputs_only or base.target is None,
    )
    reported = {name: getattr(in_force, name) for name in (*OVERRIDING, "target", "effort")}
    with workers(in_force):
        return result_of(comparison, replace(options, **reported))


def _read(
    source: Source, options: Options, cap: int, schema: Schema, inherited: list[str]
) -> RawTable:
    try:
        opened = OpenSource(source, options, schema, may_be_unlabelled=True)
        return load_raw_table(opened, options, cap=cap)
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


def _skipped(drop: tuple[str, ...], base: Baseline, table: RawTable) -> frozenset[str]:
    names = list(dict.fromkeys([*base.profiles, *base.ignored, *table.frame]))
    if base.target_name in named_without_glob(drop, names):
        raise InputError(
            f"--drop: '{base.target_name}' is the target. To check without it, use --inputs-only."
        )
    return frozenset(match_columns(drop, names, "--drop"))
