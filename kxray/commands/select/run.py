"""Which columns carry the information about a target, and where to stop."""

from kxray.commands.select.findings import Request, kept_request, select_columns
from kxray.commands.select.options import COMMAND, SelectOptions
from kxray.commands.select.result import SelectResult
from kxray.core.parallel import workers
from kxray.data.dataset import Dataset, Source
from kxray.guards.past import own_past
from kxray.guards.review import review
from kxray.information.fitting import fit
from kxray.models.loading import problem_of, survey_for_models
from kxray.models.problem import Problem
from kxray.reporting.result import Run


def run(source: Source, options: SelectOptions) -> SelectResult:
    """Order the columns by the information that each adds about `target`, and stop at noise.

    `keep` starts from the given columns, which count towards `max_columns`. With `max_columns=0`
    each column is only measured alone. With `rank_all`, `steps` goes on past the stop.
    """
    return search_columns(
        *problem_of(survey_for_models(source, options, [kept_request(options)])), options
    )


def search_columns(dataset: Dataset, problem: Problem, options: SelectOptions) -> SelectResult:
    request = Request.of(options, dataset)
    with workers(options):
        warnings = review(dataset, problem)
        if options.time and not problem.past:
            warnings = (*own_past(dataset, problem, fit(problem, light=True)), *warnings)
        record = Run(COMMAND.name, options, dataset.summary, warnings)
        return SelectResult(**vars(select_columns(problem, request, record)))
