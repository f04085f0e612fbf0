"""Runs the command line in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from kxray.cli.main import run

ROOT = Path(__file__).resolve().parents[2]
CHURN = ROOT / "sample_data" / "churn.csv"
DIABETES = ROOT / "sample_data" / "diabetes.csv"


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def report(self):
        """Standard output as strict JSON."""

        def refuse(word):
            raise AssertionError(f"{word} is not JSON")

        return json.loads(self.stdout, parse_constant=refuse)


def kxray(*words, stdin="", encoding="utf-8", debug=True):
    """Run `kxray WORDS` with streams in `encoding`. With `debug`, a fault in kxray is raised."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2))
    with (
        patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8")),
        patch.dict("os.environ", KXRAY_DEBUG="1" if debug else "", COLUMNS="80"),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        status = run([str(word) for word in words])
    return Finished(status, *(stream.buffer.getvalue().decode(encoding) for stream in (out, err)))
