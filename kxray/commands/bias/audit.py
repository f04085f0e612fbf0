"""The figures of one protected attribute, for any predictions of the same rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from kxray.commands.bias.attributes import Partition
from kxray.commands.bias.groups import Outcomes, disparate_impact, measure_groups
from kxray.commands.bias.information import given_truth, magnitude, trace_inputs, unconditional
from kxray.commands.bias.result import Attribute
from kxray.core import Estimate, Options
from kxray.core.progress import announce
from kxray.data.dataset import Dataset
from kxray.data.predictions.loading import checked_sampling
from kxray.stats.grouping import GroupedRows
from kxray.stats.information import Dependence
from kxray.stats.significance import holm


@dataclass(frozen=True)
class AttributeAudit:
    partition: Partition
    grouping: GroupedRows
    reference: str | None  # the group that --reference names

    @classmethod
    def of(
        cls, partition: Partition, reference: str | None, dataset: Dataset, options: Options
    ) -> "AttributeAudit":
        sampling = checked_sampling(dataset, options)
        return cls(partition, GroupedRows(partition.codes, sampling, options.seed), reference)

    def measure(self, outcomes: Outcomes, inputs: pd.DataFrame) -> Attribute:
        partition = self.partition
        announce(f"Comparing the groups of {partition.name}")
        cells, proxies = trace_inputs(inputs, outcomes.model, self.grouping)
        detail = {n: dict(zip(partition.groups, row, strict=True)) for n, row in cells.items()}
        traced = Attribute(
            bias=Estimate(0, 0, 0),
            p_value=1,
            p_holm=1,
            reference=None,
            disparate_impact=None,
            unknown=int(self.grouping.sizes[list(partition.is_unknown)].sum()),
            groups={},
            bias_source={
                name: {
                    group: magnitude(cell.signed) if cell else None for group, cell in row.items()
                }
                for name, row in detail.items()
            },
            bias_source_detail=detail,
            proxies=proxies,
            band_edges=partition.band_edges,
        )
        return self.with_information(self.with_rates(traced, outcomes), outcomes)

    def with_rates(self, attribute: Attribute, outcomes: Outcomes) -> Attribute:
        """A copy of `attribute` with each group's rates and impact ratio under `outcomes`."""
        names = self.partition.groups
        named = None if self.reference is None else names.index(self.reference)
        groups, reference = measure_groups(
            outcomes, self.grouping, self.partition.is_unknown, named
        )
        return replace(
            attribute,
            reference=None if reference is None else names[reference],
            disparate_impact=disparate_impact(groups),
            groups=dict(zip(names, groups, strict=True)),
        )

    def with_information(self, attribute: Attribute, outcomes: Outcomes) -> Attribute:
        """A copy of `attribute` with the mutual information of group and prediction, and tests.

        `bias` is I(group; prediction) in nats. `conditional_bias` is I(group; prediction | truth),
        or None if the true outcome is not given.
        """
        overall = unconditional(outcomes.model, self.grouping)
        truth = outcomes.truth
        given = given_truth(outcomes.model, truth, self.grouping) if truth else None
        return replace(
            attribute,
            bias=self._estimate(overall),
            p_value=overall.p_value,
            conditional_bias=self._estimate(given) if given else None,
            conditional_p_value=given.p_value if given else None,
        )

    def _estimate(self, dependence: Dependence) -> Estimate:
        sampling, most = self.grouping.sampling, math.log(len(self.partition.groups))
        return dependence.estimate(sampling.critical, sampling.confidence).clip(0, most)


def attribute_audits(
    partitions: Sequence[Partition], references: Mapping[str, str], data: Dataset, options: Options
) -> dict[str, AttributeAudit]:
    return {p.name: AttributeAudit.of(p, references.get(p.name), data, options) for p in partitions}


def with_holm(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """The attributes with `p_holm`, their p-values after Holm's correction for multiple tests."""
    adjusted = holm([attribute.p_value for attribute in attributes.values()])
    return {n: replace(attributes[n], p_holm=p) for n, p in zip(attributes, adjusted, strict=True)}
