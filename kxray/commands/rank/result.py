"""What `rank` returns."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from kxray.commands.rank.options import RankOptions
from kxray.reporting.document import Document
from kxray.reporting.result import Result, Run
from kxray.stats import ranks


@dataclass(frozen=True)
class RankedPair:
    """Wins and `r_plus` count for `a`. `p_holm` is Wilcoxon's p-value, corrected over all pairs."""

    a: str
    b: str
    sign: ranks.SignTest
    wilcoxon: ranks.Wilcoxon
    p_holm: float
    p_nemenyi: float | None = None


@dataclass(frozen=True, kw_only=True)
class RankResult(Result):
    """A rank of 1 is the best. Friedman's and Nemenyi's tests need three models."""

    run: Run[RankOptions]
    datasets: int
    average_ranks: Mapping[str, float]
    median_scores: Mapping[str, float]
    pairs: tuple[RankedPair, ...]
    friedman: ranks.Friedman | None = None
    critical_difference: float | None = None

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"average_rank": self.average_ranks, "median_score": self.median_scores}
        )

    def _document(self) -> Document:
        from kxray.commands.rank.view import view

        return view(self)
