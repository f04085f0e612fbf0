"""What a report says of the columns that were set aside and of the split that was chosen."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from kxray.core import listed
from kxray.core.shell import shell_word
from kxray.reporting.result import Reading, Result

if TYPE_CHECKING:
    from kxray.design.findings import Findings


def precaution_sentences(findings: "Findings") -> Iterator[str]:
    """Yields headline sentences on the precautions taken against optimistic scores.

    They say which columns were left out for revealing the target, and whether the rows were split
    by entity or by time instead of at random.
    """
    if leaks := findings.leak_names:
        were, reveal = ("were", "they reveal") if leaks[1:] else ("was", "it reveals")
        if all(leak.kind == "together" for leak in findings.leaks) and leaks[1:]:
            reveal = "together they reveal"
        yield f"{listed(leaks, most=3)} {were} set aside, as {reveal} the target."
    if at_risk := findings.time_at_risk:
        yield f"'{at_risk.date}' was set aside, as earlier rows have only had longer for the event."
    if entities := findings.held_out_entities:
        yield (
            f"The rows form about {entities.count:,} groups that are alike in "
            f"{listed(entities.columns, most=3)}, so the models were tested on unseen groups."
        )
    if order := findings.splitting_order:
        yield f"The rows follow {order.description}, so the models were tested on later rows."


def as_given_clause(findings: "Findings") -> str:
    """A clause that describes the analysis without its automatic precautions against leakage.

    An example is "with 'x' as an input and with random splits".
    """
    names = findings.set_aside_names
    columns = (
        [f"{listed(names, most=3)} as {'inputs' if names[1:] else 'an input'}"] if names else []
    )
    return "with " + " and with ".join(columns + ["random splits"] * findings.changes_split)


def undoing_options(findings: "Findings") -> str:
    return " and ".join(
        ["--trust"] * bool(findings.set_aside) + ["--split random"] * findings.changes_split
    )


def as_given_reading(findings: "Findings", as_given: Callable[[], Result]) -> Iterator[Reading]:
    """Yields one sensitivity analysis: the result without the precautions against leakage.

    `as_given` computes that result, with no column set aside and no automatic change of split.
    Nothing is yielded if no precaution was taken.
    """
    if not undoing_options(findings):
        return
    remedies = []
    if columns := findings.set_aside_names:
        names = "each of " * bool(columns[1:]) + listed(columns, most=3)
        remedies.append(f"name {names} in --drop or in --trust")
    stated = []
    if entities := findings.held_out_entities:
        stated.append(
            f"--group {shell_word(entities.columns[0])}"
            if entities.evidence == "value"
            else "--group"
        )
    if order := findings.splitting_order:
        stated.append(f"--time {shell_word(order.date)}" if order.date else "--time")
    if stated:
        remedies.append(f"pass either {' with '.join(stated)} or --split random")
    yield Reading(as_given(), as_given_clause(findings), f"To settle it, {', and '.join(remedies)}")
