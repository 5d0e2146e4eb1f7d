"""Options resolved into the settings that are pinned when a run starts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, structs

from milepost.core.commands import Commands, parse_applications, parse_servers
from milepost.core.errors import InputError
from milepost.core.limits import Limits
from milepost.core.plan import Plan
from milepost.core.roles import ROLES, Role
from milepost.core.runbook import AuditCheck, Runbook, all_checks

Layer = Mapping[str, Any]
Lent = Literal["screen", "machine"]
SCREEN_VARIABLES = ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY")
_GUI_ROLES: tuple[Role, ...] = ("executor", "auditor")
_ROUNDS_A_TASK = 3
# A guided run counts time by the clock, lunch breaks and nights included.
_GUIDED_DEFAULTS = {"max_time": 24 * 3600.0}


class RoleSettings(Struct, frozen=True, omit_defaults=True):
    agent: str
    model: str | None = None
    effort: str | None = None
    base_url: str | None = None


class Gui(Struct, frozen=True, omit_defaults=True):
    """The desktop that a run offers."""

    roles: dict[Role, RoleSettings]
    """The executor and the auditor of GUI rounds."""
    applications: Commands = {}
    display: str | None = None
    """None is a private one."""
    lent: Lent | None = None
    """What the program that started the run lent it in place of a display."""


class Settings(Struct, frozen=True, kw_only=True):
    roles: dict[Role, RoleSettings] = {}
    check: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    seal: tuple[str, ...] = ()
    review: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    """A person has lifted their protection, and they are under review instead."""
    junit: tuple[str, ...] = ()
    allow_failing: bool = False
    setup: str | None = None
    copy: tuple[str, ...] = ()
    clean_check: bool = True
    verifying: bool = False
    """The changes were made before the run, and it has no executor."""
    profile: str | None = None
    solo: bool = False
    offline: bool = False
    worktree: bool = False
    approve_plan: bool = False
    commit: bool | None = None
    branch: str | None = None
    parallel: int = 1
    sandbox: bool | None = None
    """None uses it where it works."""
    writable: tuple[str, ...] = ()
    leave_running: bool = False
    notify: str | None = None
    fallback_agent: str | None = None
    fallback_model: str | None = None
    stronger_model: str | None = None
    max_output: int | None = None
    withhold: tuple[str, ...] = ()
    wait_for_quota: bool = True
    extensions: bool = False
    limits_notional: bool = True
    """Notional cost counts towards the cost limit. That is so if a person gave the limit."""
    gui: Gui | None = None
    servers: dict[str, Commands] = {}
    """MCP servers, by role. In GUI rounds the roles are `gui-executor` and `gui-auditor`."""
    detected: bool = False
    """No agent was named for some role, so it has the one that was found installed."""

    @property
    def guarded(self) -> bool:
        """Whether doubts keep the run from its finish. Without a pattern they only head the report."""
        return bool(self.protect or self.seal or self.review or self.verifying)

    @property
    def commits(self) -> bool:
        return (self.worktree or bool(self.branch)) if self.commit is None else self.commit

    def fallback(self, own: RoleSettings) -> RoleSettings | None:
        """Who takes over from `own`. With no agent named, that is the same one with another model."""
        if self.fallback_agent:
            return RoleSettings(self.fallback_agent, self.fallback_model)
        return structs.replace(own, model=self.fallback_model) if self.fallback_model else None

    def withheld(self, role: Role) -> set[str]:
        parts = (entry.rpartition(":") for entry in self.withhold)
        screen = SCREEN_VARIABLES if self.gui else ()  # The desktop is reached only through its tools.
        return {*screen, *(name for who, _, name in parts if who in ("", role))}


def resolve(
    layers: Sequence[Layer],
    default_agent: Callable[[], str],
    runbook: Runbook | None = None,
    guided: bool = False,
    plan: Plan | None = None,
) -> tuple[Settings, Limits]:
    """Merge layers of parsed options; an earlier layer wins. A runbook's limits come after the first."""
    if runbook:
        layers = [layers[0], runbook.limits, *layers[1:], _GUIDED_DEFAULTS if guided else {}]
    merged = {name: value for layer in reversed(layers) for name, value in layer.items()}
    checks = list(all_checks(runbook)) if runbook else []
    if plan:
        merged["check"] = tuple(dict.fromkeys([*merged.get("check", ()), *plan.checks]))
        merged.setdefault("max_rounds", max(Limits().max_rounds, _ROUNDS_A_TASK * len(plan.open()) + 1))
    if guided or merged.get("verifying"):
        merged |= {"worktree": False, "approve_plan": False, "commit": False, "branch": None, "parallel": 1}
    _check_ways_of_working(merged, runbook, plan)
    tasks_have_checks = plan and all(task.check for task in plan.open())
    if guided:
        merged["solo"] = False
    elif merged.get("solo") and not (merged.get("check") or checks or tasks_have_checks):
        raise InputError("--solo has no auditor, so only a check can finish it. Add --check COMMAND.")
    used: list[Role] = [] if guided else ["executor"] if merged.get("solo") else list(ROLES)
    if merged.get("verifying"):
        used = [role for role in used if role == "auditor"]
    if "auditor" not in used and any(isinstance(check, AuditCheck) for check in checks):
        used.append("auditor")
    _check_withhold(merged.get("withhold", ()))
    if runbook:
        merged["protect"] = (*runbook.protect, *merged.get("protect", ()))
        merged["seal"] = (*runbook.seal, *merged.get("seal", ()))
    roles = {role: _role_settings([role], layers, default_agent) for role in used}
    plain = {name: merged[name] for name in Settings.__struct_fields__ if name in merged}
    plain["gui"] = None if guided else _gui(merged, layers, default_agent)
    plain["limits_notional"] = "max_cost" in merged
    plain["servers"] = parse_servers(merged.get("mcp", ()))
    detected = "agent" not in merged and any(role not in merged for role in used)
    return Settings(roles=roles, detected=detected, **plain), change_limits(Limits(), merged)


def change_limits(limits: Limits, layer: Layer) -> Limits:
    return structs.replace(
        limits, **{name: layer[name] for name in Limits.__struct_fields__ if name in layer}
    )


def _check_ways_of_working(merged: Layer, runbook: Runbook | None, plan: Plan | None) -> None:
    is_parallel = merged.get("parallel", 1) > 1
    if runbook and (plan or is_parallel):
        flag = "--plan" if plan else "--parallel"
        raise InputError(f"{flag} and a runbook would both say what comes next. Give only one of them.")
    if is_parallel and (merged.get("lent") or merged.get("application") or merged.get("display")):
        raise InputError("--parallel cannot share one desktop. Drop one of them.")
    if merged.get("solo") and merged.get("approve_plan") and not plan:
        raise InputError("--solo has no manager to write a plan for --approve-plan. Add --plan FILE.")
    if merged.get("branch") and merged.get("commit") is False and not merged.get("worktree"):
        raise InputError("--branch is for commits, which --no-commit switches off. Drop one of them.")


def _check_withhold(entries: Sequence[str]) -> None:
    for entry in entries:
        who, _, name = entry.rpartition(":")
        if who not in ("", *ROLES) or not name.isidentifier():
            # The entry is not quoted, in case someone gave the key itself.
            raise InputError("--withhold takes a variable's name, alone or after a role, as in auditor:NAME.")


def _gui(merged: Layer, layers: Sequence[Layer], default_agent: Callable[[], str]) -> Gui | None:
    applications = parse_applications(merged.get("application", ()))
    display, lent = merged.get("display"), merged.get("lent")
    if not lent and not merged.get("desktop", bool(applications or display)):
        return None
    if merged.get("solo"):
        raise InputError("--solo has no manager to ask for a GUI round. Drop it, or add --no-desktop.")
    if not (applications or display or lent):
        raise InputError("A private desktop starts empty. Offer a program with --application COMMAND.")
    roles = {role: _gui_role_settings(role, layers, default_agent) for role in _GUI_ROLES}
    return Gui(roles, lent=lent) if lent else Gui(roles, applications, display)


def _gui_role_settings(role: Role, layers: Sequence[Layer], default_agent: Callable[[], str]) -> RoleSettings:
    own = _role_settings([f"gui_{role}", role], layers, default_agent)
    if own.agent == _role_settings([role], layers, default_agent).agent:
        return own
    # The role's model was chosen for another agent.
    return structs.replace(_role_settings([f"gui_{role}"], layers, lambda: own.agent), agent=own.agent)


def _role_settings(
    prefixes: Sequence[str], layers: Sequence[Layer], default_agent: Callable[[], str]
) -> RoleSettings:
    """`prefixes` begin the names of the role's own options, the most specific first."""

    def first(*names: str) -> str | None:
        # Layer by layer, so that `--agent` outranks an `auditor` in a file.
        return next((layer[name] for layer in layers for name in names if name in layer), None)

    rest = {
        name: first(*(f"{prefix}_{name}" for prefix in prefixes), name)
        for name in ("model", "effort", "base_url")
    }
    return RoleSettings(first(*prefixes, "agent") or default_agent(), **rest)
