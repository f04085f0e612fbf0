"""What `achievable` replaces: cross-validating six usual models and printing their scores."""

import argparse
import warnings

import lightgbm
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.model_selection import GroupKFold, cross_val_score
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


def scores(table, target, task):
    """R² or accuracy, on five folds that keep equal rows together, as kxray's do."""
    warnings.simplefilter("ignore")
    inputs, target = table.drop(columns=target), table[target]
    copies = pd.util.hash_pandas_object(inputs, index=False)
    target = pd.factorize(target)[0] if task == "classification" else scale(target)
    inputs = pd.get_dummies(inputs, dtype=float)
    inputs = scale(inputs.fillna(inputs.median()))
    folds = list(GroupKFold(5, shuffle=True, random_state=0).split(inputs, groups=copies))
    return {
        name: cross_val_score(model, inputs, target, cv=folds).mean()
        for name, model in candidates(task).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("-t", "--target", required=True)
    parser.add_argument("--task", required=True)
    given = parser.parse_args()
    for name, score in scores(pd.read_csv(given.file), given.target, given.task).items():
        print(f"{name}: {score:.4f}")


if __name__ == "__main__":
    main()
