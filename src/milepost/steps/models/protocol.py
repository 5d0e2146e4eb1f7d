"""What the built-in agent asks of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from milepost.core.errors import MilepostError
from milepost.core.roles import Fault
from milepost.core.usage import Usage

Ending = Literal["complete", "cut", "refused"]
Tick = Callable[[], None]


@dataclass(frozen=True)
class Habits:
    """How a model is best asked. A model that has no `habits` gets the defaults."""

    thinks: bool = False
    """It reasons before it replies, and must not be asked to write its reasoning down."""
    calls_functions: bool = False
    """It is given `Prompt.functions` in place of a schema for its text."""
    shortest_cached: int = 0
    """Its provider bills a prefix with fewer tokens in full at every step. 0 where that does not apply."""


@dataclass(frozen=True)
class Function:
    """A tool, as a provider's own tool calling is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class FunctionCall:
    name: str
    arguments: str
    """JSON as the model wrote it, so it may be malformed."""


@dataclass(frozen=True)
class Prompt:
    fixed: str
    """The same at every step. It is sent first and marked for caching."""
    changing: str
    schema: dict[str, Any] | None = None
    """A JSON Schema for the reply. Not every provider enforces it, so validate the reply anyway."""
    image: bytes | None = None
    """A PNG, JPEG, GIF or WebP file."""
    functions: tuple[Function, ...] = ()
    """The model is to call one of them. They are the same at every step, like `fixed`."""
    seams: tuple[int, ...] = ()
    """Rising offsets in `changing`, up to which the next prompt is likely to be the same as this one."""


@dataclass(frozen=True)
class Completion:
    text: str
    """May be empty. Of a refusal, it is the provider's explanation."""
    usage: Usage
    ending: Ending = "complete"
    calls: tuple[FunctionCall, ...] = ()


class ModelError(MilepostError):
    """The model gave no reply, even after the retries that could help. The text never holds the key."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class Model(Protocol):
    def complete(self, prompt: Prompt, tick: Tick = lambda: None) -> Completion:
        """Thread-safe. `tick` is called several times a second, and may raise to abandon the call."""


def habits_of(model: Model) -> Habits:
    return getattr(model, "habits", Habits())
