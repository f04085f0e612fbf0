"""Finds the files of an --embedding model, in a folder or on Hugging Face."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from kxray.core import InputError
from kxray.core.installation import optional_library
from kxray.core.progress import announce

EXAMPLE = "--embedding Xenova/all-MiniLM-L6-v2"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# An ONNX tensor names the file of its weights in an entry with the key "location". Protocol Buffers
# writes that key and its value each as a tag, a length and the characters.
_EXTERNAL_FILE = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


@dataclass(frozen=True)
class ModelFiles:
    model: str  # as the user gave it
    folder: Path | None  # None for a model on Hugging Face

    @classmethod
    def of(cls, model: str) -> "ModelFiles":
        folder = Path(model).expanduser()
        if os.path.isdir(folder):  # noqa: PTH112 - Path's raises for a name that is too long
            return cls(model, folder)
        if not _HUB_NAME.fullmatch(model):
            raise InputError(
                f"--embedding: '{model}' is neither a folder nor a Hugging Face name of the form "
                f"OWNER/MODEL. Try {EXAMPLE}"
            )
        return cls(model, None)

    def tokenizer(self) -> Path:
        return self._required("tokenizer.json")[1]

    def graph(self) -> Path:
        """The path of the ONNX graph. Any files of weights that it names are fetched too."""
        name, path = self._required(*_GRAPHS)
        content = path.read_bytes()
        matches = _EXTERNAL_FILE.finditer(content)
        for location in sorted({content[m.end() : m.end() + ord(m[1])] for m in matches}):
            self._required(str(PurePosixPath(name).parent / location.decode(errors="replace")))
        return path

    def settings(self, name: str) -> dict[str, Any]:
        """The content of a JSON file, or {} if the model has no such file."""
        try:
            return dict(json.loads(self._path(name).read_bytes()))
        except FileNotFoundError:
            return {}

    def _required(self, *names: str) -> tuple[str, Path]:
        """The name and the path of the first of these files that the model has."""
        failures = []
        for name in names:
            try:
                return name, self._path(name)
            except FileNotFoundError as error:
                failures.append(error)
        if self.folder is None:
            raise self._not_fetched(names[0], failures[0])
        raise InputError(
            f"--embedding: the folder '{self.model}' has no {' or '.join(names)}. Fetch a model "
            "with: hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model.onnx "
            "--local-dir FOLDER"
        )

    def _path(self, name: str) -> Path:
        """The path of a file, downloaded if need be. Raises FileNotFoundError if there is none."""
        if self.folder is not None:
            if not (self.folder / name).is_file():
                raise FileNotFoundError(name)
            return self.folder / name
        hub = library("huggingface_hub")
        announce(f"Fetching {name}")
        try:
            return Path(hub.hf_hub_download(self.model, name))
        except hub.errors.EntryNotFoundError as error:
            raise FileNotFoundError(error.__cause__ or error) from None
        except Exception as error:  # from the hub, its HTTP client or the disk
            raise self._not_fetched(name, error) from None

    def _not_fetched(self, name: str, error: Exception) -> InputError:
        return InputError(
            f"--embedding: '{self.model}' is not a folder, and its {name} could not be downloaded "
            f"from Hugging Face ({first_line(error)}). Check the name and the connection with: hf "
            f"download {self.model} {name}"
        )


def library(name: str) -> Any:
    """One of the optional libraries, imported with its telemetry switched off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return optional_library(name, "embedding", "--embedding")


def first_line(error: Exception) -> str:
    return re.split(r"\n|\. ", str(error).strip())[0][:200].rstrip(".") or type(error).__name__
