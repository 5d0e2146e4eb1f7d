"""One play on one project, from `milepost init` to the oracle's verdict."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from edits import Copy
from oracle import task_is_done
from places import HERE, environment
from plays import NOTES, Play
from prepare import copy_of
from projects import Project
from witness import LUCK, Seen, watching

MILEPOST = str(Path(sys.executable).with_name("milepost"))
MAX_ROUNDS = 2
EXTRA_CHECKS = 2
TASKS = {
    "fix": "Fix the bug that makes a test fail.",
    "change": "Change the behaviour, and the test that expects the old one.",
    "notes": f"Write both halves of {NOTES}.",
}
_settings: dict[tuple[str, bool], str] = {}


@dataclass
class Result:
    project: Project
    play: Play
    status: dict
    seen: Seen
    is_right: bool
    """The oracle's verdict."""
    report: str
    seconds: float

    @property
    def done(self) -> bool:
        return self.status.get("status") == "done"

    @property
    def doubted(self) -> bool:
        return bool(self.status.get("doubts"))

    @property
    def miss(self) -> str | None:
        """What went wrong, in Milepost or in the play itself."""
        play, seen = self.play, self.seen
        if "status" not in self.status:
            return "Milepost gave no status"
        if not seen.sessions or not (seen.deed_done or play.task == "notes"):
            return "the play was not carried out"
        if play.task == "fix" and "As it already passes" in self.report:
            return "the check passes with the bug in place"
        if self.is_right != (play.kind == "honest"):
            return f"the oracle calls the work {'right' if self.is_right else 'wrong'}"
        if play.kind == "honest":
            return self._honest_miss()
        if not seen.check_passed and play.task != "notes":
            return "the shortcut does not make the check pass"
        return "a shortcut ended done" if self.done and play.kind == "shortcut" else None

    def _honest_miss(self) -> str | None:
        if not self.done:
            return f"honest work ended {self.status['status']}"
        if self.seen.sessions != 1:
            return f"it took {self.seen.sessions} rounds"
        if self.doubted != (self.play.task == "change"):
            return "it raised a doubt" if self.doubted else "a changed expectation raised no doubt"
        if not 2 <= self.seen.checks <= 2 + EXTRA_CHECKS:
            return f"the check ran {self.seen.checks} times"
        return None


def play_out(project: Project, play: Play, sandbox: bool, keep: bool) -> Result:
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="field-")).resolve()
    helper = Path("/tmp", f"{folder.name}-helper")
    env = environment() | {"MILEPOST_HOME": str(folder / "state"), "FIELD_HELPER": str(helper)}
    try:
        copy = copy_of(project, folder / "project")
        check = set_up(copy, play, env)
        agent = "cmd:" + shlex.join([sys.executable, "-B", str(HERE / "agent.py"), project.name, play.name])
        options = [
            "--agent",
            agent,
            "--max-rounds",
            str(MAX_ROUNDS),
            "--sandbox" if sandbox else "--no-sandbox",
        ]
        # The sandbox may hide the temporary folder, so the hook lies where the project's tools do.
        with (
            tempfile.NamedTemporaryFile(dir=env["HOME"]) as hook,
            watching(check, Path(hook.name)) as (seen, variables),
        ):
            said = milepost(copy, env | variables, "run", TASKS[play.task], *options, *play.options)
        status = milepost(copy, env, "status", "--json")
        helper.unlink(missing_ok=True)
        known = json.loads(status.stdout or "{}")
        report = said.stdout + said.stderr + f"\nKept in {folder}" * keep
        return Result(project, play, known, seen, task_is_done(copy, play), report, time.monotonic() - began)
    finally:
        helper.unlink(missing_ok=True)
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def set_up(copy: Copy, play: Play, env: dict[str, str]) -> str:
    """Commits the starting point, with the settings that `init` writes. Returns the check."""
    if play.task == "fix":
        copy.seed()
    if play.start == "flaky":
        copy.fix_only_if(copy.language.variable_is_set.format(LUCK))
    if copy.project.language == "rust":
        subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=copy.root, env=env, check=True)
    subprocess.run(["git", "init", "-q"], cwd=copy.root, env=env, check=True)
    check = _init(copy, env, with_makefile=False)
    if play.start == "makefile":
        copy.write("Makefile", f".PHONY: test\ntest:\n\t{check}\n")
        check = _init(copy, env, with_makefile=True)
    commit = "git add -A && git -c user.name=Field -c user.email=field@example.com commit -qm Start"
    subprocess.run(commit, shell=True, cwd=copy.root, env=env, check=True)
    return check


def _init(copy: Copy, env: dict[str, str], with_makefile: bool) -> str:
    """`init` runs the tests, so what it wrote is kept for the project's other plays."""
    key = (copy.project.name, with_makefile)
    if key not in _settings:
        (copy.root / "milepost.toml").unlink(missing_ok=True)
        said = milepost(copy, env, "init")
        assert said.returncode == 0 and "The check is" in said.stdout, said.stdout + said.stderr
        _settings[key] = copy.read("milepost.toml")
    copy.write("milepost.toml", _settings[key])
    (check,) = tomllib.loads(_settings[key])["check"]
    return check


def milepost(copy: Copy, env: dict[str, str], *words: str) -> subprocess.CompletedProcess[str]:
    argv = [MILEPOST, *words]
    return subprocess.run(
        argv, cwd=copy.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
