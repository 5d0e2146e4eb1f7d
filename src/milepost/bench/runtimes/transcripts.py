"""Runtimes that show past turns: all of them, the newest, or a summary of the older ones."""

from itertools import accumulate

from milepost.bench.runtimes.base import Baseline, Setup
from milepost.steps.models import Prompt


class Transcript(Baseline):
    """The paper's Prompt (ReAct)."""

    only_grows = True
    """Each prompt begins with the turns of the one before, so that marking them for caching pays."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.turns: list[str] = []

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
