"""What `achievable` replaces: cross-validating six usual models and printing their scores."""

import argparse
import warnings

import lightgbm
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale


def candidates(task):
    def pick(classifier, regressor):
        return classifier if task == "classification" else regressor

    boosting = pick(lightgbm.LGBMClassifier, lightgbm.LGBMRegressor)
    slowly = {"n_estimators": 500, "learning_rate": 0.03, "n_jobs": 1, "verbose": -1}
    return {
        "linear": pick(linear_model.LogisticRegression, linear_model.Ridge)(),
        "neighbours": pick(neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)(10),
        "forest": pick(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)(
            max_features="sqrt", random_state=0
        ),
        "small boosted trees": boosting(num_leaves=8, **slowly),
        "large boosted trees": boosting(num_leaves=64, **slowly),
        "network": pick(neural_network.MLPClassifier, neural_network.MLPRegressor)(
            hidden_layer_sizes=(100, 50), early_stopping=True, random_state=0
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("-t", "--target", required=True)
    parser.add_argument("--task", required=True)
    parser.add_argument("--drop", action="append", default=[])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    table = pd.read_csv(arguments.file).drop(columns=arguments.drop)
    target = table.pop(arguments.target)
    target = pd.factorize(target)[0] if arguments.task == "classification" else scale(target)
    inputs = pd.get_dummies(table, dtype=float)
    inputs = scale(inputs.fillna(inputs.median()))
    folds = KFold(5, shuffle=True, random_state=0)
    for name, model in candidates(arguments.task).items():
        print(f"{name}: {cross_val_score(model, inputs, target, cv=folds).mean():.4f}")


if __name__ == "__main__":
    main()
