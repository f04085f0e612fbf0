"""--embedding: a sentence encoder in ONNX form, from a folder or from Hugging Face."""

import os
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError
from kxray.core.progress import announce
from kxray.data.text import LONGEST_TEXT

MOST_TOKENS = 256
_TOKENS_A_BATCH = 2048
_TOKENIZER, _MODELS = ("tokenizer.json",), ("onnx/model.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_EXAMPLE = "--embedding Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class SentenceEncoder:
    model: str
    tokenizer: Any
    session: Any

    @classmethod
    def load(cls, model: str, jobs: int | None) -> "SentenceEncoder":
        from joblib import cpu_count

        runtime, tokenizers = _library("onnxruntime"), _library("tokenizers")
        words, weights = (_model_file(model, names) for names in (_TOKENIZER, _MODELS))
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = jobs or cpu_count(), 4
        try:
            tokenizer = tokenizers.Tokenizer.from_file(words)
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MOST_TOKENS)
            session = runtime.InferenceSession(weights, settings, ["CPUExecutionProvider"])
            return cls(model, tokenizer.compile(), session)
        except Exception as error:  # the runtime's errors share no other base
            raise _unusable(model, error) from None

    def vectors(self, labels: pd.Index, column: str) -> Floats:
        """[labels + 1, dimensions]: a unit vector for each label, then zeros for the blank."""
        tokens = [
            np.array(self.tokenizer.encode(label[:LONGEST_TEXT]).ids, np.int32) for label in labels
        ]
        lengths = np.array([len(ids) for ids in tokens])
        dimensions = self._mean_pooled(np.zeros((1, 1), np.int64)).shape[1]
        vectors, done = np.zeros((len(labels) + 1, dimensions), np.float32), 0
        # Texts of one length need no padding.
        for length in np.unique(lengths[lengths > 0]):
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, len(alike) * length // _TOKENS_A_BATCH + 1):
                announce(f"Embedding {column}", done, len(labels))
                vectors[batch] = self._mean_pooled(np.array([tokens[at] for at in batch], np.int64))
                done += len(batch)
        return vectors

    def _mean_pooled(self, ids: np.ndarray) -> Floats:
        given = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        wanted = {each.name for each in self.session.get_inputs()}
        outputs = [each.name for each in self.session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        try:
            [states] = self.session.run([output], {n: given[n] for n in wanted & given.keys()})
        except Exception as error:
            raise _unusable(self.model, error) from None
        means = np.nan_to_num(states.reshape(len(ids), -1, states.shape[-1]).mean(axis=1))
        return np.asarray(means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-12))


def _library(name: str) -> Any:
    # These libraries send telemetry unless it is disabled before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"--embedding needs {name}. Install it with: pip install 'kxray[embedding]'"
        ) from None


def _model_file(model: str, names: tuple[str, ...]) -> str:
    """The path of the first of these files that the model has."""
    folder = Path(model).expanduser()
    if os.path.isdir(folder):  # noqa: PTH112 - Path's raises for a name that is too long
        for path in filter(Path.is_file, (folder / name for name in names)):
            return str(path)
        raise InputError(
            f"--embedding: the folder '{model}' has no {' or '.join(names)}. Fetch a model with: "
            "hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model.onnx --local-dir FOLDER"
        )
    if not _HUB_NAME.fullmatch(model):
        raise InputError(
            f"--embedding: '{model}' is no folder, and no Hugging Face name of the form "
            f"OWNER/MODEL. Try {_EXAMPLE}"
        )
    hub, failures = _library("huggingface_hub"), []
    for name in names:
        announce(f"Fetching {name}")
        try:
            return str(hub.hf_hub_download(model, name))
        except Exception as error:  # from the hub, its HTTP client or the disk
            failures.append(error)
    raise InputError(
        f"--embedding: '{model}' is no folder, and Hugging Face did not give its {names[0]} "
        f"({_first_line(failures[0])}). Check the name and the connection with: "
        f"hf download {model} {names[0]}"
    )


def _unusable(model: str, error: Exception) -> InputError:
    return InputError(
        f"--embedding: '{model}' does not run as a sentence encoder ({_first_line(error)}). "
        f"Fetch it again, or try {_EXAMPLE}"
    )


def _first_line(error: Exception) -> str:
    return re.split(r"\n|\. ", str(error).strip())[0][:200].rstrip(".") or type(error).__name__
