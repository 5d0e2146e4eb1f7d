"""Looking at a run and steering it, from any process."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import IO, TYPE_CHECKING, Any

import msgspec

from milepost.agents.adapter import Adapter
from milepost.api import background, decisions, diffs, inputs, search_path, settings
from milepost.api.claims import Claim
from milepost.api.report import Report, report
from milepost.api.runbook_verbs import RunbookVerbs
from milepost.api.situation import situation
from milepost.api.summary import opening
from milepost.core import events as e
from milepost.core import steering
from milepost.core.endings import NOT_RESUMABLE
from milepost.core.errors import InputError
from milepost.core.limits import Limits
from milepost.core.options import Options, flag
from milepost.core.roles import Role
from milepost.core.run import Run, Saving
from milepost.core.settings import change_limits
from milepost.core.status import Status
from milepost.driven.driver import Driver
from milepost.driven.loop import drive
from milepost.driven.rollback import Rollback
from milepost.store import locks
from milepost.store.journal import Journal

if TYPE_CHECKING:
    from milepost.workspace.desktop.protocol import Desktop

_CANCEL_SECONDS = 20
OnStart = Callable[["RunHandle", str], None]


class RunHandle(RunbookVerbs):
    """A run in the journal. Get one from `milepost.run`, `start`, `find` or `runs`."""

    _desktop: "Desktop | None" = None
    _is_foreign = False
    """This process has the PATH of another project, which would give the checks other programs."""

    def __repr__(self) -> str:
        return f"<RunHandle {self.id}>"

    def report(self) -> Report:
        with Journal(self._folder) as journal:
            return report(journal, self.status())

    def events(self, after: int = 0) -> Iterator[dict[str, Any]]:
        """The journal's events with a `seq` above `after`, as `milepost log --json` prints them."""
        with Journal(self._folder) as journal:
            for record in journal.records(after):
                when = datetime.fromtimestamp(record.time, UTC).isoformat(timespec="milliseconds")
                yield {
                    "seq": record.seq,
                    "time": when,
                    "caller": record.caller,
                    **msgspec.to_builtins(record.event),
                }

    def write_blob(self, name: str, target: IO[bytes]) -> None:
        """Write out a prompt or an output that an event names."""
        with Journal(self._folder) as journal, journal.blobs.open(name) as blob:
            shutil.copyfileobj(blob, target)

    def diff(self, *, round: int | None = None, saved: int | None = None) -> diffs.Diff:
        """What the run changed, or one round of it, or what a restore replaced."""
        with Journal(self._folder) as journal:
            return diffs.diff(journal, round, saved)

    def actions(self) -> list[steering.Action]:
        """What a person can do now. Each is a method's name, but `limits` are changed with `resume`."""
        return situation(self).actions

    def tell(self, text: str, *, question: str | None = None) -> None:
        """Add a note: steer the run, answer it, or follow it up. It cannot finish without the note.

        With `question`, it is refused unless that is the open one; "" stands for none.
        """
        note = inputs.check_text(text, "note", inputs.MAX_NOTE_BYTES)
        self._change(lambda run: steering.tell(run, note, inputs.author(), question))

    def pause(self, *, now: bool = False) -> None:
        """Ask the run to pause when its current step ends, or at once."""
        abandoned = self.status().status == "interrupted"
        self._change(lambda run: steering.pause(run, now, abandoned))

    def cancel(self) -> None:
        """End the run for good, and wait for its agent to be gone. The workspace stays as it is."""

        self._change(steering.cancel)
        if not locks.is_driven(str(self._folder)):  # Its driver may have been killed before it tidied up.
            with Journal(self._folder) as journal:
                decisions.tidy_up(journal)
        deadline = time.monotonic() + _CANCEL_SECONDS
        while locks.is_driven(str(self._folder)) and time.monotonic() < deadline:
            time.sleep(0.05)

    def allow(self, pattern: str) -> None:
        """Lift the protection of the files that match, for this run. They are under review instead."""
        inputs.require_person("lift the protection of files")
        self._change(lambda run: steering.allow(run, pattern))

    def accept(self) -> list[str]:
        """Accept the doubts, and take changes to protected files as yours. Returns those files' paths."""
        with self._undriven() as journal:
            return decisions.accept(journal)

    def approve(self, *, granted: bool = True, note: str = "") -> list[str]:
        """Grant or refuse the approval that a move waits for. Returns what was asked."""
        with self._undriven() as journal:
            return decisions.approve(journal, granted, note)

    def rollback(
        self,
        round: int | None = None,
        *,
        state: str | None = None,
        lost: bool = False,
        force: bool = False,
        dry_run: bool = False,
        on_plan: Callable[[Rollback], None] = lambda rollback: None,
    ) -> Saving | None:
        """Put back what executors changed since a verified round, by default the last; 0 is the start.

        A guided run goes back, with all its files, to its last entry into `state` instead.
        With `lost`, put back only what they lost of yours. Only with `force` is a later run's work undone.
        `on_plan` is told what is about to be done. Returns what was saved first, or None if no file changed.
        """
        with self._undriven() as journal, Claim() as claim:
            claim.workspace(journal.load().directory)
            if state is not None:
                if lost or round is not None:
                    raise InputError("Give only one of a state, a round and --lost.")
                return decisions.rollback_to_state(journal, state, force, dry_run, on_plan)
            return decisions.rollback(journal, round, lost, force, dry_run, on_plan)

    def runbook_edits(self) -> str:
        """How the runbook's file differs from the pinned runbook, as a diff. Empty if it does not."""
        with Journal(self._folder) as journal:
            return decisions.revision(journal)[1]

    def adopt(self, reviewed: str) -> None:
        """Follow the edited runbook from now on. `reviewed` is what `runbook_edits` returned."""
        with self._undriven() as journal:
            decisions.adopt(journal, reviewed)

    def resume(
        self,
        options: Options | None = None,
        *,
        detach: bool = False,
        on_start: OnStart | None = None,
        stop: threading.Event | None = None,
    ) -> Status:
        """Go on from the last finished step. `options` may change limits only; the rest is as in `run`.

        A run that is under way, or that waits for an answer, only takes the new limits.
        """
        if options and settings.given(options) and locks.is_driven(str(self._folder)):
            self._change(lambda run: steering.limit(run, changed_limits(run.limits, options)))
            if (status := self.status()).status == "running":
                return status
        with Claim() as claim, Journal(self._folder) as journal:
            claim.run(self._folder)
            steering.require(run := journal.load(), "resume")
            limits = changed_limits(run.limits, options or Options())
            agents = None
            if not run.guided and run.cause not in NOT_RESUMABLE:
                agents = self._agents_to_go_on(run, claim, detach)
            # This process holds the claim, so nobody else is driving.
            journal.change(lambda run: steering.resume(run, limits, abandoned=not run.guided))
            if agents is not None:
                self._drive(journal, claim, agents, detach, on_start, stop)
            return self.status()

    def _agents_to_go_on(self, run: Run, claim: Claim, detach: bool) -> Mapping[Role, Adapter]:
        if not os.path.isdir(run.directory):
            raise InputError(f"The folder that this run works in is gone: {run.directory}")
        if run.settings.gui and run.settings.gui.lent and (detach or self._desktop is None):
            raise InputError("A program lent this run its desktop, so only that program can resume it.")
        claim.workspace(run.directory)
        return settings.load_agents(run.settings, run.workspace, self._folder)

    def _drive(
        self,
        journal: Journal,
        claim: Claim,
        agents: Mapping[Role, Adapter],
        detach: bool,
        on_start: OnStart | None,
        stop: threading.Event | None,
    ) -> None:
        if on_start:
            on_start(self, opening(journal.load(), agents))
        env = search_path.as_remembered(self._folder) if self._is_foreign else None
        if env is None:
            search_path.remember(self._folder)
        if detach:
            background.hand_over(self._folder, claim, env)
        else:
            drive(Driver(journal, agents, stop or threading.Event(), self._desktop))

    @contextmanager
    def _undriven(self) -> Iterator[Journal]:
        if locks.is_driven(str(self._folder)):
            raise steering.still_running(self.id)
        with Claim() as claim, Journal(self._folder) as journal:
            claim.run(self._folder)
            yield journal

    def _change(self, decide: Callable[[Run], list[e.Event]]) -> None:
        with Journal(self._folder) as journal:
            journal.change(decide)


def changed_limits(limits: Limits, options: Options) -> Limits:
    layer = settings.given(options)
    if pinned := [flag(name) for name in layer if name not in Limits.__struct_fields__]:
        raise InputError(f"{', '.join(pinned)}: pinned when the run started. Only limits can change.")
    changed = change_limits(limits, layer)
    if changed.exceeds(limits):
        inputs.require_person("raise a limit")
    return changed
