"""`--detach`: hand a claimed run to a process that outlives the terminal."""

import subprocess
import sys
import threading
from pathlib import Path

from milepost.api.claims import Claim
from milepost.api.settings import load_agents
from milepost.core.errors import MilepostError
from milepost.core.events import Ended
from milepost.driven.driver import Driver
from milepost.driven.loop import drive
from milepost.moves.notify import notify
from milepost.store.journal import Journal
from milepost.workspace.processes.signals import stop_on_signals


def hand_over(folder: Path, claim: Claim, env: dict[str, str] | None = None) -> None:
    """The child inherits the locks, so there is no moment in which the run has no owner."""
    with (folder / "driver.log").open("ab") as log:
        child = subprocess.Popen(
            # -P keeps the workspace's own modules from shadowing ours.
            [sys.executable, "-P", "-m", "milepost.api.background", str(folder)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=env,
            pass_fds=claim.descriptors,
            start_new_session=True,
        )
    threading.Thread(target=child.wait, daemon=True).start()  # A long-lived caller must collect no zombies.


def main(folder: Path) -> None:
    with stop_on_signals() as stop, Journal(folder) as journal:
        run = journal.load()
        try:
            driver = Driver(journal, load_agents(run.settings, run.workspace, journal.folder), stop)
        except MilepostError as error:
            ended = Ended("fault", str(error))
            journal.change(lambda run: [ended] if run.status == "running" else [])
            notify(journal)
        else:
            drive(driver)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
