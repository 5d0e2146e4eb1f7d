"""What the APIs share: where a call goes, and a reply that arrives in pieces."""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import msgspec

from milepost.core.images import media_type
from milepost.core.usage import Usage
from milepost.steps.models.families import Family
from milepost.steps.models.protocol import Ending, Prompt
from milepost.steps.models.providers import Provider

T = TypeVar("T")
Parameters = Mapping[str, Any]
"""The optional parts of one request, by the names in `parameters.py`."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    provider: Provider
    family: Family
    model: str
    url: str
    key: str | None = field(repr=False)
    key_variables: tuple[str, ...]
    temperature: float | None
    max_output: int | None
    effort: str | None
    silence: float
    timeout: float


@dataclass(frozen=True)
class CallPiece:
    number: int
    """The pieces of one call share it."""
    name: str
    arguments: str


@dataclass(frozen=True)
class Piece:
    text: str = ""
    ending: Ending | None = None
    usage: Usage | None = None
    """The total so far."""
    cache_writes: int = 0
    """The part of the input that is billed at the price for writing to the cache."""
    calls: tuple[CallPiece, ...] = ()
    refusal: str = ""
    """More of the explanation, if the reply is refused."""


class Wire(Protocol):
    def send(self, prompt: Prompt, parameters: Parameters) -> Iterator[Piece]:
        """Make one request, with no retry. The SDK's errors pass through."""


class ServerError(Exception):
    """An error that came in place of a reply, under a status that says all is well."""


def streamed(stream: Any) -> bool:
    """Some servers answer with plain JSON although a stream was asked for."""
    return "text/event-stream" in stream.response.headers.get("content-type", "")


def plain_reply(stream: Any, shape: type[T]) -> T:
    body = json.loads(stream.response.read())
    if isinstance(body, dict) and body.get("error"):
        raise ServerError(json.dumps(body["error"]))
    return msgspec.convert(body, shape)


def events(stream: Any, shape: type[T]) -> Iterator[T]:
    """The SDKs do not validate what a server sends, so each event is checked against our own shape."""
    for event in stream:
        yield msgspec.convert(event.to_dict(warnings=False) if hasattr(event, "to_dict") else event, shape)


def encoded(image: bytes) -> tuple[str, str]:
    """Its media type, and its data in base64."""
    return media_type(image) or "image/png", base64.b64encode(image).decode()


def data_url(image: bytes) -> str:
    return "data:{};base64,{}".format(*encoded(image))


def given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
