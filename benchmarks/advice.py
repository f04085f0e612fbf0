"""Does the advice of `suboptimality` gain anything when it is followed, on real tables?

Models learn from some rows, kxray advises on others, and the gain is measured on rows that neither
has seen. Gains are shares of the loss that the model had left.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import kxray
from benchmarks import AS_GIVEN
from benchmarks.follower import Task
from benchmarks.public import CALIBRATION, HELD_OUT
from kxray.core import Options
from kxray.data.dataset import load_raw_table

MOST_TRAINING, MOST_TEST, MOST_FRESH = 8000, 3000, 20_000
NUMBER_METRICS, CLASS_METRICS = ("r2", "mae", "pinball@0.9"), ("log_loss", "f1", "lift@0.1")
WORTH_HAVING = 0.03


def prepared(public):
    """The table, and whether it has classes. They become the second commonest against the rest."""
    table = public.load().sample(frac=1, random_state=0).reset_index(drop=True)
    table = table.head(MOST_TRAINING + MOST_TEST + MOST_FRESH)
    classifies = table.y.dtype.kind not in "if" or table.y.nunique() == 2
    if classifies:
        table["y"] = 1 * (table.y == table.y.value_counts().index[1])
    return table, classifies


def trial(public, turn):
    """Tables take the metrics in turn."""
    warnings.simplefilter("ignore")
    table, classifies = prepared(public)
    metric = (CLASS_METRICS if classifies else NUMBER_METRICS)[turn % 3]
    sizes = min(len(table) // 2, MOST_TRAINING), min(len(table) // 5, MOST_TEST)
    train, test, fresh = np.split(np.arange(len(table)), np.cumsum(sizes))
    task, lines = Task.of(table, metric), []
    tuned = task.tuned(train)
    models = {"linear": task.linear(train), "default": task.default_trees(train), "tuned": tuned}
    for (model, said), taught in ((pair, t) for pair in models.items() for t in (False, True)):
        found = kxray.suboptimality(
            table.assign(f=said).iloc[test],
            **{"target": "y", "prediction": "f", "metric": metric, "jobs": 1} | AS_GIVEN,
            prediction_kind="probability" if task.classifies else "number",
            train=table.iloc[train] if taught else None,
        )
        case = {"table": public.name, "metric": metric, "model": model, "--train": taught}
        gains = followed(found, table, task, (said, tuned), (test, fresh))
        lines += [case | {"advice": step, "gain": gain} for step, gain in gains]
    return lines


def followed(found, table, task, predictions, rows):
    """Each step and its gain. For a step that asks for no change, what tuning gains even so."""
    (said, tuned), (test, fresh) = predictions, rows
    score, own = found.metrics[task.metric], task.loss(fresh, said[fresh])
    start, threshold = own, 0.5
    if task.metric == "f1":
        threshold = task.best_threshold(test, tuned)
    if "recalibrate" in found.next_steps:
        if score.threshold is None:
            start = task.loss(fresh, task.recalibrated(test, said)[fresh])
        else:
            start = task.loss(fresh, said[fresh], score.threshold)
        yield "recalibrate", 1 - start / own
    if "use_columns" in found.next_steps and not score.retraining_gain.low:
        tuned = (tuned + said) / 2  # the simplest second model
    for step in set(found.next_steps) - {"recalibrate"}:
        if not np.array_equal(said, tuned) or step != "use_columns":
            yield step, (start - task.loss(fresh, tuned[fresh], threshold)) / own
    for segment in () if np.array_equal(said, tuned) else found.segments:
        inside = table.index.isin(load_raw_table(table, Options(where=segment.rule)).frame.index)
        mended = np.where(inside, tuned + 0.5 - threshold, said)
        yield "a segment", 1 - task.loss(fresh, mended[fresh]) / own


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="the tables to tune on")
    tables = CALIBRATION if parser.parse_args().calibration else HELD_OUT
    with ProcessPoolExecutor() as pool:
        lines = pd.DataFrame(x for own in pool.map(trial, tables, range(len(tables))) for x in own)
    print(lines.to_string(float_format="{:.1%}".format))
    summary = lines.groupby(["advice", "--train"]).gain.agg(
        given="size",
        gained=lambda gains: (gains > 0).sum(),
        **{f"over {WORTH_HAVING:.0%}": lambda gains: (gains > WORTH_HAVING).sum()},
        median="median",
    )
    print(summary.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
