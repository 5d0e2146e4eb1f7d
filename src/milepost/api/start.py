"""Starting a run, driven or guided."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from milepost.api import inputs
from milepost.api.claims import Claim
from milepost.api.find import Folder
from milepost.api.handle import OnStart, RunHandle
from milepost.api.settings import (
    GivenPlan,
    configure,
    load_agents,
    named_plan,
    named_runbook,
    routing,
    with_parameters,
)
from milepost.core import events as e
from milepost.core.errors import InputError, RefusedError
from milepost.core.limits import Limits
from milepost.core.options import Options
from milepost.core.parameters import values_of
from milepost.core.runbook import all_checks, call_in, needs_reproduction
from milepost.core.settings import Lent, Settings
from milepost.driven.plan_file import pinning
from milepost.moves.engine import STARTS_FINAL, enter
from milepost.moves.mover import Mover
from milepost.store import heads, locks, places
from milepost.store.blobs import Blobs
from milepost.store.database import JOURNAL_FILE
from milepost.store.journal import Journal, new_run_folder
from milepost.workspace.git import worktrees
from milepost.workspace.git.checkout import Checkout
from milepost.workspace.snapshots.of_run import first_observation, snapshots_for

if TYPE_CHECKING:
    from milepost.runbooks.loading import Loaded
    from milepost.workspace.desktop.protocol import Desktop

Progress = Callable[[int, int], None] | None
_NO_CHECKS = (
    "The project's settings name no check, so only the agent's own commands gate the finish."
    " `milepost init` finds the project's tests for later runs."
)


class Setup(NamedTuple):
    """All that is pinned when a run starts. Working it out changes nothing."""

    goal: str
    workspace: str
    settings: Settings
    limits: Limits
    loaded: "Loaded | None"
    routed: list[e.Event]
    plan: GivenPlan | None = None

    @classmethod
    def of(
        cls, goal: str, workspace: str, settings: Settings, limits: Limits, loaded: "Loaded | None"
    ) -> "Setup":
        return cls(goal, workspace, settings, limits, loaded, routing(goal, workspace, settings, loaded))

    def create_journal(self, folder: Path, *more: e.Event, **started: Any) -> Journal:
        """`started` changes fields of the first event."""
        first = e.Started(folder.name, self.goal, self.workspace, self.workspace, self.settings, self.limits)
        first = structs.replace(first, **started)

        def events(blobs: Blobs) -> list[e.Event]:
            return [
                first,
                *self._pinning(blobs),
                *self._planning(blobs, first.directory),
                *self.routed,
                *more,
            ]

        return Journal.create(folder, events)

    def _planning(self, blobs: Blobs, directory: str) -> list[e.Event]:
        if (given := self.plan) is None:
            return []
        # A worktree has only a plan that was committed. Any other is ticked where it is.
        path = (
            given.path if Path(directory, given.path).exists() else os.path.join(self.workspace, given.path)
        )
        return [pinning(given.plan, given.data, given.path, path, blobs)]

    def _pinning(self, blobs: Blobs) -> list[e.Event]:
        if (loaded := self.loaded) is None:
            return []
        pinned = loaded.pinning(blobs)
        return [pinned, *map(e.Warned, loaded.warnings)]


def set_up_driven(task: str, options: Options | None, workspace: Folder, lent: Lent | None = None) -> Setup:
    root, options = usable_workspace(workspace), options or Options()
    given = named_plan(options, root)
    goal = inputs.check_text(_goal_with(given, task) if given else task, "task", inputs.MAX_TASK_BYTES)
    loaded = named_runbook(options, root, goal) if options.runbook or not given else None
    if loaded:
        loaded = with_parameters(loaded, options, root)
    elif options.param:
        raise InputError("--param is for a runbook's parameters. Add --runbook RUNBOOK, or drop it.")
    runbook, plan = loaded.runbook if loaded else None, given.plan if given else None
    settings, limits = configure(options, root, runbook, lent=lent, plan=plan)
    setup = Setup.of(goal, root, settings, limits, loaded)
    if not given and len(task.split()) == 1 and os.path.isfile(os.path.join(root, task.strip())):
        hint = f"To follow that file as a plan: milepost run --plan {task.strip()}"
        setup.routed.append(e.Warned(f"The task is only a file's name. {hint}"))
    return setup._replace(plan=given)


def has_plan(options: Options, workspace: Folder) -> bool:
    return named_plan(options, usable_workspace(workspace)) is not None


def _goal_with(given: GivenPlan, task: str) -> str:
    which = " Those that it marks as optional are left out." * any(x.optional for x in given.plan.tasks)
    order = f"Carry out the open tasks of the plan in {given.path}.{which}"
    return f"# {given.plan.title}\n\n{order}\n\n{task}".strip()


def run(
    task: str = "",
    options: Options | None = None,
    *,
    workspace: Folder = None,
    detach: bool = False,
    on_start: OnStart | None = None,
    stop: threading.Event | None = None,
    desktop: "Desktop | None" = None,
) -> RunHandle:
    """Drive a task until it is done, needs a person, or stops. With `detach`, return once it has started.

    `on_start` gets the run and its opening summary before any work. Setting `stop` interrupts the run.
    `desktop` stands in for the private display, and the returned handle keeps it for `resume`.
    Bad input raises InputError, and nothing is started.
    """
    setup = set_up_driven(task, options, workspace, _kind(desktop, detach) if desktop else None)
    agents = load_agents(setup.settings, setup.workspace)
    with Claim() as claim:
        if not setup.settings.worktree:
            claim.workspace(setup.workspace)
        with new_run(setup.workspace) as folder:
            claim.run(folder)
            if setup.settings.commits and not setup.settings.worktree:
                Checkout(Path(setup.workspace)).prepare(setup.settings.branch)
            journal = _in_worktree(setup, folder) if setup.settings.worktree else setup.create_journal(folder)
        with journal:
            handle = RunHandle(folder)
            handle._desktop = desktop
            handle._drive(journal, claim, agents, detach, on_start, stop)
    return handle


def _kind(desktop: "Desktop", detach: bool) -> Lent:
    from milepost.workspace.desktop.protocol import Machine

    if detach:
        raise InputError("A desktop cannot be handed to another process. Drop `detach`.")
    return "machine" if isinstance(desktop, Machine) else "screen"


def _in_worktree(setup: Setup, folder: Path) -> Journal:
    workspace, stated = Path(setup.workspace), setup.plan.plan.branch if setup.plan else None
    place = Path(places.checkouts_folder(setup.workspace), "worktrees", folder.name)
    for other in place.parent.glob("*"):
        if _was_killed_in_starting(folder.with_name(other.name)):  # Its branch would be in the way.
            worktrees.remove_if_unused(other, workspace)
    is_free = stated and not worktrees.commit_of(f"refs/heads/{stated}", workspace)
    branch = setup.settings.branch or (is_free and stated) or f"milepost/{folder.name}"
    warning = e.Warned("The worktree starts from the last commit, without your uncommitted changes.")
    with worktrees.create(workspace, place, branch) as worktree:
        worktree.save(folder)
        warnings = [warning] * worktrees.has_uncommitted(workspace)
        directory = os.path.realpath(place / os.fsdecode(worktree.prefix))
        return setup.create_journal(folder, *warnings, directory=directory, branch=branch)


def _was_killed_in_starting(folder: Path) -> bool:
    # The lock first: a live start makes its journal while it holds that.
    return folder.is_dir() and not locks.is_driven(str(folder)) and not (folder / JOURNAL_FILE).exists()


def start(
    runbook: str | os.PathLike[str] | None,
    task: str = "",
    options: Options | None = None,
    *,
    workspace: Folder = None,
    session: str | None = None,
    new: bool = False,
    on_progress: Progress = None,
) -> RunHandle:
    """Start a guided run from a file or a bundled name, for `session` or else the calling agent session.

    With None, the settings or the profile choose the runbook.
    Unless `new` is set, that session's live run of the same runbook is returned instead.
    `on_progress` gets the files read so far and in all, while a snapshot is taken.
    """
    from milepost.runbooks.loading import load

    root = usable_workspace(workspace)
    if runbook is not None:
        loaded = load(os.fspath(runbook), Path(root))
    elif chosen := named_runbook(options or Options(), root, task):
        loaded = chosen
    else:
        raise InputError("No profile gives this task a runbook. Name one: milepost start RUNBOOK")
    owner = heads.calling_session() if session is None else session
    # Starting again needs no parameters, as it needs no task.
    values = values_of(with_parameters(loaded, options, root).runbook) if options and options.param else None
    if not new and (existing := _existing(loaded, task, values, root, owner)):
        return existing
    handle = begin(loaded, task, root, owner, options, on_progress)
    with Journal(handle._folder) as journal:
        enter(Mover(journal))
    return handle


def begin(
    loaded: "Loaded",
    task: str,
    workspace: str,
    session: str,
    options: Options | None = None,
    on_progress: Progress = None,
) -> RunHandle:
    """A new guided run whose first `on_enter` has yet to run."""
    goal = inputs.check_text(task, "task", inputs.MAX_TASK_BYTES) if task else ""
    loaded = with_parameters(loaded, options or Options(), workspace)
    settings, limits = configure(options or Options(), workspace, loaded.runbook, guided=True)
    load_agents(settings, workspace)
    setup = Setup.of(goal, workspace, settings, limits, loaded)
    with new_run(workspace) as folder:
        rest = [first_observation(snapshots_for(workspace, settings), settings, on_progress), e.Prepared()]
        rest += [e.Attached(session)] if session else []
        if not settings.check and needs_reproduction(all_checks(loaded.runbook)):
            rest.append(e.Warned(_NO_CHECKS))
        first = loaded.runbook.states[loaded.runbook.start]
        if first.final and not call_in(first.on_enter):  # Its child comes first.
            rest.append(e.Ended("blocked", STARTS_FINAL))
        with setup.create_journal(folder, *rest, guided=True) as journal:
            if settings.check:
                Mover(journal).prover.record_surroundings()
            if session:
                heads.link_session(session, str(folder))
    return RunHandle(folder)


def usable_workspace(workspace: Folder) -> str:
    root = heads.choose_workspace(workspace)
    if Path(places.home()).resolve().is_relative_to(root):
        raise InputError(
            f"Runs are kept in {places.home()}, which is inside the workspace {root}."
            " Work in a project's own folder, or set MILEPOST_HOME to a folder outside it."
        )
    return root


@contextmanager
def new_run(workspace: str) -> Iterator[Path]:
    """The folder for a run. If starting fails, nothing is left of it."""
    folder = new_run_folder(workspace)
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _existing(
    loaded: "Loaded", task: str, values: dict[str, str] | None, workspace: str, owner: str
) -> RunHandle | None:
    owned = heads.session_run(owner)
    for folder in [owned.folder] if owned and owned.status in heads.LIVE else heads.live_runs(workspace):
        with Journal(Path(folder)) as journal:
            run = journal.load()
        if not run.guided or run.owner != owner:
            continue
        is_same = task in ("", run.goal) and values in (None, values_of(run.place.runbook))
        if is_same and (run.place.path, run.workspace) == (str(loaded.path), workspace):
            return RunHandle(Path(folder))
        if owner:
            raise RefusedError(
                f"This session's run {run.id} ({run.place.runbook.name}) is not finished."
                " Go on with it (milepost status), or start another with --new."
            )
    return None
