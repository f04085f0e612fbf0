"""How well can any model predict the target?"""

from kxray.commands.achievable import goals, saving, variants
from kxray.commands.achievable.held_out import HeldOut
from kxray.commands.achievable.options import COMMAND, AchievableOptions
from kxray.commands.achievable.result import AchievableResult
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Dataset, Source
from kxray.guards.entities import find_entities
from kxray.guards.past import own_past
from kxray.guards.review import review_given, strongest_inputs
from kxray.information.ceiling import Assessment, assess
from kxray.information.horizon import describe_horizon
from kxray.information.outlook import MORE
from kxray.information.words import telling_words
from kxray.metrics.table import MetricName
from kxray.models.loading import problem_of, survey_for_models
from kxray.models.problem import Problem
from kxray.reporting.result import Run

_PROJECTED = (2, 4, MORE, 30)  # times the rows; the curve was calibrated no further


def run(source: Source, options: AchievableOptions) -> AchievableResult:
    """Estimate how well any model can predict `target` from the other columns.

    `source` is a DataFrame or a path. `new` names columns whose addition to the rest is reported
    in `gain`. `rows` are sizes of table to forecast the scores for, and `goal` is a score to get
    to, as in "auc=0.85". `save_predictions` names a CSV or Parquet file for the held-out
    predictions. Other keywords are the command's long options, such as `metric` or `drop`.
    """
    goals.read_goal(options)  # before the long work
    file, sources = options.save_predictions, (source, *options.files_read)
    if file is not None:
        saving.check_destination(file, sources)
    prepared = problem_of(survey_for_models(source, options, [new_request(options)]))
    result = estimate_ceiling(*prepared, options, source)
    if file is not None:
        saving.save(result._held_out.table(), file, sources)
    return result


def new_request(options: AchievableOptions) -> ColumnRequest:
    return ColumnRequest("new", "--new", options.new, "input")


def estimate_ceiling(
    dataset: Dataset, problem: Problem, options: AchievableOptions, source: Source
) -> AchievableResult:
    aim = goals.read_goal(options)
    if aim:
        problem = goals.scored_by(aim[0], problem)
    with workers(options):
        entities = find_entities(dataset, problem)
        found = assess(problem, may_steepen=entities is not None)
        unseen = variants.unseen(problem, found, entities) if entities else None
        warnings = tuple(own_past(dataset, problem, found.fit))
        warnings += review_given(dataset, problem, entities if unseen else None)
        gain = variants.gain(problem, found, dataset.named["new"]) if options.new else None
        without_leaks = variants.without_leaks(problem, warnings)
        strongest, words = strongest_inputs(problem), telling_words(problem)
    known, size, deciding = problem.target, len(dataset.inputs), found.deciding_metric
    headline_metric = _headline_metric(found)
    return AchievableResult(
        run=Run(COMMAND.name, options, dataset.summary, warnings + found.warnings),
        target=known.name,
        task=known.task,
        positive=known.positive_label,
        mutual_information=found.information,
        target_entropy=found.scale.entropy,
        generalized=found.scale.figures(found.information),
        metrics=found.metrics,
        headline_metric=headline_metric,
        deciding_metric=deciding,
        more_rows=found.more_rows(deciding),
        top_is_open=found.top_is_open(deciding),
        learning_curve=found.curve,
        projection=goals.forecasts(found, [times * size for times in _PROJECTED], size),
        forecast=goals.forecasts(found, options.rows, size),
        goal=aim and goals.judge_goal(found, *aim, size),
        gain=gain,
        without_leaks=without_leaks,
        unseen=unseen,
        strongest=strongest,
        words=words,
        _held_out=HeldOut.of(dataset, problem, found.fit, source),
        horizon=describe_horizon(problem, found.fit, headline_metric),
    )


def _headline_metric(found: Assessment) -> MetricName:
    """Accuracy hides real signal when one class dominates, so AUC then speaks instead."""
    if found.truth.asked or "r2" in found.metrics:
        return found.deciding_metric
    lopsided = found.truth.class_shares.max() > 0.85
    return "auc" if lopsided and "auc" in found.metrics else "accuracy"
