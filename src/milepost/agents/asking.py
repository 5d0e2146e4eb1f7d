"""Asking an agent for a structured reply, and asking again for one that cannot be used."""

from collections.abc import Callable
from typing import TypeVar

from milepost.agents.protocol import Reply
from milepost.core.replies import ReplyError
from milepost.core.text import clip

T = TypeVar("T")
ATTEMPTS = 3


class NoReplyError(Exception):
    """Every attempt failed. The message says how the last one did, and `__cause__` is its refusal, if any."""


def ask(
    who: str,
    prompt: str,
    hold: Callable[[str], Reply],
    read: Callable[[str], T],
    on_refusal: Callable[[str], object] = lambda problem: None,
) -> T:
    """Hold sessions until `read` accepts a reply. It refuses one by raising ReplyError."""
    correction, failure = "", NoReplyError()
    for _ in range(ATTEMPTS):
        reply = hold(prompt + correction)
        if reply.fault and reply.fault.kind == "refusal":
            raise NoReplyError(f"The {who}'s model declined: {reply.fault.text}")
        if reply.fault:
            failure = NoReplyError(f"The {who} failed {ATTEMPTS} times. The last time: {reply.fault.text}")
            continue
        try:
            return read(reply.text)
        except ReplyError as error:
            on_refusal(problem := clip(str(error), 1_000).rstrip("."))
            correction = f"\n# Your last reply was refused\n\nIt could not be used: {problem}. Reply again.\n"
            failure = NoReplyError(f"The {who} gave no usable reply in {ATTEMPTS} attempts: {problem}.")
            failure.__cause__ = error
    raise failure
