"""The information that predictions hold about the groups, and the inputs that it runs through."""

import math
from dataclasses import dataclass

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

# Judgements, which benchmarks/audit.py checks as a set.
_MOST_BINS = 64
# Finer bins lose less information, but spread a real difference over more cells of noise.
_ROWS_A_CELL = 12


def resolution(grouping: GroupedRows, most: int = _MOST_BINS) -> int:
    """How many ways to cut each of two columns, so that a usual group still fills their table."""
    rows = grouping.sampling.effective_units / len(grouping.sizes)
    return min(max(round(math.sqrt(rows / _ROWS_A_CELL)), 3), most)


def prediction_bins(model: Prediction, most: int) -> Ints:
    """About `most` bins by rank. None mixes two decisions, so what they hold is never lost."""
    if model.scores is not None:
        graded = rank_bins(model.scores, most)
    elif model.per_class is not None:
        graded = rank_bins(model.per_class.max(axis=1), max(most // len(model.labels), 1))
    else:
        graded = rank_bins(np.zeros(len(model.matrix)), 1)
    if model.decisions is None:
        return graded.codes
    decided = category_bins(model.decisions, _MOST_BINS).codes
    return dense_codes(decided * graded.count + graded.codes)


def unconditional(model: Prediction, grouping: GroupedRows) -> Dependence:
    bins = prediction_bins(model, resolution(grouping))
    return grouping.dependence(bins, shuffles=grouping.max_permutations)[0]


def given_truth(model: Prediction, truth: Target, grouping: GroupedRows) -> Dependence:
    most = resolution(grouping, _MOST_BINS // 2)
    if isinstance(truth, Classes):
        strata, bins = truth.codes, prediction_bins(model, most)
    else:
        strata = rank_bins(truth.values, most).codes
        bins = _bins_net_of_truth(model.matrix[:, 0], truth.values, strata, most)
    return grouping.dependence(bins, strata, grouping.max_permutations)[0]


def _bins_net_of_truth(predicted: Floats, truth: Floats, strata: Ints, most: int) -> Ints:
    """Bin what the truth leaves of the prediction, within each band of the truth.

    The truth still varies inside a band. Left in, that would make an accurate model look biased
    against any group whose truth differs.
    """
    bins = np.zeros(len(strata), np.intp)
    for stratum in range(int(strata.max()) + 1):
        inside = strata == stratum
        bins[inside] = rank_bins(_off_trend(predicted[inside], truth[inside]), most).codes
    return bins


def _off_trend(predicted: Floats, truth: Floats) -> Floats:
    if np.ptp(truth) == 0 or np.ptp(predicted) == 0:
        return predicted
    along, scale = (truth - truth.mean()) / np.ptp(truth), np.ptp(predicted)
    trend = np.polynomial.polynomial.polyvander(along, 2)
    left = predicted - trend @ np.linalg.lstsq(trend, predicted)[0]
    # What remains of an exact fit is rounding error, which would still follow the truth.
    return np.asarray(np.round(left / scale, 9))


_MOST_INPUT_BINS = 20
_MOST_CATEGORIES = 60
# Fewer independent rows than this show nothing of how two columns go together.
_FEWEST_ROWS = 10

Cells = list[SourceDetail | None]


@dataclass(frozen=True)
class _Findings:
    signed: list[Estimate | None]
    surprise: Floats  # [1 + shuffles, groups]: the real groups' first, in standard deviations
    proxy: Proxy | None


def trace_inputs(
    inputs: pd.DataFrame, model: Prediction, grouping: GroupedRows
) -> tuple[dict[str, Cells], tuple[Proxy, ...]]:
    """Each input's cell for each group, and the proxies, best first."""
    if inputs.columns.empty:
        return {}, ()
    most = resolution(grouping, _MOST_INPUT_BINS)
    outcome = prediction_bins(model, most)
    tracer = _Tracer(grouping, outcome, grouping.dependence(outcome)[1], most, inputs.shape[1])
    streams = {name: stream for stream, name in enumerate(sorted(inputs.columns))}
    tasks = [(inputs[name], streams[name]) for name in inputs.columns]
    found = fan_out(tracer.trace, tasks, "Tracing the inputs")
    # Westfall and Young: a cell stands out if it beats the most surprising of a random matrix.
    extremes = np.max([each.surprise[1:].max(axis=1) for each in found], axis=0)
    limit = np.quantile(extremes, grouping.sampling.confidence, method="higher")
    matrix = {
        name: [
            SourceDetail(signed, bool(surprise > limit)) if signed else None
            for signed, surprise in zip(each.signed, each.surprise[0], strict=True)
        ]
        for name, each in zip(inputs.columns, found, strict=True)
    }
    proxies = [each.proxy for each in found if each.proxy]
    return matrix, tuple(sorted(proxies, key=lambda proxy: -proxy.explained.value))


def magnitude(signed: Estimate) -> Estimate:
    nearest = max(signed.low, -signed.high, 0)
    return Estimate(abs(signed.value), nearest, max(-signed.low, signed.high))


@dataclass(frozen=True)
class _Tracer:
    grouping: GroupedRows
    outcome: Ints
    bias: Statistic  # at the resolution of `outcome`
    most_bins: int
    inputs: int

    def trace(self, column: pd.Series, stream: int) -> _Findings:
        bins = self._binned(column)
        shape = (len(self.grouping.sizes), int(bins.max()) + 1, int(self.outcome.max()) + 1)
        cells, count = bins * shape[2] + self.outcome, shape[1] * shape[2]
        table = self.grouping.table(cells, count).reshape(shape)
        at_random = self.grouping.random_tables(cells, count, stream).reshape(-1, *shape)
        proxy = self._proxy(str(column.name), bins, at_random.sum(axis=3))
        return _Findings(*self._cells(cells, table, at_random), proxy)

    def _binned(self, column: pd.Series) -> Ints:
        encoded = encode_column(column)
        if encoded.levels:
            return category_bins(encoded.values, min(3 * self.most_bins, _MOST_CATEGORIES)).codes
        return rank_bins(encoded.values.astype(np.float32), self.most_bins).codes

    def _cells(
        self, cells: Ints, table: Floats, at_random: Floats
    ) -> tuple[list[Estimate | None], Floats]:
        """I(x; f) in each group, less the same in random groups of its size."""
        grouping = self.grouping
        within = np.vstack([information(table), information(at_random)]) / grouping.shares
        pooled = information(table.sum(axis=0))
        within[1:] = np.maximum(pooled + grouping.rescale_to_real_sizes(within[1:] - pooled), 0)
        signed = within[0] - within[1:].mean(axis=0)
        errors = np.maximum(self._errors(table, cells), within[1:].std(axis=0))
        # Random groups cancel the estimator's bias only as far as the group is like them.
        chance = np.abs(within[1:].mean(axis=0) - pooled)
        sampling, sizes = (
            grouping.sampling,
            np.array([part.size for part in grouping.group_samplings]),
        )
        critical = [
            (p if sampling.has_design else sampling).critical for p in grouping.group_samplings
        ]
        margins = critical * errors + np.minimum(chance, np.abs(signed))
        measurable = sizes >= _FEWEST_ROWS
        surprise = measurable * _surprise(within, sizes)
        if sampling.has_design:  # random groups are then only roughly like the real one
            surprise[0] *= np.abs(signed) > critical * errors
        return [
            Estimate(value, value - margin, value + margin) if enough else None
            for value, margin, enough in zip(signed, margins, measurable, strict=True)
        ], surprise

    def _errors(self, table: Floats, cells: Ints) -> Floats:
        """The standard error of each group's information less that of all rows."""
        grouping, sampling = self.grouping, self.grouping.sampling
        pooled = sampling.mean(pointwise_information(table.sum(axis=0)).ravel()[cells]).influence
        errors = []
        for rows, part, own in zip(
            grouping.members, grouping.group_samplings, pointwise_information(table), strict=True
        ):
            influence = -pooled
            influence[rows] += part.mean(own.ravel()[cells[rows]]).influence
            errors.append(sampling.standard_error(Statistic(0, influence)))
        return np.array(errors)

    def _proxy(self, name: str, bins: Ints, at_random: Floats) -> Proxy | None:
        """An input that is related to the groups, and I(z; f) − I(z; f | input)."""
        sampling = self.grouping.sampling
        relation = self.grouping.dependence(bins, at_random=at_random)[0]
        if relation.extrapolated_p_value * self.inputs > 1 - sampling.confidence:
            return None
        left = self.grouping.dependence(self.outcome, bins)[1]
        explained = self.bias - Statistic(max(left.value, 0), left.influence)
        related = relation.estimate(sampling.critical, sampling.confidence)
        return Proxy(name, sampling.interval(explained), related)


def _surprise(within: Floats, sizes: Floats) -> Floats:
    """Square roots make the noise nearly normal; the floor tames cells that hardly ever move."""
    roots = np.sqrt(within)
    spread = np.maximum(roots.std(axis=0), 0.25 / np.sqrt(sizes))
    return np.asarray(np.abs(roots - roots.mean(axis=0)) / spread)
