"""Finding agents by name."""

import re
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

from milepost.agents.adapter import Adapter, adapted
from milepost.agents.launch import on_path
from milepost.core.errors import InputError
from milepost.core.settings import RoleSettings

GROUP = "milepost.agents"
BUILTIN = "builtin"
DETECTED = ("claude", "codex")


class Condition(NamedTuple):
    is_logged_in: bool
    is_current: bool
    text: str


def load(spec: str) -> Adapter:
    """Make the agent for `NAME` or `NAME:ARGUMENT`."""
    name, _, argument = spec.partition(":")
    known = entry_points(group=GROUP)
    if name not in known.names:
        names = ", ".join("cmd:COMMAND" if other == "cmd" else other for other in sorted(known.names))
        raise InputError(f"Unknown agent {spec!r}. The known agents are {names}.")
    try:
        make = known[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"The agent {name} could not be loaded from {known[name].value}: {error}. Reinstall its package."
        ) from error
    return adapted(make(argument))


def ready(settings: RoleSettings, cwd: Path, env: Mapping[str, str], store: Path | None = None) -> Adapter:
    """The agent for a role, once it is known that it can run. `store` is that of a run that exists."""
    agent = load(settings.agent)
    agent.configure(settings.model, settings.base_url)
    if store:
        agent.keep_in(store)
    agent.probe(cwd, env)
    return agent


def installed(env: Mapping[str, str]) -> list[str]:
    """The agents that can be picked without being named. Between equals, the first is picked."""
    return [name for name in DETECTED if on_path(name, env)]


def examine(name: str, cwd: Path, env: Mapping[str, str]) -> Condition:
    """Look at an installed CLI's version and login. No model is called."""
    agent = load(name)
    version, login = agent.probe(cwd, env), agent.login(cwd, env)
    is_old = () < _series(version) < _series(agent.tested_version)
    age = f"older than {agent.tested_version}, with which Milepost is tested, so update it" * is_old
    text = "; ".join(filter(None, [version, age, login and login.text]))
    return Condition(login is None or login.works, not is_old, text)


def _series(version: str) -> tuple[int, ...]:
    """Flags and events come and go with the first two numbers."""
    found = re.search(r"(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else ()
