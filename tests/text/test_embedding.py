"""--embedding, with stand-ins for its libraries. benchmarks/text.py runs a real model."""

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
PLACES = {word: at for at, word in enumerate(WORDS)}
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
        "huggingface_hub": Mock(hf_hub_download=refuse),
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


def test_new_texts_without_a_token_get_vectors_of_zeros(folder):
    encoder = TextEncoder.fit(TABLE.note.astype("category"))
    encoder = encoder.with_embedding(SentenceEncoder.load(str(folder), 1), "note")
    texts = encoder.transform(pd.Series([" "], dtype="category")).texts
    assert texts.vectors[texts.codes].tolist() == [[0, 0, 0, 0]]


@pytest.mark.parametrize("model, remedy", [
    ("owner/missing", r"404 Client Error\).*hf download owner/missing"),
    ("./nowhere", "no Hugging Face name"),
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
