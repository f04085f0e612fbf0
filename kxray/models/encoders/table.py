"""Every encoder. A column goes to the first that accepts it."""

import pandas as pd

from kxray.core import Kind
from kxray.models.encoders import categories, dates, numbers, phrases, text
from kxray.models.encoders.encoder import Encoded, Encoder

ENCODERS: list[Encoder] = [text, dates, numbers, phrases, categories]


def encode_column(column: pd.Series, kind: Kind | None = None) -> Encoded:
    return next(encoder for encoder in ENCODERS if encoder.accepts(column, kind)).encode(column)
