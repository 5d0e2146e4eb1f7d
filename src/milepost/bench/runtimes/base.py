"""What the runtimes share."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from milepost.bench.environment import Command, Environment
from milepost.bench.meter import Meter
from milepost.bench.options import Options
from milepost.core.replies import ReplyError
from milepost.core.working_state import PatchError
from milepost.steps import shapes
from milepost.steps.guards import Guards
from milepost.steps.models import Prompt
from milepost.steps.skill import State
from milepost.steps.tools import ActionError

ATTEMPTS = Guards().attempts
ACTION_LINE = re.compile(r"(?m)^\W*Action\W*:(.*)$")


@dataclass(frozen=True)
class Setup:
    """All that a runtime may use. The world is not in it."""

    environment: Environment
    options: Options
    model: Meter
    act: Callable[[Command], str]
    errors: Counter[str]


class Runtime:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.state: State | None = None

    def handle(self, observation: str) -> None:
        """Answer one event."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class Baseline(Runtime):
    """Gets as many replies for an event as the step agent does, and is told what was wrong with each."""

    request = "one line:\nAction: <the action>"
    schema: dict[str, Any] | None = None

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        actions = "\n".join(setup.environment.usages())
        self.fixed = f"Instructions:\n{setup.environment.instructions}\nActions:\n{actions}\n{self.asked()}"

    def asked(self) -> str:
        opening = "Reply with" if self.setup.model.habits.thinks else "Reason step by step, then end with"
        return f"{opening} {self.request}"

    def asked_as_json(self, fields: str = "") -> str:
        reasoning = "" if self.setup.model.habits.thinks else '"reasoning":"...",'
        return f'Reply with one JSON object:\n{{{reasoning}{fields}"action":"<the action>"}}'

    def shape(self, **fields: dict[str, Any]) -> dict[str, Any]:
        """Of that object, as strict about its action as Milepost's is."""
        actions = self.setup.environment.actions
        pattern = "|".join(name + " [A-Za-z0-9_]+" * len(words) for name, words in actions.items())
        reasoning = {} if self.setup.model.habits.thinks else {"reasoning": {"type": "string"}}
        return shapes.closed(reasoning | fields | {"action": {"type": "string", "pattern": f"^({pattern})$"}})

    def handle(self, observation: str) -> None:
        shown = observation
        for _ in range(ATTEMPTS):
            changing = self.changing(shown)
            completion = self.setup.model.complete(
                Prompt(self.fixed, changing, self.schema, seams=self.seams())
            )
            try:
                if completion.ending != "complete":
                    raise ReplyError("the reply was cut off or withheld.")
                result = self.setup.act(self.accept(completion.text))
            except (ReplyError, PatchError, ActionError) as error:
                if not isinstance(error, ActionError):
                    self.setup.errors["schema" if isinstance(error, PatchError) else "malformed"] += 1
                self.remember(shown, completion.text, f"Error: {error}")
                shown = f"{observation}\nError: {error}"
            else:
                self.remember(shown, completion.text, f"Result: {result}")
                return

    def changing(self, observation: str) -> str:
        raise NotImplementedError

    def seams(self) -> tuple[int, ...]:
        """Of the text that `changing` has just given."""
        return ()

    def remember(self, observation: str, reply: str, outcome: str) -> None:
        raise NotImplementedError

    def accept(self, reply: str) -> Command:
        """Take in a reply, and give its action. Raises ReplyError or PatchError."""
        if not (lines := ACTION_LINE.findall(reply)):
            raise ReplyError("the reply has no Action line.")
        return self.command(lines[-1])

    def command(self, text: str) -> Command:
        """Both `Merge pr_1` and `Merge(pr_1)` are read."""
        words = tuple(re.findall(r"\w+", text))
        actions = self.setup.environment.actions
        if not words or words[0] not in actions or len(words) != len(actions[words[0]]) + 1:
            raise ReplyError(f"the action must be one of: {', '.join(self.setup.environment.usages())}.")
        return words
