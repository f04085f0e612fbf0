"""`report` beside its single commands, one after another."""

from functools import partial

from benchmarks.meter import KXRAY, measure, take_turns

CHURN = "sample_data/churn.csv", "-t", "churn", "--drop"
SALES = (
    *("sample_data/sales.csv", "-t", "units", "--time", "date", "--series", "store"),
    *("--horizon", 7, "--known", "promotion"),
)
INPUTS, MODEL = (*CHURN, "model_*"), (*CHURN, "model_trees", "-p", "model_linear")
CASES = {
    "a table": (INPUTS, {"achievable": INPUTS, "select": INPUTS}),
    "with a model and its bias": (
        (*MODEL, "--by", "gender"),
        {"achievable": INPUTS, "select": INPUTS, "suboptimality": MODEL}
        | {"bias": (*MODEL, "--by", "gender")},
    ),
    "a forecast": (
        (*SALES, "-p", "plan"),
        dict.fromkeys(("achievable", "select"), (*SALES, "--drop", "plan"))
        | {"suboptimality": (*SALES, "-p", "plan")},
    ),
}


def seconds(commands):
    return sum(measure(*KXRAY, name, *words, "--quiet").seconds for name, words in commands.items())


if __name__ == "__main__":
    for case, (words, singles) in CASES.items():
        works = partial(seconds, {"report": words}), partial(seconds, singles)
        whole, apart = map(min, take_turns(works, 3))
        print(f"{case}: {whole:.1f} s, {whole / apart:.2f} of the single commands' time")
