"""The sentences that open a bias audit: the group, its rate, its errors and the main proxy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from scipy import special

from kxray.commands.bias.result import Attribute, BiasResult, Group
from kxray.core import Estimate, listed
from kxray.reporting.wording import amount, counted, percent

_ERROR_FIGURES = ("false_positive_rate", "false_negative_rate", "mean_error")


def findings(result: BiasResult) -> Iterator[str]:
    """Yields the audit's opening sentences: several on the worst attribute, fewer on the others.

    `by_gravity` decides which is worst. The sentences name no command-line option, since the page
    that `kxray report` writes for managers shows them too.
    """
    first, *others = by_gravity(result)
    attribute = result.attributes[first]
    assumptions = [f"This assumes that '{result.favourable}' is the decision that people want."]
    assumptions *= is_favourable_assumed(result)
    # Which group falls short depends on the assumption, so a shortfall is preceded by it.
    before, after = (assumptions, []) if _furthest_below(attribute) else ([], assumptions)
    yield from before
    yield _on_predictions(first, result)
    yield from _on_errors(attribute, result)
    if _differs(attribute, result):
        yield from _on_proxy(first, attribute)
    alike = [name for name in others if _shows_no_difference(result.attributes[name], result)]
    yield from (_in_short(name, result) for name in others if name not in alike)
    if alike:
        yield f"The predictions show no clear difference by {listed(alike)}."
    yield from after


def is_favourable_assumed(result: BiasResult) -> bool:
    return result.favourable is not None and result.run.options.favourable is None


def by_gravity(result: BiasResult) -> list[str]:
    """The names of the protected attributes, with the most serious disparity first.

    First come those with a group whose impact ratio is significantly below 0.8, then those on which
    the predictions significantly depend, then the rest. Within each of these tiers, single columns
    come before intersections, whose groups are smaller.
    """

    def key(name: str) -> tuple[bool, bool, int, float]:
        attribute = result.attributes[name]
        below = _furthest_below(attribute)
        size = _ratio(attribute.groups[below]).high if below else -attribute.bias.value
        return below is None, not _differs(attribute, result), name.count(" & "), size

    return sorted(result.attributes, key=key)


def _differs(attribute: Attribute, result: BiasResult) -> bool:
    """Whether the predictions depend on the attribute, after Holm's correction."""
    return attribute.p_holm <= 1 - result.run.options.confidence


def _differs_given_truth(attribute: Attribute, result: BiasResult) -> bool:
    p_value, level = attribute.conditional_p_value, 1 - result.run.options.confidence
    return p_value is not None and p_value * len(result.attributes) <= level


def _shows_no_difference(attribute: Attribute, result: BiasResult) -> bool:
    is_different = _differs(attribute, result) or _differs_given_truth(attribute, result)
    return not (is_different or _furthest_below(attribute))


def _ratio(group: Group) -> Estimate:
    assert group.impact_ratio
    return group.impact_ratio


def _furthest_below(attribute: Attribute) -> str | None:
    """The group whose impact ratio has the lowest upper bound, if that is < 0.8, or else None."""
    below = [name for name, group in attribute.groups.items() if group.four_fifths == "below"]
    return min(below, key=lambda name: _ratio(attribute.groups[name]).high, default=None)


def _on_predictions(name: str, result: BiasResult) -> str:
    attribute = result.attributes[name]
    if group := _furthest_below(attribute):
        count = sum(each.four_fifths == "below" for each in attribute.groups.values())
        others = f", as for {counted(count - 1, 'other group')}" * (count > 1)
        return (
            f"By {name}, {_rates(group, attribute, result)}. That is a ratio of "
            f"{_ratio(attribute.groups[group]).value:.2f}, clearly below the usual minimum of "
            f"0.8{others}."
        )
    if not _differs(attribute, result):
        finding = f"The predictions show no clear difference by {name}"
        if _differs_given_truth(attribute, result):
            finding = f"The predictions differ by {name} only among rows with the same outcome"
        return f"{finding}.{_on_four_fifths(attribute)}"
    if group := _lowest_ratio(attribute):
        ratio = f"That is a ratio of {_ratio(attribute.groups[group]).value:.2f}."
        return f"By {name}, {_rates(group, attribute, result)}. {ratio}{_on_four_fifths(attribute)}"
    return (
        f"The predictions differ by {name} more than chance explains{_range_of_means(attribute)}."
    )


def _in_short(name: str, result: BiasResult) -> str:
    attribute = result.attributes[name]
    group = _furthest_below(attribute) or _lowest_ratio(attribute)
    if group is None or not (_furthest_below(attribute) or _differs(attribute, result)):
        return _on_predictions(name, result)
    verdict = {"below": "clearly below 0.8", "above": "clearly above 0.8"}.get(
        str(attribute.groups[group].four_fifths), "which may or may not be below 0.8"
    )
    return (
        f"By {name}, the ratio of '{group}' to '{attribute.reference}' is "
        f"{_ratio(attribute.groups[group]).value:.2f}, {verdict}."
    )


def _lowest_ratio(attribute: Attribute) -> str | None:
    """The group, other than the reference, whose impact ratio has the lowest upper bound."""
    groups = attribute.groups
    rated = [name for name in groups if groups[name].impact_ratio and name != attribute.reference]
    return min(rated, key=lambda name: _ratio(groups[name]).high, default=None)


def _rates(group: str, attribute: Attribute, result: BiasResult) -> str:
    own, reference = (attribute.groups[str(n)].selection_rate for n in (group, attribute.reference))
    assert own and reference
    return (
        f"{percent(own.value)} of '{group}' get the favourable decision ('{result.favourable}'), "
        f"against {percent(reference.value)} of '{attribute.reference}'"
    )


def _on_four_fifths(attribute: Attribute) -> str:
    verdicts = [group.four_fifths for group in attribute.groups.values()]
    if not any(verdicts):
        return ""
    if unclear := sum(verdict in ("unclear", None) for verdict in verdicts):
        return (
            f" For {counted(unclear, 'group')}, these rows cannot tell whether the ratio to the "
            "reference group's rate is below the usual minimum of 0.8."
        )
    return " Every group's ratio to the reference is clearly above the usual minimum of 0.8."


def _range_of_means(attribute: Attribute) -> str:
    means = sorted(
        (group.mean_prediction.value, label)
        for label, group in attribute.groups.items()
        if group.mean_prediction and not group.small
    )
    if len(means) < 2:
        return ""
    lowest, highest = (f"{amount(mean)} for '{label}'" for mean, label in (means[0], means[-1]))
    return f": their mean runs from {lowest} to {highest}"


@dataclass(frozen=True)
class _Gap:
    """The difference between two groups in one of the figures of `Group`."""

    figure: str
    higher: tuple[str, Estimate]
    lower: tuple[str, Estimate]

    def lower_bound(self, widening: float) -> float:
        """The lower end of Newcombe's interval for the difference, widened by this factor."""
        (_, high), (_, low) = self.higher, self.lower
        margin = math.hypot(high.value - high.low, low.high - low.value)
        return high.value - low.value - widening * margin


def _gaps(attribute: Attribute, figures: tuple[str, ...]) -> list[_Gap]:
    """The gap in each figure between each two groups that are not small."""
    large = {name: group for name, group in attribute.groups.items() if not group.small}
    return [
        _Gap(figure, higher, lower)
        for figure in figures
        for known in [[(n, getattr(g, figure)) for n, g in large.items() if getattr(g, figure)]]
        for higher, lower in permutations(known, 2)
        if higher[1].value >= lower[1].value
    ]


def _on_errors(attribute: Attribute, result: BiasResult) -> Iterator[str]:
    """Yields a sentence on the clearest difference between two groups in each measure of error.

    The measures are the false positive rate, the false negative rate and the mean error, or failing
    those the error rate. The clearest difference has the highest lower confidence bound, with
    Bonferroni's correction over all pairs and measures, and is reported if that bound is above 0.
    If none is, one sentence says so.
    """
    if not (gaps := _gaps(attribute, _ERROR_FIGURES) or _gaps(attribute, ("error_rate",))):
        return
    if result.run.options.reference:  # the user has said which group to compare with
        gaps = [gap for gap in gaps if attribute.reference in (gap.higher[0], gap.lower[0])] or gaps
    tail = (1 - result.run.options.confidence) / 2
    widening = float(special.ndtri(tail / len(gaps)) / special.ndtri(tail))
    largest: dict[str, _Gap] = {}
    for gap in sorted(gaps, key=lambda each: -each.lower_bound(widening)):
        if gap.lower_bound(widening) > 0:
            largest.setdefault(gap.figure, gap)
    if not largest:
        yield "No gap between the groups' errors is beyond chance."
    names = {
        "false_positive_rate": f"false positive rate (wrongly given '{result.positive}')",
        "false_negative_rate": f"false negative rate ('{result.positive}' missed)",
        "mean_error": "mean error (truth less prediction)",
        "error_rate": "error rate",
    }
    for place, (figure, gap) in enumerate(largest.items()):
        write = amount if figure == "mean_error" else percent
        higher, lower = (f"{write(at.value)} for '{name}'" for name, at in (gap.higher, gap.lower))
        subject = f"The largest gap in errors is in the {names[figure]}, which is"
        yield f"{f'The {names[figure]} is' if place else subject} {higher} and {lower}."


def _on_proxy(name: str, attribute: Attribute) -> Iterator[str]:
    clear = [proxy for proxy in attribute.proxies if proxy.explained.low > 0]
    if scores := [proxy.column for proxy in clear if proxy._determines_prediction]:
        yield (
            f"{listed(scores)} almost determine{'s' * (len(scores) == 1)} the predictions, as the "
            "model's own score would."
        )
    if proxy := next((each for each in clear if not each._determines_prediction), None):
        which = "other input" if scores else "input"
        yield (
            f"The main proxy for {name}, the {which} that best accounts for the difference, is "
            f"'{proxy.column}'."
        )
    elif attribute.bias_source and not scores:
        yield "No single input accounts for the difference."
