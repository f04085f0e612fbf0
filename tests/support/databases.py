"""Small random databases, and ways to derive their columns without fitting anything."""

import duckdb
import numpy as np
import pandas as pd

from kxray.core import Options
from kxray.core.option_types import NamedTable
from kxray.related.derived import derive
from kxray.related.query import rebuilding_query
from kxray.related.tables import RelatedTables

START = pd.Timestamp("2023-03-01")


def database(seed=0, keys=25, orders=400):
    """A main table with three cutoffs a key; orders with tied times and blanks; and products."""
    rng = np.random.default_rng(seed)
    main = pd.DataFrame({"client": np.repeat(np.arange(keys), 3) + 100})
    main["cutoff"] = START + pd.to_timedelta(rng.integers(20, 130, len(main)), "D")
    events = pd.DataFrame(
        {
            "client": rng.integers(-2, keys - 2, orders) + 100,
            "placed": START + pd.to_timedelta(rng.integers(140, size=orders), "D"),
            "price": np.where(rng.random(orders) < 0.1, np.nan, rng.normal(5, 9, orders).round(2)),
            "channel": rng.choice(["web", 'it\'s, "odd"', "post", None], orders),
            "article": rng.choice(list("abcdefg"), orders),
        }
    )
    articles = pd.DataFrame(
        {"article": list("abcdef"), "grams": rng.random(6), "used": [True, False] * 3}
    )
    return main, {"orders": events, "articles": articles}


def linked(main, tables, **options):
    """The related tables, given as a dict of frames or a list of paths."""
    if isinstance(tables, dict):
        tables = [NamedTable(*pair) for pair in tables.items()]
    return RelatedTables(main, Options(related=tuple(tables), **options))


def derived_from(main, tables, **options):
    """The derived columns, and their values for the main table's rows."""
    related = linked(main, tables, **options)
    return derive(related, related.main_rows, ())


def by_query(derived, tables):
    """The result of the saved query for every derived column. `tables` are frames or CSV paths."""
    with duckdb.connect() as connection:
        for name, table in tables.items():
            is_frame = isinstance(table, pd.DataFrame)
            relation = (
                connection.from_df(table)
                if is_frame
                else connection.read_csv(str(table), all_varchar=True)
            )
            relation.create_view(name)
        return connection.sql(rebuilding_query(derived.tables, derived.by_name)).df()
