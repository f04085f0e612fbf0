"""Which columns carry the information about a target, and where to stop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kxray.commands.tables import SELECT
from kxray.core import Run
from kxray.core.parallel import workers
from kxray.data.dataset import Dataset, Source
from kxray.guards.past import own_past
from kxray.guards.review import review
from kxray.information.fitting import fit
from kxray.models.loading import problem_of, survey_for_models
from kxray.models.problem import Problem
from kxray.selection.findings import Request, Selection, kept_request, select_columns


@dataclass(frozen=True, kw_only=True)
class SelectResult(Selection):
    """Each column alone in `univariate`, the greedy order in `steps`, and `selected`."""


def select(
    source: Source,
    *,
    target: str | None = None,
    max_columns: int | None = None,
    keep: str | Sequence[str] = (),
    rank_all: bool = False,
    **shared: Any,
) -> SelectResult:
    """Order the columns by the information that each adds about `target`, and stop at noise.

    `keep` starts from the given columns, which count towards `max_columns`. With `max_columns=0`
    each column is only measured alone. With `rank_all`, `steps` goes on past the stop.
    """
    search = {"max_columns": max_columns, "keep": keep, "rank_all": rank_all}
    options, settings = SELECT.resolve(target=target, **search, **shared)
    return search_columns(
        *problem_of(survey_for_models(source, options, [kept_request(settings)])), settings
    )


def search_columns(dataset: Dataset, problem: Problem, settings: Mapping[str, Any]) -> SelectResult:
    options = problem.options
    request = Request.of(settings, dataset)
    with workers(options):
        warnings = review(dataset, problem)
        if options.time and not problem.past:
            warnings = (*own_past(dataset, problem, fit(problem, light=True)), *warnings)
        run = Run(SELECT.name, settings, dataset.summary, warnings)
        return SelectResult(**vars(select_columns(problem, request, run)))
