"""Keeps personal values out of a baseline, by the rules that mask them in reports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from kxray.core import InputError, Notice, Options, listed
from kxray.core.shell import shell_word
from kxray.data.dataset import RawTable
from kxray.io.names import matching_columns
from kxray.io.personal.columns import looks_personal, stated_privacy
from kxray.io.personal.forms import form_spans
from kxray.io.personal.people import listed_name_spans
from kxray.io.personal.record import current_record
from kxray.io.where import compared_values
from kxray.monitor import revision
from kxray.monitor.profiles import VALUED_KINDS
from kxray.monitor.record import FORMAT_VERSION, Baseline


@dataclass(frozen=True)
class StoragePolicy:
    """Decides which values a baseline may store.

    `stated` maps a column to True if --private names it, and to False if --public does.
    """

    private: tuple[str, ...]  # the patterns, which apply to later columns too
    stated: dict[str, bool]
    detected: frozenset[str]  # the columns whose cells look personal
    names: tuple[str, ...]

    @classmethod
    def of(cls, table: RawTable, options: Options, base: Baseline | None = None) -> "StoragePolicy":
        """The storage policy for `table`, from its cells and from --private and --public.

        Where `options` and the earlier baseline `base` disagree about a column, `options` decides.
        """
        record = current_record()
        names = tuple(sorted(record.names.union(table.frame.columns, base.ignored if base else ())))
        private, public = (base.private, base.public) if base else ((), ())
        stated = dict.fromkeys(matching_columns(private, names), True)
        stated |= dict.fromkeys(public, False) | stated_privacy(options, names)
        # The reader does not judge a column that the report is to show.
        unjudged = (
            n for n in table.text.columns if record.stated.get(n) is False and n not in stated
        )
        detected = record.personal | {
            name for name in unjudged if looks_personal(name, pa.array(table.text[name]))
        }
        patterns = tuple(dict.fromkeys((*private, *options.private)))
        return cls(patterns, stated, frozenset(detected), names)

    @property
    def public(self) -> tuple[str, ...]:
        return tuple(sorted(name for name, is_private in self.stated.items() if not is_private))

    def is_personal(self, name: str) -> bool:
        return self.stated.get(name, name in self.detected)

    def may_store(self, name: str, label: str) -> bool:
        """Whether a column's label may be stored: neither it nor the column may be personal."""
        if name in self.stated or name in self.detected:
            return not self.is_personal(name)
        return not (any(form_spans(label)) or any(listed_name_spans(label)))

    def may_store_expression(self, expression: object) -> bool:
        """Whether an expression of --where or --target-where, if any, has no personal value."""
        if not (expression and isinstance(expression, str)):
            return True
        for name, values in compared_values(expression, self.names).items():
            if not all(self.may_store(name, value) for value in values):
                return False
            if name not in self.stated and looks_personal(name, pa.array(values)):
                return False
        return True

    def refuse_personal(self, name: str, labels: Iterable[str], role: str, remedy: str) -> None:
        """Raise `InputError` if the column `name` or any of its `labels` may be personal.

        It is for columns whose values a baseline has to store. In the message, `role` says what the
        column is used as, and `remedy` what the user can do instead.
        """
        if self.is_personal(name) or not all(self.may_store(name, label) for label in labels):
            raise InputError(
                f"A baseline stores the values of {role}, and those of '{name}' may be personal. "
                f"{remedy}, or allow it with --public {shell_word(name)}."
            )


def without_personal_values(base: Baseline, policy: StoragePolicy) -> tuple[Baseline, list[Notice]]:
    """A copy of a feed's baseline without personal values, and warnings that say what was removed.

    A baseline in an older file format is searched for personal values, and upgraded. One in the
    current format was searched as its columns were added, so only columns named by --private lose
    their values. Thus one faulty delivery cannot erase a column's history.
    """
    is_old, notices = base.format_version < FORMAT_VERSION, list[Notice]()
    valued = [profile for profile in base.profiles.values() if profile.read_as in VALUED_KINDS]
    by_labels = (p.name for p in valued if p.labels and looks_personal(p.name, pa.array(p.labels)))
    policy = replace(policy, detected=policy.detected.union(by_labels) if is_old else frozenset())
    personal = [profile.name for profile in valued if policy.is_personal(profile.name)]
    if _outcomes_are_personal(base, policy, personal, is_old):
        message = (
            "The target's or the model's values may be personal, so the baseline drops them, and "
            "watches the inputs alone."
        )
        base, notices = revision.without_target(base), [Notice("personal", (), message)]
    for profile in base.columns:
        name, labels = profile.name, profile.labels or ()
        if name in personal:
            base = revision.without_values(base, name)
        elif is_old and len(kept := [x for x in labels if policy.may_store(name, x)]) < len(labels):
            base = revision.with_labels(base, name, kept)
            message = f"The baseline drops the labels of '{name}' that may be personal."
            notices.append(Notice("personal", (name,), message))
    notices += unstored_warnings([name for name in personal if name in base.profiles])
    base, of_settings = with_policy(base, policy)
    return base.revised(format_version=FORMAT_VERSION), [*notices, *of_settings]


def with_policy(base: Baseline, policy: StoragePolicy) -> tuple[Baseline, list[Notice]]:
    """A copy of the baseline that records --private and --public, and a list of warnings.

    If the stored --where contains a personal value, it is removed and the list has a warning of
    that. Otherwise the list is empty.
    """
    base = base.revised(private=policy.private, public=policy.public)
    if policy.may_store_expression(base.settings.get("where")):
        return base, []
    settings = {key: value for key, value in base.settings.items() if key != "where"}
    message = (
        "--where has a value that may be personal, so the baseline does not store it. Give it to "
        "each `check` and --update."
    )
    return base.revised(settings=settings, needs_where=True), [Notice("personal", (), message)]


def unstored_warnings(names: Sequence[str]) -> Iterator[Notice]:
    """Yield one warning that these columns' values are not stored, unless `names` is empty."""
    if names:
        message = (
            f"The baseline holds no values of {listed(names)}, which may be personal, so only "
            "blanks and repeats are watched there. To watch more, make it again with --public COLS."
        )
        yield Notice("personal", tuple(names), message)


def _outcomes_are_personal(
    base: Baseline, policy: StoragePolicy, personal: Sequence[str], is_old: bool
) -> bool:
    if not {base.target_name, *base.model_columns}.isdisjoint(personal):
        return True
    if not policy.may_store_expression(base.settings.get("target_where")):
        return True
    classes = (base.target and base.target.labels) or (base.model and base.model.labels) or ()
    name = base.target_name or next(iter(base.model_columns), "")
    return is_old and not all(policy.may_store(name, label) for label in classes)
