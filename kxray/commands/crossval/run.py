"""`kxray crossval`: the error to expect of a learner on new data."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from kxray.commands.crossval.learners import make_learner
from kxray.commands.crossval.options import COMMAND, CrossvalOptions
from kxray.commands.crossval.result import CrossvalResult
from kxray.commands.crossval.summary import SplitSummary
from kxray.commands.crossval.trials import SplitScore, make_splits, run_trial, text_scores
from kxray.core import Floats, InputError, Notice
from kxray.core.parallel import fan_out, workers
from kxray.data.dataset import Dataset, Source, load_dataset
from kxray.design.target import tiny_unit
from kxray.information.problem import Problem
from kxray.metrics.scorecard import check_squarable
from kxray.metrics.table import LOSSES, CostlessLossName
from kxray.reporting.precautions import as_given_reading, precaution_sentences, undoing_options
from kxray.reporting.result import Run
from kxray.resampling.folds import Fold
from kxray.study.study import Study

_MOST_WARNINGS = 3


def run(source: Source, options: CrossvalOptions) -> CrossvalResult:
    """Estimate each learner's error on new rows from repeated splits, and test their differences.

    `learner` is one or a list of "baseline", "linear", "trees", "package.module:callable" and
    unfitted scikit-learn estimators. Other options are those of `kxray crossval`.
    """
    specs = options.learners_by_name()
    # A learner of the user's may take no weights, which a sample by class needs.
    by_class = all(spec in ("baseline", "linear", "trees") for spec in specs.values())
    study = Study(load_dataset(source, options, cap=options.row_cap, by_class=by_class), options)
    with workers(options):
        result = _cross_validate(study, specs, options)

        def as_given() -> CrossvalResult:
            return replace(_cross_validate(study.as_given(), specs, options), split=result.split)

        return result._with_readings(as_given_reading(study.findings, as_given))


def _cross_validate(
    study: Study, specs: dict[str, Any], options: CrossvalOptions
) -> CrossvalResult:
    problem, dataset, split = study.problem(), study.as_used(), study.designs.main.split
    if not problem.inputs.names:
        raise InputError(
            f"No input is left. {' '.join(precaution_sentences(study.findings))} To keep the "
            f"columns, pass {undoing_options(study.findings)}."
        )
    check_squarable(problem.target)
    loss = _checked_loss(options.loss, problem)
    splits = make_splits(problem, options.folds, options.repeats)
    # A learner's prints and warnings must not end up inside the report.
    with redirect_stdout(sys.stderr), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trials = _trials(specs, dataset, problem, splits, loss)
    notices = (*study.warnings(), *tiny_unit(problem.target), *_as_notices(caught))
    if split.kind == "time" and (options.folds or (options.repeats or 1) > 1):
        message = "A split by time has its own periods, so --folds and --repeats were not used."
        notices += (Notice("ordered_rows", (), message),)
    summary = SplitSummary(problem, splits, loss, next(iter(options.metric), None))
    return CrossvalResult(
        run=Run(COMMAND.name, options, dataset.summary, notices),
        task=problem.target.task,
        target=problem.target.name,
        loss=loss,
        deciding_metric=summary.deciding,
        test="t_over_periods" if split.kind == "time" else "corrected_resampled_t",
        split=split,
        splits=len(splits),
        training_rows=round(sum(len(split.train) for split in splits) / len(splits)),
        learners={name: summary.errors(scores) for name, scores in trials.items()},
        pairs=summary.pairs(trials),
        _findings=study.findings,
        _sufficiency=study.sufficiency(study.designs.main),
    )


def _checked_loss(loss: CostlessLossName | None, problem: Problem) -> CostlessLossName:
    task = problem.target.task
    applicable = [each.name for each in LOSSES if each.task == task and each.needs != "costs"]
    if loss not in (None, *applicable):
        raise InputError(
            f"--loss {loss} does not apply to {task}, which '{problem.target.name}' is read as. "
            f"Choose from {', '.join(applicable)}."
        )
    return loss or applicable[0]


def _trials(
    specs: dict[str, Any],
    dataset: Dataset,
    problem: Problem,
    splits: Sequence[Fold],
    loss: CostlessLossName,
) -> dict[str, list[SplitScore]]:
    learners = [make_learner(name, spec, problem, loss) for name, spec in specs.items()]
    matrix = problem.inputs.model_matrix().values
    matrices: list[tuple[Floats, ...]] = [(matrix,)] * len(splits)
    if problem.inputs.texts:
        scores = fan_out(text_scores, [(problem, fold) for fold in splits], "Reading the text")
        matrices = [(matrix, of_split) for of_split in scores]
    table = dataset.inputs.iloc[problem.order] if any(x.wants_table for x in learners) else None
    # Split by split, so that a learner that cannot be fitted fails at once.
    tasks = [
        (learner, table if learner.wants_table else matrix_parts, problem.whole_truth, fold, loss)
        for fold, matrix_parts in zip(splits, matrices, strict=True)
        for learner in learners
    ]
    trials = fan_out(run_trial, tasks, "Fitting learners")
    return {name: trials[at :: len(specs)] for at, name in enumerate(specs)}


def _as_notices(caught: Iterable[warnings.WarningMessage]) -> list[Notice]:
    messages = {
        f"A learner gave a {each.category.__name__}: " + str(each.message).strip().split("\n")[0]
        for each in caught
        if not issubclass(each.category, DeprecationWarning | ResourceWarning)
    }
    return [Notice("learner_warning", (), text) for text in sorted(messages)[:_MOST_WARNINGS]]
