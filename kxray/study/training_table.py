"""--train: the rows that a model learned from, beside the test rows that hold its predictions."""

from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Bools, InputError, Notice, Options, listed
from kxray.data.dataset import Dataset, Source
from kxray.data.second_table import SecondTableReader, read_second_table
from kxray.design.two_tables import copied_rows, copies_notice, without_copies
from kxray.information.holdout import holdout_problem, with_test_rows
from kxray.information.problem import Problem
from kxray.models.encoded import encode_dataset, fit_encoder


@dataclass(frozen=True, eq=False)
class GivenTrainingTable:
    dataset: Dataset  # with the test rows' inputs and classes
    test: Dataset  # less the copies
    is_copy: Bools  # for each of the test rows as they were given
    warnings: tuple[Notice, ...]

    @classmethod
    def read(
        cls,
        source: Source,
        test: Dataset,
        options: Options,
        read: SecondTableReader = read_second_table,
    ) -> "GivenTrainingTable":
        table = read(source, test, options, "--train", options.row_cap)
        training, warnings, known = table.labelled, list(table.warnings), test.target
        assert known
        if training is None or (target := training.target) is None:
            raise InputError(f"--train: there is no column '{known.name}' with values. Add it.")
        if extra := target.labels[known.class_count :]:
            kept = np.flatnonzero(target.outcomes < known.class_count)
            if len(np.unique(target.outcomes[kept])) < 2:
                raise InputError(
                    f"--train: '{known.name}' needs two classes in common with the test rows, "
                    "spelled alike."
                )
            message = (
                f"In the --train file: Left out {len(target.outcomes) - len(kept):,} rows of "
                f"{listed(extra)}, which no test row has."
            )
            warnings.append(Notice("train_classes", (known.name,), message))
            training = training.take(kept, known.with_outcomes(target.outcomes[kept]))
        is_copy = copied_rows(training, test.inputs, test, test.keys)
        notices = (*copies_notice(int(is_copy.sum()), len(is_copy)), *warnings)
        return cls(training, without_copies(test, is_copy), is_copy, notices)

    def problem(self, on_test: Problem) -> Problem:
        """The problem that trains on this table and scores the same rows as `on_test` does."""
        options = on_test.options
        try:
            encoder = fit_encoder(self.dataset, options)
            data = encode_dataset(self.dataset, options, encoder)
        except InputError as error:
            raise InputError(f"--train: {error}") from None
        both = with_test_rows(data, encoder, self.dataset, self.test, on_test.order[on_test.scored])
        periods = on_test.truth.periods
        periods = None if periods is None else np.pad(periods, (len(data), 0))
        return replace(holdout_problem(both, on_test.sampling), periods=periods)
