"""The classes of a baseline file, whose format docs/baseline-format.md describes.

Users keep these files for years, so a new field needs a default, and any other change needs a new
format version.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice, pairwise
from pathlib import PureWindowsPath
from statistics import NormalDist
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from kxray.core import Estimate, Kind, PredictionKind, Task
from kxray.core.vocabulary import Every
from kxray.io.table_format import DigitLayout, MeasureUnit, WeekCalendar

FORMAT: Final = "kxray-baseline"
FORMAT_VERSION: Final = 3
MOST_BINS = 64
MOST_REGULAR_LABELS = 1000
PERIODS_WITH_REGULAR_COUNTS = 60  # older deliveries drop these counts, to keep the file small
MOST_KEYED_CELLS = 500_000  # hashed keys plus their stored numbers, which take up to about 10 MB
FEWEST_PERIODS = 6
_LASTING_PERIODS = 5  # a column is required if at most one of this many latest deliveries lacks it
LARGEST = 1e100
BINNED_KINDS: Final = ("numeric", "categorical", "datetime", "text")

Unit = Literal[Every, "number", "label"]
StoredConvention = Literal[
    ".", ",", "dmy", "mdy", "ymd", "labels", "marked", "scaled", "escaped", "dashes", "months",
    "periods", WeekCalendar, DigitLayout, MeasureUnit,
]  # fmt: skip
Count = Annotated[float, Field(ge=0, le=1e12)]
Rows = Annotated[int, Field(ge=0, le=10**12)]
Figure = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Share = Annotated[float, Field(ge=0, le=1)]
Inflation = Annotated[float, Field(ge=1, le=1e12)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class Magnitude(_Part):
    """The mean and standard deviation of log |x| over x ≠ 0. A new unit shifts only the mean."""

    rows: Annotated[float, Field(gt=0)]
    mean_log: Annotated[float, Field(ge=-750, le=750)]
    sd_log: Annotated[float, Field(ge=0, le=750)]


class Span(_Part):
    """A numeric column's usual range, and the share of the baseline's values outside it."""

    low: float
    high: float
    outside: Share


class ColumnProfile(_Part):
    """A column's distribution in the baseline: its bins, their counts and some summaries.

    `counts` has the rows in each bin, then those whose label has no bin, then the blanks.
    """

    name: str
    kind: Kind
    edges: Annotated[tuple[float, ...], Field(max_length=MOST_BINS)] | None = None
    labels: Annotated[tuple[str, ...], Field(max_length=MOST_BINS)] | None = None
    counts: tuple[Count, ...]
    design_effect: Inflation = 1.0
    magnitude: Magnitude | None = None
    span: Span | None = None
    ascending: bool = False
    information: Annotated[float, Field(ge=0)] | None = None
    personal: bool = False  # if so, it has no bins, whatever its kind
    # In a feed, the labels without a bin, or the numeric codes, that deliveries regularly have.
    regular_labels: Annotated[tuple[str, ...], Field(max_length=MOST_REGULAR_LABELS)] = ()
    common_values: Annotated[tuple[float, ...], Field(max_length=MOST_BINS)] = ()  # of numbers

    @property
    def has_bins(self) -> bool:
        """Whether it has bins. Identifiers, constants and personal columns have none."""
        return self.edges is not None or self.labels is not None

    @property
    def read_as(self) -> Kind:
        """The kind of column to parse this one as, when a new table is checked.

        It is `kind`, except for a column whose values the baseline does not store. Personal data,
        and free text that was not summarized, are read as an "identifier".
        """
        is_opaque = self.personal or (self.kind == "text" and not self.has_bins)
        return "identifier" if is_opaque else self.kind

    @property
    def is_related(self) -> bool:
        """Whether the column enters contingency tables. Text does not, as its bins are lengths."""
        return bool(self.bins) and self.kind != "text"

    @property
    def bins(self) -> int:
        return len(self.labels or ()) if self.edges is None else len(self.edges) + 1

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        has = (self.edges is not None, self.labels is not None)
        if has != (self.read_as in ("numeric", "datetime", "text"), self.read_as == "categorical"):
            raise ValueError(f"its edges or labels do not suit the kind {self.kind}")
        if any(low >= high for low, high in pairwise(self.edges or ())):
            raise ValueError("its edges do not rise")
        if len(self.counts) != self.bins + 2 or not sum(self.counts[:-1]):
            raise ValueError("its counts do not match its bins")
        return self


class Relation(_Part):
    """A stored contingency table of one to three inputs, `columns`, against another column.

    `counts` has a row for each combination of the bins of `columns`, and a column for each bin of
    `against`. If `parts` is set, each input's bins are first merged into that many groups of
    similar size, and observations with a blank input are left out.
    """

    columns: Annotated[tuple[str, ...], Field(min_length=1, max_length=3)]
    against: str
    parts: Annotated[int, Field(ge=2, le=4)] | None = None
    design_effect: Inflation = 1.0
    counts: tuple[tuple[Count, ...], ...]


class StoredCurvePoint(_Part):
    """A point of the learning curve: what fast learners reach when given `rows` rows.

    `information` is the mutual information between all inputs and the target, in nats.
    """

    rows: Annotated[int, Field(gt=0)]
    information: Annotated[float, Field(ge=-100, le=100)]
    standard_error: Annotated[float, Field(ge=0, le=100)]
    metrics: dict[str, tuple[float, float, float]] = {}  # each --metric: value, low and high
    # Each text column's univariate information: value, low and high.
    texts: dict[str, tuple[float, float, float]] = {}

    def estimate(self, confidence: float) -> Estimate:
        value, margin = self.information, NormalDist(0, 1).inv_cdf((1 + confidence) / 2)
        margin *= self.standard_error
        return Estimate(value, value - margin, value + margin).clip(0)


class ColumnStatistics(_Part):
    """A column's summary statistics in one delivery of the table.

    For a column of dates, `level` and `spread` are in days, and `level` counts from the start of
    the delivery's period.
    """

    counts: tuple[Rows, ...]  # as in the column's profile
    level: Figure | None = None  # the winsorized mean
    spread: Annotated[Figure, Field(ge=0)] | None = None  # the mean absolute deviation
    magnitude: Annotated[float, Field(ge=-750, le=750)] | None = None  # as `mean_log`
    total: Figure | None = None
    minimum: Figure | None = None  # rounded outwards, as is the maximum
    maximum: Figure | None = None
    outside: Share | None = None  # the share of values outside the profile's span
    regular_counts: tuple[Rows, ...] | None = None  # the rows of each of the `regular_labels`
    commonest: Share | None = None  # the share of the commonest value
    commonest_rare: Share | None = None  # the same, among values not in `common_values`
    stray: Share | None = None  # the share of values equal to the commonest far-out-of-range value
    repeated: Share | None = None  # the share of an identifier's values that occur more than once
    r2: Share | None = None  # the generalized R² of the target on this column alone
    # These compare each key's value with its value in the delivery before.
    key_jump: Annotated[Figure, Field(ge=0)] | None = None  # the largest |change| / mean |value|
    key_ratio: Annotated[Figure, Field(ge=0)] | None = None  # the largest |change| / own |value|
    key_falls: Share | None = None  # the sum of the falls / the sum of |value|
    key_falling: Share | None = None  # the share of the changes that are falls


class Delivery(_Part):
    """The statistics of one delivery: the batch of rows that belongs to one period.

    `time` is in days since 1970 for dated periods, the period column's value for numbered ones, and
    the position in the sequence for labelled ones.
    """

    period: str
    time: Figure
    rows: Annotated[Rows, Field(gt=0)]
    repeated: Share | None = None
    # The greatest common divisor of the numbers of times that the distinct rows occur.
    multiplicity: Annotated[Rows, Field(gt=0)] | None = None
    gone_keys: Share | None = None  # the share of the previous delivery's keys that it lacks
    columns: dict[str, ColumnStatistics] = {}
    links: tuple[Annotated[float, Field(ge=-100, le=100)] | None, ...] = ()
    errors: dict[str, Figure] = {}  # by metric: the model's realised minus its expected score
    # The columns whose statistics were not stored. They count as neither present nor absent.
    skipped: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()  # (old, new) names of the columns renamed in it

    def without_columns(self, names: Collection[str], links: Sequence["Link"]) -> "Delivery":
        """A copy without the statistics of these columns, or of the `links` that involve them."""
        columns = {name: past for name, past in self.columns.items() if name not in names}
        pairs = zip(links, self.links, strict=False)
        kept = tuple(x if set(link.columns).isdisjoint(names) else None for link, x in pairs)
        return self.model_copy(update={"columns": columns, "links": kept})

    def fits(self, profiles: dict[str, ColumnProfile]) -> bool:
        """Whether each column of the delivery has a profile, with the same number of counts."""
        return all(
            (profile := profiles.get(name))
            and len(own.counts) == len(profile.counts)
            and (
                own.regular_counts is None or len(own.regular_counts) == len(profile.regular_labels)
            )
            for name, own in self.columns.items()
        )


class Link(_Part):
    """Two associated columns, with the usual `pattern` of their contingency table in a delivery.

    A cell's entry is (observed - expected) / (observed + expected + 2), where the expected count is
    that under independence.
    """

    columns: tuple[str, str]
    ranked: bool = False  # whether numbers are binned by their ranks in each delivery
    pattern: tuple[tuple[Annotated[float, Field(ge=-1, le=1)], ...], ...]


class LastValues(_Part):
    """The numeric cells of the latest delivery, kept to compare with the next one by --key.

    `hashes` has a salted hash of each row's key, and `numbers` has each column's values in that
    order. `period` names the delivery. If it is None, no values are stored.
    """

    salt: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    period: str | None = None
    hashes: tuple[Annotated[str, Field(pattern="^[0-9a-f]{16}$")], ...] = ()  # in rising order
    numbers: dict[str, tuple[Figure | None, ...]] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(low >= high for low, high in pairwise(self.hashes)):
            raise ValueError("its hashes do not rise")
        if any(len(column) != len(self.hashes) for column in self.numbers.values()):
            raise ValueError("its numbers do not match its hashes")
        return self


class Feed(_Part):
    """The history of a table that is delivered every period. `column` holds the period."""

    column: str
    unit: Unit
    links: tuple[Link, ...]
    deliveries: Annotated[tuple[Delivery, ...], Field(min_length=FEWEST_PERIODS)]
    # If deliveries are dated by their files' names: the order of day, month and year in them.
    file_dates: Literal["ymd", "dmy", "mdy"] | None = None
    last_values: LastValues | None = None  # set if rows are compared by --key across deliveries

    @property
    def is_dated(self) -> bool:
        return self.unit not in ("number", "label")

    def verify(self, profiles: dict[str, ColumnProfile]) -> None:
        sizes = {name: len(profile.counts) for name, profile in profiles.items()}
        for link in self.links:
            down, across = (sizes.get(name, 0) for name in link.columns)
            if not down * across or [len(row) for row in link.pattern] != [across] * down:
                raise ValueError(f"a link of '{link.columns[0]}' does not match its bins")
        if any(early.time >= late.time for early, late in pairwise(self.deliveries)):
            raise ValueError("the deliveries are out of order")
        for delivery in self.deliveries:
            if not delivery.fits(profiles) or len(delivery.links) not in (0, len(self.links)):
                raise ValueError(f"the delivery {delivery.period} does not match the columns")


class Calibration(_Part):
    """A linear spline that maps a model's predictions to expected outcomes.

    Its knots are at the predictions `said`, and its values there are `true`. Probabilities are
    given as log odds.
    """

    said: Annotated[tuple[Figure, ...], Field(min_length=2)]
    true: tuple[Figure, ...]
    effects: dict[str, tuple[Figure, ...]] = {}  # what each bin of an input adds

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(self.said) != len(self.true) or any(a >= b for a, b in pairwise(self.said)):
            raise ValueError("its points do not make a line")
        return self


class ResidualModel(_Part):
    """The distribution of a regression model's residuals, given the inputs.

    A residual is a draw from `shape` times a scale, whose logarithm is `intercept` plus the
    `effects` of the bins that the row's inputs fall in.
    """

    intercept: Annotated[float, Field(ge=-750, le=200)]
    effects: dict[str, tuple[Annotated[float, Field(ge=-50, le=50)], ...]]
    shape: Annotated[tuple[tuple[Figure, Share], ...], Field(min_length=1)]  # (error, share)


class MonitoredModel(_Part):
    """The user's model: the columns that hold its predictions, and how to read them.

    `calibration` and `metrics` were estimated on `rows` labelled rows.
    """

    columns: Annotated[tuple[str, ...], Field(min_length=1)]
    kind: PredictionKind
    labels: tuple[str, ...] = ()
    positive: Literal[0, 1] | None = None
    threshold: float | None = None
    rows: Rows = 0
    # One for each class, or a single one for a binary or numeric target.
    calibration: tuple[Calibration, ...] = ()
    errors: ResidualModel | None = None
    metrics: dict[str, tuple[float, float, float]] = {}

    @property
    def used_columns(self) -> set[str]:
        """The names of the prediction columns, and of the inputs in `calibration` and `errors`."""
        effects = (part.effects for part in (*self.calibration, self.errors) if part)
        return set(self.columns).union(*effects)

    def verify(self, profiles: dict[str, ColumnProfile]) -> None:
        effects = [item for line in self.calibration for item in line.effects.items()]
        effects += self.errors.effects.items() if self.errors else ()
        if unknown := self.used_columns - profiles.keys():
            raise ValueError(f"the model names the unknown column '{min(unknown)}'")
        lines = len(self.labels) if self.positive is None and self.labels else 1
        fits = all(len(by_bin) == len(profiles[name].counts) for name, by_bin in effects)
        has_two = len(self.labels) == 2
        if (
            len(self.calibration) not in (0, lines)
            or has_two == (self.positive is None)
            or not fits
        ):
            raise ValueError("the model does not match its classes or columns")


class StoredSchema(_Part):
    """How the baseline's table was parsed, where that was inferred and not set by options."""

    sheet: str | None = None
    table: str | None = None
    is_query: bool = False
    header: tuple[tuple[str, ...], ...] = ()  # the header's rows, if there were several
    columns: dict[str, tuple[StoredConvention, ...]] = {}
    missing_codes: dict[str, tuple[float, ...]] = {}  # by column, the numbers read as blank
    serial_dates: tuple[str, ...] = ()  # the columns whose day numbers are read as dates
    case_sensitive: tuple[str, ...] = ()  # the columns with labels that differ only in case


class StoredExpression(_Part):
    """The text of a --rule, and the `columns` that it names."""

    text: str
    columns: tuple[str, ...]


class StoredReference(_Part):
    """A --references: every value of `column` must occur in `file_column` of `file`.

    `file` is a path relative to the baseline's folder. If it is empty, `table` is in the same
    PostgreSQL database as the table that is being checked.
    """

    column: str
    file: str
    table: str | None = None  # if the file is a database
    file_column: str

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not is_relative_path(self.file):
            raise ValueError("its file is not a relative path")
        return self


def is_relative_path(file: str) -> bool:
    """Whether the text is a relative path on every system, and not a URL or network share."""
    return not (PureWindowsPath(file).anchor or "://" in file or "\0" in file)


class StoredRules(_Part):
    expressions: tuple[StoredExpression, ...] = ()
    key: tuple[str, ...] = ()
    references: tuple[StoredReference, ...] = ()


class Baseline(_Part):
    """A whole baseline file. It has a `feed` if it was made with --period."""

    format: Literal["kxray-baseline"] = FORMAT
    format_version: Literal[1, 2, 3] = FORMAT_VERSION
    kxray_version: str
    estimator_version: int | str
    settings: dict[str, JsonValue]
    rows: Annotated[int, Field(gt=0)]
    repeated: Share = 0.0
    task: Task | None = None
    curve: tuple[StoredCurvePoint, ...] = ()
    target: ColumnProfile | None = None
    columns: Annotated[tuple[ColumnProfile, ...], Field(min_length=1)]
    ignored: tuple[str, ...]
    rules: StoredRules = StoredRules()
    relations: tuple[Relation, ...] = ()
    summary: Delivery | None = None  # without periods, the whole table as one delivery
    model: MonitoredModel | None = None
    feed: Feed | None = None
    reading: StoredSchema = StoredSchema()
    private: tuple[str, ...] = ()  # the patterns of --private
    public: tuple[str, ...] = ()  # the columns whose values --public has allowed to be stored
    needs_where: bool = False  # whether --where was left out of `settings`, as it was personal

    def revised(self, **changes: Any) -> "Baseline":
        """A validated copy with these fields changed. `model_copy` would keep stale `profiles`."""
        return Baseline(**{name: getattr(self, name) for name in Baseline.model_fields} | changes)

    def with_deliveries(self, deliveries: Iterable[Delivery]) -> "Baseline":
        assert self.feed
        feed = Feed.model_validate(dict(self.feed) | {"deliveries": tuple(deliveries)})
        return self.revised(feed=feed)

    def with_last_values(self, last_values: LastValues | None) -> "Baseline":
        assert self.feed
        return self.revised(feed=self.feed.model_copy(update={"last_values": last_values}))

    @property
    def expected_columns(self) -> tuple[ColumnProfile, ...]:
        """The profiles of the inputs that a checked table must have: without a feed, all of them.

        In a feed, an input is required if the last delivery had it, and at most one of the last
        five deliveries lacked it.
        """
        return tuple(p for p in self.latest_columns if self._presence(p.name).count(False) <= 1)

    @property
    def latest_columns(self) -> tuple[ColumnProfile, ...]:
        """All the inputs or, in a feed, those that its last delivery had."""
        return tuple(profile for profile in self.columns if all(self._presence(profile.name)[:1]))

    def _presence(self, name: str) -> list[bool]:
        """For each of the last five deliveries, newest first, whether it had this column.

        Deliveries for which that is unknown are not counted: those that list the column as
        `skipped`, and those too small to have any statistics. Without a feed, the list is empty.
        """
        deliveries = reversed(self.feed.deliveries if self.feed else ())
        known = (d for d in deliveries if d.columns and name not in d.skipped)
        return [name in d.columns for d in islice(known, _LASTING_PERIODS)]

    @property
    def target_name(self) -> str | None:
        return self.target.name if self.target else None

    @property
    def model_columns(self) -> tuple[str, ...]:
        return self.model.columns if self.model else ()

    @property
    def probability_columns(self) -> tuple[str, ...]:
        return self.model.columns if self.model and self.model.kind == "probability" else ()

    @cached_property
    def profiles(self) -> dict[str, ColumnProfile]:
        """The target and every watched column, by name."""
        return {profile.name: profile for profile in (self.target, *self.columns) if profile}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        profiles = self.profiles
        if len(profiles) < len(self.columns) + bool(self.target):
            raise ValueError("a column is listed twice")
        suited = self.task and ("numeric" if self.task == "regression" else "categorical")
        if (self.target and self.target.kind) != suited:
            raise ValueError("the target's kind does not suit the task")
        if any(small.rows >= large.rows for small, large in pairwise(self.curve)):
            raise ValueError("the curve's rows do not rise")
        scores = [s for p in self.curve for s in (*p.metrics.values(), *p.texts.values())]
        scores += self.model.metrics.values() if self.model else ()
        if not all(low <= value <= high for value, low, high in scores):
            raise ValueError("a score lies outside its interval")
        for relation in self.relations:
            if unknown := {*relation.columns, relation.against} - profiles.keys():
                raise ValueError(f"a relation names the unknown column '{min(unknown)}'")
            down, across = table_shape(relation, profiles, self.target_name)
            if [len(row) for row in relation.counts] != [across] * down:
                raise ValueError(f"the counts of '{relation.columns[0]}' do not match its bins")
        alone = {r.columns for r in self.relations if r.parts is None}
        related = self.columns if self.target and "period" not in self.settings else ()
        if alone != {(profile.name,) for profile in related if profile.is_related}:
            raise ValueError("a column lacks its relation to the target")
        if not self.feed and any(profile.regular_labels for profile in profiles.values()):
            raise ValueError("it has regular labels, but no deliveries")
        if self.feed and self.feed.last_values and not {*self.rules.key} - {self.feed.column}:
            raise ValueError("it has last values, but no key")
        for part in (self.model, self.feed):
            if part:
                part.verify(profiles)
        return self


def table_shape(
    relation: Relation, profiles: dict[str, ColumnProfile], target: str | None
) -> tuple[int, int]:
    """The numbers of rows and columns that the relation's contingency table must have."""
    across = profiles[relation.against].bins if relation.against == target else relation.parts or 0
    if relation.parts is None:
        return profiles[relation.columns[0]].bins + 1, across
    return relation.parts ** len(relation.columns), across
