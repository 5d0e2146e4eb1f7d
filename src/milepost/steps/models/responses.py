"""OpenAI's Responses, which Azure speaks too."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec import Struct

from milepost.steps.models.breakpoints import blocks, cache_options
from milepost.steps.models.openai_sdk import InputDetails, OpenAiWire, counted
from milepost.steps.models.protocol import Function, Prompt
from milepost.steps.models.wire import (
    CallPiece,
    Parameters,
    Piece,
    ServerError,
    data_url,
    events,
    given,
    plain_reply,
    streamed,
)

_AS_THEY_ARE = ("temperature", "tool_choice", "parallel_tool_calls", "prompt_cache_key")


class _Counts(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: InputDetails | None = None


class _Part(Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(Struct):
    type: str = ""
    name: str | None = None
    arguments: Any = None
    content: list[_Part] | None = None


class _Problem(Struct):
    reason: str | None = None
    code: str | None = None
    message: str | None = None


class _Response(Struct):
    output: list[_Item] | None = None
    usage: _Counts | None = None
    incomplete_details: _Problem | None = None
    error: _Problem | None = None


class _Event(_Problem):
    type: str = ""
    delta: Any = None
    output_index: int = 0
    item: _Item | None = None
    response: _Response | None = None


class Responses(OpenAiWire):
    def send(self, prompt: Prompt, parameters: Parameters) -> Iterator[Piece]:
        with self._client.responses.create(
            model=self._endpoint.model,
            input=_input(prompt, parameters),
            stream=True,
            store=False,  # No request refers to an earlier one, so the provider need not keep any.
            extra_headers=self._headers,
            extra_body=given(max_output_tokens=self._endpoint.max_output, **_options(parameters)),
        ) as stream:
            if streamed(stream):
                yield from map(_piece, events(stream, _Event))
            else:
                yield from _whole(plain_reply(stream, _Response))


def _input(prompt: Prompt, parameters: Parameters) -> list[Any]:
    """The fixed part is a message, since `instructions` cannot hold a breakpoint."""
    fixed, changing = blocks(prompt, "input_text", parameters.get("breakpoints"))
    if prompt.image:
        changing.append({"type": "input_image", "image_url": data_url(prompt.image), "detail": "auto"})
    parts = {"developer": fixed, "user": changing}
    return [
        {"type": "message", "role": role, "content": content} for role, content in parts.items() if content
    ]


def _options(parameters: Parameters) -> dict[str, object]:
    strict = parameters.get("strict", ())
    return {
        "reasoning": {"effort": parameters["effort"]} if "effort" in parameters else None,
        "text": _text(parameters),
        "tools": [_tool(function, function.name in strict) for function in parameters.get("tools", ())]
        or None,
        "prompt_cache_options": cache_options(parameters.get("breakpoints")),
        **{name: parameters.get(name) for name in _AS_THEY_ARE},
    }


def _tool(function: Function, strict: bool) -> dict[str, object]:
    """Unless `strict` is given as false, this API rewrites the schema so that every field is required."""
    return {"type": "function", **vars(function), "strict": strict}


def _text(parameters: Parameters) -> dict[str, object] | None:
    if schema := parameters.get("json_schema"):
        return {"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": False}}
    return {"format": {"type": "json_object"}} if "json_object" in parameters else None


def _piece(event: _Event) -> Piece:
    match event:
        case _Event(type="response.output_text.delta", delta=str(text)):
            return Piece(text)
        case _Event(type="response.refusal.delta", delta=str(text)):
            return Piece(ending="refused", refusal=text)
        case _Event(type="response.output_item.done", item=_Item() as item):
            return _call(event.output_index, item)
        case _Event(type="response.completed" | "response.incomplete", response=_Response() as response):
            return _end(response)
        case _Event(type="response.failed" | "error"):
            problem = (event.response and event.response.error) or event
            raise ServerError(f"{problem.code or 'failed'}: {problem.message or 'no cause was given'}")
    return Piece()


def _whole(response: _Response) -> Iterator[Piece]:
    for number, item in enumerate(response.output or ()):
        yield _call(number, item)
        for part in (item.content or ()) if item.type == "message" else ():
            yield Piece(ending="refused", refusal=part.refusal) if part.refusal else Piece(part.text or "")
    yield _end(response)


def _call(number: int, item: _Item) -> Piece:
    if item.type != "function_call":
        return Piece()
    return Piece(calls=(CallPiece(number, item.name or "", str(item.arguments or "")),))


def _end(response: _Response) -> Piece:
    counts, piece = response.usage or _Counts(), Piece()
    if counts.input_tokens and counts.output_tokens is not None:
        piece = counted(
            counts.input_tokens, counts.input_tokens_details or InputDetails(), counts.output_tokens
        )
    reason = response.incomplete_details.reason if response.incomplete_details else None
    if reason == "content_filter":
        return replace(piece, ending="refused", refusal=reason)
    return replace(piece, ending="cut" if reason else "complete")
