"""Free text: scores beside TF-IDF, backtests, false signal, gates, memory and --embedding."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import kxray
from benchmarks import AS_GIVEN, texts
from benchmarks.meter import KXRAY, measure, take_turns, timed
from benchmarks.tfidf import usual_score

MOST_ROWS = 6000


def achievable(entry, table, **options):
    return kxray.achievable(
        table, target="y", task=entry.task, text=entry.text, **AS_GIVEN | options
    )


def scores(entry, given):
    table = entry.load(MOST_ROWS)
    works = partial(achievable, entry, table), partial(usual_score, table, entry)
    runs = take_turns([partial(timed, work) for work in works], 2)
    (found, seconds), (usual, usual_seconds) = (min(own, key=lambda run: run[1]) for own in runs)
    ours = found.metrics[entry.metric]
    figures = {"tfidf": usual, "reached": ours.reached.value, "top": ours.ceiling.high}
    figures |= {"rows": len(table), "seconds": seconds, "times faster": usual_seconds / seconds}
    if given.embedding:
        found, longer = timed(partial(achievable, entry, table, embedding=given.embedding))
        figures |= {
            "embedded": found.metrics[entry.metric].reached.value,
            "times slower": longer / seconds,
        }
    yield figures


def backtest(entry, given):
    """From an eighth of the rows to all of them."""
    table = entry.load(16_000)
    if len(table) < 2000:
        return
    truth = achievable(entry, table).metrics[entry.metric].reached.value
    for seed in range(4):
        found = achievable(entry, table.sample(frac=1 / 8, random_state=seed), rows=len(table))
        now, then = found.metrics[entry.metric], found.forecast[0].metrics[entry.metric]
        yield {
            "gain": truth - now.reached.value,
            "forecast gain": then.value - now.reached.value,
            "error": abs(then.value - truth),
            "held": then.low <= truth <= then.high,
            "top beaten": truth > now.ceiling.high,
        }


def false_signal(entry, given):
    """The texts as they are, and then as templates with a target of their own, beside noise."""
    column = entry.text[-1]
    distinct = entry.load()[column].dropna().drop_duplicates().head(2000)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, noise = rng.normal(size=(2, len(distinct)))
        table = pd.DataFrame({column: distinct, "x": x, "y": x + noise})
        chosen = kxray.select(table, target="y", text=column)
        alone = kxray.achievable(table.drop(columns="x"), target="y", text=column)
        audit = kxray.bias(table.assign(z=noise > 0), prediction="y", by="z", text=column)
        copies = table.head(300).loc[lambda t: t.index.repeat(6)]
        orders = rng.integers(10**6, size=len(copies)).astype(str)
        copies[column] = copies[column] + " ref " + orders
        memory = kxray.achievable(copies.drop(columns="x"), target="y", text=column)
        yield {
            "selected": column in chosen.selected,
            "words shown": bool(chosen.words[column]),
            "proxy": any(proxy.column == column for proxy in audit.attributes["z"].proxies),
            "nats": alone.mutual_information.value,
            "R² of templates": memory.metrics["r2"].reached.value,
        }


def faults(night, column):
    cells = night[column]
    return {
        "healthy": cells,
        "scrambled": cells.sample(frac=1, random_state=0).to_numpy(),
        "cut": cells.str[: int(cells.str.len().quantile(0.4))],
        "footer": cells + " Sent from my phone, please excuse any typing errors." * 6,
        "blank": cells.where(np.arange(len(cells)) % 2 > 0),
    }


def verdicts(history, nights, column, **options):
    """For each night and fault, whether the text was named. It should not be when healthy."""
    with tempfile.TemporaryDirectory() as folder:
        kxray.baseline(history, target="y", output=(base := Path(folder, "b.json")), **options)
        for night in nights:
            found = {
                name: kxray.check(night.assign(**{column: cells}), baseline=base).findings[:3]
                for name, cells in faults(night, column).items()
            }
            yield {name: any(column in f.columns for f in own) for name, own in found.items()}


def gates(entry, given):
    """A random third of the rows as the night."""
    table = entry.load(MOST_ROWS)
    if len(table) >= 2000:
        cut, options = 2 * len(table) // 3, {"task": entry.task, "text": entry.text}
        yield from verdicts(table[:cut], [table[cut:]], entry.text[-1], **options)


def feeds():
    """A year of months after three years of history, or after six."""
    for name, table in texts.feeds().items():
        first, month = table.when.min().year, table.when.dt.to_period("M")
        runs = []
        for year in (first + 3, first + 6):
            history = table[table.when.dt.year < year]
            nights = (own for _, own in table[table.when.dt.year == year].groupby(month))
            runs += verdicts(history, nights, "text", period="when", every="month", text="text")
        print(f"{name}, {len(runs)} months: text named {pd.DataFrame(runs).sum().to_dict()}")


def memory():
    """Real words in a random order have more distinct pairs than real sentences do."""
    words = np.array(" ".join(texts.CALIBRATION[0].load().text).split(), object)
    rng = np.random.default_rng(0)
    cells = pd.Series(
        [" ".join(words[at])[:500] for at in rng.integers(len(words), size=(10**5, 110))]
    )
    table = pd.DataFrame({"text": cells, "y": cells.str.count("great") + rng.normal(size=10**5)})
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "texts.csv"), index=False)
        used = measure(*KXRAY, "achievable", path, "-t", "y")
    print(f"100,000 texts of 500 characters: {used.seconds:.0f} s, {used.megabytes:,.0f} MB")


def main():
    parts = {part.__name__: part for part in (scores, backtest, false_signal, gates)}
    every = [*parts, "feeds", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="use the tables tuned on")
    parser.add_argument("--embedding", metavar="MODEL", help="also score with this encoder")
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    given = parser.parse_args()
    entries = texts.CALIBRATION if given.calibration else texts.HELD_OUT
    for name in filter(parts.__contains__, given.only):
        runs = pd.DataFrame(
            {"table": e.name} | run for e in entries for run in parts[name](e, given)
        )
        means = runs.groupby("table", sort=False).mean()
        means.loc[f"all {len(runs)} runs"] = runs.drop(columns="table").mean()
        print(f"{name}\n{means.round(3).to_string()}\n", flush=True)
    for whole in (feeds, memory):
        if whole.__name__ in given.only:
            whole()


if __name__ == "__main__":
    main()
