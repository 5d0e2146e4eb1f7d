"""One session of an agent that no run drives: a bare agent, or that of a guided run."""

import os
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from milepost.agents import registry
from milepost.agents.protocol import Reply, Request
from milepost.core.errors import InputError
from milepost.core.limits import Limits
from milepost.core.roles import Fault
from milepost.core.settings import Settings
from milepost.integrations.atif_calls import calls_in
from milepost.integrations.atif_sessions import Session
from milepost.steps.history import read_steps
from milepost.store.secrets import Secrets
from milepost.workspace.processes.leftovers import Leftovers
from milepost.workspace.sandbox.policy import real


class _Stopped(Exception):
    """The session must end now."""


class Host:
    def __init__(self, settings: Settings, workspace: str, stop: threading.Event) -> None:
        """Raises InputError for an agent that cannot run."""
        if settings.sandbox is not False:
            raise InputError(
                "Milepost does not drive a bare or guided agent, so it has no sandbox. Add --no-sandbox."
            )
        self._settings, self._workspace, self._stop = settings, workspace, stop
        self._agent = registry.ready(settings.roles["executor"], Path(workspace), os.environ)
        self.secrets = Secrets().watch([workspace], settings.withhold)

    def hold(self, prompt: str, left: Limits, variables: Mapping[str, str]) -> Session:
        settings, own, began = self._settings, self._settings.roles["executor"], time.time()
        withheld = settings.withheld("executor")
        with tempfile.TemporaryDirectory(prefix="milepost-session-") as name:
            (output := Path(name, "output")).mkdir()
            request = Request(
                role="executor",
                prompt=prompt,
                cwd=Path(self._workspace),
                opened=[real(Path(self._workspace, os.path.expanduser(path))) for path in settings.writable],
                folder=output,
                env={key: value for key, value in os.environ.items() if key not in withheld}
                | {"MILEPOST_ROLE": "executor", **variables},
                timeout=max(min(left.agent_timeout, left.max_time), 0.001),
                silence=left.silence_timeout,
                model=own.model,
                effort=own.effort,
                max_output=settings.max_output,
                base_url=own.base_url,
                offline=settings.offline,
                budget_usd=left.max_cost,
                store=Path(name),
                session=1,
                confine=list,  # Otherwise a CLI keeps its own sandbox, in which it could not write the run.
                unconfined=True,
                leftovers=Leftovers() if settings.leave_running else None,
                secrets=self.secrets,
                tick=self._tick,
            )
            reply = self._reply(request)
            return Session(
                role="executor",
                agent=own.agent,
                model=own.model,
                time=began,
                prompt=prompt,
                reply=reply.text,
                usage=reply.usage,
                fault=reply.fault,
                steps=list(read_steps(Path(name))),
                calls=calls_in(own.agent, lambda: (output / "stdout").open("rb")),
            )

    def _reply(self, request: Request) -> Reply:
        try:
            return self._agent.run(request)
        except _Stopped:
            return Reply(fault=Fault("timeout", "the session was cut short"))
        finally:
            if request.leftovers:
                request.leftovers.release()

    def _tick(self) -> None:
        if self._stop.is_set():
            raise _Stopped
