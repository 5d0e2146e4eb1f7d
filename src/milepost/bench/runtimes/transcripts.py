"""Runtimes that show past turns: all of them, the newest, or a summary of the older ones."""

from itertools import accumulate

from msgspec import Struct

from milepost.bench.environment import Command
from milepost.bench.runtimes.base import ACTION_LINE, Baseline, Setup
from milepost.core.extraction import parse_reply
from milepost.core.replies import ReplyError
from milepost.steps.models import Prompt


class _Acting(Struct):
    action: str


class Transcript(Baseline):
    """The paper's Prompt (ReAct)."""

    only_grows = True
    """Each prompt begins with the turns of the one before, so that marking them for caching pays."""
    only_acts = True
    """Its replies hold nothing but reasoning and an action."""

    def __init__(self, setup: Setup) -> None:
        # Left free where Milepost's replies are held to a shape, a small model runs on past its action.
        self._shaped = self.only_acts and not setup.model.habits.calls_functions
        super().__init__(setup)
        self.schema = self.shape() if self._shaped else None
        self.turns: list[str] = []

    def asked(self) -> str:
        return self.asked_as_json() if self._shaped else super().asked()

    def accept(self, reply: str) -> Command:
        if self._shaped:
            try:
                return self.command(parse_reply(reply, _Acting).action)
            except ReplyError:
                if not ACTION_LINE.search(reply):  # Which a model may write if its server ignores the schema.
                    raise
        return super().accept(reply)

    def changing(self, observation: str) -> str:
        latest = f"Latest Observation:\n{observation}"
        room = self.setup.options.budget - len(self.fixed) - len(f"History:\n\n{latest}")
        return f"History:\n{self.history(max(room, 0))}\n{latest}"

    def history(self, room: int) -> str:
        """`room` is what is left of the budget, for the runtimes that keep to one."""
        return "".join(self.turns)

    def seams(self) -> tuple[int, ...]:
        ends = accumulate(map(len, self.turns), initial=len("History:\n"))
        return tuple(ends)[1:] if self.only_grows else ()

    def remember(self, observation: str, reply: str, outcome: str) -> None:
        self.turns.append(f"{observation}\n{reply}\n{outcome}\n")


class Window(Transcript):
    only_grows = False

    def history(self, room: int) -> str:
        shown = ""
        for turn in reversed(self.turns):
            if len(turn) + len(shown) > room:
                break
            shown = turn + shown
        return shown


class Memory(Transcript):
    """A turn stays in view until the summary has taken it in."""

    only_grows = False
    kept = 3
    interval = 3
    summary = ""

    def history(self, room: int) -> str:
        if len(self.turns) >= self.kept + self.interval:
            self.summarise("")
        return f"{self.summary}\n{''.join(self.turns)}"

    def summarise(self, limit: str) -> None:
        older = len(self.turns) - self.kept
        request = (
            "Write the new summary: every fact from the summary and the turns that later events may need."
        )
        fixed = f"{self.setup.environment.instructions}\n{request} Reply with the summary alone."
        changing = f"Summary:\n{self.summary}\nTurns:\n{''.join(self.turns[:older])}{limit}"
        self.summary = self.setup.model.complete(Prompt(fixed, changing), summary=True).text
        del self.turns[:older]


class CappedSummary(Memory):
    kept = 0

    def history(self, room: int) -> str:
        if self.turns:
            self.summarise(f"Use at most {room} characters.")
        self.summary = self.summary[:room]
        return self.summary
