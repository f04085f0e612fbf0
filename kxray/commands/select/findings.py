"""Runs forward selection on a study, for `select`, `explain` and `report`."""

from dataclasses import replace

from kxray.commands.select.options import SelectOptions
from kxray.commands.select.result import Selection, Univariate
from kxray.core import Estimate, InputError
from kxray.data.dataset import ColumnRequest
from kxray.information.univariate import univariate_information
from kxray.io.names import match_columns
from kxray.reporting.result import Run
from kxray.selection.search import ForwardSelection
from kxray.selection.steps import running_figures, substitutes, unfitted_steps
from kxray.selection.trials import Trials
from kxray.study.study import Study

_DEFAULT_MAX_COLUMNS = 60
# The fraction by which more rows might raise a text column's information, chosen by judgement.
_UNLEARNED_TEXT = 0.5


def kept_request(options: SelectOptions) -> ColumnRequest:
    return ColumnRequest("keep", "--keep", options.keep, "input")


def select_columns(study: Study, run: Run[SelectOptions]) -> Selection:
    design, options = study.designs.cross_validated, run.options
    # Sorted, so that a glob's order is not the file's.
    keep = match_columns(options.keep, sorted(study.dataset.columns_by_request["keep"]), "--keep")
    problem = study.problem(design)
    most, scale = _max_steps(options, len(keep), len(problem.inputs.names)), problem.target_scale()
    alone = univariate_information(problem.residual_problem) if problem.inputs.names else {}
    for name in problem.inputs.free_text:
        nats = alone[name]
        alone[name] = replace(nats, high=nats.high + _UNLEARNED_TEXT * nats.value)
    alone = {name: nats.clip(0, scale.most_information) for name, nats in alone.items()}
    selection = Selection(
        run=run,
        task=problem.target.task,
        target=problem.target.name,
        target_entropy=scale.entropy,
        univariate=tuple(
            Univariate(name, nats, scale.figures(nats)) for name, nats in alone.items()
        ),
        words=study.informative_words(),
        lags=study.selected_lags(),
    )
    # Without columns there is nothing to fit, unless the learners see a series' past.
    if not most and not problem.only(()).model_inputs.names:
        return selection

    is_forecast = design.baseline == "naive_forecast"
    if is_forecast and not problem.truth.leading_metrics:
        problem = study.problem(design := replace(design, metrics=("log_loss",)))
    search = ForwardSelection(Trials(problem, alone))
    deciding = next(iter(problem.truth.leading_metrics), None)
    if keep and most:
        search.keep(keep)
    stop = search.advance(most)
    path = list(search.path)
    selected = tuple(step.column for step in path)
    remainder = search.remainder()
    alternatives = [substitutes(search.trials, path, position) for position in range(len(path))]
    unfitted = search.rank_rest(most) if options.rank_all else []

    design = replace(design, columns=frozenset(selected))
    full = study.assess(design) if study.problem(design).model_inputs.names else None
    # In a forecast, the full fit would credit the columns with its better use of the past.
    anchor, start = None if is_forecast else full, search.trials.run(()).fit.metrics
    steps = running_figures(search.path, alternatives, anchor, start, problem.truth, scale)
    total = steps[len(path) - 1].mutual_information if path else Estimate(0, 0, 0)
    remainder = remainder.clip(0, max(scale.most_information - total.value, 0))
    # Kept columns may be noise, and a share of noise would mean nothing.
    has_signal = total.low > 0 or (total.value > 0 and any(step.basis != "kept" for step in path))
    if unfitted:
        steps += unfitted_steps(unfitted, steps[-1], remainder.high, scale)
    return replace(
        selection,
        run=replace(run, warnings=(*run.warnings, *full.warnings)) if full else run,
        steps=steps,
        selected=selected,
        stop=stop,
        remainder=remainder,
        deciding_metric=deciding,
        metrics=full.metrics if full and deciding else None,
        horizon=study.horizon(design, full.fit, deciding) if full and deciding else None,
        share=remainder.map(lambda nats: 1 / (1 + nats / total.value)) if has_signal else None,
    )


def _max_steps(options: SelectOptions, kept: int, columns: int) -> int:
    if options.max_columns is None:
        return columns if options.rank_all else kept + _DEFAULT_MAX_COLUMNS
    if 0 < options.max_columns < kept:
        raise InputError(
            f"--keep names {kept} columns, and --max-columns {options.max_columns} "
            "counts them too. Raise it, or keep fewer."
        )
    return options.max_columns
