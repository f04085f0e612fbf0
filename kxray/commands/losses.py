"""The names of losses, and the options that put a price on errors."""

from functools import partial
from typing import Literal

from kxray.commands.command import FRACTION, NOT_NEGATIVE, Option

Loss = Literal["zero_one", "log", "squared", "absolute", "cost"]

_cost = partial(Option, panel="Costs")

COSTS = (
    _cost("cost_fp", float, "What a false alarm costs. Default: 1.", "C", bound=NOT_NEGATIVE),
    _cost("cost_fn", float, "What a missed positive costs. Default: 1.", "C", bound=NOT_NEGATIVE),
    _cost("cost_matrix", str, "A CSV: a row per true class, a column per decision.", "FILE"),
    _cost("prevalence", float, "The share of positives where it will run.", "P", bound=FRACTION),
)
