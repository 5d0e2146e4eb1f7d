"""The base class of agent adapters: what an agent may declare, and what holds if it does not."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from milepost.agents import launch
from milepost.agents.homes import contents, inputs_among
from milepost.agents.protocol import Agent, Reply, Request
from milepost.core.roles import Role

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl")


class Login(NamedTuple):
    works: bool
    text: str
    """How the agent is signed in, or else what to do."""
    is_subscription: bool = False


class Adapter(ABC):
    """An `Agent` with a default for everything optional."""

    reports_tokens: bool = False
    reports_cost: bool = False
    resumes: bool = False
    """Given the same `Request.session` again, it goes on, and its usage then covers the whole session."""
    confines_commands: bool = False
    """It calls its model from outside the sandbox, so `offline` can cut the sandbox's network."""
    nests_offline: bool = False
    """With `offline`, it starts a sandbox of its own inside ours."""
    nests: bool = False
    """It always does."""
    ignores_project: bool = False
    """As a judge it loads no instructions or settings from its folder. From others they are moved away."""
    tested_version: str = ""
    takes_servers: bool = False
    """It honours `Request.servers`. With `drops_own_tools`, that lets it work on a desktop."""
    takes_tools: bool = False
    """It honours `Request.tools`."""
    drops_own_tools: bool = False
    """It honours `Request.own_tools`."""
    limits_output: bool = False
    """It honours `Request.max_output`."""
    billed_keys: Sequence[str] = ()
    """Variables whose API key, if set, is billed in place of the person's subscription."""

    @abstractmethod
    def probe(self, cwd: Path, env: Mapping[str, str]) -> str: ...

    @abstractmethod
    def rights(self, role: Role, offline: bool) -> str: ...

    @abstractmethod
    def run(self, request: Request) -> Reply: ...

    def configure(self, model: str | None, base_url: str | None) -> None:  # noqa: B027
        """Called before `probe`, with the role's settings."""

    def keep_in(self, store: Path) -> None:  # noqa: B027
        """Called with a run's `Request.store` before its first session, and on resuming before `probe`."""

    def confined_rights(self, role: Role, offline: bool) -> str | None:
        """Stands in for `rights` in a sandbox, and with `Request.unconfined`."""
        return None

    def login(self, cwd: Path, env: Mapping[str, str]) -> Login | None:
        """Look at its login without calling a model. None if it cannot tell."""
        return None

    def inputs(self, env: Mapping[str, str]) -> Mapping[Path, bytes]:
        """What it loads even as a judge, by file. The run pauses if an executor may have changed that."""
        scripts = [path for path in self.program_paths(env) if _is_script(path)]
        return inputs_among([*scripts, *self.settings_paths(env)])

    def state_paths(self, env: Mapping[str, str]) -> list[Path]:
        """Its login and state, which a sandbox keeps writable. A name without a suffix is a folder's."""
        return []

    def settings_paths(self, env: Mapping[str, str]) -> list[Path]:
        """Its settings, which stay read-only even among its state."""
        return []

    def program_paths(self, env: Mapping[str, str]) -> list[Path]:
        """The files in the workspace that a manager needs in order to start."""
        return []

    def rehearse(self, request: Request) -> None:
        """Start its program in the role's sandbox, with no model call. Raise InputError if it cannot work."""
        if request.confine:
            launch.rehearse(request, ["/bin/sh", "-c", ":"])


def _is_script(path: Path) -> bool:
    """A command may also name files that its agent keeps its notes in."""
    return path.suffix in _SCRIPTS or (os.access(path, os.X_OK) and contents(path).startswith(b"#!"))


def adapted(agent: Agent) -> Adapter:
    return agent if isinstance(agent, Adapter) else _WithDefaults(agent)


class _WithDefaults(Adapter):
    """An agent that has no base class. Whichever of the members it has, it answers for itself."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def __getattribute__(self, name: str) -> Any:
        agent = super().__getattribute__("_agent")
        own = None if name.startswith("_") else getattr(agent, name, None)
        return super().__getattribute__(name) if own is None else own

    def probe(self, cwd: Path, env: Mapping[str, str]) -> str:
        return self._agent.probe(cwd, env)

    def rights(self, role: Role, offline: bool) -> str:
        return self._agent.rights(role, offline)

    def run(self, request: Request) -> Reply:
        return self._agent.run(request)
