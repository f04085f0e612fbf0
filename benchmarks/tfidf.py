"""What a data scientist would try first on a table with text, as a yardstick."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union


def usual_score(table, entry):
    """Of a ridge on TF-IDF blended with trees on the rest, on five folds that keep a text whole."""
    classifies = entry.task == "classification"
    target = pd.factorize(table.y)[0] if classifies else table.y
    documents = table[entry.text[0]].str.cat(table[list(entry.text[1:])], " ", na_rep="")
    splits = list(GroupKFold(5, shuffle=True, random_state=0).split(table, groups=documents))
    terms = make_union(
        TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, min_df=3, ngram_range=(3, 5), analyzer="char_wb"),
    )
    said = [cross_val_predict(make_pipeline(terms, Ridge(3)), documents, target, cv=splits)]
    rest = table.drop(columns=["y", *entry.text])
    if len(rest.columns):
        rest = rest.astype(dict.fromkeys(rest.select_dtypes(exclude="number"), "category"))
        trees = LGBMRegressor(num_leaves=15, learning_rate=0.04, n_estimators=150, n_jobs=1)
        said.append(cross_val_predict(trees.set_params(verbose=-1), rest, target, cv=splits))
    blend = LinearRegression(positive=True)
    blended = cross_val_predict(blend, np.column_stack(said), target, cv=splits)
    return (roc_auc_score if classifies else r2_score)(target, blended)
