"""What each related table adds to a model's predictions and to the other inputs."""

from dataclasses import replace
from functools import cache

from kxray.design.choice import Design
from kxray.information.ceiling import assess
from kxray.information.fit import Fit
from kxray.study.combiner import TableCombiner
from kxray.study.paired_fits import PairedFits
from kxray.study.placebo import needs_placebo, with_exchanged_histories
from kxray.study.related import RelatedStudy
from kxray.study.table_values import Alone, TableValue, TableValues


def values_beyond_model(fits: PairedFits) -> tuple[dict[str, TableValue] | None, Alone | None]:
    """Each related table's gain beyond the user's model, and the scores without any table.

    Both fits of each comparison also have the model's predictions as an input. Without related
    tables, the result is (None, None).
    """
    study, combiner, on_training_rows = fits.study, fits.combiner, fits.on_training_rows
    if not (isinstance(study, RelatedStudy) and isinstance(combiner, TableCombiner)):
        return None, None
    datasets = [fits.training.dataset, study.dataset] if fits.training else [study.dataset]

    @cache
    def fit(design: Design, light: bool) -> Fit:
        return _with_predictions(combiner, design, light)

    @cache
    def placebo_fit(design: Design, light: bool, columns: frozenset[str]) -> Fit:
        exchanged = replace(
            combiner,
            problem=with_exchanged_histories(fits.problem, [study.dataset], columns),
            on_training_rows=on_training_rows
            and with_exchanged_histories(on_training_rows, datasets, columns),
        )
        return _with_predictions(exchanged, design, light)

    values = TableValues(
        study, study.designs.main, fit, placebo_fit if needs_placebo(datasets) else None
    )
    design = values.design_alone
    alone = (
        assess(on_training_rows.only(design.columns)) if on_training_rows else study.assess(design)
    )
    return values.by_table(), values.alone(alone)


def _with_predictions(combiner: TableCombiner, design: Design, light: bool) -> Fit:
    """The fit on the model's predictions and the design's columns.

    If there are no columns, it is the recalibrated model.
    """
    if not (columns := tuple(sorted(design.columns))):
        return combiner.recalibrated
    return combiner.try_columns(columns)[0] if light else combiner.combine(columns)
