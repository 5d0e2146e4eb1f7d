"""One call to a model's API: its retries, and doing without what the server rejects."""

import random
import threading
import time
from dataclasses import replace
from functools import cached_property, partial

from milepost.agents.faults import fault
from milepost.agents.launch import valid
from milepost.core.roles import FaultKind
from milepost.core.usage import Usage
from milepost.steps.models import functions
from milepost.steps.models.cutting import shortfall
from milepost.steps.models.failures import Failure, check_proxies, diagnose, remedy
from milepost.steps.models.gathering import gather
from milepost.steps.models.parameters import blamed, choose
from milepost.steps.models.prices import cost_at
from milepost.steps.models.protocol import Completion, ModelError, Prompt, Tick
from milepost.steps.models.waiting import attend, pause
from milepost.steps.models.wire import Endpoint, Parameters, Wire, given

RETRIES: dict[FaultKind, int] = {"overload": 3, "timeout": 1}
FIRST_PAUSE = 0.5


class ApiModel:
    """Made by `load_model`."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        family, asked = endpoint.family, given(temperature=endpoint.temperature, effort=endpoint.effort)
        self.name = name
        self.habits = family.habits(endpoint.provider, endpoint.effort)
        self.dropped = tuple(name for name in asked if name in family.rejected(endpoint.effort))
        """The parameters that are left out because the model rejects them. Calls may add to them."""
        self._endpoint = endpoint
        self._lock = threading.Lock()
        self._wires: dict[str, Wire] = {}

    @cached_property
    def priced(self) -> bool:
        return self._endpoint.provider.reports_cost or cost_at(self._endpoint, Usage(1, 0, 1)) is not None

    def complete(self, prompt: Prompt, tick: Tick = lambda: None) -> Completion:
        endpoint, own = self._endpoint, functions.by_wire_name(prompt.functions)
        if prompt.image and not endpoint.family.takes_images:
            raise self._error(Failure("setup", "it takes no images. Choose a model that does."))
        renamed = tuple(replace(function, name=name) for name, function in own.items())
        prompt = replace(
            prompt, fixed=valid(prompt.fixed), changing=valid(prompt.changing), functions=renamed
        )
        completion = self._persist(prompt, tick)
        if endpoint.provider.cuts_prompts and (problem := shortfall(prompt, completion.usage)):
            raise self._error(Failure("overflow", problem))
        names = {name: function.name for name, function in own.items()}
        calls = (replace(call, name=names.get(call.name, call.name)) for call in completion.calls)
        return replace(completion, calls=tuple(calls))

    def _persist(self, prompt: Prompt, tick: Tick) -> Completion:
        endpoint, rejected, retries = self._endpoint, self.dropped, 0
        while True:
            in_words = bool(prompt.functions) and "tools" in rejected
            sent = functions.in_words(prompt) if in_words else prompt
            parameters = choose(endpoint, sent, rejected)
            outcome = attend(partial(self._request, sent, parameters), endpoint.timeout, tick)
            if isinstance(outcome, Completion):
                # Only a success shows that they were to blame, and not something else in the request.
                with self._lock:
                    self.dropped = tuple(dict.fromkeys(self.dropped + rejected))
                return functions.from_words(outcome) if in_words else outcome
            failure = diagnose(outcome)
            if failure.kind == "refusal":
                usage = Usage(0, 0, 0, 0.0 if self.priced else None)
                return Completion(valid(self._without_key(failure.text)), usage, "refused")
            if name := blamed(endpoint, parameters, failure):
                rejected += (name,)
            elif retries < RETRIES.get(failure.kind, 0):
                pause(_backoff(retries) if failure.wait is None else failure.wait, tick)
                retries += 1
            else:
                raise self._error(failure)

    def _request(self, prompt: Prompt, parameters: Parameters, abandoned: threading.Event) -> Completion:
        api = next(api for api in self._endpoint.provider.apis if api in parameters)
        with self._lock:
            wire = self._wires[api] = self._wires.get(api) or _wire(api, self._endpoint)
        return gather(wire.send(prompt, parameters), self._endpoint, abandoned)

    def _without_key(self, text: str) -> str:
        return text.replace(self._endpoint.key, "[key]") if self._endpoint.key else text

    def _error(self, failure: Failure) -> ModelError:
        kind, advice = remedy(failure, self._endpoint)
        retry_at = None if failure.wait is None else time.time() + failure.wait
        message = f"{self.name} gave no reply: {self._without_key(failure.text)}\n{advice}"
        return ModelError(fault(kind, message.strip(), retry_at))


def _wire(api: str, endpoint: Endpoint) -> Wire:
    """Each SDK takes most of a second to import."""
    check_proxies()
    if api == "messages":
        from milepost.steps.models.messages import Messages

        return Messages(endpoint)
    from milepost.steps.models.chat import Chat
    from milepost.steps.models.responses import Responses

    return Chat(endpoint) if api == "chat" else Responses(endpoint)


def _backoff(retries: int) -> float:
    """The jitter keeps calls that failed together from coming back together."""
    return FIRST_PAUSE * 2.0**retries * random.uniform(1, 1.5)
