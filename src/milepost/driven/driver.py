"""What the stages of a round share: the journal, the workspace and the agents."""

import os
import shutil
import threading
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from milepost.agents import registry
from milepost.agents.adapter import Adapter
from milepost.checks.confinement import Confinement
from milepost.checks.observe import Observer
from milepost.checks.runner import Runner
from milepost.core.endings import INTERRUPTED, PAUSED, Cause
from milepost.core.errors import MilepostError
from milepost.core.events import Ended, Event, RoundEnded
from milepost.core.roles import Role
from milepost.core.run import Run
from milepost.core.settings import RoleSettings
from milepost.driven import delivery
from milepost.driven.plan_file import PlanFile
from milepost.proof.prover import Prover
from milepost.store import activity, callers, places
from milepost.store.journal import Journal
from milepost.workspace.git.worktrees import Worktree
from milepost.workspace.sandbox import editables, scratch

if TYPE_CHECKING:
    from milepost.driven.children import Children
    from milepost.driven.desktop.local import Local
    from milepost.workspace.desktop.protocol import Desktop

_BEAT_SECONDS = 1.0


class Stop(Exception):
    """Unwinds the round loop and ends the run."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause, self.reason = cause, reason


class Driver:
    def __init__(
        self,
        journal: Journal,
        agents: Mapping[Role, Adapter],
        stop: threading.Event,
        lent: "Desktop | None" = None,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        self.journal, self.agents, self._stop = journal, agents, stop
        for agent in agents.values():
            agent.keep_in(journal.folder)
        self.lent, self._given = lent, environ
        self.desktop: Local | None = None
        """Opened by the first session that needs it, unless one was lent."""
        run = self.run
        if not run.guided:  # A guided run's audit is part of its agent's move.
            journal.caller = callers.MILEPOST
        self.directory = Path(run.directory)
        self._turned: dict[str, str] = {}
        self.environ: Mapping[str, str] = ChainMap(self._turned, dict(environ)) if run.branch else environ
        if run.branch and run.stage != "prepare":
            self.turn_to_worktree()
        # Whoever has asked for a pause may be editing already: leave that to `resume`.
        self.observer = Observer(journal, on_personal_change=self.checkpoint)
        self.snapshots = self.observer.snapshots
        self._scratch = Path(places.workspace_folder(run.workspace), "scratch", f"{run.id}-{os.getpid()}")
        self.runner = Runner(journal, self.environ, self.tick, self.announce, self._scratch)
        self.prover = Prover(self.observer, self.runner, self._scratch)
        self.confinement = Confinement(journal, self._scratch, self.environ)
        self.copy = self.confinement.copy
        self.plan_file = PlanFile(journal, self.snapshots)
        self.children: Children | None = None
        self._beat = 0.0
        self._delivered: object = None
        self._stand_ins: dict[RoleSettings, Adapter] = {}

    @property
    def run(self) -> Run:
        return self.journal.load()

    def turn_to_worktree(self) -> None:
        """Have checks and agents find there what the person's environment finds in the main checkout."""
        run = self.run
        main, top = Worktree.of(run, self.journal.folder).tops
        commands = [*run.settings.check, run.settings.setup or ""]
        editables.turn_back(main, top, self._given, commands)
        self._turned |= editables.turned_to(top, main, self._given, commands)

    def agent(self, role: Role) -> Adapter:
        """The role's own agent, or the one that stands in for it."""
        run = self.run
        if (acting := run.acting(role)) == run.settings.roles[role]:
            return self.agents[role]
        if acting not in self._stand_ins:
            self._stand_ins[acting] = registry.ready(
                acting, Path(run.workspace), os.environ, self.journal.folder
            )
        return self._stand_ins[acting]

    def brief(self, requirements: Collection[str]) -> str:
        """What the user's plan says of them."""
        return self.plan_file.brief(requirements)

    def record(self, *events: Event) -> Run:
        return self.journal.append(*events)

    def end_round(self, failure: str = "", faulted: bool = False) -> None:
        self.record(RoundEnded(self.run.rounds, self.run.basis.snapshot, failure, faulted))

    def end(self, cause: Cause, reason: str, only_if: Callable[[Run], object] = lambda run: True) -> None:
        """Decided under the journal's lock, so that a cancellation or a late note is never overruled."""
        if cause == "done" and self.children:  # No `resume` would come to do it after a kill.
            self.children.remove_idle_lanes()
        if cause != "done":  # First, since whoever sees the ending may fetch the branch at once.
            self._deliver()
        self.journal.change(
            lambda run: [Ended(cause, reason)] if run.status == "running" and only_if(run) else []
        )

    def tick(self) -> None:
        """Raise Stop if the work under way must end at once."""
        run = self.run
        if run.status == "cancelled":
            raise Stop("cancelled", run.reason)
        if self._stop.is_set():
            raise Stop("interrupted", INTERRUPTED)
        if run.pause == "now":
            raise Stop("paused", PAUSED)
        if time.monotonic() - self._beat > _BEAT_SECONDS:
            self._beat = time.monotonic()
            activity.beat(self.journal.folder)

    def checkpoint(self) -> None:
        """Raise Stop if nothing new may start."""
        self.tick()
        if self.run.pause:
            raise Stop("paused", PAUSED)

    def announce(self, text: str) -> None:
        activity.announce(self.journal.folder, text)

    def empty_folder(self, name: str) -> Path:
        folder = self._scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def clear_leftovers(self) -> None:
        """Remove the scratch folders of this run's earlier drivers, which were killed."""
        for folder in self._scratch.parent.glob(f"{self.run.id}-*"):
            if folder != self._scratch:
                with suppress(OSError):
                    scratch.clear(folder)

    def _deliver(self) -> None:
        if self._delivered != (moment := (self.run.basis, self.run.verified_rounds[-1:])):
            self._delivered = moment
            delivery.deliver_verified(self.journal)

    def close(self) -> None:
        if self.children:
            self.children.close()
        with suppress(MilepostError, OSError):
            self._deliver()  # For the endings that others record.
            if self.run.branch:
                self.turn_to_worktree()  # An agent may have turned the person's environment away.
        if self.desktop:
            self.desktop.close()
        self.observer.close()
        self.confinement.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
