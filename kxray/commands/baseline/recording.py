"""From a healthy table to what is stored about its columns, their relations and its model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.commands.baseline.stored_options import stored_settings
from kxray.core import InputError, Kind, Options, Task
from kxray.core.version import ESTIMATOR_VERSION, __version__
from kxray.data.dataset import Dataset, RawTable
from kxray.data.outcomes import Prediction
from kxray.drift import joint
from kxray.drift.calibration import Inputs, calibrated, fit_errors, fit_line
from kxray.drift.expectation import Scored
from kxray.drift.feed.periods import calendar_columns
from kxray.drift.profiles import describe
from kxray.drift.record import Baseline, Profile, WatchedModel
from kxray.drift.relations import Binned, find_relations
from kxray.drift.snapshot import Snapshot, chosen, take_snapshot
from kxray.drift.stored_schema import stored_schema
from kxray.information.univariate import each_alone

_MOST_CALIBRATED = 100_000
_MOST_CLASSES = 10  # for the inputs to have effects on each


@dataclass(frozen=True)
class Recording:
    """`table` is read as `check` will read one, which keeps the rows whose target is blank."""

    table: RawTable
    dataset: Dataset
    prediction: Prediction | None
    options: Options

    def baseline(self) -> Baseline:
        """All of it but a feed's deliveries."""
        options, frame, profiles = self.options, self.snapshot.frame, self.profiles
        columns = {name: profile for name, profile in profiles.items() if name != options.target}
        if not columns:
            raise InputError("No column is left to watch. Check --features and --drop.")
        # A feed's days differ too much for the learners' figures to judge one.
        task = self.task if not options.period or (options.metric and not self.prediction) else None
        inputs = joint.inputs_among(columns.values(), self._predicted)
        alone = self._each_alone(inputs, task) if task else {}
        unfilled = {c.name for c in self.dataset.summary.columns if c.kind == "empty"}
        return Baseline(
            kxray_version=__version__,
            estimator_version=ESTIMATOR_VERSION,
            settings=stored_settings(options),
            rows=int(frame[options.target].notna().sum()) if options.target else len(frame),
            repeated=round(self.snapshot.repeated, 4),
            task=self.task,
            curve=joint.learning_curve(self.snapshot, inputs, task, options) if task else (),
            target=profiles[options.target] if options.target else None,
            columns=tuple(
                p.model_copy(update={"information": alone.get(n)}) for n, p in columns.items()
            ),
            ignored=tuple(n for n in self.table.frame.columns if n not in {*profiles, *unfilled}),
            relations=() if options.period else find_relations(self.binned, options.seed),
            model=self._model(self.prediction, inputs) if self.prediction else None,
            reading=stored_schema(self.table),
        )

    @property
    def task(self) -> Task | None:
        return self.dataset.target.task if self.dataset.target else None

    @cached_property
    def snapshot(self) -> Snapshot:
        return take_snapshot(self.table, self._kinds, self.options)

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        frame, design, kinds = self.snapshot.frame, self.snapshot.design, self.dataset.kinds
        profiles = {
            name: describe(frame[name], kind, design, target=name == self.options.target)
            for name, kind in self._kinds.items()
            if name in frame and frame[name].notna().any()
        }
        # Lists are read as identifiers are, and reported as text.
        unread = (n for n, p in profiles.items() if not p.has_bins and kinds[n] == "text")
        return profiles | {n: profiles[n].model_copy(update={"kind": "text"}) for n in unread}

    @cached_property
    def binned(self) -> Binned:
        return Binned(self.profiles, self.options.target, self.snapshot.frame, self.snapshot.design)

    @property
    def _predicted(self) -> tuple[str, ...]:
        return self.prediction.columns if self.prediction else ()

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        """Identifiers, lists, constants and a feed's calendar are watched only for going blank."""
        dataset, options = self.dataset, self.options
        found = dataset.kinds
        calendar = calendar_columns(self.table, options.period) if options.period else set()
        by_type: dict[str, Kind] = {"f": "numeric", "M": "datetime"}
        kinds: dict[str, Kind] = {}
        for name in chosen(list(found), options):
            if name in calendar:
                kinds[name] = "constant"  # as it is within a day
            elif name in dataset.inputs:
                of_labels: Kind = "text" if found[name] == "text" else "categorical"
                kinds[name] = by_type.get(dataset.inputs[name].dtype.kind, of_labels)
            elif found[name] in ("identifier", "text", "constant"):
                kinds[name] = "identifier" if found[name] == "text" else found[name]
        if model := self.prediction:
            kinds |= dict.fromkeys(
                model.columns, "categorical" if model.kind == "label" else "numeric"
            )
        if options.target:
            kinds[options.target] = "numeric" if self.task == "regression" else "categorical"
        return kinds

    def _each_alone(self, inputs: list[str], task: Task) -> dict[str, float]:
        problem = joint.problem_of(self.snapshot, inputs, task, joint.MOST_ROWS, self.options)
        return (
            {name: round(e.value, 4) for name, e in each_alone(problem).items()} if problem else {}
        )

    def _model(self, prediction: Prediction, names: list[str]) -> WatchedModel:
        keys = ("columns", "kind", "labels", "positive", "threshold")
        model = WatchedModel(**{key: getattr(prediction, key) for key in keys})
        scored = Scored.of(model, self.profiles, self.snapshot, self.options)
        if not (whole := scored.usable(labelled=True)):
            return model
        rows = whole.take(np.arange(0, len(whole.frame), len(whole.frame) // _MOST_CALIBRATED + 1))
        outcomes, said, errors = rows.truth.target.outcomes.astype(float), rows.evidence, None
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        inputs = Inputs({name: self.profiles[name] for name in names}, rows.frame)
        if model.kind == "number":
            lines = [fit_line(said[:, 0], outcomes, weights, inputs, of_class=False)]
            with_model = Inputs({n: self.profiles[n] for n in (*model.columns, *names)}, rows.frame)
            errors = fit_errors(
                outcomes - calibrated(lines[0], said[:, 0], inputs), weights, with_model
            )
        else:
            classes = range(len(model.labels)) if model.positive is None else [model.positive]
            inputs = inputs if len(classes) <= _MOST_CLASSES else replace(inputs, profiles={})
            lines = [
                fit_line(own, 1.0 * (outcomes == code), weights, inputs, of_class=True)
                for own, code in zip(said.T, classes, strict=True)
            ]
        metrics = {name: (e.value, e.low, e.high) for name, e in whole.realised().items()}
        fitted = {"rows": len(outcomes), "calibration": tuple(lines), "errors": errors}
        return model.model_copy(update={**fitted, "metrics": metrics})
