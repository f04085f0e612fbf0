"""What `rank` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from kxray.commands.rank.options import RankOptions
from kxray.reporting.document import Document
from kxray.reporting.result import Result, Run
from kxray.stats import ranks

# How it is known whether lower scores are better: from an option, from their name, or not at all.
Direction = Literal["stated", "named", "assumed"]


@dataclass(frozen=True)
class RankedPair:
    """The sign test and Wilcoxon's test of two models over the data sets.

    Wins and `r_plus` count in favour of `a`. `p_holm` is Wilcoxon's p-value with Holm's correction
    over all pairs.
    """

    a: str
    b: str
    sign: ranks.SignTest
    wilcoxon: ranks.Wilcoxon
    p_holm: float
    p_nemenyi: float | None = None


@dataclass(frozen=True, kw_only=True)
class RankResult(Result):
    """The models' average ranks over the data sets, with 1 for the best, and tests of them.

    `friedman` and `critical_difference` are None unless there are at least three models.
    """

    run: Run[RankOptions]
    datasets: int
    lower_is_better: bool | None  # None if the data sets have metrics of both directions
    direction: Direction
    average_ranks: Mapping[str, float]
    median_scores: Mapping[str, float]
    pairs: tuple[RankedPair, ...]
    friedman: ranks.Friedman | None = None
    critical_difference: float | None = None

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"average_rank": self.average_ranks, "median_score": self.median_scores}
        )

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        pairs = len(self.pairs) if path[-1] == "p_holm" else 1
        least = ranks.fewest_datasets(pairs, self.run.options.confidence)
        if self.datasets >= least or path[0] in ("datasets", "direction", "lower_is_better"):
            return None
        return (
            f"on {self.datasets} data sets, even a model that won every time could have done so by "
            f"chance. Give at least {least}"
        )

    def _document(self) -> Document:
        from kxray.commands.rank.view import view

        return view(self)
