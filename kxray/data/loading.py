"""From a source and the options to a dataset."""

import io
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

import numpy as np
import pandas as pd

from kxray.core.errors import InputError, did_you_mean
from kxray.core.options import Options
from kxray.core.result import ColumnSummary, InputSummary, Notice
from kxray.core.vocabulary import Kind, Role
from kxray.data.dataset import Classes, Dataset, Numbers, Target
from kxray.data.labels import default_positive, match_label, spelled

Source = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Claim:
    key: str
    flag: str
    patterns: tuple[str, ...]
    role: Role
    as_labels: bool = False


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    text: pd.DataFrame
    summary: InputSummary
    warnings: tuple[Notice, ...]


@cache
def _stdin() -> bytes:
    return sys.stdin.buffer.read()


def _read(source: Source) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        frame = source.rename(columns=str).reset_index(drop=True)
    elif str(source) == "-":
        frame = pd.read_csv(io.BytesIO(_stdin()))
    elif not os.path.exists(source):
        raise InputError(f"There is no file '{source}'.")
    else:
        frame = (pd.read_parquet if str(source).endswith("parquet") else pd.read_csv)(source)
    return pd.DataFrame({name: _typed(frame[name]) for name in frame})


def _typed(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":
        return column.astype(float)
    if column.dtype.kind == "M":
        return column
    text = column.astype("str")
    if text.dropna().str.fullmatch(r"\d{4}-\d\d-\d\d").all():
        return pd.to_datetime(text)
    return text.astype("category")


def _kind(column: pd.Series) -> Kind:
    distinct = column.nunique()
    if distinct < 2:
        return "constant" if distinct else "empty"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "identifier" if distinct > 0.95 * len(column) > 20 else "categorical"
    return "datetime" if column.dtype.kind == "M" else "numeric"


def _match(patterns: Sequence[str], names: list[str], flag: str) -> tuple[str, ...]:
    found: list[str] = []
    for pattern in patterns:
        for part in [pattern] if pattern in names else pattern.split(","):
            hits = [part] if part in names else [n for n in names if fnmatchcase(n, part)]
            if not hits:
                raise InputError(f"{flag}: there is no column '{part}'. {did_you_mean(part, names)}")
            found += hits
    return tuple(dict.fromkeys(found))


def _target(column: pd.Series, options: Options) -> Target:
    name = str(column.name)
    numeric = column.dtype.kind == "f" and column.nunique() > 2
    if (options.task or ("regression" if numeric else "classification")) == "regression":
        return Numbers(name, column.to_numpy(float))
    classes = spelled(column).cat.remove_unused_categories().cat
    labels, codes = tuple(classes.categories), classes.codes.to_numpy(np.int64)
    if len(labels) != 2:
        return Classes(name, codes, labels)
    if options.positive is not None:
        return Classes(name, codes, labels, match_label(options.positive, labels, "--positive", name))
    return Classes(name, codes, labels, default_positive(labels, np.bincount(codes).tolist()))


def _summary(source: Source, frame: pd.DataFrame, used: int, roles: dict[str, Role]) -> InputSummary:
    columns = tuple(
        ColumnSummary(n, _kind(c), roles.get(n, "ignored"), int(c.isna().sum()), c.nunique())
        for n, c in frame.items()
    )
    name = "DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    return InputSummary(name, len(frame), used, columns)


def load_table(source: Source, options: Options, *, cap: int | None = None) -> Table:
    frame = _read(source)
    text = pd.DataFrame({name: spelled(frame[name]).astype("str") for name in frame})
    return Table(frame, text, _summary(source, frame, len(frame), {}), ())


def load_dataset(
    source: Source,
    options: Options,
    claims: Sequence[Claim] = (),
    *,
    cap: int | None = None,
    inputs: bool = True,
) -> Dataset:
    whole = frame = _read(source)
    names = list(frame)
    roles: dict[str, Role] = {}
    for role in ("target", "group", "time", "weight"):
        if name := getattr(options, role):
            roles[_match([name], names, f"--{role}")[0]] = role
    named = {claim.key: _match(claim.patterns, names, claim.flag) for claim in claims}
    if options.target:
        frame = frame[frame[options.target].notna()]
    if cap and len(frame) > cap:
        frame = frame.sample(cap, random_state=options.seed).sort_index()
    claimed = {}
    for claim in claims:
        for name in named[claim.key]:
            roles.setdefault(name, claim.role)
            if claim.role != "input":
                claimed[name] = spelled(frame[name]) if claim.as_labels else frame[name]
    dropped = _match(options.drop, names, "--drop")
    for name in (_match(options.features, names, "--features") or names) if inputs else ():
        if name not in dropped and _kind(frame[name]) in ("numeric", "categorical", "datetime"):
            roles.setdefault(name, "input")
    return Dataset(
        inputs=frame[[name for name in names if roles.get(name) == "input"]],
        target=_target(frame[options.target], options) if options.target else None,
        groups=pd.factorize(frame[options.group], sort=True)[0] if options.group else None,
        times=pd.to_numeric(frame[options.time]).to_numpy(float) if options.time else None,
        weights=frame[options.weight].to_numpy(float) if options.weight else None,
        claimed=pd.DataFrame(claimed, index=frame.index),
        named=named,
        summary=_summary(source, whole, len(frame), roles),
        warnings=(),
    )
