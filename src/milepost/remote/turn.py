"""One worker's turn with a run: take it over, answer its orders, and drive it with the round loop."""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from milepost.agents.adapter import Adapter
from milepost.api.claims import Claim
from milepost.api.settings import load_agents
from milepost.core import events as e
from milepost.core.errors import InputError, MilepostError
from milepost.core.roles import Fault, Role
from milepost.core.run import Run
from milepost.core.usage import Usage
from milepost.driven.driver import Driver
from milepost.driven.loop import drive
from milepost.remote import orders
from milepost.remote.checkpoints import Answer, Overtaken, Replica
from milepost.remote.shared_store import Shared, StoreError
from milepost.remote.worker_folders import WorkerFolders, lay_out
from milepost.store.journal import Journal

_POLL_SECONDS = 2.0


class Lost(BaseException):
    """The run is no longer this worker's. It passes the loop's handlers, which would end the run itself."""


class Turn:
    def __init__(
        self, shared: Shared, folders: WorkerFolders, worker: str, run: str, number: int, lease: float
    ) -> None:
        self._shared, self._folders, self._worker = shared, folders, worker
        self._run, self._number, self._lease = run, number, lease
        self.stop = threading.Event()
        self._answers: dict[int, Answer] = {}
        self._confirmed = self._polled = time.monotonic()

    def take(self, slots: threading.Semaphore) -> tuple[str, int]:
        """Returns the run's status, and how many orders have been answered. Raises Lost."""
        try:
            self._replica = self._catch_up()
            with Claim() as claim, Journal(self._replica.folder) as self._journal:
                claim.run(self._replica.folder)
                run = self._work(slots)
        except BaseException:
            self._folders.remove(self._run)  # It may hold what never reached the store.
            raise
        if run.status in ("done", "cancelled") and not run.settings.leave_running:
            self._folders.remove(self._run)
        return run.status, self._replica.position.orders

    def keep_up(self) -> None:
        """Publish what is new, and take in orders. Raises Lost, which ends the agent at work."""
        if self.stop.is_set():
            raise Lost("the worker was told to let go")
        try:
            if time.monotonic() - self._polled >= min(_POLL_SECONDS, self._lease / 4):
                self._polled = time.monotonic()
                if self._replica.behind():
                    raise Lost("another worker has taken over")
                self._confirmed = self._polled
                self._obey()
            self.publish()
        except StoreError as error:
            # Cut off from the store, a worker cannot know that it was replaced, so it assumes that it was.
            if time.monotonic() - self._confirmed > self._lease:
                raise Lost(str(error)) from error

    def publish(self, always: bool = False) -> None:
        if always or self._answers or self._journal.load().seq > self._replica.position.seq:
            try:
                self._replica.push(self._journal, self._number, self._worker, self._answers)
            except Overtaken:
                raise Lost("another worker has taken over") from None
            self._answers = {}

    def _catch_up(self) -> Replica:
        place = (self._shared, self._folders.run_folder(self._run), self._folders.workspace(self._run))
        if (replica := Replica(*place)).behind():  # Otherwise the workspace stays, with what was installed.
            self._folders.remove(self._run)
            (replica := Replica(*place)).pull()
        if not replica.position.checkpoints:
            raise InputError(
                f"The store {self._shared.location} of the worker {self._worker} has no run {self._run}."
                " Give `worker` and `submit` the same --store"
            )
        if replica.position.turn > self._number:
            raise Lost("a later turn has begun")
        return replica

    def _work(self, slots: threading.Semaphore) -> Run:
        journal = self._journal
        self._replica.continue_from(journal)
        journal.append(*_arrival(journal.load(), self._replica.position.worker, self._worker))
        self.publish(always=True)  # From here on, the store refuses whoever had the run before.
        if not Path(self._replica.workspace).exists():
            lay_out(journal.load())
        self._obey()
        self.publish()
        while journal.load().status == "running":
            if not slots.acquire(timeout=0.2):
                self.keep_up()
                continue
            try:
                self._drive()
            finally:
                slots.release()
            self.publish()
        return journal.load()

    def _drive(self) -> None:
        run = self._journal.load()
        try:
            driver = _TurnDriver(
                self, self._journal, load_agents(run.settings, run.workspace, self._journal.folder)
            )
        except MilepostError as error:
            reason = f"On the worker {self._worker}: {error}\nWhen that is put right: milepost resume"
            self._journal.append(e.Ended("fault", reason))
        else:
            drive(driver)

    def _obey(self) -> None:
        number = max(self._answers, default=self._replica.position.orders) + 1
        while order := orders.read(self._shared, self._run, number):
            was_running = self._journal.load().status == "running"
            self._answers[number] = orders.obey(self._journal, order)
            if was_running and self._journal.load().status != "running":
                return  # The agent must be gone before anything else is done.
            number += 1


class _TurnDriver(Driver):
    """The loop ticks before each stage and during each command, so every finished role is published."""

    def __init__(self, turn: Turn, journal: Journal, agents: Mapping[Role, Adapter]) -> None:
        # The worker's own keys to Temporal are nobody else's business.
        environ = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        super().__init__(journal, agents, threading.Event(), environ=environ)
        self._turn = turn

    def tick(self) -> None:
        self._turn.keep_up()
        super().tick()

    def close(self) -> None:
        super().close()
        if self.run.status != "running":  # Before `notify`, so that a replaced worker announces nothing.
            with suppress(StoreError):
                self._turn.publish()


def _arrival(run: Run, before: str, worker: str) -> list[e.Event]:
    events: list[e.Event] = []
    if before != worker:
        events.append(e.Remarked("worker", {"name": worker}))
    if before not in ("", worker):
        events.append(e.Warned(f"The worker {worker} took over from {before} after event {run.seq}."))
    if run.session:  # Its steps stayed on the lost worker, so it cannot go on, and what it spent is unknown.
        fault = Fault("crash", "its worker was lost")
        events.append(e.SessionEnded(run.session.role, Usage(), run.updated - run.session.began, fault))
    return events
