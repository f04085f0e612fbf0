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
_WRITES = re.compile(r" (?:-o|--output|--history|>) (\w\S*)")
_NEEDS_A_SHELL = re.compile(r"[$`;&]|\|(?! *kxray )| <|>>|2>|[*?]")
_FITTING = ("report", "achievable", "crossval", "suboptimality", "select", "explain")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*["]""")


def examples():
    """The lines, by where they stand."""
    found = {name: list(commands.command_named(name).examples) for name in commands.COMMAND_NAMES}
    found["check"] = found.pop("baseline") + found["check"]
    found["kxray"] = [*app.EXAMPLES, *app.SCHEMA.examples]
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        text = "".join(_BLOCK.findall(page.read_text(encoding="utf-8")))
        lines = re.sub(r"\\\n\s*", "", text).splitlines()
        found[page.name] = [line for line in lines if line.strip() and not line.startswith("#")]
    return found


def scripts():
    """Lines that run in order in one folder. None runs twice, even with its options reordered.

    A line that names a file which an earlier one wrote joins that one's script.
    """
    found, seen, homes = {}, set(), {}
    for place, lines in examples().items():
        for line in lines:
            words = shlex.split(line, comments=True)
            home = next((homes[word] for word in words if word in homes), place)
            homes |= dict.fromkeys(written(line), home)
            if (key := (expected_status(line), *sorted(_hurried(words[1:])))) not in seen:
                seen.add(key)
                found.setdefault(home, []).append(line)
    return found


def written(line):
    return _WRITES.findall(_QUOTED.sub("", line))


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
    """With the least work that the line leaves open, unless its status rests on the figures."""
    if (
        not words
        or words[0] not in commands.COMMAND_NAMES
        or words[0] == "check"
        or "--require" in words
    ):
        return words
    least = {"--effort": "quick"}
    if words[0] in _FITTING and "--period" not in words:
        least |= {"--max-rows": "300", "--max-columns": "2"}
    unstated = {option.flag for option in commands.command_named(words[0]).options} - {*words}
    return [*words, *(word for pair in least.items() if pair[0] in unstated for word in pair)]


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
