"""A first `milepost.toml`: how the project is tested, and other settings as comments."""

import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from milepost.api.ecosystems.survey import Survey, survey
from milepost.api.settings import file_layers, given
from milepost.core.errors import InputError, MachineError
from milepost.core.limits import Limits
from milepost.core.options import Options
from milepost.core.quantities import duration_text
from milepost.core.text import plain
from milepost.store import places
from milepost.store.secrets import Secrets
from milepost.workspace.processes import process

TRIAL_SECONDS = 60.0
_SHOWN_LINES = 8
_EXAMPLES = {"agent": "claude", "auditor": "codex", "notify": 'notify-send Milepost "$MILEPOST_STATUS"'}
_COMMENTS = {
    "check": "A run is done only when each of these commands exits 0.",
    "review": "Agents may edit these files, but the originals still judge the work.",
    "setup": "Before a finish, the checks run in a fresh export of the project. This prepares it.",
    "copy": "Ignored files that the checks need in that export.",
    "allow_failing": "Tests that failed at the start may still fail. No other may.",
    "agent": "The agent for all roles. By default, the one that is installed.",
    "auditor": "An auditor from another maker shares fewer of the executor's blind spots.",
    "notify": "Runs when a run ends or needs you.",
    "max_rounds": "Limits are totals for a run. These are the defaults: rounds,",
    "max_time": "the time that agents and checks may take,",
    "max_cost": "and US dollars, as far as agents report them.",
}


@dataclass(frozen=True)
class Trial:
    """What happened when a check was tried."""

    check: str
    outcome: Literal["passed", "failed", "unfinished", "error"]
    seconds: float
    output: str
    """Its last lines."""


def write_settings(workspace: Path, found: Survey | None = None) -> tuple[Path, Survey]:
    path, found = workspace / places.SETTINGS_FILE, found or survey(workspace)
    entries = [
        "# Settings for Milepost. Most options of `milepost run --help` are keys. Flags outrank them.\n",
        _entry("check", ["make test"], found.checks),
        _entry("review", ["tests/**"], found.review),
        _entry("setup", "make build", found.setup),
        _entry("copy", [".env"], found.copy),
        _entry("allow_failing", True),
        *(_entry(name, value) for name, value in _EXAMPLES.items()),
        _entry("max_rounds", Limits().max_rounds),
        _entry("max_time", duration_text(Limits().max_time)),
        _entry("max_cost", Limits().max_cost),
    ]
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write("\n".join(entries))
    except FileExistsError:
        raise InputError(f"{path} exists, and has been left as it is. Edit it, or delete it first.") from None
    except OSError as error:
        raise MachineError(f"Cannot write {path}: {error.strerror}.") from error
    return path, found


def try_checks(workspace: Path, checks: list[str]) -> list[Trial]:
    """They share one time limit, and those that it leaves no time for are not tried."""
    deadline = time.monotonic() + TRIAL_SECONDS
    return [_try(workspace, check, left) for check in checks if (left := deadline - time.monotonic()) > 0]


def offer(workspace: Path, options: Options) -> Survey | None:
    """What `init` would find, if a run with these options would have nothing to judge it."""
    if os.path.lexists(workspace / places.SETTINGS_FILE):
        return None
    layers = [given(options), *file_layers(str(workspace))]
    if any(key in layer for layer in layers for key in ("check", "runbook")):
        return None
    found = survey(workspace)
    return found if found.checks else None


def _entry(name: str, example: object, found: object = None) -> str:
    import tomlkit  # Slow to load, and `offer` does without it.

    return f"# {_COMMENTS[name]}\n{'' if found else '# '}{tomlkit.dumps({name: found or example})}"


def _try(workspace: Path, check: str, seconds: float) -> Trial:
    argv = [shutil.which("bash") or "/bin/sh", "-c", check]
    with tempfile.TemporaryDirectory(prefix="milepost-") as name:
        folder = Path(name)
        ended = process.run(
            argv,
            cwd=workspace,
            env=os.environ,
            folder=folder,
            timeout=seconds,
            merge_output=True,
            secrets=Secrets().watch([str(workspace)], ()),
        )
        text = plain(process.excerpt(folder / "stdout", 1 << 16))
    output = "\n".join([line[:200] for line in text.splitlines() if line.strip()][-_SHOWN_LINES:])
    if ended.ended == "timeout":
        return Trial(check, "unfinished", round(ended.seconds, 1), output)
    if ended.code in (None, 126, 127) or ": No module named pytest" in output:
        return Trial(check, "error", round(ended.seconds, 1), output or ended.error)
    return Trial(check, "failed" if ended.code else "passed", round(ended.seconds, 1), output)
