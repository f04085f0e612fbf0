"""Writes docs/commands.md from the commands' declarations. Run it with `make docs`."""

import re
import textwrap
from dataclasses import fields

from kxray.cli.app import ABOUT, SCHEMA
from kxray.commands import COMMAND_NAMES, command_named
from kxray.commands.output import OutputOptions, reporting_options
from kxray.commands.shared import METRIC
from kxray.core import Options
from kxray.core.declarations import OWN_PANEL
from tests.support.cli import ROOT

PAGE = ROOT / "docs" / "commands.md"
COMMANDS = [command_named(name) for name in COMMAND_NAMES]

_INTRODUCTION = """# Commands

This page lists the commands and their options. Options that many commands take are described once,
under [Shared options](#shared-options). `kxray COMMAND --help` shows all of one command's options,
and `make docs` writes this page from the same text. The examples run from a clone's top folder."""
# In the help's plain text, these are what Markdown should set as code.
_CODE = re.compile(r"""(?<![\w-])(?:'[^']+'|"[^"]+"|--?[a-z][a-z-]*|\[+[a-z]+\]+)(?!\w)""")


def reference():
    parts = [_INTRODUCTION, " · ".join(f"[{c.name}](#{c.name})" for c in (*COMMANDS, SCHEMA))]
    parts += map(_prose, ABOUT.split("\n\n")[1:])
    for command in COMMANDS:
        parts += [*_opening(command), *_own_options(command), *_other_options(command)]
    parts += [*_opening(SCHEMA), "`-o FILE` writes it to a file.", "## Shared options"]
    for title, options in shared_groups().items():
        parts += [f"### {title}", "\n".join(map(_entry, options))]
    return "\n\n".join(parts) + "\n"


def shared_groups():
    """The declarations of the shared options, by their heading in the help."""
    groups = {}
    for owner in (Options, OutputOptions):
        for field in (field for field in fields(owner) if field.metadata):
            option = owner.declared(field.name)
            groups.setdefault(option.panel, []).append(option)
    del groups[OWN_PANEL]
    return groups


def _taken(command):
    return (*command.options, *reporting_options(command))


def _home(option):
    """The command whose section describes this option, or None if it is a shared one.

    Of several commands with the same help for it, that is the first that did not inherit it.
    """

    def is_among(options):
        return any((other.name, other.help) == (option.name, option.help) for other in options)

    if any(map(is_among, shared_groups().values())):
        return None
    takers = (command for command in COMMANDS if is_among(command.options))
    return min(takers, key=lambda command: len(command.options_type.__mro__))


def _opening(command):
    examples = "\n".join(["```console", *(f"$ {line}" for line in command.examples), "```"])
    return f"## {command.name}", _prose(f"**{command.summary}** {command.details}"), examples


def _own_options(command):
    if own := [option for option in _taken(command) if _home(option) is command]:
        yield "\n".join(map(_entry, own))


def _other_options(command):
    """The required options, and the names of those that are described elsewhere."""
    sentences = []
    if required := [option for option in command.options if option.required]:
        alternative = " or `--target-where`" * (required[-1].name == "target")
        sentences.append(f"It requires {_flags(required)}{alternative}.")
    for other in (other for other in COMMANDS if other is not command):
        if borrowed := [option for option in command.options if _home(option) is other]:
            sentences.append(f"It takes {_flags(borrowed)} as [{other.name}](#{other.name}) does.")
    yield _wrapped(" ".join([*sentences, f"Shared options: {'; '.join(_shared_names(command))}."]))


def _shared_names(command):
    """Links to the groups that the command takes all or most of, then its other shared flags."""
    taken = {option.name: option for option in _taken(command)}
    single = []
    for title, options in shared_groups().items():
        present = [option for option in options if option.name in taken]
        absent = [option for option in options if option.name not in taken]
        if len(present) > len(absent):
            link = f"[{title}](#{title.lower().replace(' ', '-')})"
            yield f"{link} except {_flags(absent)}" if absent else link
        else:
            single += [option for option in present if _home(taken[option.name]) is None]
    if single:
        yield _flags(single)


def _flags(options):
    *others, last = (f"`{option.flag}`" for option in options)
    return f"{', '.join(others)} and {last}" if others else last


def _entry(option):
    flags = ", ".join(filter(None, (option.short, option.flag)))
    usage = f"{flags} {'|'.join(option.choices) or option.metavar or ''}".strip()
    text = option.help.replace(f"{METRIC.help} ", "See [Metrics](#metrics). ")
    return _wrapped(f"- `{usage}`: {_marked(text)}", indent="  ")


def _prose(text):
    return _wrapped(_marked(text))


def _marked(text):
    def as_code(match):
        needs_quotes = re.search("[*<>]", match[0])  # in a shell
        return "`{}`".format(match[0] if needs_quotes else match[0].strip("'"))

    return _CODE.sub(as_code, text)


def _wrapped(text, indent=""):
    return textwrap.fill(
        text, 120, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
