"""Sensitivity analyses of a bias audit, on which requirements must hold too.

They vary the classes that were guessed, the missing predictions and the figures of small groups.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.commands.bias.attributes import Partition
from kxray.commands.bias.audit import AttributeAudit, attribute_audits, with_holm
from kxray.commands.bias.groups import REFERENCE_RULES, Outcomes, disparate_impact
from kxray.commands.bias.result import Attribute, BiasResult, Group
from kxray.commands.given_predictions import (
    ENDS,
    POSITIVE_REMEDY,
    End,
    GivenPredictions,
    at_interval_end,
)
from kxray.core import Bools, InputError, listed
from kxray.data.predictions.blanks import IncompletePrediction, with_blank_rows
from kxray.design.target import FEW_EVENTS
from kxray.reporting.result import Reading

_FAVOURABLE_REMEDY = "Name the decision that people want with --favourable"


def bias_readings(
    main: BiasResult,
    given: GivenPredictions,
    audits: Mapping[str, AttributeAudit],
    of_every_row: Sequence[Partition],
) -> Iterator[Reading]:
    """The audit under each alternative assumption that the data cannot rule out.

    First come the other choices of a favourable or positive class that was guessed. Then, for every
    choice, come the bounds for missing predictions and for small groups. `of_every_row` are the
    partitions that include the rows without a prediction.
    """
    answers = [_Answer(main, given, Outcomes.of(given, main.favourable), audits, "")]
    for other, favourable, assumption, remedy in _other_guesses(main, given):
        outcomes = Outcomes.of(other, favourable)
        attributes = {n: audits[n].with_rates(a, outcomes) for n, a in main.attributes.items()}
        result = replace(main, attributes=attributes, favourable=outcomes.favourable_label)
        answers.append(_Answer(result, other, outcomes, audits, f"{assumption} and "))
        yield Reading(result, assumption, remedy)
    for answer in answers:
        if given.are_blanks_worth_filling:
            yield from answer.blank_readings(of_every_row)
        yield from answer.small_group_readings()


def _other_guesses(
    main: BiasResult, given: GivenPredictions
) -> Iterator[tuple[GivenPredictions, str | None, str, str]]:
    """Yields each alternative to a favourable decision or positive class that kxray guessed.

    Each is a tuple of the predictions, the favourable decision, the assumption in words, and advice
    on the option that would settle it.
    """
    if main.favourable is not None and main.run.options.favourable is None:
        for label in given.models[0].labels:
            if label != main.favourable:
                yield given, label, f"if '{label}' is the favourable decision", _FAVOURABLE_REMEDY
    if other_positive := given.with_other_positive(is_used=True):
        other, assumption = other_positive
        yield other, main.favourable, assumption, POSITIVE_REMEDY


@dataclass(frozen=True)
class _Answer:
    """The audit under one choice of the favourable decision and the positive class."""

    result: BiasResult
    given: GivenPredictions
    outcomes: Outcomes
    audits: Mapping[str, AttributeAudit]
    prefix: str  # that choice in words, to put before any further assumption

    def _reading(self, changed: Mapping[str, Attribute], assumption: str, remedy: str) -> Reading:
        attributes = with_holm({**self.result.attributes, **changed})
        return Reading(
            replace(self.result, attributes=attributes), self.prefix + assumption, remedy
        )

    def small_group_readings(self) -> Iterator[Reading]:
        """Yields versions of the audit that show how sensitive it is to small groups.

        Two have every small-sample estimate at the low, or the high, end of its interval. Others
        take as reference a group that has the highest selection rate but was too small to be
        chosen.
        """
        attributes = self.result.attributes
        rough = [
            name
            for attribute in attributes.values()
            for name, group in attribute.groups.items()
            if group.small or group._rough_rates
        ]
        remedy = f"{self.given.sufficiency.more_rows}, or leave groups out with --where"
        for end in ENDS if rough else ():
            moved = {n: _at_end(a, self.audits[n].partition, end) for n, a in attributes.items()}
            assumption = f"at the {end} end of what the few rows of {listed(rough, most=3)} allow"
            yield self._reading(moved, assumption, remedy)
        for name, attribute in attributes.items():
            if reference := self._passed_over(attribute, self.audits[name]):
                audit = replace(self.audits[name], reference=reference)
                yield self._reading(
                    {name: audit.with_rates(attribute, self.outcomes)},
                    f"if the small group '{reference}' is the reference",
                    "Name the reference with --reference",
                )

    @staticmethod
    def _passed_over(attribute: Attribute, audit: AttributeAudit) -> str | None:
        """The group that would be the default reference but for its small effective sample size.

        It has a higher selection rate than the reference. None if there is no such group, or if the
        user named the reference.
        """
        shares = audit.grouping.sizes / audit.grouping.sizes.sum()
        rates = {
            name: group.selection_rate.value
            for (name, group), share, is_unknown in zip(
                attribute.groups.items(), shares, audit.partition.is_unknown, strict=True
            )
            if group.selection_rate and share >= REFERENCE_RULES.min_share and not is_unknown
        }
        if audit.reference or attribute.reference not in rates:
            return None
        highest = max(rates, key=rates.__getitem__)
        return highest if rates[highest] > rates[attribute.reference] else None

    def blank_readings(self, partitions: Sequence[Partition]) -> Iterator[Reading]:
        given, blanks = self.given, self.given.blanks
        try:
            dataset, (model,) = with_blank_rows(given.every_row, given.options)
            if len(model.model.labels) == 1:
                raise InputError("only one decision occurs, so the blanks may be the other")
            filled = replace(given, dataset=dataset, models=(model.model,))
            outcomes = Outcomes.of(filled, self.result.favourable)
        except InputError as error:
            assumption = "with the rows that lack a prediction"
            yield Reading(self.result._unjudgeable(str(error)), assumption, blanks.advice)
            return
        named = {name: audit.reference for name, audit in self.audits.items() if audit.reference}
        fillers = {
            name: _BlankFiller(self.result.attributes[name], audit, model, outcomes)
            for name, audit in attribute_audits(partitions, named, dataset, given.options).items()
        }
        for how, changed in _fillings(fillers, has_truth=dataset.target is not None):
            assumption = f"if the predictions that {blanks.count:,} rows lack {how}"
            yield self._reading(changed, assumption, blanks.advice)


def _at_end(attribute: Attribute, partition: Partition, end: End) -> Attribute:
    """A copy of `attribute` with each small-sample estimate moved to this `end` of its interval.

    `disparate_impact` is recomputed from the moved values. At the low end it uses the unmoved
    values of groups that an audit may omit: those with an unknown label, and those with under 2% of
    the rows but at least `FEW_EVENTS` rows.
    """
    reference = attribute.groups.get(attribute.reference or "")
    rows = sum(group.rows for group in attribute.groups.values())
    groups, counted = {}, []
    for (name, group), is_unknown in zip(
        attribute.groups.items(), partition.is_unknown, strict=True
    ):
        rough = [*group._rough_rates, *["impact_ratio"] * bool(reference and reference.small)]
        moved = replace(group, **{key: at_interval_end(getattr(group, key), end) for key in rough})
        groups[name] = at_interval_end(group, end) if group.small else moved
        is_minor = is_unknown or FEW_EVENTS <= group.rows < REFERENCE_RULES.min_share * rows
        counted.append(group if is_minor and end == "low" else groups[name])
    return replace(attribute, groups=groups, disparate_impact=disparate_impact(counted))


@dataclass(frozen=True)
class _BlankFiller:
    """Gives one attribute's figures on every row, for each way of filling the blank predictions."""

    attribute: Attribute  # without the blank rows
    audit: AttributeAudit
    model: IncompletePrediction
    outcomes: Outcomes

    def favouring(self, is_favoured: Bools, *, with_information: bool) -> Attribute:
        """The attribute's figures if just the blank rows in `is_favoured` get the best outcome.

        That is the favourable decision or the highest number. Other blank rows get the opposite.
        """
        low, high = self._extremes
        outcomes = replace(self.outcomes, model=self.model.filled(np.where(is_favoured, high, low)))
        return self._measured(outcomes, with_information)

    def judged(self, *, is_right: bool) -> Attribute:
        truth = self.outcomes.truth
        assert truth
        model = self.model.as_right(truth) if is_right else self.model.as_wrong(truth)
        return self._measured(replace(self.outcomes, model=model), with_information=True)

    def _measured(self, outcomes: Outcomes, with_information: bool) -> Attribute:
        attribute = self.audit.with_rates(self.attribute, outcomes)
        if with_information:
            attribute = self.audit.with_information(attribute, outcomes)
        # Requirements on the number of predicted rows do not depend on the blanks.
        counted: Mapping[str, Group] = self.attribute.groups
        groups = {
            name: replace(group, rows=counted[name].rows, small=counted[name].small)
            if name in counted
            else group
            for name, group in attribute.groups.items()
        }
        return replace(attribute, groups=groups)

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        return self.model.extremes(self.outcomes.favourable)

    @cached_property
    def blanks(self) -> np.ndarray:
        """Each group's number of blank predictions."""
        return np.bincount(self.audit.grouping.codes, self.model.is_blank)

    @cached_property
    def _totals(self) -> np.ndarray:
        """Each group's count of favourable decisions, or sum of scores scaled to [0, 1]."""
        model = self.model.model
        if model.decisions is None:
            values = (model.ranking - model.ranking.min()) / (np.ptp(model.ranking) or 1)
        else:
            values = model.decisions == self._extremes[1]
        return np.bincount(self.audit.grouping.codes, values * ~self.model.is_blank)

    def widening(self) -> Bools:
        """A mask of the rows to favour to widen the gaps: those of groups above the average."""
        predicted = self.audit.grouping.sizes - self.blanks
        is_above = self._totals > predicted * self._totals.sum() / predicted.sum()
        return np.asarray(is_above[self.audit.grouping.codes])

    def narrowing(self) -> Bools:
        """A mask of the blank rows to favour to bring the groups' rates nearest to equal."""
        sizes, totals = self.audit.grouping.sizes, self._totals
        average = totals.sum() / (sizes - self.blanks).sum()
        common = max((totals / sizes).max(), min(average, ((totals + self.blanks) / sizes).min()))
        is_favoured = np.zeros(sizes.sum(), bool)
        for rows, wanted in zip(self.audit.grouping.members, common * sizes - totals, strict=True):
            is_favoured[rows[self.model.is_blank[rows]][: round(wanted)]] = True
        return is_favoured


def _fillings(
    fillers: Mapping[str, _BlankFiller], *, has_truth: bool
) -> Iterator[tuple[str, dict[str, Attribute]]]:
    """(description, attributes) for each best-case or worst-case imputation of the blanks."""
    for how, rows in (("widened", _BlankFiller.widening), ("narrowed", _BlankFiller.narrowing)):
        changed = {n: f.favouring(rows(f), with_information=True) for n, f in fillers.items()}
        yield f"{how} the gaps between the groups", changed
    for how, is_right in (("were wrong", False), ("were right", True)) if has_truth else ():
        yield how, {name: filler.judged(is_right=is_right) for name, filler in fillers.items()}
    for name, filler in fillers.items():
        partition = filler.audit.partition
        # Groups without blanks all give the same filling, so one stands for them.
        for at in (*np.flatnonzero(filler.blanks), *np.flatnonzero(filler.blanks == 0)[:1]):
            is_member = partition.codes == at
            for how, is_favoured in (("against", ~is_member), ("in favour of", is_member)):
                attribute = filler.favouring(is_favoured, with_information=False)
                yield f"went {how} '{partition.groups[at]}'", {name: attribute}
