from typing import Literal

from kxray.commands.command import Bound, Command, Option
from kxray.commands.shared import MODELLING, TARGET

LearningLoss = Literal["zero_one", "log", "squared", "absolute"]

COMMAND = Command(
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
        Option("loss", LearningLoss, "Default: zero_one for classes, squared for numbers."),
        Option(
            "folds",
            int,
            "Parts to split the rows into. Default: 5.",
            "N",
            bound=Bound(lambda folds: 2 <= folds <= 100, "from 2 to 100"),
        ),
        Option(
            "repeats",
            int,
            "Times to split afresh. Default: by --effort and the number of rows.",
            "N",
            bound=Bound(lambda repeats: 1 <= repeats <= 1000, "from 1 to 1,000"),
        ),
        TARGET.needed(),
        *MODELLING,
    ),
)
