"""`kxray labels`: which labels are probably wrong, and how much they lower the scores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.commands import saving
from kxray.commands.labels.listing import Listing
from kxray.commands.labels.options import COMMAND, LabelsOptions
from kxray.commands.labels.predictions import JudgedRows, from_fits, from_model
from kxray.commands.labels.reading import identifiers, read_every_row
from kxray.commands.labels.result import LabelsResult, Verdict
from kxray.core import InputError, Notice
from kxray.core.parallel import workers
from kxray.data.dataset import Dataset, Source, build_dataset
from kxray.data.predictions.blanks import BlankRows
from kxray.data.predictions.loading import extract_predictions, with_implied_task
from kxray.data.typed_table import TypedTable
from kxray.design.findings import Findings
from kxray.design.sufficiency import Sufficiency
from kxray.label_noise.estimate import FLAGGED_DOUBT, LabelNoise
from kxray.metrics.table import intervals
from kxray.reporting.precautions import as_given_reading
from kxray.reporting.result import Run
from kxray.study.loading import study_of
from kxray.study.study import Study

_NOTABLE_FLAGGED_SHARE = 0.01  # set by judgement


def run(source: Source, options: LabelsOptions) -> LabelsResult:
    """Rank the rows by the probability that their label is wrong, and estimate the share wrong.

    `target` names the column of labels. `prediction` or `proba` gives a model's held-out
    predictions, to use in place of kxray's own fits. `save` names a CSV or Parquet file for every
    row's probability, in the column `doubt`. The result's `to_frame()` has the same columns.
    """
    has_model = bool(options.prediction or options.proba)
    if options.prediction_kind and not has_model:
        raise InputError("--prediction-kind needs -p. Give both, or neither.")
    sources = (source, *options.files_read)
    if options.save is not None:
        saving.check_destination(options.save, sources, "--save")
    table = read_every_row(source, with_implied_task(options))
    whole = build_dataset(replace(table, cap=None))
    with workers(options):
        result = (_with_model if has_model else _with_fits)(table, whole, options)
    if options.save is not None:
        ranked = result._every_row.sort_values("doubt", ascending=False, kind="stable")
        saving.save(ranked, options.save, sources)
    if isinstance(source, pd.DataFrame):
        index = source.index[result._every_row.index]
        result = replace(result, _every_row=result._every_row.set_axis(index))
    return result


def _with_fits(table: TypedTable, whole: Dataset, options: LabelsOptions) -> LabelsResult:
    def result_of(study: Study) -> LabelsResult:
        design = study.designs.main
        used = replace(whole, inputs=whole.inputs[list(design.columns)])
        summary = replace(study.as_used().summary, rows_used=len(whole.inputs))
        run = Run(COMMAND.name, options, summary, study.warnings())
        judged, sufficiency = from_fits(study, whole), study.sufficiency(design)
        result = _result(run, table, whole, used, judged, sufficiency, study.findings)
        return replace(result, split=design.split)

    study = study_of(table)
    result = result_of(study)
    return result._with_readings(
        as_given_reading(
            study.findings, lambda: replace(result_of(study.as_given()), split=result.split)
        )
    )


def _with_model(table: TypedTable, whole: Dataset, options: LabelsOptions) -> LabelsResult:
    dataset, (model,) = extract_predictions(whole, table.rows.options)
    run = Run(COMMAND.name, options, dataset.summary, dataset.warnings)
    sufficiency = Sufficiency.of(dataset, BlankRows.of(whole, options), options)
    result = _result(
        run, table, whole, dataset, from_model(dataset, model, options), sufficiency, None
    )
    return replace(result, prediction=model.name)


def _result(
    run: Run[LabelsOptions],
    table: TypedTable,
    whole: Dataset,
    dataset: Dataset,
    judged: JudgedRows,
    sufficiency: Sufficiency,
    findings: Findings | None,
) -> LabelsResult:
    """Assemble the result of `labels` from `judged`, the fitted label-noise model and its scores.

    `whole` has every labelled row of `table`. `dataset` has the rows and inputs that were used.
    """
    target, noise = dataset.target, judged.noise
    assert target
    listing = Listing(dataset, target, identifiers(table), noise, judged.order)
    reached = intervals(judged.reached, judged.truth)
    return LabelsResult(
        run=replace(run, warnings=tuple(_reworded(run.warnings, listing))),
        target=target.name,
        task=target.task,
        verdict=_verdict(noise),
        rate=noise.rate if noise else None,
        judged=noise.rows if noise else 0,
        flagged=listing.flagged,
        suspects=listing.suspects(),
        conflicts=listing.conflicts(),
        deciding_metric=next(
            m for m in (*run.options.metric, "r2", "auc", "accuracy") if m in reached
        ),
        reached=reached,
        corrected=judged.corrected,
        _why_cannot_tell=judged.why_cannot_tell,
        _every_row=listing.table(table.rows.positions, whole),
        _findings=findings,
        _sufficiency=sufficiency,
    )


def _reworded(warnings: Iterable[Notice], listing: Listing) -> Iterator[Notice]:
    """Yields the warnings as they apply to `labels`.

    The warning about sampling adds that every row was judged. The one about setting aside the
    identifier is dropped, since the identifier is used to name the rows.
    """
    identifier = () if listing.identifiers is None else (listing.identifiers.name,)
    for warning in warnings:
        if warning.code == "sampled" and listing.noise:
            more = "The models were fitted on that sample, and every row was then judged."
            yield replace(warning, message=f"{warning.message} {more}")
        elif not (warning.code == "identifier" and warning.columns == identifier):
            yield warning


def _verdict(noise: LabelNoise | None) -> Verdict:
    if noise is None:
        return "cannot_tell"
    if noise.rate.low > 0:
        return "wrong_labels"
    are_many_flagged = np.mean(noise.doubts > FLAGGED_DOUBT) >= _NOTABLE_FLAGGED_SHARE
    return "unclear" if are_many_flagged else "no_evidence"
