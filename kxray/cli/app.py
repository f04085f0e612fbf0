"""Builds the Typer app from the commands' declarations."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from kxray.cli.typer_classes import Program, Subcommand
from kxray.commands import COMMAND_NAMES, command_named
from kxray.commands.command import Command
from kxray.commands.output import reporting_options
from kxray.core import InputError, Options, listed
from kxray.core.declarations import Option
from kxray.core.version import __version__

ABOUT = """Dataset diagnostics: how well a target can be predicted, which columns predict it, and
how good, fair and stable your own models and tables are. Start with 'report', and see
'kxray COMMAND --help' for each command's options and examples.

FILE is a table (CSV, Excel, Parquet and others), a database, or - for standard input. COL is a
column's name. COLS is a name, a list with commas, or a glob in quotes, such as 'model_*'.

The exit status is 0 on success, 1 for a bug in kxray, 2 for bad usage or input, 3 if a requirement
or check failed, and 4 if one could not be judged."""
EXAMPLES = (
    "kxray report sample_data/churn.csv -t churn --drop 'model_*'",
    "kxray inspect sample_data/churn.csv",
)
SCHEMA = Command(
    name="schema",
    summary="What does a command's JSON report hold?",
    details="Prints the JSON Schema of that command's report. The keys under 'result' are the "
    "paths that --require can test.",
    examples=("kxray schema achievable",),
    options_type=Options,
)


def build(words: Sequence[str] = ()) -> typer.Typer:
    """The Typer app that parses `words`. If they start with a command, only that one is built."""
    app = typer.Typer(
        cls=Program,
        help=ABOUT,
        epilog="\n".join(EXAMPLES),
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_global_options)
    for name in [word for word in words[:1] if word in COMMAND_NAMES] or COMMAND_NAMES:
        _add_command(app, command_named(name))
    _register(app, SCHEMA, _schema_command)
    return app


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"kxray {__version__}")
        raise typer.Exit


def _global_options(
    version: bool = typer.Option(
        False,
        "--version",
        help="Show the version and exit.",
        is_eager=True,
        callback=_print_version,
    ),
) -> None:
    """Holds the options that stand before any command."""


def _add_command(app: typer.Typer, command: Command) -> None:
    options = (*command.options, *reporting_options(command))

    def invoke(file: str, **arguments: Any) -> None:
        from kxray.cli.execution import execute, exit_status_of

        raise typer.Exit(
            exit_status_of(lambda: execute(command, file, _given_values(options, arguments)))
        )

    source = typer.Argument(metavar=command.argument)
    invoke.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(
                "file",
                Parameter.KEYWORD_ONLY,
                default=Parameter.empty if command.needs_source else "",
                annotation=Annotated[str, source],
            ),
            *map(_parameter, options),
        ]
    )
    invoke.__annotations__ = {}
    _register(app, command, invoke)


def _schema_command(
    command: Annotated[
        str, typer.Argument(metavar="COMMAND", autocompletion=lambda: COMMAND_NAMES)
    ],
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
) -> None:
    from kxray.cli.execution import exit_status_of, print_schema

    raise typer.Exit(exit_status_of(lambda: print_schema(command, output)))


def _register(app: typer.Typer, command: Command, invoke: Callable[..., None]) -> None:
    app.command(
        command.name,
        cls=Subcommand,
        help=f"{command.summary}\n\n{command.details}",
        short_help=command.summary,
        epilog="\n".join(command.examples),
        no_args_is_help=True,
    )(invoke)


def _parameter(option: Option) -> Parameter:
    """The option for Typer: a flag, or a list of strings, which `Option.checked` validates."""
    declared = typer.Option(
        *filter(None, (option.flag, option.short)),
        help=option.help + (" Required." if option.required else ""),
        metavar=option.metavar,
        rich_help_panel=option.panel,
        autocompletion=lambda: option.choices,  # on demand, since some lists are slow to load
    )
    kind, default = (bool, False) if option.value_type is bool else (list[str] | None, None)
    annotation = Annotated[kind, declared]  # type: ignore[valid-type]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _given_values(options: Sequence[Option], arguments: dict[str, Any]) -> dict[str, Any]:
    return {o.name: _given_value(o, arguments[o.name]) for o in options if arguments[o.name]}


def _given_value(option: Option, words: Any) -> Any:
    if option.value_type is bool:
        return words
    if option.repeats:
        return [_converted(option.value_type, word) for word in words]
    # The last --seed or --effort wins, as usual; but a second column or filter was meant to add.
    if option.once and len(set(words)) > 1:
        advice = option.kind.advice_if_repeated
        raise InputError(f"{option.flag} takes one value, not {listed(words)}. {advice}")
    return _converted(option.value_type, words[-1])


def _converted(kind: Any, word: str) -> Any:
    """The word as a number if the option takes one and it parses, and otherwise unchanged."""
    try:
        return kind(word) if kind in (int, float) else word
    except ValueError:
        return word
