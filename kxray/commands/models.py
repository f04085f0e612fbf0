"""The commands that judge models."""

from dataclasses import replace
from functools import partial

from kxray.commands import shared
from kxray.commands.command import (
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    TWO_TO_100,
    Bound,
    Command,
    Option,
)

SUBOPTIMALITY = Command(
    name="suboptimality",
    summary="How much has this model left on the table, and where?",
    details="Sets a model's held-out predictions beside what kxray's own learners reach, and says "
    "what to do next: recalibrate, use some columns better, gather rows, or stop. Give --train, "
    "so that they learn from as many rows as the model did.",
    examples=(
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees",
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees "
        "--model-features tenure_months,monthly_charge,contract,payment --effort quick",
    ),
    options=(
        Option(
            "model_features",
            list[str],
            "The inputs that the model saw, to report on apart.",
            "COLS",
        ),
        Option(
            "train", str, "The rows that the model learned from, for kxray to learn from.", "FILE"
        ),
        shared.METRIC,
        shared.TARGET.needed(),
        shared.TARGET_WHERE,
        *shared.PREDICTIONS,
        *shared.SERIES,
        *shared.LEARNING,
    ),
)

BIAS = Command(
    name="bias",
    summary="Does a protected attribute bear on the decisions, and through which inputs?",
    details="Gives each group's selection rate and impact ratio, the information that the "
    "predictions hold about the attribute, and the inputs that account for it. With the truth "
    "(-t), also each group's error rates and calibration. It measures; it gives no legal verdict.",
    examples=(
        "kxray bias sample_data/churn.csv -p model_trees --by gender -t churn --favourable no "
        "--drop model_linear",
        "kxray bias sample_data/churn.csv -p model_trees --by gender --by age --bands age=40 "
        "--intersect --drop churn,model_linear",
    ),
    options=(
        Option("by", list[str], "The protected attributes.", "COLS", required=True),
        Option("favourable", str, "The decision people want. Default: --positive.", "LABEL"),
        Option(
            "reference",
            list[str],
            "The group that others are compared with. Default: the surest high rate.",
            "[COL=]GROUP",
        ),
        Option("intersect", bool, "Also audit every combination of the --by columns."),
        Option("bands", list[str], "Where to cut a numeric attribute: age=25,40.", "[COL=]EDGES"),
        replace(shared.TARGET, help="The true outcome, for error rates and calibration."),
        shared.TARGET_WHERE,
        *shared.PREDICTIONS,
        *(shared.TASK, shared.POSITIVE_LABEL, *shared.INPUTS, shared.GROUP, shared.WEIGHT),
        *(shared.SEED, shared.CONFIDENCE, shared.JOBS, shared.SCHEDULER),
        *shared.READING,
    ),
)

RANK = Command(
    name="rank",
    summary="Which model is best over many data sets?",
    details="Reads a wide table (the data set, then a column a model) or a long one (data set, "
    "model, score), ranks the models on each data set, and tests which ranks really differ.",
    examples=(
        "kxray rank sample_data/scores.csv",
        "kxray rank sample_data/scores.csv --drop baseline",
    ),
    options=(
        Option("lower_is_better", bool, "The scores are errors or losses."),
        Option("dataset", str, "The column that names the data set. Default: the first.", "COL"),
        Option("model", str, "In a long table, the column that names the model.", "COL"),
        Option("score", str, "In a long table, the column of scores.", "COL"),
        Option("drop", list[str], "Leave these models or columns out.", "NAMES"),
        *(shared.SEED, shared.CONFIDENCE),
        *shared.LAYOUT,
        shared.WHERE,
    ),
)


def costless_losses() -> tuple[str, ...]:
    from kxray.metrics.table import COSTLESS_NAMES

    return COSTLESS_NAMES


_cost = partial(Option, panel="Costs")

COSTS = (
    _cost("cost_fp", float, "What a false alarm costs. Default: 1.", "C", bound=NOT_NEGATIVE),
    _cost("cost_fn", float, "What a missed positive costs. Default: 1.", "C", bound=NOT_NEGATIVE),
    _cost("cost_matrix", str, "A CSV: a row per true class, a column per decision.", "FILE"),
    _cost("prevalence", float, "The share of positives where it will run.", "P", bound=FRACTION),
)

LABELLED_ONLY = Option(
    "labelled_only", bool, "Some labels have yet to come: score the rest, and count those."
)

EVALUATE = Command(
    name="evaluate",
    summary="What is a model's expected loss, and which decisions cost least?",
    details="Scores one model's predictions on every row: losses and metrics with intervals, the "
    "confusion matrix, calibration and, for two classes, the ROC curve and cheapest threshold.",
    examples=(
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees",
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees --cost-fp 1 --cost-fn 5",
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees "
        "--cost-matrix sample_data/costs.csv",
    ),
    options=(
        Option("decisions", str, "Write each row's least-risk decision to this CSV.", "FILE"),
        LABELLED_ONLY,
        shared.METRIC,
        shared.TARGET.needed("The column that holds the truth."),
        shared.TARGET_WHERE,
        *(shared.TASK, shared.POSITIVE_LABEL, shared.GROUP, shared.WEIGHT),
        *shared.PREDICTIONS,
        *COSTS,
        *(shared.SEED, shared.CONFIDENCE),
        *shared.READING,
    ),
)

_REPEATS = Bound(lambda repeats: 1 <= repeats <= 1000, "from 1 to 1,000")
CROSSVAL = Command(
    name="crossval",
    summary="What error should I expect from this learner on new data?",
    details="Fits each learner on the same repeated splits, and gives its training error, its "
    "generalization error and the optimism between them. Learners are tested against each other.",
    examples=(
        "kxray crossval sample_data/churn.csv -t churn --drop 'model_*' "
        "--learner linear --learner trees",
        "kxray crossval sample_data/diabetes.csv -t progression "
        "--learner sklearn.linear_model:Ridge --loss absolute",
    ),
    options=(
        Option(
            "learner",
            list[str],
            "baseline, linear, trees, or package.module:callable that returns a scikit-learn "
            "estimator. Default: the first three.",
            "NAME",
        ),
        Option(
            "loss", str, "Default: zero_one for classes, else squared.", allowed=costless_losses
        ),
        Option("folds", int, "Parts to split the rows into. Default: 5.", "N", bound=TWO_TO_100),
        Option("repeats", int, "Times to split afresh. Default: by --effort.", "N", bound=_REPEATS),
        shared.METRIC,
        shared.TARGET.needed(),
        shared.TARGET_WHERE,
        *shared.LEARNING,
    ),
)

COMPARE = Command(
    name="compare",
    summary="Do these models really differ on this test set, and where?",
    details="Tests every pair of models with the test that fits the metric and the rows, corrects "
    "for the number of pairs, and names the segments and costs under which each model wins.",
    examples=(
        "kxray compare sample_data/churn.csv -t churn -p model_linear -p model_trees",
        "kxray compare sample_data/churn.csv -t churn -p 'model_*' --metric accuracy --margin 0.02",
    ),
    options=(
        replace(
            shared.METRIC,
            help=f"{shared.METRIC.help} Or a loss: zero_one, log, squared, absolute, cost. "
            "Default: cost if costs are given, auc for scores, log_loss for --proba of many "
            "classes, accuracy for decisions, squared for numbers.",
            split=partial(shared.metric_names, with_losses=True),
        ),
        Option("margin", float, "A smaller difference is no matter.", "D", bound=POSITIVE),
        LABELLED_ONLY,
        shared.TARGET.needed("The column that holds the truth."),
        shared.TARGET_WHERE,
        *(shared.TASK, shared.POSITIVE_LABEL, *shared.INPUTS, shared.GROUP, shared.WEIGHT),
        *shared.PREDICTIONS,
        *COSTS,
        *(shared.SEED, shared.CONFIDENCE),
        *shared.READING,
    ),
)
