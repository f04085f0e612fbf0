"""--embedding: a sentence encoder in ONNX form, from a folder or from Hugging Face."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError
from kxray.core.progress import announce
from kxray.data.text import LONGEST_TEXT
from kxray.models.text.model_files import EXAMPLE, ModelFiles, first_line, library
from kxray.models.text.model_settings import ModelSettings

_TOKENS_A_BATCH = 2048
_ENCODER_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")  # best first
_CLASSIFIER_OUTPUT = re.compile("logit|prob|score|label", re.IGNORECASE)
# A judgement: an output of an unknown name with fewer numbers for a text is taken for class scores.
_FEWEST_DIMENSIONS = 32


@dataclass(frozen=True)
class SentenceEncoder:
    model: str
    settings: ModelSettings
    tokenizer: Any
    session: Any

    @classmethod
    def load(cls, model: str, jobs: int | None) -> "SentenceEncoder":
        from joblib import cpu_count

        runtime, tokenizers = library("onnxruntime"), library("tokenizers")
        files, options = ModelFiles.of(model), runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = jobs or cpu_count(), 4
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer()))
            graph, settings = str(files.graph()), ModelSettings.read(files)
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(settings.most_tokens)
            session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            return cls(model, settings, tokenizer.compile(), session)
        except InputError:
            raise
        except Exception as error:  # the runtime's errors share no other base
            raise _unusable(model, first_line(error)) from None

    def vectors(self, labels: pd.Index, column: str) -> Floats:
        """[labels + 1, dimensions]: a unit vector for each label, then zeros for the blank."""
        tokens = [self._tokens(label[:LONGEST_TEXT]) for label in labels]
        lengths = np.array([len(ids) for ids in tokens])
        dimensions = self._unit_vectors(np.zeros((1, 1), np.int64)).shape[1]
        vectors, done = np.zeros((len(labels) + 1, dimensions), np.float32), 0
        # Texts of one length need no padding.
        for length in np.unique(lengths[lengths > 0]):
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, len(alike) * length // _TOKENS_A_BATCH + 1):
                announce(f"Embedding {column}", done, len(labels))
                vectors[batch] = self._unit_vectors(
                    np.array([tokens[at] for at in batch], np.int64)
                )
                done += len(batch)
        return vectors

    def _tokens(self, text: str) -> np.ndarray:
        text = self.settings.prefix + text
        encoded = self.tokenizer.encode(text.lower() if self.settings.lowers_case else text)
        return np.array(encoded.ids, np.int32)

    @cached_property
    def _unpooled_tokens(self) -> int:
        """The number of tokens at the start of each text that are left out of its pooled vector.

        It is the length of the prompt that precedes every text, or 0 if the model pools that too.
        """
        if self.settings.pools_prefix or not self.settings.prefix:
            return 0
        prefix, marks = self._tokens("").tolist(), list(self.tokenizer.encode("").ids)
        # The special token that ends every text is not part of the prefix.
        return len(prefix) - int(prefix[-1:] == marks[-1:])

    def _unit_vectors(self, ids: np.ndarray) -> Floats:
        states = self._states(ids)
        if states.ndim == 3:
            states = self.settings.pooled(states[:, min(self._unpooled_tokens, ids.shape[1] - 1) :])
        vectors = np.nan_to_num(states.astype(np.float32))
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))

    def _states(self, ids: np.ndarray) -> Floats:
        """The model's output: [texts, tokens, dimensions], or [texts, dimensions] if it pools."""
        given = {
            "input_ids": ids,
            "attention_mask": 0 * ids + 1,
            "token_type_ids": 0 * ids,
            "position_ids": 0 * ids + np.arange(ids.shape[1]),
        }
        wanted = {each.name for each in self.session.get_inputs()}
        outputs = [each.name for each in self.session.get_outputs()]
        output = next((name for name in _ENCODER_OUTPUTS if name in outputs), outputs[0])
        try:
            results = self.session.run([output], {n: given[n] for n in wanted & given.keys()})
        except Exception as error:
            raise _unusable(self.model, first_line(error)) from None
        states = np.asarray(results[0])
        is_short = states[0].size < _FEWEST_DIMENSIONS and output not in _ENCODER_OUTPUTS
        if _CLASSIFIER_OUTPUT.search(output) or not (
            states.ndim == 3 or (states.ndim == 2 and not is_short)
        ):
            raise InputError(
                f"--embedding: '{self.model}' is not a sentence encoder: its output '{output}' "
                "holds a classifier's scores instead of vectors. Export the model for the task "
                f"feature-extraction, or try {EXAMPLE}"
            )
        return states


def _unusable(model: str, cause: str) -> InputError:
    return InputError(
        f"--embedding: '{model}' does not run as a sentence encoder ({cause}). "
        f"Fetch it again, or try {EXAMPLE}"
    )
