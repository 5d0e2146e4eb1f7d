"""One call to a model's API: its retries, its fall-backs and its cost."""

import random
import threading
import time
from dataclasses import replace
from functools import cached_property, partial

from msgspec import structs

from milepost.agents.faults import fault
from milepost.agents.launch import valid
from milepost.core.roles import FaultKind
from milepost.core.usage import Usage
from milepost.steps.models.failures import Failure, diagnose
from milepost.steps.models.families import family_of
from milepost.steps.models.prices import price
from milepost.steps.models.protocol import Completion, Ending, Habits, ModelError, Prompt, Tick
from milepost.steps.models.waiting import attend, pause
from milepost.steps.models.wire import Endpoint, Extras, Piece, ServerError, Wire

RETRIES: dict[FaultKind, int] = {"overload": 3, "timeout": 1}
FIRST_PAUSE = 0.5
MAX_REPLY_CHARS = 1_000_000


class ApiModel:
    """Made by `load_model`."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name = name
        self.habits = Habits(thinks=family_of(endpoint.model).thinks(endpoint.effort))
        self.dropped: tuple[str, ...] = ()
        self._endpoint = endpoint
        self._accepted = Extras(endpoint.provider.formats[0])
        self._lock = threading.Lock()
        self._wire: Wire | None = None

    @cached_property
    def priced(self) -> bool:
        return price(self.name, Usage(1, 0, 1)) is not None

    def complete(self, prompt: Prompt, tick: Tick = lambda: None) -> Completion:
        prompt = replace(prompt, fixed=valid(prompt.fixed), changing=valid(prompt.changing))
        first = extras = self._accepted if prompt.schema else replace(self._accepted, format="text")
        retries = 0
        while True:
            outcome = attend(partial(self._request, prompt, extras), self._endpoint.timeout, tick)
            if isinstance(outcome, Completion):
                # Only a success shows that the extras were to blame, and not something else in the request.
                if extras != first:
                    self._accepted = (
                        extras if prompt.schema else replace(extras, format=self._accepted.format)
                    )
                return outcome
            failure = diagnose(outcome)
            if fewer := self._fewer(extras, failure):
                extras = fewer
            elif retries < RETRIES.get(failure.kind, 0):
                pause(_backoff(retries) if failure.wait is None else failure.wait, tick)
                retries += 1
            else:
                raise self._error(failure)

    def _request(self, prompt: Prompt, extras: Extras, abandoned: threading.Event) -> Completion:
        text, counted = "", Piece()
        ending: Ending | None = None
        for piece in self._connect().send(prompt, extras):
            text += piece.text
            ending = ending or piece.ending
            counted = piece if piece.usage else counted
            if abandoned.is_set() or len(text) > MAX_REPLY_CHARS:
                ending = "cut"
                break  # That closes the connection, so the server stops writing.
        if not ending and not counted.usage:
            raise ServerError("the connection closed before the reply had ended")
        usage = counted.usage or Usage()
        cost = price(self.name, usage, counted.cache_writes)
        return Completion(valid(text), structs.replace(usage, cost_usd=cost), ending or "complete")

    def _connect(self) -> Wire:
        with self._lock:
            self._wire = self._wire or _wire(self._endpoint)
            return self._wire

    def _fewer(self, extras: Extras, failure: Failure) -> Extras | None:
        if not failure.may_blame_extras:
            return None
        if extras.streamed_usage and "stream_options" in failure.text:
            return replace(extras, streamed_usage=False)
        formats = self._endpoint.provider.formats
        plainer = formats[formats.index(extras.format) + 1 :]
        return replace(extras, format=plainer[0]) if plainer else None

    def _error(self, failure: Failure) -> ModelError:
        key = self._endpoint.key
        text = failure.text.replace(key, "[key]") if key else failure.text
        retry_at = None if failure.wait is None else time.time() + failure.wait
        message = f"{self.name} gave no reply: {text}\n{self._remedy(failure)}"
        return ModelError(fault(failure.kind, message.strip(), retry_at))

    def _remedy(self, failure: Failure) -> str:
        if failure.kind == "login" and (variables := self._endpoint.provider.key_variables):
            return f"Check the key in {' or '.join(variables)}."
        if failure.status == 404:
            return "Check the model's name, and the base URL, which for most servers ends in /v1."
        if failure.status is None and failure.kind in ("overload", "timeout", "crash"):
            return "Check the base URL, and that the server is running."
        return ""


def _wire(endpoint: Endpoint) -> Wire:
    """Each SDK takes most of a second to import."""
    if endpoint.provider.protocol == "messages":
        from milepost.steps.models.messages import Messages

        return Messages(endpoint)
    from milepost.steps.models.chat import Chat

    return Chat(endpoint)


def _backoff(retries: int) -> float:
    """The jitter keeps calls that failed together from coming back together."""
    return FIRST_PAUSE * 2.0**retries * random.uniform(1, 1.5)
