"""Filling a suite: each source in turn becomes a task, or is left out with a reason."""

import threading
import time
from collections import ChainMap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field, structs

from milepost.api.settings import file_layers, given
from milepost.core.errors import InputError, RefusedError
from milepost.core.limits import Limits
from milepost.core.options import Options
from milepost.core.patterns import Patterns
from milepost.core.settings import Settings
from milepost.core.usage import Spend
from milepost.learn import isolation
from milepost.learn.adviser import Adviser
from milepost.learn.making import shelf, sources, wording
from milepost.learn.making.candidates import Candidate, LeftOut, Reason, judging_patterns
from milepost.learn.making.dependencies import Dependencies
from milepost.learn.making.shelf import Made, Omission, Shelf
from milepost.learn.making.sources import Source
from milepost.learn.making.validation import Validation
from milepost.learn.making.writing import Draft, pack_verifier
from milepost.learn.suites import TASK_OPTIONS
from milepost.store.digests import digest
from milepost.store.secrets import Secrets

Ending = Literal["finished", "exhausted", "broken", "limit", "interrupted"]
BROKEN_IN_A_ROW = 8
_COSTLY = (Reason.BROKEN, Reason.BROKEN_START, Reason.IDLE, Reason.FLAKY, Reason.AIMLESS)
"""Only these are remembered. The others are quick to find again, or may not recur."""


class Entry(Struct, frozen=True, omit_defaults=True):
    """What became of one commit or run. With neither `task` nor `left_out`, it is being validated."""

    name: str
    title: str
    task: Made | None = None
    left_out: Omission | None = None


class Account(Struct):
    suite: str
    tasks: dict[str, Made]
    """All that the suite holds, earlier ones included."""
    read: list[Entry] = []
    ending: Ending = "exhausted"
    seconds: float = 0.0
    spend: Spend = field(default_factory=Spend)


class _Stopped(RefusedError):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def make(
    suite: str,
    workspace: str,
    options: Options,
    *,
    wanted: int | None,
    describe: bool,
    stop: threading.Event,
    on_entry: Callable[[Entry], None],
) -> Account:
    """`wanted` tasks from the newest commits, or with None one from each run."""

    def tick() -> None:
        if stop.is_set():
            raise _Stopped("interrupted")

    began, folder = time.monotonic(), Path(suite).resolve()
    merged = ChainMap(*map(dict, [given(options), *file_layers(workspace)]))
    settings = Settings(**{name: merged[name] for name in TASK_OPTIONS if name in merged})
    Patterns([*judging_patterns(settings), *settings.copy])  # This refuses a bad one.
    if Path(workspace).is_relative_to(folder):
        raise InputError(f"{folder} holds the project. Name a new folder for the suite.")
    overrides = {name: value for name, value in given(options).items() if name in TASK_OPTIONS}
    found = sources.Commits(workspace, settings) if wanted else sources.Runs(workspace, overrides)
    isolation.bubblewrap(workspace, "Validating tasks")
    describer = Adviser("describer", workspace, options, tick=tick) if describe else None
    with shelf.opened(folder, workspace) as opened:
        timeout = merged.get("check_timeout", Limits().check_timeout)
        maker = _Maker(opened, workspace, settings, timeout, describer, tick)
        account = Account(str(folder), opened.tasks)
        try:
            account.ending = maker.fill(found.read(opened.scratch), wanted, account.read, on_entry)
        except _Stopped as stopped:
            account.ending = stopped.ending
    spend = describer.spend if describer else Spend()
    return structs.replace(account, seconds=time.monotonic() - began, spend=spend)


class _Maker:
    def __init__(
        self,
        opened: Shelf,
        workspace: str,
        settings: Settings,
        timeout: float,
        describer: Adviser | None,
        tick: Callable[[], None],
    ) -> None:
        self._shelf, self._workspace, self._timeout = opened, workspace, timeout
        self._describer, self._tick = describer, tick
        self._tools, self._dependencies = pack_verifier(opened.scratch), dict[str, Dependencies]()
        self._mask = Secrets().watch([workspace], ()).mask()
        conditions = msgspec.json.encode([settings, timeout, self._dependencies_of(settings).digest])
        self._left_out = opened.left_out_under(digest(conditions, 8))

    def fill(
        self, found: Iterable[Source], wanted: int | None, read: list[Entry], tell: Callable[[Entry], None]
    ) -> Ending:
        made = broken = 0
        for source in found:
            self._tick()
            read.append(entry := self._settle(source, tell))
            tell(entry)
            if entry.task:
                made, broken = made + 1, 0
            elif entry.left_out and entry.left_out.text in (Reason.BROKEN, Reason.BROKEN_START, Reason.SETUP):
                broken += 1
            if made == wanted:
                return "finished"
            if wanted and broken == BROKEN_IN_A_ROW:  # Commits only get older from here.
                return "broken"
        return "exhausted" if wanted else "finished"

    def _settle(self, source: Source, tell: Callable[[Entry], None]) -> Entry:
        entry = Entry(source.name, self._mask.text(source.title))
        if source.name in self._left_out:
            return structs.replace(entry, left_out=self._left_out[source.name])
        try:
            if source.name not in self._shelf.tasks:
                self._make(entry, source.load(), tell)
        except LeftOut as error:
            omission = Omission(error.reason.name.lower(), self._mask.text(error.detail))
            if error.reason in _COSTLY:
                self._left_out[source.name] = omission
                self._shelf.save()
            return structs.replace(entry, left_out=omission)
        return structs.replace(entry, task=self._shelf.tasks[source.name])

    def _make(self, entry: Entry, candidate: Candidate, tell: Callable[[Entry], None]) -> None:
        describer, dependencies = self._describer, self._dependencies_of(candidate.settings)
        if describer and describer.is_spent:
            raise _Stopped("limit")
        text = candidate.text if candidate.is_run or describer else wording.from_message(candidate)
        marks = [self._unique(candidate.changed_lines)] if candidate.has_fix else []
        if copy := dependencies.holding_fix(candidate):
            raise LeftOut(Reason.LEAK, copy)
        tell(entry)
        draft = Draft(shelf.clear(self._shelf.scratch / "task"), candidate, dependencies)
        draft.write_files(self._tools)
        judge, deciding = Validation(draft, self._timeout, self._tick).settle()
        marks.append(self._unique([candidate.text, draft.checks, deciding]))
        if describer:  # Last, so that only a valid task costs money.
            text = wording.from_agent(candidate, describer)
        draft.write_instruction(wording.instruction(candidate, self._mask.text(text), judge, draft.checks))
        made = Made(entry.title, candidate.order, marks, len(deciding), candidate.has_fix)
        self._shelf.add(entry.name, draft.folder, made)

    def _unique(self, essence: object) -> str:
        """A repeat would count twice as evidence, or be both studied and held out."""
        mark = digest(ascii(essence).encode(), 8)
        if same := [name for name, made in self._shelf.tasks.items() if mark in made.marks]:
            raise LeftOut(Reason.REPEAT, same[0])
        return mark

    def _dependencies_of(self, settings: Settings) -> Dependencies:
        key = Settings(check=settings.check, setup=settings.setup, copy=settings.copy)
        if (name := repr(key)) not in self._dependencies:
            (folder := self._shelf.scratch / f"dependencies-{len(self._dependencies)}").mkdir()
            self._dependencies[name] = Dependencies(self._workspace, key, folder)
        return self._dependencies[name]
