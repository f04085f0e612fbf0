"""A dataset made ready for models: encoded, in a canonical order, and with its splitter."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import Floats, InputError, Ints, Options
from kxray.core.parallel import fan_out
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Target
from kxray.metrics.requests import check_target
from kxray.models.encoders.table import TableEncoder
from kxray.models.inputs import Inputs
from kxray.models.text.scorer import held_out_summary
from kxray.models.text.templates import find_templates
from kxray.resampling.copies import find_copies, with_alike
from kxray.resampling.splitter import Splitter
from kxray.stats.binning import dense_codes
from kxray.stats.hashing import content_hash, random_order, row_hashes
from kxray.stats.sampling import effective_count

# Set by judgement: with fewer rows, a tuning split has under ten to train on.
FEWEST_ROWS_TO_FIT = 20


@dataclass(frozen=True)
class Repeats:
    """Counts of duplicate rows, which the splitter keeps together to prevent leakage."""

    copies: int = 0  # rows that repeat an earlier one
    alike_texts: int = 0  # further rows that repeat another's text, or its template


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """A dataset with its inputs encoded as numbers, and its rows in a pseudo-random order.

    Row i here is row `order[i]` of the original dataset.
    """

    inputs: Inputs
    target: Target
    order: Ints
    weights: Floats | None
    splitter: Splitter
    options: Options
    repeats: Repeats = Repeats()
    test_rows: int = 0  # how many of the last rows are a test table's, and are never learned from

    def __len__(self) -> int:
        return len(self.order)

    @property
    def training_rows(self) -> int:
        return len(self) - self.test_rows

    @cached_property
    def row_weights(self) -> Floats:
        """Weights with a mean of 1 in the training rows, as the learners' penalties assume."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return np.asarray(weights / weights[: self.training_rows].mean())

    @cached_property
    def text_scores(self) -> dict[str, Floats]:
        """For each column of text, a cross-fitted prediction of each row's target."""
        return {name: self.score_text(name, self.target.responses()) for name in self.inputs.texts}

    def score_text(self, name: str, responses: Floats, rows: Ints | None = None) -> Floats:
        """One cross-fitted prediction of `responses` for each row, from the text column `name`.

        Only `rows` are used (by default all), and `responses` has an entry for each of them.
        """
        rows = np.arange(len(self)) if rows is None else rows
        folds = self.splitter.inner_folds(rows, np.random.default_rng(self.options.seed))
        column = self.inputs.texts[name].take(rows)
        return held_out_summary(column, responses, self.row_weights[rows], folds)

    def without(self, names: Collection[str]) -> "EncodedDataset":
        if not names:
            return self
        kept = (name for name in self.inputs.names if name not in names)
        return replace(self, inputs=self.inputs.columns(kept))

    def split_by(self, groups: Ints | None, times: Floats | None) -> "EncodedDataset":
        """The same rows, to be split as --group and --time would split them."""
        splitter, repeats = _splitter(self.inputs, self.target, groups, times, self.splitter.keys)
        return replace(self, splitter=splitter, repeats=repeats)


def fit_encoder(dataset: Dataset, options: Options) -> TableEncoder:
    """The table's encoder. The dataset is checked first, since an embedding can take long."""
    target = learnable_target(dataset)
    if not len(dataset.inputs.columns):
        raise InputError(
            "No column is left to predict from. `kxray inspect` shows which were set aside, and "
            "--features brings them back. To forecast from the target's own past, pass --time and "
            "--horizon."
        )
    check_target(options.metric, target)
    return replace(
        TableEncoder.fit(dataset.inputs, dataset.kinds, options), derived=dataset.derived
    )


def encode_dataset(
    dataset: Dataset, options: Options, encoder: TableEncoder | None = None
) -> EncodedDataset:
    inputs = (encoder or fit_encoder(dataset, options)).transform(dataset.inputs)
    order, columns = canonical_order(inputs, dataset)
    inputs, target = inputs.take(order, columns), learnable_target(dataset).take(order)
    times, weights = (None if x is None else x[order] for x in (dataset.times, dataset.weights))
    groups, keys = (None if x is None else x[order] for x in (dataset.groups, dataset.key_codes))
    splitter, repeats = _splitter(inputs, target, groups, times, keys)
    splitter = replace(splitter, gap=dataset.gap)
    return EncodedDataset(inputs, target, order, weights, splitter, options.shared(), repeats)


def canonical_order(inputs: Inputs, dataset: Dataset) -> tuple[Ints, Ints]:
    """Permutations of the rows and of the columns that depend on content and not on file order.

    Rows are ordered by a hash that leaves out the target, which only breaks ties. If the target
    were hashed too, its future values could affect which earlier rows a learner samples.
    """
    assert dataset.target
    rows, outcomes = len(inputs.matrix), dataset.target.outcomes
    contents = fan_out(content_hash, [(column,) for column in inputs.matrix.T], "Ordering rows")
    columns = np.lexsort((np.array(inputs.names), np.array(contents, np.uint64)))
    weights = None if dataset.weights is None else dataset.weights / dataset.weights.max()
    design = (
        x for x in (dataset.groups, dataset.times, weights, dataset.key_codes) if x is not None
    )
    hashes = row_hashes([*(inputs.matrix[:, at] for at in columns), *design], rows)
    ties = (outcomes,) if dataset.times is None else (outcomes, dataset.times)
    return random_order(hashes, 0, *ties), columns


def learnable_target(dataset: Dataset) -> Target:
    """Returns the target, or raises InputError if the data are too few or too uniform to fit."""
    target = dataset.target
    if target is None:
        raise InputError("There is no target. Name the column to predict with --target.")
    outcomes = target.outcomes
    if len(outcomes) < FEWEST_ROWS_TO_FIT:
        raise InputError(
            f"Only {len(outcomes)} rows can be used, and at least {FEWEST_ROWS_TO_FIT} are needed "
            "to learn on some and test on others. Add rows, or loosen --where or --max-rows."
        )
    weights = dataset.weights
    if weights is not None and (effective := effective_count(weights)) < FEWEST_ROWS_TO_FIT:
        raise InputError(
            f"--weight is so uneven that the {len(weights):,} rows count as about "
            f"{min(round(effective), FEWEST_ROWS_TO_FIT - 1)}, and at least {FEWEST_ROWS_TO_FIT} "
            "are needed to learn on some and test on others. Cap the largest weights, or leave out "
            "--weight."
        )
    if outcomes.min() == outcomes.max():
        raise InputError(
            f"'{target.name}' has the same value in every row, so there is nothing to predict. "
            "Choose another column, or rows in which it varies."
        )
    if target.class_count > len(outcomes) / 2:
        raise InputError(
            f"'{target.name}' has {target.class_count:,} classes in {len(outcomes):,} rows, which "
            "leaves too few rows per class to learn from. Merge classes, or choose another target."
        )
    return target


def _splitter(
    inputs: Inputs, target: Target, groups: Ints | None, times: Floats | None, keys: Ints | None
) -> tuple[Splitter, Repeats]:
    """A splitter that keeps copied rows together, and rows whose texts are alike."""
    matrix = inputs.matrix
    if keys is not None:  # rows with equal histories are no copies, unless key and time are equal
        moments = np.zeros(len(keys)) if times is None else dense_codes(times)
        own = inputs.columns(set(inputs.names) - inputs.derived)
        matrix = np.column_stack([dense_codes(keys * (moments.max() + 1) + moments), own.matrix])
    copies = with_texts = find_copies(matrix, target.outcomes)
    if texts := inputs.free_text:
        with_texts = with_alike(copies, find_templates(list(texts.values())))
    splitter = Splitter.of(target.outcomes, groups, times, with_texts, keys)
    if splitter.copies is None:
        return splitter, Repeats()
    copied, repeated = (each.count if each else 0 for each in (copies, with_texts))
    return splitter, Repeats(copied, repeated - copied)
