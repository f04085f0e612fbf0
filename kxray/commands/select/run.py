"""Which columns carry the information about a target, and where to stop."""

from dataclasses import replace

from kxray.commands.select.findings import kept_request, select_columns
from kxray.commands.select.options import COMMAND, SelectOptions
from kxray.commands.select.result import SelectResult
from kxray.core.parallel import workers
from kxray.data.dataset import Source
from kxray.reporting.result import Run
from kxray.study.loading import read_for_study, study_of
from kxray.study.study import Study


def run(source: Source, options: SelectOptions) -> SelectResult:
    """Order the columns by the information that each adds about `target`, and stop at noise.

    `keep` starts from the given columns, which count towards `max_columns`. With `max_columns=0`
    each column is only measured alone. With `rank_all`, `steps` goes on past the stop.
    """
    study = study_of(read_for_study(source, options, [kept_request(options)]))
    with workers(options):
        return search_columns(study, options)


def search_columns(study: Study, options: SelectOptions) -> SelectResult:
    own_past = study.own_past(design=study.designs.cross_validated)
    findings = replace(study.findings, own_past=own_past)
    record = Run(COMMAND.name, options, study.dataset.summary, study.warnings(findings))
    return SelectResult(**vars(select_columns(study, record)), _findings=findings)
