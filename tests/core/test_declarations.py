"""What follows from an option's declared type, on a small set of options made up here."""

from dataclasses import dataclass

import pandas as pd
import pytest

from kxray.commands.command import Command
from kxray.core import InputError, Options
from kxray.core.declarations import POSITIVE, option, option_list
from kxray.core.option_types import InputTable, OutputFile


@dataclass(frozen=True, kw_only=True)
class LookupOptions(Options):
    tables: tuple[InputTable, ...] = option("Further tables.", default=())
    save: OutputFile | None = option("Where to write.", required=True)  # noqa: RUF009
    depth: int = option("How far to look.", default=2, bound=POSITIVE)

    takes = option_list("seed", "join")


@dataclass(frozen=True, kw_only=True)
class SeedOptions(Options):
    takes = option_list("seed", "effort")


LOOKUP = Command(name="lookup", summary="", details="", examples=(), options_type=LookupOptions)
FRAME = pd.DataFrame({"a": [1], "b": [2]})


def test_files_are_known_by_their_type_and_tables_in_memory_are_none():
    options = LOOKUP.read_options({"tables": ["a.csv", FRAME], "join": "b.csv", "save": "out.csv"})
    assert (options.files_read, options.files_written) == (["a.csv", "b.csv"], ["out.csv"])


def test_settings_hold_the_accepted_options_without_tables_or_credentials():
    tables = ["s3://me:hunter2@bucket/a.csv?token=x", FRAME]
    assert LOOKUP.read_options({"tables": tables, "save": "out.csv"}).settings() == {
        "tables": ("s3://bucket/a.csv", "DataFrame"),
        "save": "out.csv",
        "depth": 2,
        "seed": 0,
        "join": None,
    }


def test_a_single_frame_is_one_table_and_not_a_list_of_its_columns():
    [table] = LOOKUP.read_options({"tables": FRAME}, require_outputs=False).tables
    assert table is FRAME


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "lookup needs --save"),
        ({"depth": 0}, "--depth must be above 0"),
        ({"depth": 1.5}, "--depth must be a whole number"),
        ({"effort": "quick"}, "lookup has no option 'effort'"),
    ],
)
def test_a_bad_option_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        LOOKUP.read_options(given)


def test_another_command_takes_only_the_given_options_that_it_accepts():
    options = LOOKUP.read_options({"seed": 7, "join": "b.csv", "save": "out.csv"})
    derived = SeedOptions.taken_from(options)
    assert (derived.seed, derived.join, derived.given) == (7, None, {"seed"})
