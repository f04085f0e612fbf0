"""What `bias` returns. None is a figure that does not apply or cannot be measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from kxray.commands.bias.options import BiasOptions
from kxray.commands.given_predictions import PredictionsResult
from kxray.core import Estimate, PredictionKind, Task, listed
from kxray.design.sufficiency import is_exact
from kxray.design.target import FEW_EVENTS
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_by_key
from kxray.reporting.result import Run

FourFifths = Literal["below", "unclear", "above"]

FOUR_FIFTHS = 0.8  # the US Uniform Guidelines, 29 CFR 1607.4(D)
SMALL_GROUP = 30  # the usual rule of thumb for a normal approximation


@dataclass(frozen=True, kw_only=True)
class Group:
    rows: int
    small: bool
    selected: int | None  # rows with the favourable decision, unweighted
    selection_rate: Estimate | None
    impact_ratio: Estimate | None
    four_fifths: FourFifths | None  # where the whole interval of the ratio lies
    mean_prediction: Estimate | None
    base_rate: Estimate | None
    error_rate: Estimate | None
    false_positive_rate: Estimate | None
    false_negative_rate: Estimate | None
    precision: Estimate | None
    calibration_gap: Estimate | None  # the mean probability less the rate that followed
    mean_error: Estimate | None  # the truth less the prediction
    mean_absolute_error: Estimate | None
    class_rates: Mapping[str, Estimate | None] | None = None  # for more than two classes
    _units: int = field(repr=False)  # its effective number of independent rows
    _rough_rates: tuple[str, ...] = field(repr=False)  # names of rates with a small denominator


@dataclass(frozen=True)
class SourceDetail:
    """How much more closely the predictions depend on one input in one group than is usual.

    `signed` is I(input; prediction) in the group minus its mean in random groups of the same size,
    in nats. `beyond_noise` is whether that is significant, allowing for all inputs and groups.
    """

    signed: Estimate
    beyond_noise: bool


@dataclass(frozen=True)
class Proxy:
    column: str
    explained: Estimate
    attribute_information: Estimate
    _determines_prediction: bool = False  # as the score that a decision was cut from does


@dataclass(frozen=True, kw_only=True)
class Attribute:
    bias: Estimate
    p_value: float
    p_holm: float
    conditional_bias: Estimate | None = None
    conditional_p_value: float | None = None
    reference: str | None
    disparate_impact: Estimate | None
    unknown: int  # rows whose group is blank, or a label such as "declined"
    groups: Mapping[str, Group]
    bias_source: Mapping[str, Mapping[str, Estimate | None]]
    bias_source_detail: Mapping[str, Mapping[str, SourceDetail | None]]
    proxies: tuple[Proxy, ...]
    band_edges: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class BiasResult(PredictionsResult):
    run: Run[BiasOptions]
    task: Task
    prediction: str
    prediction_kind: PredictionKind
    threshold: float | None
    favourable: str | None  # the decision that selection rates count
    positive: str | None  # the class that error rates, precision and calibration are about
    attributes: Mapping[str, Attribute]

    def to_frame(self) -> pd.DataFrame:
        return pd.concat(
            {name: frame_by_key(a.groups, "group") for name, a in self.attributes.items()},
            names=["attribute"],
        )

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if is_exact(path) or tuple(path[2:]) == ("unknown",) or tuple(path[4:]) == ("small",):
            return None
        if path[0] != "attributes" or tuple(path[4:]) == ("selected",) or len(path) < 3:
            return self._sufficiency.too_many_blanks
        if reason := self._sufficiency.too_many_blanks or self._sufficiency.too_few_rows:
            return reason
        for name, attribute in self.attributes.items():
            few = [label for label, g in attribute.groups.items() if g._units < FEW_EVENTS]
            is_addressed = not isinstance(path[1], str | int) or str(path[1]) == name
            if len(path) > 3 and path[2] == "groups" and str(path[3]) in few:
                few = [str(path[3])]
            elif len(attribute.groups) - len(few) > 1:
                continue
            if is_addressed:
                return (
                    f"'{name}' has fewer than {FEW_EVENTS} independent rows of {listed(few)}. "
                    f"{self._sufficiency.more_rows}"
                )
        return None

    def _document(self) -> Document:
        from kxray.commands.bias.view import view

        return view(self)
