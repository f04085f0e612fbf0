"""Runs a selection and states it in the figures that users read."""

from dataclasses import dataclass, replace

from kxray.commands.select.options import SelectOptions
from kxray.commands.select.result import Alone, Selection
from kxray.core import Estimate, InputError
from kxray.data.dataset import ColumnRequest, Dataset
from kxray.information.univariate import each_alone
from kxray.io.names import match_columns
from kxray.reporting.result import Run
from kxray.selection.search import Search
from kxray.selection.steps import running_figures, substitutes, unfitted_steps
from kxray.study.study import Study

_DEFAULT_MOST_COLUMNS = 60
_UNREAD = 0.5  # a judgement: what more rows may add to a text alone, as a share of what it shows


@dataclass(frozen=True)
class Request:
    keep: tuple[str, ...]
    max_columns: int | None
    rank_all: bool

    @staticmethod
    def of(options: SelectOptions, dataset: Dataset) -> "Request":
        # Sorted, so that a glob's order is not the file's.
        keep = match_columns(options.keep, sorted(dataset.columns_by_request["keep"]), "--keep")
        return Request(keep, options.max_columns, options.rank_all)

    def most(self, columns: int) -> int:
        """How many steps may be taken on a table of so many columns."""
        if self.max_columns is None:
            return columns if self.rank_all else len(self.keep) + _DEFAULT_MOST_COLUMNS
        if 0 < self.max_columns < len(self.keep):
            raise InputError(
                f"--keep names {len(self.keep)} columns, and --max-columns {self.max_columns} "
                "counts them too. Raise it, or keep fewer."
            )
        return self.max_columns


def kept_request(options: SelectOptions) -> ColumnRequest:
    return ColumnRequest("keep", "--keep", options.keep, "input")


def select_columns(study: Study, run: Run[SelectOptions]) -> Selection:
    design, request = study.designs.cross_validated, Request.of(run.options, study.dataset)
    problem = study.problem(design)
    # A forecast has something to learn from even without columns: the series' own past.
    has_past = design.baseline == "naive_forecast"
    most, scale = request.most(len(problem.inputs.names)), problem.target_scale()
    alone = each_alone(problem.residual_problem) if problem.inputs.names else {}
    for name in problem.inputs.free_text:
        alone[name] = replace(alone[name], high=alone[name].high + _UNREAD * alone[name].value)
    alone = {name: nats.clip(0, scale.most_information) for name, nats in alone.items()}
    found = Selection(
        run=run,
        task=problem.target.task,
        target=problem.target.name,
        target_entropy=scale.entropy,
        univariate=tuple(Alone(name, nats, scale.figures(nats)) for name, nats in alone.items()),
        words=study.telling_words(),
        lags=study.telling_lags(),
    )
    if not most and not has_past:
        return found

    if has_past and not problem.truth.leading_metrics:
        problem = study.problem(design := replace(design, metrics=("log_loss",)))
    search, deciding = Search(problem, alone), next(iter(problem.truth.leading_metrics), None)
    if request.keep and most:
        search.keep(request.keep)
    stop = search.advance(most)
    path = list(search.path)
    selected = tuple(taken.column for taken in path)
    remainder = search.remainder()
    stand_ins = [substitutes(search.trials, path, position) for position in range(len(path))]
    unfitted = search.rank_rest(most) if request.rank_all else []

    design = replace(design, columns=frozenset(selected))
    full = study.assess(design) if selected or has_past else None
    # Of a forecast, the full engine would credit the columns with its better use of the past.
    anchor, start = None if has_past else full, search.trials.run(()).fit.metrics
    steps = running_figures(search.path, stand_ins, anchor, start, problem.truth, scale)
    total = steps[len(path) - 1].mutual_information if path else Estimate(0, 0, 0)
    remainder = remainder.clip(0, max(scale.most_information - total.value, 0))
    if unfitted:
        steps += unfitted_steps(unfitted, steps[-1], remainder.high, scale)
    return replace(
        found,
        run=replace(run, warnings=(*run.warnings, *full.warnings)) if full else run,
        steps=steps,
        selected=selected,
        stop=stop,
        remainder=remainder,
        deciding_metric=deciding,
        metrics=full.metrics if full and deciding else None,
        horizon=study.horizon(design, full.fit, deciding) if full and deciding else None,
        share=remainder.map(lambda nats: 1 / (1 + nats / total.value)) if total.value else None,
    )
