"""`select` as a step of a scikit-learn pipeline."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kxray.api.frames import as_frame, has_column_names
from kxray.api.functions import function_for
from kxray.core import Bools, Effort, Task
from kxray.core.vocabulary import SplitChoice
from kxray.io.formats.arrow import FrameReader

Names = str | Iterable[str] | None

# A pipeline shows no result, so what was set aside or held out is raised as a warning.
_RAISED_WARNINGS = ("leak", "time_at_risk", "repeated_entities", "ordered_rows", "own_past")


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that `kxray.select` chooses, in the order in which they stand in X.

    The parameters are its options. Columns named by `group`, `time`, `weight` or `series` shape
    the search, and are not kept. After `fit`, `result_` is what `kxray.select` returned.
    """

    def __init__(
        self,
        *,
        max_columns: int | None = None,
        keep: Names = None,
        rank_all: bool = False,
        metric: Names = None,
        task: Task | None = None,
        positive: str | float | None = None,
        features: Names = None,
        drop: Names = None,
        categorical: Names = None,
        numeric: Names = None,
        text: Names = None,
        group: str | None = None,
        time: str | None = None,
        weight: str | None = None,
        split: SplitChoice = "auto",
        trust: Names = None,
        private: Names = None,
        public: Names = None,
        duration: str | None = None,
        within: float | None = None,
        horizon: int | None = None,
        series: Names = None,
        known: Names = None,
        season: int | Iterable[int] | None = None,
        where: str | None = None,
        max_rows: int | None = None,
        na: Names = None,
        decimal: str | None = None,
        date_order: str | None = None,
        embedding: str | None = None,
        effort: Effort = "normal",
        seed: int = 0,
        confidence: float = 0.95,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Run `kxray.select` on X and y to choose the columns, and return this selector.

        `groups` holds each row's cluster, as for scikit-learn's splitters. It overrides `group`.
        """
        if has_column_names(X):
            frame = as_frame(X)
            validate_data(self, frame, y, skip_check_array=True)
        else:
            X, y = validate_data(
                self, _unmasked(X), _unmasked(y), dtype=None, ensure_all_finite="allow-nan"
            )
            frame = as_frame(X)
        if not hasattr(self, "feature_names_in_"):
            frame = frame.set_axis([f"x{at}" for at in range(frame.shape[1])], axis=1)
        # An index with a name would count as a column, which `transform` could not hand on.
        frame = frame.rename_axis([None] * frame.index.nlevels)
        options = self.get_params() | ({} if groups is None else {"group": np.asanyarray(groups)})
        self.result_ = function_for("select")(frame, _by_position(y, X), **options)
        self.support_ = np.isin(FrameReader(frame[:0]).names, self.result_.selected)
        for notice in (
            notice for notice in self.result_.warnings if notice.code in _RAISED_WARNINGS
        ):
            warnings.warn(notice.message, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns of X: an array, or the kind of frame that `set_output` asks for."""
        if not has_column_names(X):
            return super().transform(_unmasked(X))
        frame = as_frame(X)
        # scikit-learn would convert all columns to one type, which dates and numbers do not have.
        # So it gets a row of zeros, on which it checks the names and shows the output's type.
        zeros = super().transform(pd.DataFrame(0.0, [0], frame.columns))
        kept = frame.loc[:, self.support_]
        return _as_array(kept) if isinstance(zeros, np.ndarray) else kept

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _as_array(frame: pd.DataFrame) -> np.ndarray:
    """The cells as numbers if all columns hold them, and otherwise as objects. Blanks are NaN."""
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return np.where(frame.isna(), np.nan, frame.astype(object))
    if all(isinstance(dtype, np.dtype) and dtype.kind != "b" for dtype in frame.dtypes):
        return frame.to_numpy()
    return frame.to_numpy(float, na_value=np.nan)


def _unmasked(values: Any) -> Any:
    """The values, with NaN in any masked cell, since scikit-learn ignores masks."""
    if not np.ma.isMaskedArray(values):
        return values
    return _as_array(as_frame(values)).reshape(values.shape)


def _by_position(y: Any, X: Any) -> Any:
    """y with the index of X, or as an array if X has none, so that rows match by position.

    Earlier steps of a pipeline may have renumbered X. y is returned unchanged if it is not a pandas
    object, or if its length differs from that of X.
    """
    if isinstance(y, pd.Series | pd.DataFrame) and len(y) == len(X):
        return y.set_axis(X.index) if isinstance(X, pd.DataFrame) else y.to_numpy()
    return y
