"""Writes scores.csv: the cross-validated accuracy of five classifiers on 20 simulated tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

MODELS = {
    "baseline": DummyClassifier(),
    "logistic": LogisticRegression(max_iter=1000),
    "neighbours": KNeighborsClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(50, random_state=0),
}


def scores(seed):
    rng = np.random.default_rng(seed)
    x, y = make_classification(
        n_samples=int(rng.integers(150, 500)),
        n_features=int(rng.integers(10, 30)),
        n_informative=int(rng.integers(3, 8)),
        n_clusters_per_class=int(rng.integers(1, 4)),
        flip_y=rng.uniform(0, 0.2),
        random_state=seed,
    )
    return {name: cross_val_score(model, x, y).mean() for name, model in MODELS.items()}


if __name__ == "__main__":
    table = pd.DataFrame({"dataset": f"table_{seed:02}", **scores(seed)} for seed in range(1, 21))
    table.to_csv(Path(__file__).with_name("scores.csv"), index=False, float_format="%.3f")
