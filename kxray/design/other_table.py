"""Whether a second table's rows are of the same entities and period as the main table's."""

from dataclasses import replace

import pandas as pd

from kxray.design.entities import Entities
from kxray.design.order import RowOrder
from kxray.information.holdout import stacked


def shared_entities(entities: Entities, training: pd.DataFrame, test: pd.DataFrame) -> Entities:
    """A copy of `entities` with `shared_rows`: how many test rows have an entity seen in training.

    `shared_rows` stays None if the entities are not defined by the values of columns.
    """
    if entities.evidence not in ("value", "values"):
        return replace(entities, has_test_table=True)
    columns, size = list(entities.columns), len(training)
    codes = stacked(training[columns], test[columns]).groupby(columns, observed=True).ngroup()
    shared = int(codes[size:].dropna().isin(codes[:size]).sum())
    return replace(entities, has_test_table=True, shared_rows=shared)


def are_known_entities(entities: Entities, training: pd.DataFrame, test: pd.DataFrame) -> bool:
    """Whether most of the test rows are shown to be of entities that have training rows."""
    return 2 * (shared_entities(entities, training, test).shared_rows or 0) > len(test)


def are_later(order: RowOrder, training: pd.DataFrame, test: pd.DataFrame) -> bool:
    """Whether every test row is dated at or after the last training row; False without a date."""
    return bool(order.date and test[order.date].min() >= training[order.date].max())


def are_same_period(order: RowOrder, training: pd.DataFrame, test: pd.DataFrame) -> bool:
    """Whether most of the test rows are shown to lie within the span of the training rows."""
    if order.date is None:
        return False
    times = training[order.date]
    return bool(test[order.date].between(times.min(), times.max()).mean() > 0.5)
