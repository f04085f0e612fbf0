"""How well can any model predict the target?"""

from collections.abc import Mapping
from dataclasses import replace

from kxray.commands import saving
from kxray.commands.achievable import goals, variants
from kxray.commands.achievable.held_out import HeldOut
from kxray.commands.achievable.options import COMMAND, AchievableOptions
from kxray.commands.achievable.result import AchievableResult, LearnerWeight
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Source
from kxray.information.ceiling import Assessment
from kxray.information.score_curve import GROWTH_FACTOR
from kxray.metrics.table import MetricName
from kxray.reporting.precautions import as_given_reading
from kxray.reporting.result import Run
from kxray.study.loading import read_for_study, study_of
from kxray.study.study import Study
from kxray.study.table_values import table_values

_LEAST_LISTED_WEIGHT = 0.01  # of a learner in the blend
_LARGEST_SHARE_FOR_ACCURACY = 0.85  # of one of two classes; beyond it, accuracy hides real signal
_LEAST_GAIN_IN_ACCURACY = 0.005  # that is worth quoting as the reason for more rows
_PROJECTED = (2, 4, GROWTH_FACTOR, 30)  # times the rows; the curve was calibrated no further


def run(source: Source, options: AchievableOptions) -> AchievableResult:
    """Estimate how well any model can predict `target` from the other columns.

    `source` is a DataFrame or a path. `new` names columns whose addition to the rest is reported
    in `gain`. `rows` are sizes of table to forecast the scores for, and `goal` is a score to get
    to, as in "auc=0.85". `test` is a second table to predict and, if it has the target, to score
    on. `save_predictions` names a CSV or Parquet file for the held-out predictions. Other keywords
    are the command's long options, such as `metric` or `drop`.
    """
    goals.read_goal(options)  # before the long work
    file, sources = options.save_predictions, (source, *options.files_read)
    if file is not None:
        saving.check_destination(file, sources, "--save-predictions")
    study = study_of(read_for_study(source, options, [new_request(options)]), options.test)
    with workers(options):
        result = estimate_ceiling(study, options, source)
    if file is not None:
        saving.save(result._held_out.table(), file, sources)
    return result


def new_request(options: AchievableOptions) -> ColumnRequest:
    return ColumnRequest("new", "--new", options.new, "input")


def estimate_ceiling(study: Study, options: AchievableOptions, source: Source) -> AchievableResult:
    result = _estimate(study, options, source)

    def as_given() -> AchievableResult:
        # These fields describe the main run and its variants, so they are copied from it.
        names = ("as_given", "without_leaks", "unseen", "split", "_is_saturated")
        other = _estimate(study.as_given(), options, source)
        return replace(other, **{name: getattr(result, name) for name in names})

    return result._with_readings(as_given_reading(study.findings, as_given))


def _estimate(study: Study, options: AchievableOptions, source: Source) -> AchievableResult:
    dataset, goal = study.as_used(), goals.read_goal(options)
    design = goals.design_with_metric(goal[0], study) if goal else study.designs.main
    assessment, unseen = study.assess(design), variants.unseen(study, design)
    # Entities are reported only if a fit confirms that they matter.
    entities = study.findings.entities if unseen else None
    findings = replace(
        study.findings, entities=entities, own_past=study.own_past(assessment.fit, design)
    )
    target, size = assessment.truth.target, len(dataset.inputs)
    deciding = goal[0] if goal else assessment.deciding_metric
    is_chosen = bool(goal or options.metric)
    headline_metric = deciding if is_chosen else _default_headline_metric(assessment, options)
    related, alone = table_values(study, design)
    return AchievableResult(
        run=Run(
            COMMAND.name, options, dataset.summary, study.warnings(findings) + assessment.warnings
        ),
        target=target.name,
        task=target.task,
        positive=target.positive_label,
        mutual_information=assessment.information,
        target_entropy=assessment.scale.entropy,
        generalized=assessment.scale.figures(assessment.information),
        metrics=assessment.metrics,
        as_given=variants.as_given(study, design),
        split=design.split,
        test=study.test.comparison if study.test else None,
        learners=_learners(assessment.fit.learner_weights),
        headline_metric=headline_metric,
        deciding_metric=deciding,
        more_rows=goals.more_rows(assessment, findings, deciding),
        top_is_open=assessment.top_is_open(deciding),
        learning_curve=assessment.curve,
        projection=goals.forecasts(assessment, [times * size for times in _PROJECTED], size),
        forecast=goals.forecasts(assessment, options.rows, size),
        goal=goal and goals.judge_goal(assessment, findings, *goal, size),
        gain=variants.gain(study, design, dataset.columns_by_request["new"], deciding)
        if options.new
        else None,
        alone=alone,
        related=related,
        without_leaks=variants.without_leaks(study, design),
        unseen=unseen,
        strongest=study.strongest_inputs(),
        words=study.informative_words(),
        horizon=study.horizon(design, assessment.fit, headline_metric),
        _held_out=HeldOut.of(study, design, source, options.test),
        _findings=findings,
        _sufficiency=study.sufficiency(design),
        _is_saturated=assessment.is_saturated,
        _has_inputs=bool(design.columns),
        _is_sample=dataset.is_sample,
    )


def _learners(weights: Mapping[str, float]) -> tuple[LearnerWeight, ...]:
    """The learners' ensemble weights in decreasing order, rescaled to sum to 1.

    Negligible weights are dropped. If none remains, the no-input baseline gets all the weight.
    """
    least = _LEAST_LISTED_WEIGHT * max(sum(weights.values()), 1)
    kept = {name: weight for name, weight in weights.items() if weight >= least} or {"baseline": 1}
    total, names = sum(kept.values()), sorted(kept, key=lambda name: (-kept[name], name))
    return tuple(LearnerWeight(name, kept[name] / total) for name in names)


def _default_headline_metric(assessment: Assessment, options: AchievableOptions) -> MetricName:
    """The metric that the report's opening sentences quote if the user names none.

    As a rule it is the one that verdicts rest on: R², AUC or log loss. Accuracy is quoted in two
    cases. With more than two classes it is easier to read than log loss, provided that it too beats
    the no-input baseline and shows any gain from more rows. In a forecast of classes it is fairer
    to the naive forecast, which gives a class and no probability.
    """
    deciding, scores = assessment.deciding_metric, assessment.metrics.get("accuracy")
    if scores is None:
        return deciding
    if options.horizon:
        is_imbalanced = assessment.truth.class_shares.max() > _LARGEST_SHARE_FOR_ACCURACY
        return deciding if is_imbalanced and deciding == "auc" else "accuracy"
    if deciding == "auc" or options.related or scores.reached.low <= scores.baseline.value:
        return deciding
    gain = assessment.forecast(GROWTH_FACTOR)["accuracy"].value - scores.reached.value
    hides_gain = assessment.more_rows(deciding) == "would_help" and gain < _LEAST_GAIN_IN_ACCURACY
    return deciding if hides_gain else "accuracy"
