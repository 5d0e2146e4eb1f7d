"""The reference policy: a stand-in for a model, which knows only the prompt that it is given.

It keeps nothing between calls. So it measures what a runtime keeps in view, not how well any model reads.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random

from milepost.bench.environment import WAIT, Command, Environment, Need, leaves, nested
from milepost.bench.slips import slipped
from milepost.core.usage import Usage
from milepost.core.working_state import merge
from milepost.steps.models.protocol import Completion, FunctionCall, Habits, Prompt, Tick
from milepost.steps.skill import State
from milepost.steps.tools import compact

_FILLER = "I compare the event with what I know, and choose the action that fits. "
_SUMMARY_LINE = re.compile(r"(\w+(?:\.\w+)+) is (\w+)\.")
_RECALL = re.compile(r'^Last action: \{"tool":"recall","args":\{"query":"(.*?)"', re.MULTILINE)


@dataclass(frozen=True)
class ScriptedModel:
    environment: Environment
    seed: int = 0
    reasoning: int = 0
    """Characters in each reply."""
    slips: float = 0
    slip_kinds: Sequence[str] = ()
    habits: Habits = field(default_factory=Habits)

    def complete(self, prompt: Prompt, tick: Tick = lambda: None) -> Completion:
        if "Write the new summary" in prompt.fixed:
            return Completion(self._summary(prompt), Usage())
        return self._step(prompt)

    def _summary(self, prompt: Prompt) -> str:
        known = _worth_keeping(self._read(self.environment.state, prompt.changing.splitlines()))
        return "\n".join(f"{path} is {value}." for path, value in leaves(known))

    def _step(self, prompt: Prompt) -> Completion:
        text = prompt.changing
        state = _state_in(text)
        known = self._known(state, text)
        label, event, after = re.findall(r"(?s)(Event \d+): ([^\n]*)(.*)", text[text.rindex("Event ") :])[0]
        # The same event slips in the same way in every runtime, and a retry draws again.
        complaint = "".join(re.findall(r"(?m)^(?:Error: .*|Notice: .*took effect.*)$", after))
        random = Random(f"{self.seed} {label} {complaint}")
        slips = random.random() < self.slips
        command = self.environment.decide(known, event, random)
        if isinstance(command, Need):
            can_recall = "\nrecall(" in prompt.fixed or any(one.name == "recall" for one in prompt.functions)
            if can_recall and command.query not in _RECALL.findall(text):
                return self._action(prompt, {}, "recall", {"query": command.query})
            command = WAIT
        expected = _worth_keeping(self._read(known, [self.environment.success(command)]))
        patch = _difference(state or {}, expected)
        if slips and state is not None:
            patch = slipped(random.choice(self.slip_kinds), state, patch, random)
        # A guard may doubt a deletion that is meant. Only a patch without a slip is confirmed.
        return self._reply(prompt, patch, command, '"overwrite": true' in complaint and not slips)

    def _known(self, state: State | None, text: str) -> State:
        lines = text.splitlines()
        if state is None or "History:" in lines:
            return self._read(self.environment.state, lines)
        # It trusts its state over the last success line, as a model that does not notice its slip does.
        news = text[text.rindex("Observation:") :].splitlines()
        return self._read(
            state, [*_recalled(text), *(line for line in news if not line.startswith("Result"))]
        )

    def _read(self, state: State, lines: Iterable[str]) -> State:
        for line in lines:
            if line.startswith(("Action:", "StateUpdate:", " ", _FILLER[:9])):
                continue
            fact = _SUMMARY_LINE.fullmatch(line)
            if patch := nested(fact[1], fact[2]) if fact else self.environment.reader.patch(state, line):
                state = merge(state, patch)
        return state

    def _reply(self, prompt: Prompt, patch: State, command: Command, overwrite: bool) -> Completion:
        name, words = command[0], " ".join(command)
        if '"state_patch"' in prompt.fixed:
            reply = {"reasoning": self._thought(), "state_patch": patch, "action": words}
            return Completion(compact(reply), Usage())
        if prompt.functions or '"patch"' in prompt.fixed:
            args = dict(zip(self.environment.actions[name], command[1:], strict=True))
            return self._action(prompt, patch, name, args, overwrite)
        update = f"StateUpdate: {compact(patch)}\n" if "StateUpdate:" in prompt.fixed else ""
        return Completion(f"{self._thought()}\n{update}Action: {words}", Usage())

    def _action(
        self, prompt: Prompt, patch: State, tool: str, args: dict[str, str], overwrite: bool = False
    ) -> Completion:
        change = {"patch": patch, "overwrite": True} if overwrite else {"patch": patch}
        if prompt.functions:
            return Completion(self._thought(), Usage(), calls=(FunctionCall(tool, compact(args | change)),))
        reply = {"reasoning": self._thought(), **change, "action": {"tool": tool, "args": args}}
        return Completion(compact(reply), Usage())

    def _thought(self) -> str:
        return (_FILLER * (self.reasoning // len(_FILLER) + 1))[: self.reasoning]


def _state_in(text: str) -> State | None:
    if not text.startswith(("State:", "Skill Execution State:")):
        return None
    state: State = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return state


def _recalled(text: str) -> list[str]:
    """The lines of a search's result that are about what was sought, oldest first."""
    if not (search := _RECALL.search(text)):
        return []
    passages = text[search.end() : text.rindex("\nObservation:")].split("[step ")[1:]
    lines = (line for passage in reversed(passages) for line in passage.splitlines())
    return [line for line in lines if re.search(rf"\b{search[1]}\b", line)]


def _worth_keeping(known: State) -> State:
    """A memo has no field in the schema, and nothing says that it will matter."""
    return {key: value for key, value in known.items() if key != "memos"}


def _difference(before: State, after: State) -> State:
    patch: State = {key: None for key in before if key not in after}
    for key, value in after.items():
        if value != (old := before.get(key)):
            patch[key] = _difference(old, value) if isinstance(old, dict) else value
    return patch
