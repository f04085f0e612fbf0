"""A table beside a baseline of one table, as two samples. A column that fails a test is left out
of those that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from kxray.commands.check import sufficiency
from kxray.commands.check.blame import relation_findings, unsettled
from kxray.commands.check.comparison import Comparison
from kxray.commands.check.joint import Joint
from kxray.commands.check.relations import Remeasured, remeasure
from kxray.commands.check.text import TextSignal
from kxray.commands.check.values import Values, drift_notices, value_findings
from kxray.core import Notice, listed
from kxray.drift import power
from kxray.drift.findings import Finding, named_in
from kxray.drift.relations import Binned
from kxray.stats.information import generalized_r2

_NOTABLE_REPEATS = 0.1


@dataclass(frozen=True, kw_only=True)
class SampleComparison(Comparison):
    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Worst first."""
        last = self.joint.findings if self.joint else ()
        found = [*self.column_findings, *self.changed_relations, *last]
        # With a target, the test is of its signal, which neither copies nor a new mix of rows harm.
        if not self.target and self.repeats and self.repeats.size > self.tolerance:
            found.append(self.repeats)
        return tuple(sorted(found, key=lambda f: (-f.size, f.p_value or 0, f.columns)))

    def r2_alone(self) -> dict[str, float]:
        texts = {text.name: generalized_r2(text.now.value) for text in self._texts}
        return texts | {r.columns[0]: r.explained[1] for r in self.relations if r.kind == "alone"}

    def notices(self) -> Iterator[Notice]:
        if (blind := self.blind_spots) and not self.undecided:
            message = f"There are too few rows to be sure of noticing damage to {listed(blind)}."
            yield Notice("few_rows", blind, message)
        # Dates are expected to move on. Of numbers that is a guess, which the user should know of.
        numbers = (values for values in self.values if values.profile.kind == "numeric")
        if moved := tuple(values.profile.name for values in numbers if values.has_moved_on):
            message = (
                f"Took {listed(moved)} for a clock or counter, and checked only type and blanks."
            )
            yield Notice("moved_on", moved, message)
        named = named_in(self.findings)
        yield from drift_notices([v for v in self.values if v.profile.name not in named])
        if self.repeats and not self.findings:
            yield Notice("duplicate_rows", (), self.repeats.message)

    @cached_property
    def repeats(self) -> Finding | None:
        then, now = self.base.repeated, self.snapshot.repeated
        message = (
            f"{now:.0%} of the rows repeat another row, up from {then:.0%}: a join on a key that "
            "is not unique?"
        )
        is_notable = now - then >= _NOTABLE_REPEATS
        return Finding("duplicate_rows", (), message, now - then, None) if is_notable else None

    @cached_property
    def obstacle(self) -> str | None:
        """Why no statistical test would hold, if so."""
        if lost := [name for name in self.design_columns.values() if name not in self.table.frame]:
            return f"Without {listed(lost)} the rows cannot be compared with the baseline's."
        return sufficiency.too_few_groups(self.snapshot)

    @cached_property
    def values(self) -> list[Values]:
        frame, design = self.snapshot.frame, self.snapshot.design
        unreadable = named_in(self.structure_findings)
        return [
            Values(
                profile,
                frame[profile.name],
                design,
                is_target=profile is self.base.target,
                is_probability=profile.name in self.base.probability_columns,
                needs_every_label=self.target in (None, profile.name),
            )
            for profile in ([] if self.obstacle else self.watched)
            if profile.name in frame and profile.name not in unreadable
        ]

    @cached_property
    def value_findings(self) -> list[Finding]:
        return value_findings(self.values, self.tolerance)

    @cached_property
    def flipped(self) -> list[Finding]:
        """Columns of two values whose shares have changed places, which can happen honestly."""
        swaps = (f for f in self.value_findings if f.code in ("reversed", "swapped_codes"))
        return [finding for finding in swaps if self.base.profiles[finding.columns[0]].bins == 2]

    @cached_property
    def column_findings(self) -> list[Finding]:
        return [f for f in self.structure_findings + self.value_findings if f not in self.flipped]

    @cached_property
    def sound(self) -> set[str]:
        """The columns whose relations can be measured in the baseline's bins."""
        usable = (v for v in self.values if v.after[:-1].any() and not v.has_moved_on)
        return {values.profile.name for values in usable} - named_in(self.column_findings)

    @cached_property
    def relations(self) -> list[Remeasured]:
        table = Binned(self.base.profiles, self.target, self.snapshot.frame, self.snapshot.design)
        return remeasure(self.base, table, self.sound)

    @cached_property
    def changed_relations(self) -> list[Finding]:
        found = relation_findings(self.base, self.relations, self.tolerance)
        return [*found, *unsettled(self.flipped, found, self.relations, self.target)]

    @cached_property
    def joint(self) -> Joint | None:
        if self.target not in self.sound or not (comparison := self.joint_check()):
            return None
        return comparison.run(self.relations, [*self.column_findings, *self.changed_relations])

    @cached_property
    def blind_spots(self) -> tuple[str, ...]:
        texts = (text.name for text in self._texts if text.is_blind_spot)
        return (*power.blind_spots(self.relations, power.whole_signal(self.base)), *texts)

    @property
    def _texts(self) -> tuple[TextSignal, ...]:
        return self.joint.texts if self.joint else ()

    @cached_property
    def undecided(self) -> tuple[str, ...]:
        reason = self.obstacle or self._shortfall()
        return (reason,) if reason else ()

    def _shortfall(self) -> str | None:
        rows = len(self.snapshot.frame)
        if reason := sufficiency.too_few_rows(rows):
            return reason
        if not any(profile.has_bins for profile in self.inputs):
            return "--drop leaves no input to check."
        if self.inputs_only or self.target is None:
            return sufficiency.short_of_links(self.relations, rows)
        if self.target in named_in(self.column_findings):
            return None
        present = self.target in self.table.frame
        if reason := sufficiency.too_few_labels(self.target, self.labelled, present=present):
            return reason
        # Failed columns have taken their relations with them, which is no want of rows.
        if self.column_findings:
            return None
        return sufficiency.short_of_signal(self.relations, self.joint, self.labelled, self.base)
