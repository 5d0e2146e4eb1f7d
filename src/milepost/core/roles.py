"""The three roles, and the ways in which a session of one can fail."""

from typing import Literal

from msgspec import Struct

from milepost.core.text import clip

Role = Literal["manager", "executor", "auditor"]
ROLES: tuple[Role, ...] = ("manager", "executor", "auditor")

FaultKind = Literal[
    "timeout",  # ran past its total or silence timeout
    "crash",  # ended badly for a reason not listed here
    "empty",  # ended well but gave no reply
    "missing",  # the program could not be started
    "login",
    "billing",
    "setup",  # an unknown model, a setting or a version that cannot work, however often it is tried
    "overload",  # a rate limit, server error or lost connection that should pass soon
    "quota",  # a usage limit that lasts until a reset
    "overflow",  # the prompt does not fit the model's context
    "refusal",  # the model or its provider declined the prompt, and would do so again
    "budget",  # stopped at `Request.budget_usd`
    "denied",  # was refused a permission, and gave no reply
]


class Fault(Struct, frozen=True, omit_defaults=True):
    """Why a session gave no reply, judged from the agent's own error events and never from tool output."""

    kind: FaultKind
    message: str
    retry_at: float | None = None
    """When the provider says to try again, in seconds since the epoch."""

    @property
    def text(self) -> str:
        """The message, short enough for a prompt."""
        return clip(self.message.strip(), 1_500)
