"""Milepost's runtime: the shipped stepper, with the environment as its skill."""

from typing import Any

from milepost.bench.runtimes.base import Runtime, Setup
from milepost.steps.guards import Guards
from milepost.steps.skill import Skill, State
from milepost.steps.stepper import Stepper
from milepost.steps.tools import Action, Result, Tool

STEPS = 3
"""For one event: two searches and an action."""
_MAX_CHARS = 64_000
"""What the baselines' states may hold. A full warehouse is over the default."""
_EFFECTS = "\nCode enters each action's outcome in the state. Patch only other news, or else send {}."
"""A model that is not told so records the outcome too, and its mistakes stay beside the right entries."""


class Stepped(Runtime):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        environment = setup.environment
        skill = Skill(
            environment.instructions + ("" if "effects" in setup.options.without else _EFFECTS),
            schema=environment.schema,
            state=environment.state,
            tools=[self._tool(name, words) for name, words in environment.actions.items()],
            invariants=[environment.invariant],
            effects=[self._effect],
            max_state=_MAX_CHARS,
            max_observation=_MAX_CHARS,
        )
        switches: dict[str, Any] = dict.fromkeys(setup.options.without, False)
        self._stepper = Stepper(skill, setup.model, guards=Guards(**switches))

    def handle(self, observation: str) -> None:
        for _ in range(STEPS):
            step = self._stepper.step(observation=observation)
            self.setup.errors.update(filter(None, map(_kind, step.refusals)))
            self.state = self._stepper.state
            if step.action is None:
                return
            if step.action.tool != "recall" and not (step.result or "").startswith("Rejected"):
                return

    def close(self) -> None:
        self._stepper.close()

    def _effect(self, state: State, action: Action, result: Result) -> State | None:
        """Only from the success line, which every runtime is shown."""
        return None if action.tool == "recall" else self.setup.environment.reader.patch(state, result.text)

    def _tool(self, name: str, words: tuple[str, ...]) -> Tool:
        def run(args: dict[str, Any]) -> Result:
            return Result(self.setup.act((name, *(args[word] for word in words))))

        properties = {word: {"type": "string"} for word in words}
        parameters = {"type": "object", "properties": properties, "required": list(words)}
        return Tool(name, "", parameters | {"additionalProperties": False}, run)


def _kind(refusal: str) -> str | None:
    if not refusal.startswith("Your reply was refused"):
        return None  # A rejected action, which the referee has counted.
    if "break its schema" in refusal:
        return "schema"
    return "guard" if "the state would" in refusal or "the patch drops" in refusal else "malformed"
