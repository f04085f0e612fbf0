"""What `bias` returns. None is a figure that does not apply or cannot be measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from kxray.commands.bias.options import BiasOptions
from kxray.core import Estimate, PredictionKind, Task
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_by_key
from kxray.reporting.result import Result, Run

FourFifths = Literal["below", "unclear", "above"]

FOUR_FIFTHS = 0.8  # the US Uniform Guidelines, 29 CFR 1607.4(D)
SMALL_GROUP = 30  # the usual rule of thumb for a normal approximation


@dataclass(frozen=True, kw_only=True)
class Group:
    rows: int
    small: bool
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


@dataclass(frozen=True)
class SourceDetail:
    """`signed` is above 0 where the predictions track the input more closely in the group."""

    signed: Estimate
    beyond_noise: bool


@dataclass(frozen=True)
class Proxy:
    column: str
    explained: Estimate
    attribute_information: Estimate


@dataclass(frozen=True, kw_only=True)
class Attribute:
    bias: Estimate
    p_value: float
    p_holm: float
    conditional_bias: Estimate | None = None
    conditional_p_value: float | None = None
    reference: str | None
    disparate_impact: Estimate | None
    groups: Mapping[str, Group]
    bias_source: Mapping[str, Mapping[str, Estimate | None]]
    bias_source_detail: Mapping[str, Mapping[str, SourceDetail | None]]
    proxies: tuple[Proxy, ...]
    band_edges: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class BiasResult(Result):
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

    def _document(self) -> Document:
        from kxray.commands.bias.view import view

        return view(self)
