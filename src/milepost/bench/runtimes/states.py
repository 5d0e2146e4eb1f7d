"""The paper's two runtimes with a JSON state. Neither takes a patch back when its action is rejected."""

import json
from typing import Any

from milepost.bench.environment import Command
from milepost.bench.runtimes.base import Baseline, Setup
from milepost.bench.runtimes.transcripts import Transcript
from milepost.core.extraction import parse_reply
from milepost.core.replies import ReplyError
from milepost.core.working_state import patched
from milepost.steps import shapes
from milepost.steps.tools import compact

_MERGING = "It merges into the state at any depth: omitted keys stay, and null deletes a key."


class Stateful(Transcript):
    only_grows = False
    only_acts = False
    request = (
        "two lines:\nStateUpdate: <a JSON object>\nAction: <the action>\n"
        f"The update holds only changes. {_MERGING}"
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.state = setup.environment.state

    def changing(self, observation: str) -> str:
        return f"State:\n{json.dumps(self.state, indent=2)}\n{super().changing(observation)}"

    def accept(self, reply: str) -> Command:
        command = super().accept(reply)
        _, found, update = reply.rpartition("StateUpdate:")
        if found and '"' in update:
            self.state = patched(self.state or {}, parse_reply(update, dict[str, Any], keep_nulls=True), None)
        return command


class SkillState(Baseline):
    """The schema is its only guard. Its replies are held to their shape wherever Milepost's are."""

    def asked(self) -> str:
        request = self.asked_as_json('"state_patch":{...},')
        sight = "You see only the state and the latest observation."
        return f"{request}\n{sight} The patch holds only changes. {_MERGING}"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.schema = self.shape(state_patch=shapes.of_patch(setup.environment.schema))
        self.fixed += f"\nState schema: {compact(setup.environment.schema)}"
        self.state = setup.environment.state
        self._result = ""

    def changing(self, observation: str) -> str:
        state = f"Skill Execution State:\n```json\n{compact(self.state)}\n```"
        return f"{state}\nLatest Observation:\n{self._result}{observation}"

    def accept(self, reply: str) -> Command:
        block = parse_reply(reply, dict[str, Any], keep_nulls=True)
        if set(block) - {"reasoning"} != {"state_patch", "action"} or not isinstance(block["action"], str):
            raise ReplyError("the reply must have state_patch, an object, and action, a string.")
        command = self.command(block["action"])
        self.state = patched(self.state or {}, block["state_patch"], self.setup.environment.schema)
        return command

    def remember(self, observation: str, reply: str, outcome: str) -> None:
        self._result = f"{outcome}\n" if outcome.startswith("Result") else ""
