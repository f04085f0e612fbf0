"""Finds the command lines in the help and the docs, and runs them as a shell would."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from kxray import commands
from kxray.cli import app
from tests.support.cli import ROOT, Finished, kxray

_BLOCK = re.compile(r"^```sh\n(kxray .*?)^```", re.MULTILINE | re.DOTALL)
_WRITES = re.compile(r" (-o|--output|--history|>) ")
_NEEDS_A_SHELL = re.compile(r"[$`;&]|\|(?! *kxray )| <|>>|2>|[*?]")
_SEARCHES = ("select", "explain", "suboptimality")  # these fit many models
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*["]""")


def scripts():
    """Lines that run in order in one folder, by where they stand. A repeat is run only once."""
    found = {name: list(commands.find(name).examples) for name in commands.NAMES}
    found["check"] = found.pop("baseline") + found["check"]
    found["kxray"] = [*app.EXAMPLES, *app.SCHEMA.examples]
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = "".join(_BLOCK.findall(page.read_text(encoding="utf-8")))
        lines = re.sub(r"\\\n\s*", "", text).splitlines()
        found[page.name] = [line for line in lines if line.strip() and not line.startswith("#")]
    seen = set()
    for place, lines in found.items():
        # A file that a line writes may be needed by the lines after it.
        found[place] = [line for line in lines if line not in seen or _WRITES.search(line)]
        if seen.issuperset(lines):
            found[place] = []
        seen.update(lines)
    return {place: lines for place, lines in found.items() if lines}


def expected_status(line):
    """Zero, unless the line ends in a comment such as `# exits 3`."""
    match = re.search(r"# exits (\d)", line)
    return int(match[1]) if match else 0


def run_line(line):
    if not line.startswith("kxray ") or _NEEDS_A_SHELL.search(_QUOTED.sub("", line)):
        return _run_in_bash(line)
    words = shlex.split(line, comments=True)
    words, destination = (words[:-2], words[-1]) if words[-2] == ">" else (words, None)
    done = Finished(0, "", "")
    while words and not done.status:
        end = words.index("|") if "|" in words else len(words)
        done, words = kxray(*_hurried(words[1:end]), stdin=done.stdout), words[end + 1 :]
    if destination:
        Path(destination).write_text(done.stdout, encoding="utf-8")
    return done


def _hurried(words):
    """At the lowest effort, unless the line states one or its status rests on the figures."""
    if (
        words[0] not in commands.NAMES
        or words[0] == "check"
        or {"--effort", "--require"} & {*words}
    ):
        return words
    takes_effort = any(option.name == "effort" for option in commands.find(words[0]).options)
    fewer_rows = ["--max-rows", "300"] if words[0] in _SEARCHES else []
    return [*words, "--effort", "quick", *fewer_rows] if takes_effort else words


def _run_in_bash(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        env=os.environ | {"PATH": path},
    )
    return Finished(done.returncode, done.stdout, done.stderr)
