"""--embedding, with stand-ins for its libraries. benchmarks/text.py runs a real model."""

import json
import os
import sys
from types import SimpleNamespace as Mock

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.models.encoders.text import TextEncoder
from kxray.models.text.embedding import SentenceEncoder
from tests.support import cli
from tests.support.tables import warned

RNG = np.random.default_rng(0)
# Words that occur once each, and whose meaning only the model knows.
WORDS = ["".join(RNG.choice(list("abcdefghij"), 12)) for _ in range(1200)]
MEANINGS = RNG.normal(size=(1200, 4)).astype(np.float32)
PLACES = {word: at for at, word in enumerate(WORDS)} | {"query:": 7, "topic:": 8}
TABLE = pd.DataFrame({
    "note": [" ".join(WORDS[at : at + 4]) for at in range(0, 1200, 4)],
    "y": MEANINGS[:, 0].reshape(-1, 4).mean(axis=1),
})  # fmt: skip


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A model's folder. Its libraries are mocks, and the hub has nothing."""

    def refuse(model, name):
        raise OSError("404 Client Error. More follows")

    compiled = Mock(encode=lambda text: Mock(ids=[PLACES[word] for word in text.split()]))
    session = Mock(
        get_inputs=lambda: [Mock(name="input_ids")],
        get_outputs=lambda: [Mock(name="states")],
        run=lambda outputs, given: [MEANINGS[given["input_ids"]]],
    )
    libraries = {
        "onnxruntime": Mock(SessionOptions=Mock, InferenceSession=lambda *how: session),
        "tokenizers": Mock(
            Tokenizer=Mock(from_file=lambda path: Mock(compile=lambda: compiled)), Truncation=int
        ),
        "huggingface_hub": Mock(hf_hub_download=refuse, errors=Mock(EntryNotFoundError=KeyError)),
    }
    for name, library in libraries.items():
        monkeypatch.setitem(sys.modules, name, library)
    monkeypatch.setattr(os, "environ", {})
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).touch()
    return tmp_path


def r2(**options):
    return (
        kxray.achievable(TABLE, target="y", effort="quick", **options).metrics["r2"].reached.value
    )


def test_a_model_adds_what_the_words_alone_cannot(folder):
    assert r2(embedding=folder) > 0.7 and r2() < 0.05
    assert os.environ["ORT_DISABLE_TELEMETRY"] == os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"


def test_a_batch_finds_the_folder_beside_its_config(folder):
    (folder / "jobs").mkdir()
    TABLE.to_csv(folder / "jobs" / "t.csv", index=False)
    (config := folder / "jobs" / "jobs.toml").write_text(
        '[[job]]\ncommand = "achievable"\nfiles = ["t.csv"]\ntarget = "y"\neffort = "quick"\n'
        'embedding = ".."\nrequire = ["metrics.r2.reached > 0.7"]\n'
    )
    assert cli.kxray("batch", config).status == 0


def test_vectors_are_the_tokens_mean_at_length_one(folder):
    labels = pd.Index([" ".join(WORDS[:3]), WORDS[5]])
    means = np.array([MEANINGS[:3].mean(axis=0), MEANINGS[5]])
    expected = np.vstack([means / np.linalg.norm(means, axis=1)[:, None], np.zeros(4)])
    found = SentenceEncoder.load(str(folder), 1).vectors(labels, "note")
    assert found == pytest.approx(expected, abs=1e-6)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))


def vector(model):
    """The vector of the text that consists of the first three words."""
    return SentenceEncoder.load(str(model), 1).vectors(pd.Index([" ".join(WORDS[:3])]), "note")[0]


def unit(values):
    return pytest.approx(values / np.linalg.norm(values), abs=1e-6)


POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
TOPIC = {"prompts": {"query": "query: ", "usual": "topic: "}, "default_prompt_name": "usual"}


@pytest.mark.parametrize("files, expected", [
    ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, MEANINGS[0]),
    ({POOLING: {"pooling_mode": "lasttoken"}}, MEANINGS[2]),
    ({POOLING: {"pooling_mode": "weightedmean"}}, [1, 2, 3] @ MEANINGS[:3]),
    ({POOLING: {"pooling_mode": ["cls", "max"]}}, np.r_[MEANINGS[0], MEANINGS[:3].max(axis=0)]),
    ({PROMPTS: TOPIC}, MEANINGS[[8, 0, 1, 2]].sum(axis=0)),
    ({PROMPTS: TOPIC, POOLING: {"include_prompt": False}}, MEANINGS[:3].sum(axis=0)),
    ({PROMPTS: {"prompts": {"query": "query: "}}}, MEANINGS[:3].sum(axis=0)),
    ({"config.json": {"_name_or_path": "intfloat/e5-base-v2"}}, MEANINGS[[7, 0, 1, 2]].sum(axis=0)),
])  # fmt: skip
def test_a_models_own_pooling_and_prefix_are_used(folder, files, expected):
    write(folder, files)
    assert vector(folder) == unit(expected)


def test_an_unknown_pooling_is_refused(folder):
    write(folder, {POOLING: {"pooling_mode": "attention"}})
    with pytest.raises(kxray.InputError, match="pooling 'attention' is unknown"):
        vector(folder)


def test_a_model_that_takes_positions_gets_them(folder):
    session = sys.modules["onnxruntime"].InferenceSession()
    session.get_inputs = lambda: [Mock(name="position_ids")]
    session.run = lambda outputs, given: [MEANINGS[100 + given["position_ids"]]]
    assert vector(folder) == unit(MEANINGS[100:103].sum(axis=0))


@pytest.mark.parametrize("name, shape", [("logits", (3, 9)), ("output_0", (2,)), ("output_0", ())])
def test_a_classifier_is_refused(folder, name, shape):
    session = sys.modules["onnxruntime"].InferenceSession()
    session.get_outputs = lambda: [Mock(name=name)]
    session.run = lambda outputs, given: [np.ones((1, *shape))]
    with pytest.raises(kxray.InputError, match="a classifier's scores"):
        vector(folder)


def test_the_weights_that_a_graph_names_are_downloaded_with_it(folder):
    entries = b"\n\x08location\x12\x06part.a\n\x06offset..\n\x08location\x12\x08part.b_1"
    (folder / "model.onnx").write_bytes(entries)
    on_hub, fetched = {"tokenizer.json", "onnx/model.onnx", "onnx/part.a", "onnx/part.b_1"}, set()

    def download(model, name):
        if name not in on_hub:
            raise KeyError(name)
        fetched.add(name)
        return folder / "model.onnx"

    sys.modules["huggingface_hub"].hf_hub_download = download
    assert vector("owner/model") == unit(MEANINGS[:3].sum(axis=0)) and fetched == on_hub


def test_new_texts_without_a_token_get_vectors_of_zeros(folder):
    encoder = TextEncoder.fit(TABLE.note.astype("category"))
    encoder = encoder.with_embedding(SentenceEncoder.load(str(folder), 1), "note")
    texts = encoder.transform(pd.Series([" "], dtype="category")).texts
    assert texts.vectors[texts.codes].tolist() == [[0, 0, 0, 0]]


@pytest.mark.parametrize("model, remedy", [
    ("owner/missing", r"404 Client Error\).*hf download owner/missing"),
    ("./nowhere", "nor a Hugging Face name"),
    ("{}/empty", "has no tokenizer.json.*hf download"),
])  # fmt: skip
def test_a_missing_model_is_refused_with_a_remedy(folder, model, remedy):
    (folder / "empty").mkdir()
    with pytest.raises(kxray.InputError, match=remedy):
        r2(embedding=model.format(folder))


def test_so_is_a_missing_extra_and_a_broken_model(folder, monkeypatch):
    monkeypatch.delattr(sys.modules["onnxruntime"], "InferenceSession")
    with pytest.raises(kxray.InputError, match="does not run as a sentence encoder"):
        r2(embedding=str(folder))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(kxray.InputError, match=r"pip install 'kxray\[embedding\]'"):
        r2(embedding=str(folder))


def test_without_text_no_model_is_fetched(folder):
    found = kxray.achievable(
        TABLE.assign(note=TABLE.y), target="y", embedding="a/b", effort="quick"
    )
    assert "--embedding was not used" in warned(found, "text")[0].message
