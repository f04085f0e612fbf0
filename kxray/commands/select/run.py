"""Which columns carry the information about a target, and where to stop."""

from dataclasses import replace

from kxray.commands.select import handover
from kxray.commands.select.findings import kept_request, select_columns
from kxray.commands.select.options import COMMAND, SelectOptions
from kxray.commands.select.result import SelectResult
from kxray.core import InputError, listed
from kxray.core.parallel import workers
from kxray.data.dataset import Source
from kxray.reporting.precautions import as_given_reading, precaution_sentences, undoing_options
from kxray.reporting.result import Run
from kxray.study.loading import read_for_study, study_of
from kxray.study.related import RelatedStudy
from kxray.study.study import Study
from kxray.study.table_values import table_values


def run(source: Source, options: SelectOptions) -> SelectResult:
    """Select columns by forward selection on their mutual information with `target`.

    Each step adds the column with the largest held-out gain, until the rest add no more than chance
    would. The search starts from the columns in `keep`, which count towards `max_columns`. With
    `max_columns=0` there is no search, and each column is only measured alone. With `rank_all`,
    `steps` also ranks the columns that were not selected. If `related` tables are given,
    `save_table` names a file for the selected columns derived from them, and `save_sql` a file for
    the query that builds those columns.
    """
    handover.check_destinations(source, options)
    study = study_of(read_for_study(source, options, [kept_request(options)]))
    with workers(options):
        result = search_columns(study, options)
    if isinstance(study, RelatedStudy):
        handover.save(source, options, study.derived, result.selected)
    return result


def search_columns(study: Study, options: SelectOptions) -> SelectResult:
    _check_kept(study)
    result = _search(study, options)

    def as_given() -> SelectResult:
        return replace(_search(study.as_given(), options), split=result.split)

    return result._with_readings(as_given_reading(study.findings, as_given))


def _check_kept(study: Study) -> None:
    design, findings = study.designs.main, study.findings
    if unused := sorted({*study.dataset.columns_by_request["keep"]} - design.columns):
        raise InputError(
            f"--keep names {listed(unused)}. {' '.join(precaution_sentences(findings))} Pass "
            f"{undoing_options(findings)} too, or take that out of --keep."
        )


def _search(study: Study, options: SelectOptions) -> SelectResult:
    design = study.designs.cross_validated
    findings = replace(study.findings, own_past=study.own_past(design=design))
    record = Run(COMMAND.name, options, study.as_used().summary, study.warnings(findings))
    selection = select_columns(study, record)
    related, alone = table_values(study, design)
    return SelectResult(
        **vars(selection),
        split=design.split,
        alone=alone,
        related=related,
        _findings=findings,
        _sufficiency=study.sufficiency(design),
    )
