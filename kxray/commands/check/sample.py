"""Two-sample tests of a table against a baseline. A column that fails one skips the later ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from kxray.commands.check import sufficiency
from kxray.commands.check.attribution import relation_findings, unresolved_swaps
from kxray.commands.check.comparison import Comparison
from kxray.commands.check.joint import JointOutcome, TextSignal
from kxray.commands.check.relations import RelationChange, relation_changes
from kxray.commands.check.values import ColumnComparison, drift_notices, value_findings
from kxray.core import Notice, listed
from kxray.monitor import power
from kxray.monitor.findings import Finding, named_in
from kxray.stats.information import generalized_r2

_NOTABLE_REPEATS = 0.1


@dataclass(frozen=True, kw_only=True)
class SampleComparison(Comparison):
    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """All findings, in decreasing order of effect size."""
        last = self.joint.findings if self.joint else ()
        findings = [*self.column_findings, *self.changed_relations, *last]
        # With a target, what is tested is predictive signal, which duplicate rows do not harm.
        if not self.target and self.repeats and self.repeats.size > self.tolerance:
            findings.append(self.repeats)
        return tuple(sorted(findings, key=lambda f: (-f.size, f.p_value or 0, f.columns)))

    def r2_alone(self) -> dict[str, float]:
        texts = {text.name: generalized_r2(text.now.value) for text in self._texts}
        alone = (relation for relation in self.relations if relation.kind == "alone")
        return texts | {relation.columns[0]: relation.r2_after for relation in alone}

    def notices(self) -> Iterator[Notice]:
        if (blind := self.blind_spots) and not self.undecided:
            message = f"There are too few rows to be sure of noticing damage to {listed(blind)}."
            yield Notice("few_rows", blind, message)
        # Dates are expected to advance. That a numeric column is a clock or counter is only a
        # guess, so the user is told.
        numbers = (values for values in self.values if values.profile.kind == "numeric")
        if moved := tuple(values.profile.name for values in numbers if values.has_advanced):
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
        then, now = self.base.repeated, self.monitored.repeated
        message = (
            f"{now:.0%} of the rows repeat another row, up from {then:.0%}: a join on a key that "
            "is not unique?"
        )
        is_notable = now - then >= _NOTABLE_REPEATS
        return Finding("duplicate_rows", (), message, now - then, None) if is_notable else None

    @cached_property
    def why_untestable(self) -> str | None:
        """The reason why no statistical test would be valid, if there is one."""
        if lost := [name for name in self.design_columns.values() if name not in self.table.frame]:
            return f"Without {listed(lost)} the rows cannot be compared with the baseline's."
        return sufficiency.too_few_groups(self.monitored)

    @cached_property
    def values(self) -> list[ColumnComparison]:
        frame, design = self.monitored.frame, self.monitored.design
        unreadable = named_in(self.structure_findings)
        return [
            ColumnComparison(
                profile,
                frame[profile.name],
                design,
                is_target=profile is self.base.target,
                is_probability=profile.name in self.base.probability_columns,
                needs_every_label=self.target in (None, profile.name),
            )
            for profile in ([] if self.why_untestable else self.profiles)
            if profile.name in frame and profile.name not in unreadable
        ]

    @cached_property
    def value_findings(self) -> list[Finding]:
        return value_findings(self.values, self.tolerance)

    @cached_property
    def flipped(self) -> list[Finding]:
        """Findings of binary columns whose frequencies have swapped, as healthy ones' can."""
        swaps = (f for f in self.value_findings if f.code in ("reversed", "swapped_codes"))
        return [finding for finding in swaps if self.base.profiles[finding.columns[0]].bins == 2]

    @cached_property
    def column_findings(self) -> list[Finding]:
        return [f for f in self.structure_findings + self.value_findings if f not in self.flipped]

    @cached_property
    def undamaged(self) -> set[str]:
        """The columns whose relations can be measured in the baseline's bins."""
        usable = (v for v in self.values if v.after[:-1].any() and not v.has_advanced)
        return {values.profile.name for values in usable} - named_in(self.column_findings)

    @cached_property
    def relations(self) -> list[RelationChange]:
        table = self.monitored.binned(self.base.profiles, self.target)
        return relation_changes(self.base, table, self.undamaged)

    @cached_property
    def changed_relations(self) -> list[Finding]:
        findings = relation_findings(self.base, self.relations, self.tolerance)
        return [*findings, *unresolved_swaps(self.flipped, findings, self.relations, self.target)]

    @cached_property
    def joint(self) -> JointOutcome | None:
        if self.target not in self.undamaged or not (comparison := self.joint_check()):
            return None
        return comparison.run(self.relations, [*self.column_findings, *self.changed_relations])

    @cached_property
    def blind_spots(self) -> tuple[str, ...]:
        texts = (text.name for text in self._texts if text.is_blind_spot)
        return (*power.blind_spots(self.relations, power.baseline_r2(self.base)), *texts)

    @property
    def _texts(self) -> tuple[TextSignal, ...]:
        return self.joint.texts if self.joint else ()

    @cached_property
    def undecided(self) -> tuple[str, ...]:
        reason = self.why_untestable or self._why_underpowered()
        return (reason,) if reason else ()

    def _why_underpowered(self) -> str | None:
        rows = len(self.monitored.frame)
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
        # The relations of failed columns were not measured, so power cannot be judged.
        if self.column_findings:
            return None
        return sufficiency.short_of_signal(self.relations, self.joint, self.labelled, self.base)
