"""OpenAI's Chat Completions, which Gemini, DeepSeek, OpenRouter and local servers speak too."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from msgspec import Struct

from milepost.steps.models.breakpoints import blocks, cache_options
from milepost.steps.models.families import Family
from milepost.steps.models.openai_sdk import InputDetails, OpenAiWire, counted
from milepost.steps.models.protocol import Ending, Function, Prompt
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

ENDINGS: dict[str, Ending] = {"length": "cut", "content_filter": "refused"}
FAILURES = ("error", "insufficient_system_resource")
_AS_THEY_ARE = (
    *("temperature", "max_tokens", "max_completion_tokens", "stream_options"),
    *("tool_choice", "parallel_tool_calls", "prompt_cache_key"),
)


class _CostDetails(Struct):
    upstream_inference_cost: float | None = None


class _Counts(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: InputDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: Any = None
    """OpenRouter's is a number. Other servers have other things here."""
    cost_details: _CostDetails | None = None
    is_byok: bool | None = None


class _Function(Struct):
    name: str | None = None
    arguments: str | None = None


class _Call(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Counts | None = None


class Chat(OpenAiWire):
    def send(self, prompt: Prompt, parameters: Parameters) -> Iterator[Piece]:
        with self._client.chat.completions.create(
            model=self._endpoint.model,
            messages=_messages(prompt, parameters),
            stream=True,
            extra_headers=self._headers,
            extra_body=_options(parameters, self._endpoint.family),
        ) as stream:
            if streamed(stream):
                yield from _pieces(events(stream, _Chunk))
            else:
                [piece] = _pieces([plain_reply(stream, _Chunk)])
                yield replace(piece, ending=piece.ending or "complete")


def _messages(prompt: Prompt, parameters: Parameters) -> list[Any]:
    """Where a repeated prefix is cached unasked, the content is plain text, which every server takes."""
    mark = parameters.get("breakpoints")
    fixed, changing = blocks(prompt, "text", mark)
    if prompt.image:
        changing.append({"type": "image_url", "image_url": {"url": data_url(prompt.image)}})
    system = [{"role": "system", "content": fixed if mark else prompt.fixed}] if fixed else []
    return [*system, {"role": "user", "content": changing if mark or prompt.image else prompt.changing}]


def _options(parameters: Parameters, family: Family) -> dict[str, object]:
    # A gateway may pass the request on to Responses, where a function is strict unless it says otherwise.
    strict, lax = parameters.get("strict", ()), False if family.by_openai else None
    return given(
        reasoning_effort=parameters.get("effort"),
        response_format=_response_format(parameters),
        tools=[_tool(function, function.name in strict or lax) for function in parameters.get("tools", ())]
        or None,
        prompt_cache_options=cache_options(parameters.get("breakpoints")),
        **{name: parameters.get(name) for name in _AS_THEY_ARE},
    )


def _tool(function: Function, strict: bool | None) -> dict[str, object]:
    return {"type": "function", "function": given(**vars(function), strict=strict)}


def _response_format(parameters: Parameters) -> dict[str, object] | None:
    if schema := parameters.get("json_schema"):
        # OpenAI's strict mode forbids free-form objects. Local servers enforce the schema either way.
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": False}}
    return {"type": "json_object"} if "json_object" in parameters else None


class _Numbering:
    """Gemini sends whole calls with no index or all with the same, so a name is what begins a call."""

    def __init__(self) -> None:
        self._numbers = count()
        self._open: dict[int | None, tuple[str | None, int]] = {}

    def piece(self, call: _Call) -> CallPiece:
        function, known = call.function or _Function(), self._open.get(call.index)
        if not known or (function.name and not (call.id and call.id == known[0])):
            known = self._open[call.index] = call.id, next(self._numbers)
        return CallPiece(known[1], function.name or "", function.arguments or "")


def _pieces(chunks: Iterable[_Chunk]) -> Iterator[Piece]:
    numbering, explained = _Numbering(), False
    for chunk in chunks:
        choice = chunk.choices[0] if chunk.choices else _Choice()
        message = choice.delta or choice.message or _Message()
        ending, refusal = "refused" if message.refusal else _ending(choice.finish_reason), message.refusal
        if ending == "refused" and not (refusal or explained):
            refusal = choice.native_finish_reason or choice.finish_reason
        explained = explained or bool(refusal)
        calls = tuple(map(numbering.piece, message.tool_calls or ()))
        piece = _counted(chunk.usage or _Counts())
        yield replace(piece, text=message.content or "", ending=ending, calls=calls, refusal=refusal or "")


def _ending(reason: str | None) -> Ending | None:
    if reason in FAILURES:
        raise ServerError(f"the reply ended with {reason}")
    # Gemini adds the cause after a colon.
    return ENDINGS.get(reason.partition(":")[0], "complete") if reason else None


def _counted(counts: _Counts) -> Piece:
    if not counts.prompt_tokens or counts.completion_tokens is None:  # A server that does not count sends 0.
        return Piece()
    details = counts.prompt_tokens_details or InputDetails(counts.prompt_cache_hit_tokens)
    # Gemini bills thinking as output, but counts it only in the total.
    output = max(counts.completion_tokens, (counts.total_tokens or 0) - counts.prompt_tokens)
    return counted(counts.prompt_tokens, details, output, _cost(counts))


def _cost(counts: _Counts) -> float | None:
    if not isinstance(counts.cost, int | float):
        return None
    # With the person's own key for the model's maker, OpenRouter's cost is only its fee.
    upstream = counts.cost_details.upstream_inference_cost if counts.is_byok and counts.cost_details else None
    return counts.cost + (upstream or 0.0)
