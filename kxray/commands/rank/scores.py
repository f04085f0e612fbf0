"""Reads a wide or a long table of scores into a matrix of data sets by models."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.commands.rank.direction import is_loss
from kxray.commands.rank.options import RankOptions
from kxray.core import InputError, InputSummary, Notice, Role, listed
from kxray.core.shell import shell_word
from kxray.data.dataset import RawTable, Source, build_raw_table, plan_raw_table
from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.cells.labels import row_name
from kxray.io.names import find_column, match_columns, matching_columns
from kxray.io.rows import OpenSource
from kxray.io.where import quoted_name, quoted_text

MOST_MODELS = 200
_NAMES_MODELS = re.compile(
    r"(model|algorithm|algo|method|classifier|regressor|learner|estimator)s?([ _]?name)?", re.I
)
_NAMES_REPEATS = re.compile(
    r"(fold|seed|run|rep|repeat|repetition|split|trial|iteration)([ _]?(id|number|no))?", re.I
)
_NAMES_METRICS = re.compile(r"(eval[ _]?)?(metric|measure|scoring|criterion)s?([ _]?name)?", re.I)
_NAMES_A_SUMMARY = re.compile(r"(mean|median|average|avg\.?|overall|total)( rank| score)?", re.I)


@dataclass(frozen=True)
class ScoreTable:
    table: pd.DataFrame
    are_losses: Mapping[str, bool | None]  # for each data set, by the name of its score
    summary: InputSummary
    warnings: tuple[Notice, ...]


def read_scores(source: Source, options: RankOptions) -> ScoreTable:
    reading = replace(options, drop=())
    plan = plan_raw_table(OpenSource(source, reading), reading)
    table = build_raw_table(plan.read(blanks_codes=True))
    names = list(table.frame.columns)
    given = {
        key: find_column(name, names, f"--{key}")
        for key in ("dataset", "model", "score")
        if (name := getattr(options, key)) is not None
    }
    dropped = set(matching_columns(options.drop, names)).difference(given.values())
    if not (names := [name for name in names if name not in dropped]):
        raise InputError("--drop leaves no column. Name only the models to leave out.")
    counters, set_aside = _counters(table, names, given)
    names = [name for name in names if name not in counters]
    metric = _metric_column(table, names)
    # Where nothing else names the rows, the metrics stand for the data sets.
    names_rows = metric == names[0] and table.text[metric].is_unique
    names = [name for name in names if name != metric or names_rows or name in given.values()]
    if long := _long_columns(table, names, given):
        labels, values = long[:2], long[2:]
        cells, score_names = _from_long(table, *long), values
    else:
        labels = [given.get("model") or given.get("dataset") or names[0]]
        by_model = "model" in given or (not given and bool(_NAMES_MODELS.fullmatch(names[0])))
        values = [name for name in names if name not in labels]
        cells = _from_wide(table, labels[0], values, by_model)
        score_names = labels
    droppable = list(dict.fromkeys([*table.frame.columns, *cells["model"]]))
    cells = cells[~cells["model"].isin(match_columns(options.drop, droppable, "--drop"))]
    cells, summaries = _without_summaries(cells)
    wide, repeats = _pivoted(cells, table.warnings)
    if metric is None and not long and not by_model:
        # Headers such as forest_rmse and linear_rmse name the score, but only if all of them do.
        score_names = list(wide.columns) if is_loss(labels[0]) is None else labels
    are_losses = _are_losses(cells, None if metric is None else table.text[metric], score_names)
    roles: dict[str, Role] = {
        name: "group" if name in labels else "input" for name in (*labels, *values)
    }
    columns = tuple(replace(c, role=roles.get(c.name, "ignored")) for c in table.summary.columns)
    summary = replace(table.summary, rows_used=cells.index.nunique(), columns=columns)
    warnings = (*table.warnings, *set_aside, *_numbered(table, labels[0]), *summaries, *repeats)
    return ScoreTable(wide, are_losses, summary, warnings)


def _metric_column(table: RawTable, names: Sequence[str]) -> str | None:
    """The column whose cells name the metric of each row's scores, if there is one."""
    named = (name for name in names if _NAMES_METRICS.fullmatch(name))
    return next((n for n in named if not _holds_scores(table.text[n])), None)


def _are_losses(
    cells: pd.DataFrame, metrics: pd.Series | None, score_names: Sequence[str]
) -> dict[str, bool | None]:
    """For each data set, whether lower scores are better, or None if that is unknown.

    The metric's name tells that. It is in the column `metrics` if the table has one, and otherwise
    among `score_names`.
    """
    are_losses = {}
    for dataset, rows in cells.groupby("dataset", sort=False):
        names = score_names if metrics is None else list(metrics[rows.index].dropna().unique())
        if metrics is not None and len(names) > 1:
            choice = f"{quoted_name(str(metrics.name))} == {quoted_text(str(names[0]))}"
            raise InputError(
                f"'{dataset}' has scores in {listed(names)}, which cannot be averaged. Choose one "
                f"with --where {shell_word(choice)}."
            )
        answers = {is_loss(name) for name in names}
        answer = answers.pop() if len(answers) == 1 else None
        # Some tools negate a loss and keep its name.
        are_losses[str(dataset)] = None if answer and (rows["score"] < 0).all() else answer
    return are_losses


def _counters(
    table: RawTable, names: Sequence[str], given: Mapping[str, str]
) -> tuple[tuple[str, ...], tuple[Notice, ...]]:
    """The columns that only number rows, folds or seeds, and a warning that they are left out."""
    numbering = [name for name in names[1:] if _NAMES_REPEATS.fullmatch(name)]
    first = table.frame[names[0]]
    numbers_rows = first.dtype.kind == "f" and first.is_unique and not (first % 1).any()
    if numbers_rows and len(names) > 3 and not _holds_scores(table.text[names[1]]):
        numbering.insert(0, names[0])
    counters = tuple(name for name in numbering if name not in given.values())
    message = (
        f"Left out {listed(counters)}, which seems to number the rows or repeats. Rename it if it "
        "is a model, or give it to --dataset."
    )
    return counters, (Notice("identifier", counters, message),) if counters else ()


def _long_columns(
    table: RawTable, names: Sequence[str], given: Mapping[str, str]
) -> list[str] | None:
    """The names of a long table's data set, model and score columns, or None for a wide table.

    `given` holds those that the user named, under the keys "dataset", "model" and "score".
    """
    others = [name for name in names if name not in given.values()]
    words = [name for name in others if not _holds_scores(table.text[name])]
    numbers = [name for name in others if name not in words]
    if "model" not in given:
        # Numbers name models only under a header that says so, and where data sets repeat.
        repeats = not table.text[given.get("dataset", names[0])].is_unique
        hinted = [n for n in (others if repeats else words) if _NAMES_MODELS.fullmatch(n)]
        rest = [name for name in words if "dataset" in given or name != others[0]]
        if not (candidates := hinted or rest) or table.text[candidates[0]].is_unique:
            if "score" in given:
                raise InputError("--score is for a long table. Name its models with --model too.")
            return None
        given = {**given, "model": candidates[0]}
    elif not given.keys() & {"dataset", "score"} and table.text[given["model"]].is_unique:
        return None
    remaining = [name for name in (*words, *numbers) if name != given["model"]]
    dataset = given.get("dataset") or next(iter(remaining), None)
    unclaimed = [name for name in numbers if name not in (dataset, given["model"])]
    scores = [given["score"]] if "score" in given else unclaimed
    if dataset is None or len(scores) != 1:
        raise InputError(
            f"'{given['model']}' seems to name the models of a long table, but the scores could be "
            f"in {listed(scores) or 'no column'}. Name the columns with --dataset, --model and "
            "--score. If that column does not name models, remove it with --drop."
        )
    return [dataset, given["model"], scores[0]]


def _holds_scores(text: pd.Series) -> bool:
    """Whether a column holds scores: most of its values look numeric, or all are missing."""
    return bool(text.dropna().str.match(r"[^\w]*\d").mean() > 0.5) or not text.notna().any()


def _from_long(table: RawTable, dataset: str, model: str, score: str) -> pd.DataFrame:
    names = {"dataset": _names(table, dataset), "model": _names(table, model)}
    return pd.DataFrame(names | {"score": _numbers(table, score)})


def _from_wide(table: RawTable, label: str, values: Sequence[str], by_model: bool) -> pd.DataFrame:
    if table.frame[label].dtype.kind == "f" and (table.frame[label].dropna() % 1).any():
        raise InputError(
            f"'{label}' holds scores, but the first column must name the data sets. "
            "Add such a column, or name it with --dataset."
        )
    if not values:
        raise InputError(f"There is only '{label}'. Give a column of scores for each model too.")
    row_key, column_key = ("model", "dataset") if by_model else ("dataset", "model")
    rows = _names(table, label)
    return pd.concat(
        pd.DataFrame({row_key: rows, column_key: name, "score": _numbers(table, name)})
        for name in values
    )


def _numbered(table: RawTable, label: str) -> tuple[Notice, ...]:
    """A warning if the `label` column, taken to name the rows, holds numbers not in rising order.

    Such a column may really hold a model's scores. Otherwise the tuple is empty.
    """
    column = table.frame[label]
    if column.dtype.kind != "f" or column.drop_duplicates().is_monotonic_increasing:
        return ()
    message = (
        f"'{label}' is taken to name the rows. If it holds scores, put a column of names first."
    )
    return (Notice("ambiguous", (label,), message),)


def _names(table: RawTable, column: str) -> pd.Series:
    names = table.text[column]
    if (blank := names.isna()).any():
        raise InputError(f"'{column}' is blank in {row_name(names.index[blank][0])}. Fill it in.")
    return names


def _numbers(table: RawTable, column: str) -> pd.Series:
    text, typed = table.text[column], table.frame[column]
    numbers = typed if typed.dtype.kind == "f" else pd.to_numeric(text, errors="coerce")
    is_code = typed.isna() & np.isfinite(pd.to_numeric(text, errors="coerce"))
    is_blank = text.isna() | text.isin(MISSING_MARKERS) | is_code
    if (faulty := ~is_blank & ~np.isfinite(numbers)).any():
        raise InputError(
            f"'{column}' has '{text[faulty].iloc[0]}' in {row_name(text.index[faulty][0])}, which "
            "is not a score. Correct it, or leave the column out with --drop."
        )
    return numbers


def _without_summaries(cells: pd.DataFrame) -> tuple[pd.DataFrame, tuple[Notice, ...]]:
    """The scores without summary rows and columns, such as averages, and a warning about those."""
    is_summary = {key: cells[key].str.fullmatch(_NAMES_A_SUMMARY) for key in ("dataset", "model")}
    # A column of averages stands last, and 'mean' or 'median' may well be a baseline model.
    is_summary["model"] &= cells["model"].isin(cells["model"].tail(1))
    is_summary["model"] &= ~cells["model"].str.lower().isin(["mean", "median"])
    names = [name for key, rows in is_summary.items() for name in cells[key][rows].unique()]
    if not names:
        return cells, ()
    message = f"Left out {listed(names)}, which seems to sum up other scores. Rename it to keep it."
    return cells[~(is_summary["dataset"] | is_summary["model"])], (
        Notice("summary_row", (), message),
    )


def _pivoted(
    cells: pd.DataFrame, warnings: Sequence[Notice]
) -> tuple[pd.DataFrame, tuple[Notice, ...]]:
    datasets, models = cells["dataset"].unique(), cells["model"].unique()
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"rank needs from 2 to {MOST_MODELS} models, and found {len(models):,}. Give a column "
            "of data sets and then a column for each model, or use --dataset, --model and --score."
        )
    if len(datasets) < 2:
        raise InputError(
            "rank needs scores on two data sets or more. For one test set, use `kxray compare`."
        )
    grouped = cells.groupby(["dataset", "model"])["score"]
    means = grouped.mean().where(grouped.count() == grouped.size())  # a blank is a gap
    wide = means.unstack().reindex(index=datasets, columns=models)
    if len(gaps := np.argwhere(wide.isna())):
        named = "; ".join(f"'{models[m]}' on '{datasets[d]}'" for d, m in gaps[:5])
        more = f" and {len(gaps) - 5:,} more" if len(gaps) > 5 else ""
        codes = "".join(f" {w.message}" for w in warnings if w.code == "missing_code")
        raise InputError(
            f"There is no score for {named}{more}. Ranks need every model on every data set: fill "
            "the gap, or leave out the model with --drop or the data set with --where." + codes
        )
    if len(cells) == wide.size:
        return wide, ()
    message = (
        f"Models have up to {grouped.size().max():,} scores on one data set, which were averaged: "
        "folds and seeds of one data set are not independent evidence."
    )
    return wide, (Notice("repeated_scores", (), message),)
