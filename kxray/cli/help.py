"""Lays out `--help`: options in groups, then examples that can be pasted."""

from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption


def _write_examples(examples: str | None, formatter: Any) -> None:
    with formatter.section("Examples"):
        for example in (examples or "").splitlines():
            formatter.write(f"  {example}\n")


def _term(option: TyperOption) -> str:
    flags = ", ".join(sorted(option.opts, key=len))
    return f"{flags} {option.metavar}" if option.metavar else flags


class CommandHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for option in self.params:
            if isinstance(option, TyperOption):
                rows = panels.setdefault(option.rich_help_panel or "Options", [])
                rows.append((_term(option), option.help or ""))
        for title, rows in panels.items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=22)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(self.epilog, formatter)


class ProgramHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = [(name, command.short_help) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(summaries)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(self.epilog, formatter)
