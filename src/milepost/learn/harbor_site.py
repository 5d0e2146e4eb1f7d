"""An attempt in the task's own container: one `harbor run` of one task."""

import json
import os
import re
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from milepost.core.errors import InputError, MachineError
from milepost.core.options import as_flags
from milepost.core.roles import ROLES
from milepost.learn import suites
from milepost.learn.records import Attempt, Verdict
from milepost.runbooks.packing import unpack
from milepost.steps.models.providers import PROVIDERS
from milepost.store.secrets import Secrets
from milepost.workspace.processes import process

JOURNAL, RECORDS = "job/*/agent/runs/*", "job/*/agent"
_CLI_LOGINS = {
    "claude": ("anthropic", ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]),
    "codex": ("openai", ["CODEX_API_KEY"]),
}
_LONGEST = 48 * 3600.0
"""Harbor enforces the task's own limits."""
_WIND_DOWN_SECONDS = 60


def program() -> str:
    if found := shutil.which(
        "harbor", path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    ):
        return found
    raise InputError("--harbor needs Harbor. With Python 3.12, in Milepost's clone: pip install '.[harbor]'")


def carry_out(attempt: Attempt, options: dict[str, Any], tick: Callable[[], None] | None) -> Verdict:
    folder = Path(attempt.folder)
    argv = [program(), "run", "--path", attempt.task.folder, "--jobs-dir", str(folder), "--job-name", "job"]
    argv += ["--yes", "--quiet", *_agent(attempt, options), *(attempt.harbor or ())]
    stopper = _Stopper(folder / "pid", tick)
    ending = process.run(
        ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', str(folder / "pid"), *argv],
        cwd=Path.cwd(),
        env={"HARBOR_TELEMETRY": "0", **os.environ},
        folder=folder / "output",
        timeout=_LONGEST,
        merge_output=True,
        tick=stopper.tick,
        secrets=Secrets().watch([], ()),
    )
    if stopper.cause:
        raise stopper.cause
    for path in folder.glob("job/*/result.json"):
        return _verdict(path)
    raise MachineError(
        f"Harbor failed: {process.excerpt(folder / 'output/stdout', 600).strip() or ending.error}"
    )


def _agent(attempt: Attempt, options: dict[str, Any]) -> list[str]:
    if attempt.mode == "reference":
        return ["--agent", "oracle" if suites.has_solution(Path(attempt.task.folder)) else "nop"]
    unpack(attempt.profile.files, profile := Path(attempt.folder, "profile"))
    flags = shlex.join(as_flags(options))
    values = {"agent": options["executor"], "mode": attempt.mode, "profile": str(profile), "flags": flags}
    return [
        *("--agent", "milepost.integrations.harbor_agent:Milepost"),
        *(f"--ak={name}={json.dumps(value)}" for name, value in values.items()),
        # By name, so that no key is on a command line. Harbor looks each up.
        *(f"--ae={name}=${{{name}}}" for name in sorted(_logins(options)) if os.environ.get(name)),
    ]


def _logins(options: dict[str, Any]) -> set[str]:
    """The variables that these agents need. A task's image is a stranger's, so it gets no other key."""
    chosen = [(options.get(role), options.get(f"{role}_model", "")) for role in ROLES]
    names: set[str | None] = set()
    spare, spare_model = options.get("fallback_agent"), options.get("fallback_model", "")
    for agent, model in [*chosen, *((spare or own, spare_model) for own, _ in chosen)]:
        name, own = _CLI_LOGINS.get(agent or "", (re.split("[:/]", model)[0], []))
        if agent and (provider := PROVIDERS.get(name)):
            # With its address, or a gateway's key would be sent to the vendor.
            names |= {*own, *provider.key_variables, provider.url_variable}
    return {name for name in names if name}


def _verdict(path: Path) -> Verdict:
    try:
        result = json.loads(path.read_bytes())
    except ValueError:
        raise MachineError(f"Harbor left no result in {path}.") from None
    failure, rewards = result["exception_info"], (result["verifier_result"] or {}).get("rewards") or {}
    kind = failure and failure["exception_type"]
    if kind == "VerifierTimeoutError":
        rewards = {"reward": 0}
    elif kind not in (None, "AgentTimeoutError", "RewardFileNotFoundError"):
        raise MachineError(f"Harbor reports {kind}: {failure['exception_message']}")
    outputs = {"agent/oracle.txt": 2_000, "verifier/test-stdout.txt": 20_000}
    return Verdict(rewards, "\n".join(process.excerpt(path.parent / name, n) for name, n in outputs.items()))


class _Stopper:
    """Harbor must be given time to remove its containers, which are no processes of ours."""

    def __init__(self, pid_file: Path, tick: Callable[[], None] | None) -> None:
        self._pid_file, self._tick, self._deadline = pid_file, tick, 0.0
        self.cause: Exception | None = None

    def tick(self) -> None:
        if self.cause and time.monotonic() > self._deadline:
            raise self.cause
        try:
            if self._tick and not self.cause:
                self._tick()
        except Exception as error:
            self.cause = error
            with suppress(OSError, ValueError):
                os.kill(int(self._pid_file.read_text()), signal.SIGTERM)
                self._deadline = time.monotonic() + _WIND_DOWN_SECONDS
