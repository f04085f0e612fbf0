"""Each section of the command reference names just the options that --help lists."""

import re

import pytest

from kxray.commands import COMMAND_NAMES
from tests.support.cli import kxray
from tests.support.reference import PAGE

SECTIONS = dict(re.findall(r"^#+ (.*)\n((?:(?!#).*\n)*)", PAGE.read_text("utf-8"), re.MULTILINE))


def described(section):
    return set(re.findall(r"^- `(?:-\w, )?(--[\w-]+)", section, re.MULTILINE))


def flags(text):
    return set(re.findall(r"`(--[\w-]+)`", text))


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_a_section_names_the_options_of_its_command(name):
    closing = " ".join(SECTIONS[name].strip().split("\n\n")[-1].split())
    borrowed, shared = closing.split("Shared options: ")
    named = described(SECTIONS[name]) | flags(borrowed)
    for part in shared.split("; "):
        group = re.match(r"\[(.*?)\]", part)
        named |= described(SECTIONS[group[1]]) - flags(part) if group else flags(part)
    listed = re.findall(
        r"^  (?:-\w, )?(--[\w-]+)", kxray(name, "--help").stdout.partition(":\n")[2], re.MULTILINE
    )
    assert named == set(listed)
