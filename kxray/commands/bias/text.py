"""Free text as one number a row, so that it can be traced as any other input is."""

import numpy as np
import pandas as pd

from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.text import text_lengths


def with_text_scored(dataset: Dataset, model: Prediction) -> pd.DataFrame:
    """The inputs, with each free-text column replaced by one number for each row.

    The number is a cross-fitted estimate of the model's prediction from that text alone. If that
    estimate is uninformative, the text's length is used.
    """
    inputs, kinds = dataset.inputs, dataset.kinds
    if not (names := [name for name in inputs.columns if kinds[name] == "text"]):
        return inputs
    from kxray.models.encoders.text import TextEncoder
    from kxray.models.text.scorer import held_out_summary, is_informative

    weights = np.ones(len(inputs)) if dataset.weights is None else dataset.weights
    responses, scored = _as_target(model).responses(), inputs.copy(deep=False)
    for name in names:
        texts = TextEncoder.texts_of(inputs[name])
        scores = held_out_summary(texts, responses, weights).astype(float)
        is_useful = is_informative(scores, responses, weights)
        scored[name] = scores if is_useful else text_lengths(inputs[name])
    return scored


def _as_target(model: Prediction) -> Target:
    if model.scores is not None:
        return Numbers(model.name, model.scores)
    assert model.decisions is not None
    return Classes(model.name, model.decisions, model.labels)
