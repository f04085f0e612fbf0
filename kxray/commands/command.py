"""The declaration of a command, which the command line, batch configs and the API all read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, get_type_hints

from kxray.core import InputError, Options, did_you_mean
from kxray.core.declarations import Option
from kxray.reporting.result import Result

TABLE_ARGUMENT = "FILE"


@dataclass(frozen=True, kw_only=True)
class Command:
    """A command's name, help and options. It is carried out by `kxray.commands.<name>.run.run`."""

    name: str
    summary: str
    details: str
    examples: tuple[str, ...]
    options_type: type[Options]
    argument: str = TABLE_ARGUMENT  # the placeholder for what it runs on
    needs_source: bool = True  # if not, the command line may leave it out, and it is then ""
    # The file that a run with these options stores, and that no other run may change meanwhile.
    stored_file: Callable[[Any], str | None] = lambda options: None
    trend_paths: tuple[str, ...] = ()  # the figures that a batch's history follows
    metric_trend_path: str | None = None  # and where it finds each --metric, whose name fills {}

    @property
    def options(self) -> tuple[Option, ...]:
        return self.options_type.accepted()

    @property
    def run(self) -> Callable[[Any, Options], Result]:
        """The function `run(source, options)`. It is loaded on use, since it needs pandas."""
        function: Callable[..., Result] = import_module(f"kxray.commands.{self.name}.run").run
        return function

    @property
    def result_type(self) -> type[Result]:
        returned: type[Result] = get_type_hints(self.run)["return"]
        return returned

    def read_options(self, given: Mapping[str, Any], require_outputs: bool = True) -> Options:
        """The command's options object, after checking the names, types and bounds in `given`.

        A value of None counts as not given. If `require_outputs` is false, an output file need not
        be named, since a Python caller gets the result itself.
        """
        accepted = {option.name: option for option in self.options}
        for name in given.keys() - accepted.keys():
            raise InputError(f"{self.name} has no option '{name}'. {did_you_mean(name, accepted)}")
        values = {
            name: accepted[name].checked(value)
            for name, value in given.items()
            if value is not None
        }
        if expression := values.get("target_where"):
            if values.setdefault("target", expression) != expression:
                raise InputError("--target and --target-where both name the target. Give one.")
        elif expression is not None:
            raise InputError('--target-where is empty. Give a comparison, as in "delay > 15".')
        for option in self.options:
            is_waived = option.kind.file_access == "write" and not require_outputs
            is_missing = option.name not in values or (option.repeats and not values[option.name])
            if option.required and is_missing and not is_waived:
                raise InputError(f"{self.name} needs {option.flag}. {option.help}")
        return self.options_type(given=frozenset(values), **values)
