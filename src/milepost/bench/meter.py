"""Every call to the model goes through here, to be measured, recorded and held to the cost limit."""

import math
import threading
from bisect import bisect_left

from milepost.bench.costs import Call, Rates
from milepost.bench.recording import Recording
from milepost.core.errors import StoppedError
from milepost.core.usage import dollars
from milepost.steps.models import Completion, Model, Prompt, habits_of
from milepost.steps.models.protocol import Tick
from milepost.steps.tools import compact

CHARS_PER_TOKEN = 4


class Allowance:
    """Whether a bench's episodes may go on."""

    def __init__(self, rates: Rates | None, max_cost: float | None, stop: threading.Event) -> None:
        self._rates, self._max_cost, self._stop = rates, max_cost, stop
        self._spent = 0.0
        self._lock = threading.Lock()

    def charge(self, call: Call) -> None:
        listed = self._rates.uncached([call]) if self._rates else 0
        with self._lock:
            self._spent += listed if call.billed_usd is None else call.billed_usd

    def require_money(self) -> None:
        if self._max_cost is not None and self._spent >= self._max_cost:
            raise StoppedError(f"The cost limit of {dollars(self._max_cost)} was reached.", 4)

    def tick(self) -> None:
        if self._stop.is_set():
            raise StoppedError("The bench was interrupted.", 130)


class Meter:
    def __init__(self, model: Model, recording: Recording, allowance: Allowance) -> None:
        self.calls: list[Call] = []
        self.cut = 0
        self._model, self._recording, self._allowance = model, recording, allowance
        self.habits = habits_of(model)
        self._previous = {False: "", True: ""}
        self._marks: dict[bool, list[int]] = {False: [], True: []}
        """The places in each previous prompt up to which a provider has it in its cache."""

    def complete(self, prompt: Prompt, tick: Tick = lambda: None, *, summary: bool = False) -> Completion:
        self._allowance.tick()
        if (completion := self._recording.take(prompt)) is None:
            self._allowance.require_money()
            completion = self._model.complete(prompt, self._allowance.tick)
            self._recording.add(prompt, completion)
        self.cut += completion.ending == "cut"
        self.calls.append(self._measure(prompt, completion, summary))
        self._allowance.charge(self.calls[-1])
        return completion

    def _measure(self, prompt: Prompt, completion: Completion, summary: bool) -> Call:
        fixed = (compact(prompt.functions) if prompt.functions else "") + prompt.fixed
        text, marks = (
            fixed + prompt.changing,
            [len(fixed), *(len(fixed) + seam for seam in prompt.seams[-1:])],
        )
        previous, self._previous[summary] = self._previous[summary], text
        shared = bisect_left(range(len(text)), True, key=lambda end: not previous.startswith(text[: end + 1]))
        kept = [mark for mark in self._marks[summary] if mark <= shared]
        self._marks[summary] = sorted({*kept, *marks})
        sizes, usage = (len(text), shared, marks[-1], max(kept, default=0)), completion.usage
        if usage.input_tokens is None or usage.output_tokens is None:
            output = completion.text + "".join(call.name + call.arguments for call in completion.calls)
            return Call(*sizes, _estimate(len(text)), _estimate(len(output)), True, None, summary)
        tokens = usage.input_tokens + (usage.cached_tokens or 0)
        return Call(*sizes, tokens, usage.output_tokens, False, usage.cost_usd, summary)


def _estimate(chars: int) -> int:
    return math.ceil(chars / CHARS_PER_TOKEN)
