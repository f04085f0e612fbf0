"""Typer's commands, with options in groups and examples that can be pasted in their help."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption


def _write_examples(examples: str | None, formatter: Any) -> None:
    with formatter.section("Examples"):
        for example in (examples or "").splitlines():
            formatter.write(f"  {example}\n")


def _term(option: TyperOption) -> str:
    flags = ", ".join(sorted(option.opts, key=len))
    return f"{flags} {option.metavar}" if option.metavar else flags


def _keep_as_typed(parameters: Sequence[Any]) -> None:
    """Values stay text, so skip Typer's conversion: loading pydantic for it takes 0.1 s."""

    def process(parameter: Any, ctx: Any, value: Any) -> Any:
        if parameter.required and value is None:
            ctx.fail(f"{parameter.metavar} is missing.")
        return parameter.callback(ctx, parameter, value) if parameter.callback else value

    for parameter in parameters:
        parameter.process_value = partial(process, parameter)


class Subcommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _keep_as_typed(self.get_params(ctx))
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [str(self.params[0].metavar), "[OPTIONS]"]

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


class Program(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _keep_as_typed(self.get_params(ctx))
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = [(name, command.short_help) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(summaries)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(self.epilog, formatter)
