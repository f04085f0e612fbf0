"""The target: whether it is numbers or classes, and which class is the positive one."""

import math
import re
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, InputError, Ints, Options, listed
from kxray.core.shell import shell_word
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.labels import default_positive, match_label
from kxray.io.limits import MOST_CLASSES
from kxray.io.names import matching_columns
from kxray.io.rows import SourceRows
from kxray.stats.units import max_abs

_CLASS_NAME = re.compile(r"(^|[^a-z])(class|label|category|type|species|cluster|digit)s?($|[^a-z])")


@dataclass(frozen=True)
class TargetRules:
    """Limits for reading a target of integers as classes, and for rescaling a tiny target."""

    # The most distinct integers that are read as class codes. Both are judgements, and --task
    # overrides them.
    max_classes_by_counts: int = 10  # if they are 0, 1, 2, ... and about equally frequent
    max_classes_by_name: int = 100  # if the column has a name such as "class"
    # Below this size, an error in a value's last digits has a square that underflows to 0.
    smallest_unscaled: float = 1e-130


TARGET_RULES = TargetRules()


def read_target_column(rows: SourceRows, name: str) -> ParsedColumn:
    """The target column, parsed as labels for classification or as numbers for regression."""
    options = rows.options
    if options.task == "classification":
        return _checked_labels(rows.column(name, "labels"))
    column = rows.column(name)
    if column.is_labels and options.task == "regression":
        column = rows.column(name, "numbers")
        if column.unusable_reason or column.warnings or column.is_labels:
            raise InputError(
                f"--task regression needs numbers, and '{name}' holds labels. Leave out --task, "
                "or pass --na for a word that stands for a blank."
            )
    if column.is_labels or column.unusable_reason:
        return _checked_labels(column) if column.is_labels else column
    if not column.is_numbers:
        raise InputError(
            f"The target '{name}' holds dates. Predict a number instead, such as the days from "
            "another date, or pass --task classification."
        )
    if options.task or name in matching_columns(options.numeric, rows.names):
        return column
    if column.distinct <= 2:
        return rows.column(name, "labels")
    return _with_task_inferred(rows, column)


def build_target(column: ParsedColumn, kept: Ints, options: Options) -> Target:
    """The target of the rows `kept`, with only the classes that occur in them."""
    values = column.values[kept]
    if not column.is_labels:
        _refuse_positive(options, f"'{column.name}' is read as numbers")
        return Numbers(column.name, values, square_unit=_square_unit(values))
    values = values.remove_unused_categories()
    labels, codes = tuple(values.categories), values.codes.astype(np.int64)
    if len(labels) > 2:
        _refuse_positive(options, f"'{column.name}' has {len(labels):,}: {listed(labels)}")
    if len(labels) != 2:
        return Classes(column.name, codes, labels)
    if options.positive is None:
        positive = default_positive(labels, np.bincount(codes).tolist())
    else:
        positive = match_label(options.positive, labels, "--positive", column.name)
    return Classes(column.name, codes, labels, positive)


def _square_unit(values: Floats) -> float:
    """A power of ten to divide errors by, so that their squares do not underflow to 0.

    It is 1 unless all the target's `values` are below `smallest_unscaled` in absolute value.
    """
    size = max_abs(values)
    if not 0 < size < TARGET_RULES.smallest_unscaled:
        return 1.0
    return 10.0 ** max(math.floor(math.log10(size)), -307)


def _with_task_inferred(rows: SourceRows, column: ParsedColumn) -> ParsedColumn:
    """The numeric target, turned into labels if its values look like class codes.

    It gets a `task` warning if it could be read either way.
    """
    if not column.is_whole or column.distinct > TARGET_RULES.max_classes_by_name:
        return column
    is_few = column.distinct <= TARGET_RULES.max_classes_by_counts
    finding = f"'{column.name}' has {column.distinct} whole values"
    if _CLASS_NAME.search(column.name.casefold()) or (is_few and _are_balanced_codes(column)):
        column = rows.column(column.name, "labels")
        message = f"{finding}, read as classes. If they are quantities, pass --task regression."
    elif is_few:
        message = f"{finding}, read as quantities. If they are classes, pass --task classification."
    else:
        return column
    return column.with_warning("task", message)


def _are_balanced_codes(column: ParsedColumn) -> bool:
    """Whether the values are 0, 1, 2, ... about equally often, unlike counts and ratings."""
    values, counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
    return np.array_equal(values, np.arange(len(values))) and 2 * counts.min() >= counts.max()


def _checked_labels(column: ParsedColumn) -> ParsedColumn:
    """The column, with a warning if a class looks like a blank. Too many classes are refused."""
    if column.distinct > MOST_CLASSES:
        raise InputError(
            f"The target '{column.name}' has {column.distinct:,} classes, and kxray takes up to "
            f"{MOST_CLASSES:,}. Merge classes, or choose a target that is not an identifier."
        )
    blank_like = [label for label in column.values.categories if label in MISSING_MARKERS]
    if set(blank_like) <= {"None", "none", "-"}:
        return column
    message = (
        f"'{column.name}' has the class '{blank_like[0]}'. If that stands for a blank, "
        f"pass --na {shell_word(blank_like[0])}."
    )
    return column.with_warning("ambiguous", message)


def _refuse_positive(options: Options, reason: str) -> None:
    if options.positive is not None:
        raise InputError(f"--positive needs a target of two classes, and {reason}. Leave it out.")
