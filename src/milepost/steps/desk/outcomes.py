"""What the latest commands said, kept by code so that the model need not copy it."""

from msgspec import Struct

from milepost.core.text import listing, one_line, plain

MOST_OUTCOMES = 5
_FAILURE_SIZE = 1_500


class Outcome(Struct, omit_defaults=True):
    command: str
    status: str
    last_line: str = ""
    failure: str = ""
    """The end of its output, for the newest command that failed and said why."""
    changed: str = ""
    is_stale: bool = False
    """Files have changed since it ran."""


class Outcomes:
    def __init__(self) -> None:
        self.kept: list[Outcome] = []
        self._is_in_sight = False
        """Whether the newest is the last action, whose whole result is shown."""

    def add(self, command: str, status: str, output: str, *, failed: bool) -> None:
        text, command = plain(output[-4 * _FAILURE_SIZE :]).strip(), one_line(command, 200)
        outcome = Outcome(command, status, one_line(text.rpartition("\n")[2], 150))
        if failed and "\n" in text:
            for earlier in self.kept:
                earlier.failure = ""
            outcome.failure = text[-_FAILURE_SIZE:]
        self.kept = [*(earlier for earlier in self.kept if earlier.command != command), outcome]
        if len(self.kept) > MOST_OUTCOMES:  # The failure is what the work is about, so it stays.
            self.kept.remove(next(earlier for earlier in self.kept if not earlier.failure))
        self._is_in_sight = True

    def before_action(self) -> None:
        self._is_in_sight = False

    def after_action(self, changed: list[str] | None) -> None:
        """`changed` is None where it is not known."""
        for outcome in self.kept[:-1] if self._is_in_sight else self.kept:
            outcome.is_stale |= bool(changed)
        if self._is_in_sight and changed is not None:
            self.kept[-1].changed = listing(changed, 5) or "no file"

    @property
    def is_current(self) -> bool:
        """Whether a command has run on the files as they are now."""
        return bool(self.kept) and not self.kept[-1].is_stale

    def lines(self) -> list[str]:
        lines = ["Your latest commands:"] if self.kept else []
        for outcome in self.kept:
            changed = f", changed {outcome.changed}" if outcome.changed else ""
            stale = " (files have changed since)" if outcome.is_stale else ""
            said = outcome.failure or outcome.last_line
            if outcome is self.kept[-1] and self._is_in_sight:
                said = ""
            lines.append(f"$ {outcome.command}\n  {outcome.status}{changed}{stale}")
            lines += [f"  | {line}" for line in said.splitlines()]
        return lines
