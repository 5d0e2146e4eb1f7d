"""The durable record of steps, in one SQLite file for all of a run's sessions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct, field

from milepost.core.errors import MachineError
from milepost.core.masking import Mask
from milepost.core.roles import Fault
from milepost.core.usage import Usage
from milepost.core.working_state import merge
from milepost.steps.skill import State
from milepost.steps.tools import Action
from milepost.store.database import open_durably
from milepost.store.migrations import migrate

STEPS_FILE = "steps.db"
MIGRATIONS: list[tuple[str, ...]] = [  # A released migration is never edited: append a new one.
    (
        """CREATE TABLE steps (
            session INTEGER NOT NULL, number INTEGER NOT NULL, body TEXT NOT NULL,
            PRIMARY KEY (session, number))""",
    ),
]


class Step(Struct, omit_defaults=True):
    """One action, and what it took to get there."""

    session: int
    number: int
    time: float
    base: State | None = None
    """The state that the step began with, where that is not what the step before it left."""
    observation: str = ""
    """What the host added to the previous step's result."""
    prompt_chars: int = 0
    """Of its last prompt, fixed and changing together."""
    usage: Usage = field(default_factory=Usage)
    refusals: list[str] = []
    """Why each reply that changed nothing was refused or its action rejected."""
    reasoning: str = ""
    patch: State = {}
    action: Action | None = None
    """None if no reply could be used."""
    result: str | None = None
    """None while the action's outcome is unknown."""
    brief: str = ""
    """What the model is shown in place of the result."""
    effects: list[State] = []
    view: State | None = None
    """What code keeps in the model's sight from this step on, where that has changed."""
    notice: str = ""
    fault: Fault | None = None
    """Why the session should not go on."""

    def applied(self, state: State) -> State:
        """The state after this step, given the one before it. Replay is this, for each step in turn."""
        state = state if self.base is None else self.base
        for patch in (self.patch, *self.effects):
            state = merge(state, patch)
        return state


class History:
    """One session's steps. Without a folder they are kept in memory."""

    def __init__(self, folder: Path | None, session: int, mask: Callable[[], Mask] = Mask) -> None:
        self._path = str(folder / STEPS_FILE) if folder else ":memory:"
        self._session, self._mask = session, mask
        with _reported(self._path):
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            self.db = _connect(self._path)

    def save(self, step: Step) -> None:
        """Add or rewrite a step. It is on disk when this returns."""
        with _reported(self._path):
            self.db.execute(
                "INSERT INTO steps VALUES (?, ?, ?) "
                "ON CONFLICT (session, number) DO UPDATE SET body = excluded.body",
                (step.session, step.number, self._mask().json(msgspec.json.encode(step)).decode()),
            )

    def steps(self, after: int = 0) -> Iterator[Step]:
        query = "SELECT body FROM steps WHERE session = ? AND number > ? ORDER BY number"
        with _reported(self._path):
            yield from _decoded(self.db.execute(query, (self._session, after)))

    def close(self) -> None:
        self.db.close()


def read_steps(folder: Path, session: int | None = None) -> Iterator[Step]:
    """The steps kept in a folder, in order, also while more are being added."""
    path = folder / STEPS_FILE
    if not path.exists():
        return
    where, values = ("", ()) if session is None else ("WHERE session = ?", (session,))
    with _reported(str(path)), closing(_connect(str(path))) as db:
        yield from _decoded(db.execute(f"SELECT body FROM steps {where} ORDER BY session, number", values))


def _decoded(rows: sqlite3.Cursor) -> Iterator[Step]:
    return (msgspec.json.decode(body, type=Step) for (body,) in rows)


def _connect(path: str) -> sqlite3.Connection:
    db = open_durably(path)
    if (version := _version(db)) > len(MIGRATIONS):
        db.close()
        raise MachineError(f"{path} has format {version}, from a newer Milepost. Upgrade to open it.")
    if version < len(MIGRATIONS):
        db.execute("PRAGMA journal_mode = WAL")
        migrate(db, MIGRATIONS)
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _reported(path: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
        raise MachineError(f"Cannot use {path}: {error}. It has been left as it is.") from error
