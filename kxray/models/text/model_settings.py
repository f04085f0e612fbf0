"""How an --embedding model is meant to be run, as the files of sentence-transformers state it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.models.text.model_files import ModelFiles

MOST_TOKENS = 256

# Each turns the states [texts, tokens, dimensions] into vectors [texts, dimensions].
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, 1, 1 + np.arange(states.shape[1])),
    "lasttoken": lambda states: states[:, -1],
}
# The E5 models state their prefix only in their description, which gives "query: " for vectors that
# serve as features. Their "instruct" variants take no prefix.
_E5_NAME, _E5_PREFIX = re.compile(r"(?!.*instruct).*\be5[-_](small|base|large)", re.I), "query: "


@dataclass(frozen=True)
class ModelSettings:
    poolings: tuple[str, ...]  # the ways to make one vector of a text; their results are joined
    prefix: str  # put before each text
    pools_prefix: bool  # whether the prefix's tokens count in that vector
    most_tokens: int
    lowers_case: bool

    @classmethod
    def read(cls, files: ModelFiles) -> "ModelSettings":
        pooling = files.settings("1_Pooling/config.json")
        # Older files have a switch for each mode, such as pooling_mode_cls_token.
        modes = pooling.get("pooling_mode") or [
            key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on
        ]
        listed = [modes] if isinstance(modes, str) else modes
        names = tuple(re.sub("^pooling_mode_|_tokens?$", "", mode) for mode in listed) or ("mean",)
        for name in set(names) - _POOLINGS.keys():
            raise ValueError(f"its pooling '{name}' is unknown to kxray")
        reading = files.settings("sentence_bert_config.json")
        return cls(
            poolings=names,
            prefix=_prefix(files),
            pools_prefix=pooling.get("include_prompt", True),
            most_tokens=min(reading.get("max_seq_length") or MOST_TOKENS, MOST_TOKENS),
            lowers_case=reading.get("do_lower_case", False),
        )

    def pooled(self, states: Floats) -> Floats:
        return np.hstack([_POOLINGS[name](states) for name in self.poolings])


def _prefix(files: ModelFiles) -> str:
    """The prompt to put before every text that the model embeds, or "" if it needs none.

    It is the model's default prompt, or else its classification prompt. Failing those, it is the
    query prompt of a model that expects one, such as an E5 model.
    """
    settings = files.settings("config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
    for name in ((settings.get("default_prompt_name") or "").lower(), "classification"):
        if name in prompts:
            return str(prompts[name])
    if prompts.get("query") and (prompts.get("passage") or prompts.get("document")):
        return str(prompts["query"])  # the model was never trained on a text without a prefix
    names = (
        files.folder.resolve().name if files.folder else files.model,
        files.settings("config.json").get("_name_or_path", ""),
    )
    return _E5_PREFIX if any(map(_E5_NAME.match, names)) else ""
