"""Mutual information between predictions and groups, and the inputs that account for it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.commands.bias.result import Proxy, SourceDetail
from kxray.core import Estimate, Floats, Ints
from kxray.core.parallel import fan_out
from kxray.data.outcomes import Classes, Prediction, Target
from kxray.models.encoders.table import encode_column
from kxray.stats.binning import category_bins, dense_codes, rank_bins
from kxray.stats.grouping import GroupedRows
from kxray.stats.information import Dependence, information, pointwise_information
from kxray.stats.sampling import Statistic


@dataclass(frozen=True)
class BiasBinning:
    """Bin counts and sample sizes chosen by judgement, and checked by benchmarks/audit.py."""

    most_prediction_bins: int = 64
    most_input_bins: int = 20
    most_categories: int = 60
    rows_per_cell: int = 12  # finer bins lose less information, but add cells of noise
    fewest_group_rows: int = 10  # independent ones, to measure a dependence within a group
    determining_share: float = 0.85  # of the prediction's entropy, held by a single input


BINNING = BiasBinning()


def resolution(grouping: GroupedRows, most: int = BINNING.most_prediction_bins) -> int:
    """The number of bins per variable for a two-way table within a group of average size.

    It is √(n / `rows_per_cell`), rounded and kept between 3 and `most`, where n is the effective
    sample size divided by the number of groups.
    """
    rows = grouping.sampling.effective_units / len(grouping.sizes)
    return min(max(round(math.sqrt(rows / BINNING.rows_per_cell)), 3), most)


def prediction_bins(model: Prediction, most: int) -> Ints:
    """Cut the predictions into about `most` quantile bins, split further by the decision.

    Splitting by decision keeps the information that the decisions carry.
    """
    if model.scores is not None:
        graded = rank_bins(model.scores, most)
    elif model.per_class is not None:
        graded = rank_bins(model.per_class.max(axis=1), max(most // len(model.labels), 1))
    else:
        graded = rank_bins(np.zeros(len(model.matrix)), 1)
    if model.decisions is None:
        return graded.codes
    decided = category_bins(model.decisions, BINNING.most_prediction_bins).codes
    return dense_codes(decided * graded.count + graded.codes)


def unconditional(model: Prediction, grouping: GroupedRows) -> Dependence:
    bins = prediction_bins(model, resolution(grouping))
    return grouping.dependence(bins, shuffles=grouping.max_permutations)[0]


def given_truth(model: Prediction, truth: Target, grouping: GroupedRows) -> Dependence:
    most = resolution(grouping, BINNING.most_prediction_bins // 2)
    if isinstance(truth, Classes):
        strata, bins = truth.codes, prediction_bins(model, most)
    else:
        strata = rank_bins(truth.values, most).codes
        bins = _bins_net_of_truth(model.matrix[:, 0], truth.values, strata, most)
    return grouping.dependence(bins, strata, grouping.max_permutations)[0]


def _bins_net_of_truth(predicted: Floats, truth: Floats, strata: Ints, most: int) -> Ints:
    """Each row's quantile bin of the prediction, after regressing out the true value.

    `strata` are bands of the true value. Within each, the prediction is regressed on a quadratic in
    the truth, and the residuals are cut into at most `most` bins. Otherwise the truth's variation
    inside a band would make an accurate model look biased against any group whose true values
    differ.
    """
    bins = np.zeros(len(strata), np.intp)
    for stratum in range(int(strata.max()) + 1):
        inside = strata == stratum
        bins[inside] = rank_bins(_residuals(predicted[inside], truth[inside]), most).codes
    return bins


def _residuals(predicted: Floats, truth: Floats) -> Floats:
    if np.ptp(truth) == 0 or np.ptp(predicted) == 0:
        return predicted
    along, scale = (truth - truth.mean()) / np.ptp(truth), np.ptp(predicted)
    trend = np.polynomial.polynomial.polyvander(along, 2)
    residuals = predicted - trend @ np.linalg.lstsq(trend, predicted)[0]
    # What remains of an exact fit is rounding error, which would still follow the truth.
    return np.asarray(np.round(residuals / scale, 9))


Cells = list[SourceDetail | None]


@dataclass(frozen=True)
class _InputTrace:
    signed: list[Estimate | None]
    z_scores: Floats  # [1 + shuffles, groups]: the real groups' first, in standard deviations
    proxy: Proxy | None


def trace_inputs(
    inputs: pd.DataFrame, model: Prediction, grouping: GroupedRows
) -> tuple[dict[str, Cells], tuple[Proxy, ...]]:
    """How each input's association with the predictions differs by group, and the proxy inputs.

    The first result maps each input to one entry per group: the mutual information of input and
    prediction in that group minus its mean in random groups of the same size, or None if the group
    is too small. The second lists the inputs that are associated with group membership, starting
    with the one that explains most of I(group; prediction).
    """
    if inputs.columns.empty:
        return {}, ()
    most = resolution(grouping, BINNING.most_input_bins)
    outcome = prediction_bins(model, most)
    tracer = _InputTracer(grouping, outcome, grouping.dependence(outcome)[1], most, inputs.shape[1])
    streams = {name: stream for stream, name in enumerate(sorted(inputs.columns))}
    tasks = [(inputs[name], streams[name]) for name in inputs.columns]
    traces = fan_out(tracer.trace, tasks, "Tracing the inputs")
    # Westfall-Young max-T correction: a cell is significant if its z-score exceeds the `confidence`
    # quantile of the largest z-score under permutation.
    extremes = np.max([trace.z_scores[1:].max(axis=1) for trace in traces], axis=0)
    limit = np.quantile(extremes, grouping.sampling.confidence, method="higher")
    matrix = {
        name: [
            SourceDetail(signed, bool(z_scores > limit)) if signed else None
            for signed, z_scores in zip(trace.signed, trace.z_scores[0], strict=True)
        ]
        for name, trace in zip(inputs.columns, traces, strict=True)
    }
    proxies = [trace.proxy for trace in traces if trace.proxy]
    return matrix, tuple(sorted(proxies, key=lambda proxy: -proxy.explained.value))


def magnitude(signed: Estimate) -> Estimate:
    nearest = max(signed.low, -signed.high, 0)
    return Estimate(abs(signed.value), nearest, max(-signed.low, signed.high))


@dataclass(frozen=True)
class _InputTracer:
    grouping: GroupedRows
    outcome: Ints
    bias: Statistic  # at the resolution of `outcome`
    most_bins: int
    inputs: int

    def trace(self, column: pd.Series, stream: int) -> _InputTrace:
        bins = self._binned(column)
        shape = (len(self.grouping.sizes), int(bins.max()) + 1, int(self.outcome.max()) + 1)
        cells, count = bins * shape[2] + self.outcome, shape[1] * shape[2]
        table = self.grouping.table(cells, count).reshape(shape)
        at_random = self.grouping.random_tables(cells, count, stream).reshape(-1, *shape)
        proxy = self._proxy(str(column.name), bins, at_random.sum(axis=3))
        if proxy:
            proxy = replace(proxy, _determines_prediction=_determines(table.sum(axis=0)))
        return _InputTrace(*self._cells(cells, table, at_random), proxy)

    def _binned(self, column: pd.Series) -> Ints:
        encoded = encode_column(column)
        if encoded.levels:
            return category_bins(
                encoded.values, min(3 * self.most_bins, BINNING.most_categories)
            ).codes
        return rank_bins(encoded.values.astype(np.float32), self.most_bins).codes

    def _cells(
        self, cells: Ints, table: Floats, at_random: Floats
    ) -> tuple[list[Estimate | None], Floats]:
        """Each group's excess mutual information of input and prediction, in nats, and z-scores.

        The excess is over the mean of random groups of the same size, and is None for a group that
        is too small. The absolute z-scores have shape [1 + shuffles, groups], with the real groups
        in the first row.
        """
        grouping = self.grouping
        within = np.vstack([information(table), information(at_random)]) / grouping.shares
        pooled = information(table.sum(axis=0))
        within[1:] = np.maximum(pooled + grouping.rescale_to_real_sizes(within[1:] - pooled), 0)
        signed = within[0] - within[1:].mean(axis=0)
        errors = np.maximum(self._errors(table, cells), within[1:].std(axis=0))
        # Random groups cancel the estimator's bias only as far as the group is like them.
        estimator_bias = np.abs(within[1:].mean(axis=0) - pooled)
        sampling = grouping.sampling
        sizes = np.array([part.size for part in grouping.group_samplings])
        critical = [
            (p if sampling.has_design else sampling).critical for p in grouping.group_samplings
        ]
        margins = critical * errors + np.minimum(estimator_bias, np.abs(signed))
        measurable = sizes >= BINNING.fewest_group_rows
        z_scores = measurable * _z_scores(within, sizes)
        if sampling.has_design:  # random groups are then only roughly like the real one
            z_scores[0] *= np.abs(signed) > critical * errors
        return [
            Estimate(value, value - margin, value + margin) if enough else None
            for value, margin, enough in zip(signed, margins, measurable, strict=True)
        ], z_scores

    def _errors(self, table: Floats, cells: Ints) -> Floats:
        """The standard error of each group's I(input; prediction) minus that of all rows."""
        grouping, sampling = self.grouping, self.grouping.sampling
        pooled = sampling.mean(pointwise_information(table.sum(axis=0)).ravel()[cells]).influence
        errors = []
        for rows, part, pointwise in zip(
            grouping.members, grouping.group_samplings, pointwise_information(table), strict=True
        ):
            influence = -pooled
            influence[rows] += part.mean(pointwise.ravel()[cells[rows]]).influence
            errors.append(sampling.standard_error(Statistic(0, influence)))
        return np.array(errors)

    def _proxy(self, name: str, bins: Ints, at_random: Floats) -> Proxy | None:
        """A `Proxy` if the input is significantly associated with group membership, or else None.

        The test has Bonferroni's correction for the number of inputs. The proxy's `explained` is
        I(group; prediction) − I(group; prediction | input), in nats.
        """
        sampling = self.grouping.sampling
        relation = self.grouping.dependence(bins, at_random=at_random)[0]
        if relation.extrapolated_p_value * self.inputs > 1 - sampling.confidence:
            return None
        conditional = self.grouping.dependence(self.outcome, bins)[1]
        explained = self.bias - Statistic(max(conditional.value, 0), conditional.influence)
        related = relation.estimate(sampling.critical, sampling.confidence)
        return Proxy(name, sampling.interval(explained), related)


def _determines(table: Floats) -> bool:
    """Whether, in a table of [input bins, prediction bins], the input almost fixes the prediction.

    The measure is Theil's uncertainty coefficient, I(input; prediction) / H(prediction).
    """
    entropy = information(np.diag(table.sum(axis=0)))
    return bool(information(table) > BINNING.determining_share * entropy)


def _z_scores(within: Floats, sizes: Floats) -> Floats:
    """The absolute z-score of √`within` in each cell, standardized within its column.

    `within` holds mutual informations, with shape [1 + shuffles, groups]. Their square roots are
    nearly normal. A group's standard deviation is taken to be at least 0.25 / √size.
    """
    roots = np.sqrt(within)
    spread = np.maximum(roots.std(axis=0), 0.25 / np.sqrt(sizes))
    return np.asarray(np.abs(roots - roots.mean(axis=0)) / spread)
