"""Builds the stored description of a healthy table: its columns, their relations and its model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.commands.baseline.stored_options import stored_settings
from kxray.core import InputError, Kind, Options, Task
from kxray.core.version import ESTIMATOR_VERSION, __version__
from kxray.data.dataset import Dataset, RawTable
from kxray.data.outcomes import Classes, Prediction
from kxray.information.univariate import univariate_information
from kxray.monitor import joint
from kxray.monitor.calibration import BinnedInputs, calibrated, fit_calibration, fit_residual_model
from kxray.monitor.expected_scores import ScoredRows
from kxray.monitor.feed.periods import calendar_columns
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.profiles import VALUED_KINDS, describe
from kxray.monitor.record import Baseline, ColumnProfile, MonitoredModel
from kxray.monitor.relations import BinnedTable, find_relations
from kxray.monitor.storage import stored_schema
from kxray.monitor.summaries import table_summary
from kxray.monitor.table import MonitoredTable, input_names, monitored_table

_MOST_CALIBRATION_ROWS = 100_000
_MOST_CLASSES_WITH_EFFECTS = 10  # with more, the calibration ignores the inputs


@dataclass(frozen=True)
class BaselineBuilder:
    """Builds a baseline from a healthy table.

    `table` is the table as `check` would read it, including rows whose target is blank. `dataset`
    is the same table as the learners use it.
    """

    table: RawTable
    dataset: Dataset
    prediction: Prediction | None
    options: Options
    policy: StoragePolicy

    def baseline(self) -> Baseline:
        """The baseline of the whole table. A feed's deliveries are added to it afterwards."""
        self._refuse_personal_outcomes()
        options, frame, profiles = self.options, self.monitored.frame, self.profiles
        columns = {name: profile for name, profile in profiles.items() if name != options.target}
        if not columns:
            raise InputError("No column is left to watch. Check --features and --drop.")
        # Learners' scores vary too much between deliveries to be tested, so with --period learners
        # are fitted only to report --metric.
        task = self.task if not options.period or (options.metric and not self.prediction) else None
        inputs = joint.inputs_among(columns.values(), self._predicted)
        alone = self._univariate_information(inputs, task) if task else {}
        unfilled = {c.name for c in self.dataset.summary.columns if c.kind == "empty"}
        return Baseline(
            kxray_version=__version__,
            estimator_version=ESTIMATOR_VERSION,
            settings=stored_settings(options),
            rows=int(frame[options.target].notna().sum()) if options.target else len(frame),
            repeated=round(self.monitored.repeated, 4),
            task=self.task,
            curve=joint.learning_curve(self.monitored, inputs, task, options) if task else (),
            target=profiles[options.target] if options.target else None,
            columns=tuple(
                p.model_copy(update={"information": alone.get(n)}) for n, p in columns.items()
            ),
            ignored=tuple(n for n in self.table.frame.columns if n not in {*profiles, *unfilled}),
            relations=() if options.period else find_relations(self.binned, options.seed),
            summary=None
            if options.period
            else table_summary(self.monitored.binned(profiles, None)),
            model=self._model(self.prediction, inputs) if self.prediction else None,
            reading=stored_schema(self.table),
        )

    @property
    def task(self) -> Task | None:
        return self.dataset.target.task if self.dataset.target else None

    @cached_property
    def monitored(self) -> MonitoredTable:
        as_read: dict[str, Kind] = dict.fromkeys(self._personal, "identifier")
        return monitored_table(self.table, self._kinds | as_read, self.options)

    @cached_property
    def profiles(self) -> dict[str, ColumnProfile]:
        frame, design, kinds = self.monitored.frame, self.monitored.design, self.dataset.kinds
        profiles = {
            name: describe(
                frame[name],
                kind,
                design,
                target=name == self.options.target,
                personal=name in self._personal,
                may_store=self.policy.may_store,
            )
            for name, kind in self._kinds.items()
            if name in frame and frame[name].notna().any()
        }
        # Lists are read as identifiers are, and reported as text.
        unread = (n for n, p in profiles.items() if p.kind == "identifier" and kinds[n] == "text")
        return profiles | {n: profiles[n].model_copy(update={"kind": "text"}) for n in unread}

    @cached_property
    def binned(self) -> BinnedTable:
        return self.monitored.binned(self.profiles, self.options.target)

    @cached_property
    def _personal(self) -> set[str]:
        valued = (name for name, kind in self._kinds.items() if kind in VALUED_KINDS)
        return set(filter(self.policy.is_personal, valued))

    @property
    def _predicted(self) -> tuple[str, ...]:
        return self.prediction.columns if self.prediction else ()

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        """The type to store for each monitored column, such as "numeric", by column name.

        Identifiers, constants and columns that only restate the period's date get the type
        "identifier" or "constant", for which no histogram is stored.
        """
        dataset, options = self.dataset, self.options
        inferred = dataset.kinds
        calendar = calendar_columns(self.table, options.period) if options.period else set()
        by_type: dict[str, Kind] = {"f": "numeric", "M": "datetime"}
        kinds: dict[str, Kind] = {}
        for name in input_names(list(inferred), options):
            if name in calendar:
                kinds[name] = "constant"  # as it is within a day
            elif name in dataset.inputs:
                of_labels: Kind = "text" if inferred[name] == "text" else "categorical"
                kinds[name] = by_type.get(dataset.inputs[name].dtype.kind, of_labels)
            elif inferred[name] in ("identifier", "text", "constant"):
                kinds[name] = "identifier" if inferred[name] == "text" else inferred[name]
        if model := self.prediction:
            kinds |= dict.fromkeys(
                model.columns, "categorical" if model.kind == "label" else "numeric"
            )
        if options.target:
            kinds[options.target] = "numeric" if self.task == "regression" else "categorical"
        return kinds

    def _refuse_personal_outcomes(self) -> None:
        policy, target = self.policy, self.dataset.target
        if not policy.may_store_expression(self.options.target_where):
            raise InputError(
                "A baseline stores --target-where, and this one has a value that may be personal. "
                "Put the target in a column of its own, or allow the value with --public COLS."
            )
        if target and not self.options.target_where:
            classes = target.labels if isinstance(target, Classes) else ()
            policy.refuse_personal(target.name, classes, "the target", "Leave out -t")
        for name in self._predicted:
            labels = self.prediction.labels if self.prediction and not target else ()
            policy.refuse_personal(name, labels, "a model's predictions", "Leave out the model")

    def _univariate_information(self, inputs: list[str], task: Task) -> dict[str, float]:
        """Each input's univariate mutual information with the target, in nats."""
        problem = joint.problem_of(self.monitored, inputs, task, joint.MOST_ROWS, self.options)
        return (
            {name: round(e.value, 4) for name, e in univariate_information(problem).items()}
            if problem
            else {}
        )

    def _model(self, prediction: Prediction, names: list[str]) -> MonitoredModel:
        """The stored description of the user's model: its scores and its calibration.

        The calibration is fitted on the predictions and on the inputs `names`.
        """
        keys = ("columns", "kind", "labels", "positive", "threshold")
        model = MonitoredModel(**{key: getattr(prediction, key) for key in keys})
        scored = ScoredRows.of(model, self.profiles, self.monitored, self.options)
        if not (labelled := scored.usable(labelled=True)):
            return model
        step = len(labelled.frame) // _MOST_CALIBRATION_ROWS + 1
        rows = labelled.take(np.arange(0, len(labelled.frame), step))
        outcomes, predicted = rows.truth.target.outcomes.astype(float), rows.calibration_inputs
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        classes = range(len(model.labels)) if model.positive is None else [model.positive]
        used = names if len(classes) <= _MOST_CLASSES_WITH_EFFECTS else []
        inputs, errors = BinnedInputs({n: self.profiles[n] for n in used}, rows.frame), None
        if model.kind == "number":
            splines = [fit_calibration(predicted[:, 0], outcomes, weights, inputs, of_class=False)]
            residuals = outcomes - calibrated(splines[0], predicted[:, 0], inputs)
            profiles = {name: self.profiles[name] for name in (*model.columns, *names)}
            errors = fit_residual_model(residuals, weights, BinnedInputs(profiles, rows.frame))
        else:
            splines = [
                fit_calibration(column, 1.0 * (outcomes == code), weights, inputs, of_class=True)
                for column, code in zip(predicted.T, classes, strict=True)
            ]
        metrics = {name: (e.value, e.low, e.high) for name, e in labelled.realised().items()}
        fitted = {"rows": len(outcomes), "calibration": tuple(splines), "errors": errors}
        return model.model_copy(update={**fitted, "metrics": metrics})
