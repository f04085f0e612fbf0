"""Builds the Typer app from the commands' declarations."""

from collections.abc import Sequence
from importlib.util import find_spec
from inspect import Parameter, Signature
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from kxray import commands
from kxray.cli.help import CommandHelp, ProgramHelp
from kxray.commands.command import Command, Option
from kxray.commands.output import reporting_options
from kxray.core.version import __version__

ABOUT = """Dataset diagnostics: how well any model can predict a target, which columns carry that,
and how good, fair and stable your own models and tables are.

FILE is a table, or - for standard input. 'kxray COMMAND --help' has each command's options.

Exit status: 0 done, 1 a fault in kxray, 2 bad usage or input, 3 a requirement or check failed,
4 one could not be judged."""
EXAMPLES = (
    "kxray inspect sample_data/churn.csv",
    "kxray achievable sample_data/churn.csv -t churn --drop 'model_*'",
)


def build(words: Sequence[str] = ()) -> typer.Typer:
    """The app for a command line. One that names its command loads no other."""
    app = typer.Typer(
        cls=ProgramHelp,
        help=ABOUT,
        epilog="\n".join(EXAMPLES),
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_program)
    for name in [word for word in words[:1] if word in commands.NAMES] or commands.NAMES:
        if find_spec(f"kxray.commands.{name}"):
            _add(app, commands.find(name))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"kxray {__version__}")
        raise typer.Exit


def _program(
    version: bool = typer.Option(
        False,
        "--version",
        help="Show the version and exit.",
        is_eager=True,
        callback=_print_version,
    ),
) -> None:
    """Holds the options that stand before any command."""


def _add(app: typer.Typer, command: Command) -> None:
    def invoke(file: str, **given: Any) -> None:
        from kxray.cli.execution import execute

        stated = {name: value for name, value in given.items() if value is not False}
        raise typer.Exit(execute(command, file, stated))

    source = typer.Argument(metavar="CONFIG.toml" if command.name == "batch" else "FILE")
    invoke.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter("file", Parameter.KEYWORD_ONLY, annotation=Annotated[str, source]),
            *map(_parameter, (*command.options, *reporting_options(command))),
        ]
    )
    invoke.__annotations__ = {}
    app.command(
        command.name,
        cls=CommandHelp,
        help=f"{command.summary}\n\n{command.details}",
        short_help=command.summary,
        epilog="\n".join(command.examples),
        no_args_is_help=True,
    )(invoke)


def _parameter(option: Option) -> Parameter:
    choices = get_args(option.type) if get_origin(option.type) is Literal else ()
    declared = typer.Option(
        *filter(None, (option.flag, option.short)),
        help=option.help + (" Required." if option.required else ""),
        metavar="|".join(choices) or option.metavar,
        rich_help_panel=option.panel,
    )
    kind, default = (bool, False) if option.type is bool else (option.type | None, None)
    annotation = Annotated[kind, declared]  # type: ignore[valid-type]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
