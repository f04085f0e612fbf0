import numpy as np
import pandas as pd
import pytest

from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.data.dataset import load_dataset
from kxray.data.predictions import loading


def load_predictions(table, options, several=False):
    requests, options = loading.prediction_requests(options), loading.with_implied_task(options)
    return loading.extract_predictions(load_dataset(table, options, requests), options, several)


YES_NO = ["yes", "no", "no", "yes"]
ANIMALS = ["cat", "dog", "eel", "cat"]


def read(y, p, **options):
    frame = pd.DataFrame({"p": p} if y is None else {"y": y, "p": p})
    target = None if y is None else "y"
    return load_predictions(frame, Options(target=target, prediction=("p",), **options))[1][0]


def read_table(columns, glob="p_*", **options):
    target = "y" if "y" in columns else None
    options = Options(target=target, proba=(glob,), **options)
    return load_predictions(pd.DataFrame(columns), options)[1][0]


def said(model):
    return None if model.decisions is None else [model.labels[code] for code in model.decisions]


@pytest.mark.parametrize(
    ("y", "p", "options", "kind", "decisions"),
    [
        (YES_NO, ["YES", "No", "YES", "No"], {}, "label", ["yes", "no", "yes", "no"]),
        (YES_NO, [1, 0, 1, 0], {}, "label", ["yes", "no", "yes", "no"]),
        ([1, 0, 0, 1], [True, False, True, True], {}, "label", ["1", "0", "1", "1"]),
        ([1, -1, -1, 1], [1, 0, 1, 0], {}, "label", ["1", "-1", "1", "-1"]),
        (YES_NO, [0.5, 0.2, 0.7, 0.4], {}, "probability", ["yes", "no", "yes", "no"]),
        (YES_NO, [0.9, 0.2, 0.7, 0.4], {"positive": "no"}, "probability", ["no", "yes"] * 2),
        (
            YES_NO,
            [0.5, 0.2, 0.7, 0.4],
            {"threshold": 0.4},
            "probability",
            ["yes", "no", *["yes"] * 2],
        ),
        (YES_NO, [3, -2, 7, 1], {}, "score", None),
        (YES_NO, [3, -2, 7, 1], {"threshold": 3}, "score", ["yes", "no", "yes", "no"]),
        ([0, 1, 2, 2], [0, 2, 2, 1], {}, "label", ["0", "2", "2", "1"]),
        ([1, 2, 3, 3], [1.2, 2.5, 2, 3], {}, "number", None),
        (None, ANIMALS, {}, "label", ANIMALS),
        (None, [0, 1, 2, 1], {}, "label", ["0", "1", "2", "1"]),
        (None, [0.1, 0.9, 0.5, 0.2], {}, "probability", ["0", "1", "1", "0"]),
        (None, [10.5, 3, 8, 1], {}, "number", None),
        (None, [10.5, 3, 8, 1], {"threshold": 8}, "score", ["1", "0", "1", "0"]),
    ],
)
def test_kind_and_decisions(y, p, options, kind, decisions):
    model = read(y, p, **options)
    assert (model.kind, said(model)) == (kind, decisions)


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        (YES_NO, ["yes", "no", "maybe", "no"], {}, "'p' has 'maybe' in data row 3"),
        (YES_NO, [0.1, 1.2, 0.3, 0.4], {"prediction_kind": "probability"}, "1.2 in data row 2"),
        (YES_NO, [0.1, 0.2, 0.3, np.inf], {}, "inf in data row 4"),
        (YES_NO, [0.1, 0.2, 0.3, 0.4], {"prediction_kind": "label"}, "0.1 in data row 1"),
        (YES_NO, [0.1, 0.2, 0.3, 0.4], {"threshold": 50}, "outside 0 to 1"),
        (YES_NO, YES_NO, {"threshold": 0.5}, "--threshold turns scores"),
        (["cat", "dog"] * 2, [0.1, 0.2, 0.3, 0.4], {}, "--positive"),
        (ANIMALS, [0.1, 0.2, 0.3, 0.4], {}, "--proba"),
        (ANIMALS, ["cat", "fox", "eel", "cat"], {}, "--prediction-kind label"),
        ([1.5, 2.5, 3.5, 4.5], ANIMALS, {}, "'cat' in data row 1"),
        (YES_NO, [0.9, None, None, 0.8], {}, "has a prediction is 'yes'"),
        ([1, 1, 1, 1], [0.1, 0.2, 0.3, 0.4], {}, "where the truth varies"),
        ([1, 1, 1, 1], [1, 0, 1, 1], {}, "where the truth varies"),
        ([1.5, 2.5, 3.5, 4.5], [1, 2, 1e200, 4], {}, r"1e\+200 in data row 3"),
    ],
)
def test_refusals_name_the_cause(y, p, options, message):
    with pytest.raises(InputError, match=message):
        read(y, p, **options)


def test_a_class_that_the_rows_lack_can_be_vouched_for():
    model = read(ANIMALS, ["cat", "fox", "eel", "cat"], prediction_kind="label")
    assert model.labels == ("cat", "dog", "eel", "fox")


def test_a_few_values_outside_the_unit_interval_are_pointed_out():
    p = [0.5, 1.3, *np.linspace(0, 1, 38)]
    with pytest.raises(InputError, match=r"1\.3 in data row 2.*--prediction-kind score"):
        read(YES_NO * 10, p)
    assert read(YES_NO * 10, p, prediction_kind="score").kind == "score"


def test_class_codes_are_announced_once_and_can_be_overruled():
    frame = pd.DataFrame({"y": [1, 2, 3, 3], "p": [1, 3, 3, 2]})
    (notice,) = load_predictions(frame, Options(target="y", prediction=("p",)))[0].warnings
    assert "read as classes" in notice.message
    assert read(frame.y, frame.p, task="regression").kind == "number"


def test_probability_columns_follow_the_labels_and_not_the_file():
    columns = {"p_11": [0.7, 0.1, 0.2], "p_2": [0.2, 0.1, 0.7], "p_1": [0.1, 0.8, 0.1]}
    model = read_table({"y": [11, 1, 2], **columns}, "m=p_*")
    assert (model.name, model.columns) == ("m", ("p_1", "p_11", "p_2"))
    assert said(model) == ["11", "1", "2"]


def test_probabilities_may_cover_a_class_that_the_rows_lack():
    columns = {"p_Big_Cat": [0.7, 0.1], "p_ant": [0.2, 0.1], "p_dog": [0.1, 0.8]}
    assert read_table({"y": ["big cat", "dog"], **columns}).labels == ("big cat", "dog", "ant")


def test_without_a_target_the_suffixes_are_the_classes():
    assert said(read_table({"p_cow": [0.7, 0.1], "p_cat": [0.3, 0.9]})) == ["cow", "cat"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"p_no": [0.5, 0.5], "p_yes": [0.5, 0.3]}, "sum to 0.8 in data row 2"),
        ({"p_no": [0.5, -0.5], "p_yes": [0.5, 1.5]}, "'p_no' has -0.5 in data row 2"),
        ({"p_no": [0.5, 0.4], "p_si": [0.5, 0.6]}, "for 'yes'"),
        ({"p_yes": [0.5, 0.6]}, "with -p"),
    ],
)
def test_probability_refusals(columns, message):
    with pytest.raises(InputError, match=message):
        read_table({"y": ["yes", "no"], **columns})


def test_blank_predictions_narrow_everything_alike():
    frame = pd.DataFrame(
        {
            "y": ["a", "b", "c", "b", "c", "c"],
            "p": [None, "b", "c", "c", "b", "c"],
            "q": ["a", "b", "c", "b", "b", None],
            "x": [1.5, 2.5, 2.5, 4.0, 1.5, 6.0],
            "g": list("uvwvwx"),
            "w": [1, 2, 3, 4, 5, 6],
        }
    )
    options = Options(target="y", prediction=("p", "q"), group="g", weight="w")
    dataset, (p, _) = load_predictions(frame, options, several=True)
    assert (dataset.summary.rows, dataset.summary.rows_used) == (6, 4)
    assert dataset.target.labels == ("b", "c")
    assert dataset.target.codes.tolist() == dataset.groups.tolist() == [0, 1, 0, 1]
    assert dataset.weights.tolist() == [2, 3, 4, 5]
    assert dataset.inputs.index.tolist() == [1, 2, 3, 4]
    assert said(p) == ["b", "c", "c", "b"]
    assert "2 of 6 rows" in dataset.warnings[-1].message


@pytest.mark.parametrize("p", [[0.2, 0.9, 0.7, 0.1], [-3.0, 2.5, 4.0, 0.5], [0, 1, 1, 0]])
def test_one_is_not_the_positive_class_beside_two(p):
    with pytest.raises(InputError, match="Add --positive"):
        read([1, 2, 2, 1], p)
    model = read([1, 2, 2, 1], p, positive="2")
    assert model.labels[model.positive] == "2"


def test_a_score_that_is_clearly_for_class_one_is_read_so_with_a_warning():
    table = pd.DataFrame({"y": [1, 2] * 50, "p": np.tile([0.8, 0.1, 0.6, 0.3], 25)})
    dataset, (model,) = load_predictions(table, Options(target="y", prediction=("p",)))
    assert model.labels[model.positive] == "1" and "--positive" in dataset.warnings[-1].message
    with pytest.raises(InputError, match="Add --positive"):
        load_predictions(table.assign(p=1 - table.p), Options(target="y", prediction=("p",)))


def rounded(classes, scale, digits):
    chances = np.random.default_rng(0).dirichlet(np.full(classes, 0.3), 200)
    columns = {f"p_c{k:03}": (scale * own).round(digits) for k, own in enumerate(chances.T)}
    return columns, chances


@pytest.mark.parametrize("shape", [(14, 1, 2), (120, 1, 2), (120, 1, 3), (4, 1, 1), (30, 100, 0)])
def test_rounded_probabilities_are_read(shape):
    columns, chances = rounded(*shape)
    model, step = read_table(columns), 10.0 ** -shape[2] / shape[1]
    assert model.rounding == pytest.approx(step)
    assert model.per_class == pytest.approx(chances, abs=step / 2)


def test_rounding_does_not_excuse_a_missing_class():
    columns = rounded(14, 1, 2)[0]
    del columns["p_c003"]
    with pytest.raises(InputError, match="not to 1"):
        read_table(columns)
