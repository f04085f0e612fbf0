"""Typer's commands, with options in groups and examples that can be pasted in their help."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption

from kxray.core.safe_text import without_passwords


@contextmanager
def _hiding_passwords() -> Iterator[None]:
    """A context that removes passwords from usage errors, which may quote a database address."""
    try:
        yield
    except Exception as error:
        if hasattr(error, "message"):
            error.message = without_passwords(error.message)
        raise


def _write_examples(self: Any, ctx: Any, formatter: Any) -> None:
    with formatter.section("Examples"):
        for example in (self.epilog or "").splitlines():
            formatter.write(f"  {example}\n")


def _usage_of(option: TyperOption, ctx: Any) -> str:
    flags = ", ".join(sorted(option.opts, key=len))
    choices = "|".join(word.value for word in option.shell_complete(ctx, ""))
    return f"{flags} {choices or option.metavar or ''}".rstrip()


class Subcommand(TyperCommand):
    format_epilog = _write_examples

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [str(self.params[0].metavar), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for option in self.params:
            if isinstance(option, TyperOption):
                rows = panels.setdefault(option.rich_help_panel or "Options", [])
                rows.append((_usage_of(option, ctx), option.help or ""))
        for title, rows in panels.items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=22)


class Program(TyperGroup):
    format_epilog = _write_examples

    def invoke(self, ctx: Any) -> Any:
        with _hiding_passwords():
            return super().invoke(ctx)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = [(name, command.short_help) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(summaries)
