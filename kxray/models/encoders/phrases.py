"""Labels of several words, too many for each to be learned alone, such as job titles."""

from dataclasses import replace

import pandas as pd

from kxray.core import Kind
from kxray.data.text import usual_words
from kxray.models.encoders import categories, text
from kxray.models.encoders.encoder import Encoded

# Judgements. With more rows to a label, its own mean says as much as its words.
_ROWS_A_LABEL, _WORDS = 10, 2


def accepts(column: pd.Series, kind: Kind | None) -> bool:
    if kind != "categorical" or column.dtype != "category":
        return False
    labels = column.cat.categories
    are_many = len(labels) > max(categories.MANY_LEVELS, column.count() / _ROWS_A_LABEL)
    return are_many and usual_words(labels) >= _WORDS


def encode(column: pd.Series) -> Encoded:
    return replace(categories.encode(column), texts=text.encode(column).texts)
