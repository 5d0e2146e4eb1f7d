"""Tools, the actions that call them, and their results."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import msgspec
from msgspec import Struct

from milepost.core.errors import InputError
from milepost.core.working_state import validator


class Action(Struct, frozen=True, forbid_unknown_fields=True):
    tool: str
    args: dict[str, Any] = {}


class Result(Struct, frozen=True):
    text: str
    image: bytes | None = None
    """Shown with the next step only, and never stored."""


class Picture(Result, frozen=True):
    """A result whose image a step can do without, as it cannot do without a desktop's screen."""


class Opened(Result, frozen=True):
    """A result that stays in view elsewhere in the prompt, so that only its first line is shown."""


class ActionError(Exception):
    """Raised by a tool to reject an action that it has not carried out. The model is shown the message."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema for the arguments. `run` gets only arguments that fit it."""
    run: Callable[[dict[str, Any]], Result]

    @classmethod
    def of(cls, function: Callable[..., object]) -> "Tool":
        """Take the name, docstring and type hints. The function returns text, JSON, a Result or None."""
        shape = _arguments(function)

        def run(args: dict[str, Any]) -> Result:
            try:
                typed = msgspec.convert(args, shape)
            except msgspec.ValidationError as error:
                raise ActionError(str(error)) from None
            return _result(function(**msgspec.structs.asdict(typed)))

        definitions = msgspec.json.schema(shape)["$defs"]
        parameters = definitions.pop(shape.__name__) | ({"$defs": definitions} if definitions else {})
        del parameters["title"]
        return cls(function.__name__, " ".join((function.__doc__ or "").split()), parameters, run)

    @cached_property
    def violation(self) -> Callable[[Any], str | None]:
        return validator(self.parameters)

    @property
    def shape(self) -> dict[str, Any]:
        """The arguments that a model is held to, where a server can do that."""
        return self.parameters


@dataclass(frozen=True)
class Narrowed(Tool):
    """A tool that takes more than a model should be led to send."""

    narrower: dict[str, Any]

    @property
    def shape(self) -> dict[str, Any]:
        return self.narrower


def compact(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _arguments(function: Callable[..., object]) -> type[Struct]:
    hints = get_type_hints(function, include_extras=True)
    fields: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InputError(f"The tool {function.__name__} takes {parameter}. Give it named parameters.")
        default = () if parameter.default is parameter.empty else (parameter.default,)
        fields.append((name, hints.get(name, str), *default))
    return msgspec.defstruct("_Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def _result(value: object) -> Result:
    if isinstance(value, Result):
        return value
    if isinstance(value, str):
        return Result(value)
    return Result("" if value is None else compact(value))
