"""Builds each command's Python function, which takes arrays too and has a typed signature."""

from collections.abc import Callable, Iterable
from functools import cache
from inspect import Parameter, Signature, getdoc, signature
from typing import Any
from warnings import catch_warnings

from kxray.commands import command_named
from kxray.commands.command import TABLE_ARGUMENT, Command
from kxray.commands.job import Job
from kxray.core import Options
from kxray.core.declarations import Option

_DOC_OF_Y = "\n\n`y` gives the target's values, in place of naming its column in `target`."


@cache
def function_for(name: str) -> Callable[..., Any]:
    command = command_named(name)
    with catch_warnings():  # SciPy and scikit-learn add warning filters as they are imported
        run = command.run
        from kxray.api.tables import as_table
    public_signature = signature_of(command)
    source_name = next(iter(public_signature.parameters))

    def call(*values: Any, **keywords: Any) -> Any:
        # Unknown keywords go on to the command, which offers the nearest that it knows.
        leading_arguments = {
            key: keywords.pop(key)
            for key in (source_name, "y")
            if key in keywords and key in public_signature.parameters
        }
        given = public_signature.bind(*values, **leading_arguments).arguments
        with catch_warnings():
            source = given.get(source_name, "")
            if command.argument != TABLE_ARGUMENT:
                return run(source, command.read_options(keywords, require_outputs=False))
            source, keywords = as_table(command, source, given.get("y"), keywords)
            options = command.read_options(keywords, require_outputs=False)
            return Job(command, source, options).run().result

    call.__name__ = call.__qualname__ = name
    call.__module__, call.__doc__ = (
        "kxray",
        f"{getdoc(run)}{_DOC_OF_Y * ('y' in public_signature.parameters)}",
    )
    call.__signature__ = public_signature  # type: ignore[attr-defined]
    call.__annotations__ = {
        key: parameter.annotation for key, parameter in public_signature.parameters.items()
    }
    call.__annotations__["return"] = public_signature.return_annotation
    return call


def signature_of(command: Command) -> Signature:
    run = command.run
    leading = [
        Parameter(
            next(iter(signature(run).parameters)),
            Parameter.POSITIONAL_OR_KEYWORD,
            default=Parameter.empty if command.needs_source else "",
            annotation=Any,
        )
    ]
    if any(option.name == "target" for option in command.options):
        leading.append(
            Parameter("y", Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=Any)
        )
    keywords = (
        Parameter(
            option.name,
            Parameter.KEYWORD_ONLY,
            default=getattr(command.options_type, option.name)
            if hasattr(Options, option.name)
            else None,
            annotation=_type_hint(option),
        )
        for option in command.options
    )
    return Signature([*leading, *keywords], return_annotation=command.result_type)


def _type_hint(option: Option) -> Any:
    hint = option.kind.python_type
    if hint is Any:
        return Any
    return hint | Iterable[hint] | None if option.repeats else hint | None  # type: ignore[valid-type]
