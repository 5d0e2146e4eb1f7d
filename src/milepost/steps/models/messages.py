"""Anthropic's Messages."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import anthropic
from msgspec import Struct, structs

from milepost.core.usage import Usage
from milepost.steps.models.breakpoints import blocks
from milepost.steps.models.protocol import Ending, Prompt
from milepost.steps.models.wire import (
    CallPiece,
    Endpoint,
    Parameters,
    Piece,
    encoded,
    events,
    given,
    plain_reply,
    streamed,
)

ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "refusal": "refused",
}


class _Counts(Struct, frozen=True):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _StopDetails(Struct, frozen=True):
    category: str | None = None
    explanation: str | None = None


class _Part(Struct, frozen=True):
    """A block of content, or a change to one or to the message. Thinking has no `text`."""

    type: str | None = None
    text: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


class _Message(Struct):
    content: list[_Part] | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _Counts | None = None


class _Event(Struct):
    index: int = 0
    message: _Message | None = None
    content_block: _Part | None = None
    delta: _Part | None = None
    usage: _Counts | None = None


class Messages:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # Given no key, the SDK would look for a login of its own. It also adds /v1 itself.
        self._client = anthropic.Anthropic(
            api_key=endpoint.key or "none",
            base_url=endpoint.url.removesuffix("/v1"),
            timeout=endpoint.silence,
            max_retries=0,
        )

    def send(self, prompt: Prompt, parameters: Parameters) -> Iterator[Piece]:
        endpoint, omit = self._endpoint, anthropic.Omit()
        fixed, changing = blocks(prompt, "text", parameters.get("breakpoints"))
        content: list[Any] = [*changing, *map(_image, filter(None, [prompt.image]))]
        with self._client.messages.create(
            model=endpoint.model,
            max_tokens=endpoint.max_output or endpoint.family.max_output,
            messages=[{"role": "user", "content": content}],
            stream=True,
            extra_headers={"X-Api-Key": endpoint.key or omit, "Authorization": omit},
            extra_body=given(
                system=fixed or None,
                temperature=parameters.get("temperature"),
                output_config={"effort": parameters["effort"]} if "effort" in parameters else None,
                **_tools(parameters),
            ),
        ) as stream:
            if streamed(stream):
                yield from _pieces(events(stream, _Event))
            else:
                message = plain_reply(stream, _Message)
                yield from (_content(number, part) for number, part in enumerate(message.content or ()))
                yield _end(
                    message.stop_reason or "end_turn", message.stop_details, message.usage or _Counts()
                )


def _image(image: bytes) -> dict[str, object]:
    kind, data = encoded(image)
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _tools(parameters: Parameters) -> dict[str, object]:
    tools = [
        given(
            name=function.name,
            description=function.description,
            input_schema=function.parameters,
            strict=function.name in parameters.get("strict", ()) or None,
            # Otherwise a long argument is held back until it is whole, which looks like a stall.
            eager_input_streaming=parameters.get("eager_input_streaming"),
        )
        for function in parameters.get("tools", ())
    ]
    choice = given(
        type="any" if "tool_choice" in parameters else "auto",
        disable_parallel_tool_use="parallel_tool_calls" in parameters or None,
    )
    return {"tools": tools, "tool_choice": choice} if tools else {}


def _pieces(stream: Iterator[_Event]) -> Iterator[Piece]:
    counts = _Counts()
    for event in stream:
        # The first event has the input's counts, and the last has those that changed.
        if latest := event.message.usage if event.message else event.usage:
            counts = structs.replace(counts, **given(**structs.asdict(latest)))
        part = event.delta or event.content_block or _Part()
        yield (
            _end(part.stop_reason, part.stop_details, counts)
            if part.stop_reason
            else _content(event.index, part)
        )


def _content(number: int, part: _Part) -> Piece:
    if part.type not in ("tool_use", "input_json_delta"):
        return Piece(part.text or "")
    # In a stream, a call begins with an empty input.
    arguments = json.dumps(part.input) if part.input else part.partial_json or ""
    return Piece(calls=(CallPiece(number, part.name or "", arguments),))


def _end(stop_reason: str, details: _StopDetails | None, counts: _Counts) -> Piece:
    refusal = ": ".join(filter(None, structs.astuple(details or _StopDetails())))
    piece = Piece(ending=ENDINGS.get(stop_reason, "complete"), refusal=refusal)
    if counts.input_tokens is None or counts.output_tokens is None:
        return piece
    writes = counts.cache_creation_input_tokens or 0
    usage = Usage(counts.input_tokens + writes, counts.cache_read_input_tokens or 0, counts.output_tokens)
    return replace(piece, usage=usage, cache_writes=writes)
