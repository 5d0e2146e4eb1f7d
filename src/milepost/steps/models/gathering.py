"""From the pieces of a reply to a completion."""

import threading
from collections.abc import Iterable

from msgspec import structs

from milepost.agents.launch import valid
from milepost.core.usage import Usage
from milepost.steps.models.prices import cost_at
from milepost.steps.models.protocol import Completion, Ending, FunctionCall
from milepost.steps.models.wire import Endpoint, Piece, ServerError

MAX_REPLY_CHARS = 1_000_000


def gather(pieces: Iterable[Piece], endpoint: Endpoint, abandoned: threading.Event) -> Completion:
    text, refusal, counted, size = "", "", Piece(), 0
    calls: dict[int, FunctionCall] = {}
    ending: Ending | None = None
    for piece in pieces:
        text, refusal = text + piece.text, refusal + piece.refusal
        for part in piece.calls:
            call = calls.get(part.number, FunctionCall("", ""))
            calls[part.number] = FunctionCall(call.name or part.name, call.arguments + part.arguments)
        ending = ending or piece.ending
        counted = piece if piece.usage else counted
        size += len(piece.text) + len(piece.refusal) + sum(len(part.arguments) for part in piece.calls)
        if abandoned.is_set() or size > MAX_REPLY_CHARS:
            ending = "cut"
            break  # That closes the connection, so the server stops writing.
    if not ending and not counted.usage:
        raise ServerError("the connection closed before the reply had ended")
    usage = counted.usage or Usage()
    usage = structs.replace(usage, cost_usd=cost_at(endpoint, usage, counted.cache_writes))
    if ending == "refused":  # What came before the refusal is not to be acted on.
        return Completion(valid(refusal), usage, ending)
    whole = (FunctionCall(valid(call.name), valid(call.arguments) or "{}") for call in calls.values())
    return Completion(valid(text), usage, ending or "complete", tuple(whole))
