"""Gathering a run's settings: the caller's options, then `milepost.toml`, then the user's file."""

import os
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from milepost.agents import registry
from milepost.agents.adapter import Adapter
from milepost.core.errors import InputError
from milepost.core.events import Event
from milepost.core.limits import Limits
from milepost.core.options import Options, parse_options
from milepost.core.parameters import named_values
from milepost.core.patterns import Patterns
from milepost.core.plan import Plan
from milepost.core.roles import Role
from milepost.core.runbook import Runbook
from milepost.core.settings import Layer, Lent, RoleSettings, Settings, resolve
from milepost.driven.plan_file import parsed
from milepost.steps.models import DEFAULT_KEYS, default_model
from milepost.store import places
from milepost.workspace.files import read_bytes, read_text
from milepost.workspace.sandbox.level import level_for

if TYPE_CHECKING:  # The YAML reader is slow to load, and most runs have no runbook.
    from milepost.runbooks.loading import Loaded

MAX_SETTINGS_BYTES, MAX_PLAN_BYTES = 256 * 1024, 16 << 20
NO_AGENT = f"""No agent is installed. Install one and log in to it:
  npm install -g @anthropic-ai/claude-code    (then run: claude)
  npm install -g @openai/codex                (then run: codex login)
Or use the built-in agent:
  set one of {", ".join(DEFAULT_KEYS)}
  or name a local server: --agent builtin --model openai:NAME --base-url URL
Or name any program with --agent cmd:COMMAND. To see Milepost work without one: milepost demo"""


def configure(
    options: Options,
    workspace: str,
    runbook: Runbook | None = None,
    guided: bool = False,
    lent: Lent | None = None,
    verifying: bool = False,
    plan: Plan | None = None,
) -> tuple[Settings, Limits]:
    layers = [given(options), *file_layers(workspace), {"lent": lent}]
    if verifying:  # What the files say of an executor's work does not apply.
        layers.insert(0, {"verifying": True, "worktree": False, "desktop": False})
    settings, limits = resolve(layers, cache(lambda: _default_agent(workspace)), runbook, guided, plan)
    # This refuses a bad pattern before anything starts.
    Patterns([*settings.protect, *settings.seal, *settings.review, *settings.copy])
    roles = {role: _with_model(own) for role, own in settings.roles.items()}
    if gui := settings.gui:
        gui = structs.replace(gui, roles={role: _with_model(own) for role, own in gui.roles.items()})
    return structs.replace(settings, roles=roles, gui=gui), limits


def named_profile(name: str | None, workspace: str) -> str | None:
    """The one in force."""
    return name or next((layer["profile"] for layer in file_layers(workspace) if "profile" in layer), None)


def named_runbook(options: Options, workspace: str, goal: str) -> "Loaded | None":
    layers = [given(options), *file_layers(workspace)]
    name = next((layer["runbook"] for layer in layers if "runbook" in layer), None)
    profile = named_profile(options.profile, workspace)
    if name is None and _has_profile(profile, workspace):
        from milepost.runbooks.profiles import load_profile
        from milepost.runbooks.routing import runbook_for

        return runbook_for(load_profile(profile, Path(workspace)), goal, Path(workspace))
    if not name:
        return None
    from milepost.runbooks.loading import load

    return load(name, Path(workspace))


def with_parameters(loaded: "Loaded", options: Options, workspace: str) -> "Loaded":
    """A settings file serves every runbook, so only its values that this one declares apply."""
    entries = (entry for layer in reversed(file_layers(workspace)) for entry in layer.get("param", ()))
    stored = {
        name: value for name, value in named_values(entries).items() if name in loaded.runbook.parameters
    }
    values = stored | named_values(given(options).get("param", ()))
    return loaded._replace(runbook=loaded.bound(values))


class GivenPlan(NamedTuple):
    path: str
    """Relative to the workspace, if it lies there."""
    data: bytes
    plan: Plan


def named_plan(options: Options, workspace: str) -> GivenPlan | None:
    """A flag's path is tried from the current folder first, and a setting's only from the workspace."""
    flagged = given(options).get("plan")
    if not (name := flagged or next((x["plan"] for x in file_layers(workspace) if "plan" in x), None)):
        return None
    name = os.path.expanduser(name)
    path = Path(name if flagged and os.path.exists(name) else os.path.join(workspace, name))
    plan = parsed(data := read_bytes(path, MAX_PLAN_BYTES), path)
    if not plan.open():
        last = plan.tasks[-1]
        raise InputError(f"{name}:{last.line}: The plan has no open task: each is ticked or optional.")
    path = path.resolve()
    return GivenPlan(str(path.relative_to(workspace) if path.is_relative_to(workspace) else path), data, plan)


def routing(goal: str, workspace: str, settings: Settings, loaded: "Loaded | None") -> list[Event]:
    """The event that pins a run's practices. A project with none pays for none of that code."""
    if not _has_profile(settings.profile, workspace):
        return []
    from milepost.runbooks.profiles import load_profile
    from milepost.runbooks.routing import route

    profile = load_profile(settings.profile, Path(workspace))
    return route(profile, goal, Path(workspace), loaded.runbook if loaded else None, settings)


def _has_profile(name: str | None, workspace: str) -> bool:
    return name is not None or os.path.isdir(os.path.join(workspace, ".milepost"))


def given(options: Options) -> Layer:
    return parse_options(structs.asdict(options))


def settings_files(workspace: str) -> list[Path]:
    paths = [Path(workspace, places.SETTINGS_FILE), Path(places.user_settings_file())]
    return [path for path in paths if path.exists()]


def file_layers(workspace: str) -> list[Layer]:
    return [read_settings(path) for path in settings_files(workspace)]


def read_settings(path: Path) -> Layer:
    text = read_text(path, MAX_SETTINGS_BYTES)
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None

    def label(key: str) -> str:
        match = re.search(rf"""^[ \t]*[\["']*{re.escape(key)}\b""", text, re.MULTILINE)
        line = f":{text.count(chr(10), 0, match.start()) + 1}" if match else ""
        return f"{path}{line}: {key}"

    return parse_options(values, label)


def load_agents(settings: Settings, workspace: str, store: Path | None = None) -> dict[Role, Adapter]:
    """Raises InputError for an agent that cannot run, so that this is known before anything starts."""
    if settings.sandbox:
        level_for(True, workspace)
    if settings.gui or settings.servers:
        from milepost.api import preflight

        preflight.require(settings, workspace)
    agents = {
        own: registry.ready(own, Path(workspace), os.environ, store)
        for own in dict.fromkeys(settings.roles.values())
    }
    for spare in dict.fromkeys(filter(None, map(settings.fallback, agents))):
        registry.ready(spare, Path(workspace), os.environ, store)
    return {role: agents[own] for role, own in settings.roles.items()}


def _default_agent(workspace: str) -> str:
    """One that can work comes first. The built-in one, which is billed, is picked only if no CLI can."""
    found = registry.installed(os.environ) + [registry.BUILTIN] * bool(default_model(os.environ))
    if not found:
        raise InputError(NO_AGENT)

    def merit(name: str) -> tuple[bool, ...]:
        if name == registry.BUILTIN:
            return True, False
        try:
            condition = registry.examine(name, Path(workspace), os.environ)
        except InputError:
            return ()
        return condition.is_logged_in, condition.is_current

    return max(found, key=merit) if found[1:] else found[0]


def _with_model(own: RoleSettings) -> RoleSettings:
    """Pin the built-in agent's default model, so that it is shown, and a key set later cannot change it."""
    if own.agent.partition(":")[0] != registry.BUILTIN or own.model:
        return own
    return structs.replace(own, model=default_model(os.environ, own.base_url))
