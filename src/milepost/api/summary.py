"""What a person is told before a run starts: who works, with which rights, and within which limits."""

import os
from collections.abc import Mapping

from milepost.agents.adapter import Adapter
from milepost.agents.registry import BUILTIN, DETECTED
from milepost.api.billing import billing_notes
from milepost.checks.confinement import reach
from milepost.core.limits import Limits
from milepost.core.quantities import duration_text
from milepost.core.roles import Role
from milepost.core.run import Run
from milepost.core.settings import Gui, Settings
from milepost.core.text import count, one_line, title_of
from milepost.core.usage import dollars
from milepost.workspace.sandbox.level import Level, level_for


def opening(run: Run, agents: Mapping[Role, Adapter]) -> str:
    rows = [("Run", run.id), ("Goal", title_of(run.goal)), ("Workspace", run.directory)]
    rows += [*settings_in_force(run, agents), *cautions(run, agents)]
    return "\n".join(f"{name:<12}{value}" for name, value in rows)


def settings_in_force(run: Run, agents: Mapping[Role, Adapter]) -> list[tuple[str, str]]:
    settings, rows = run.settings, []
    if branch := run.branch or settings.branch:
        rows.append(("Branch", branch))
    if run.plan:
        optional = f"; {len(run.plan.left_out):,} optional left out" * bool(run.plan.left_out)
        rows.append(("Plan", f"{run.plan.source}: {count(len(run.ledger.open()), 'open task')}{optional}"))
    if settings.commits:
        rows.append(("Commits", "one for each verified contract; nothing is pushed"))
    if settings.parallel > 1:
        rows.append(("Parallel", f"up to {settings.parallel} contracts at once, within the same limits"))
    if run.position:
        rows.append(("Runbook", f"{run.position.runbook.name}, in the state {run.position.state}"))
    if settings.detected:
        rows.append(("Agent", _detected(settings)))
    level = level_for(settings.sandbox, run.directory)
    rows.append(("Sandbox", level.describe()))
    for role, own in settings.roles.items():
        who = ", ".join(filter(None, [one_line(own.agent, 60), own.model, own.effort]))
        rows.append((role.capitalize(), f"{who}: {rights(agents[role], role, settings, level)}"))
    if settings.gui:
        rows += _desktop(settings.gui)
    rows += [("MCP", f"{holder}: {', '.join(names)}") for holder, names in settings.servers.items()]
    if settings.offline and not level.cuts_network:
        rows.append(("Offline", "checks that agents write keep the network"))
    if settings.extensions:
        rows.append(("Extensions", "the executor has your own MCP servers, hooks and plugins"))
    if settings.leave_running:
        rows.append(("Processes", "those that the executor leaves in the background go on after the run"))
    unchecked = [] if run.position or settings.solo else ["none, so the audit alone decides"]
    rows += [("Check", command) for command in settings.check or unchecked]
    rows += [("Protect", pattern) for pattern in settings.protect]
    rows += [("Seal", pattern) for pattern in settings.seal]
    rows += [("Review", pattern) for pattern in settings.review]
    rows += [("Setup", settings.setup)] if settings.setup else []
    rows += [("Copy", pattern) for pattern in settings.copy]
    return rows + _limits(run.limits)


def cautions(run: Run, agents: Mapping[Role, Adapter]) -> list[tuple[str, str]]:
    rows = _unmeasured(agents) + [("Billing", note) for note in billing_notes(run, agents, os.environ)]
    unlimited = [role for role, agent in agents.items() if not agent.limits_output]
    if run.settings.max_output and unlimited:
        rows.append(
            ("Output", f"--max-output does nothing for {', '.join(unlimited)}: the agent is given no limit")
        )
    return rows


def _desktop(gui: Gui) -> list[tuple[str, str]]:
    place = "a private display"
    if gui.lent or gui.display:
        place = (
            f"the display {gui.display}, with all that is open on it" if gui.display else "another machine's"
        )
    rows = [("Desktop", place + "".join(f"; may start {name}" for name in gui.applications))]
    for role, own in gui.roles.items():
        who = ", ".join(filter(None, [one_line(own.agent, 60), own.model, own.effort]))
        granted = "screen, mouse and keyboard" if role == "executor" else "screenshots and reading"
        rows.append(("GUI rounds", f"{role} {who}: {granted}; no shell"))
    return rows


def _detected(settings: Settings) -> str:
    roles = settings.roles.values()
    if any(own.agent in DETECTED for own in roles):
        return "none was named, so one that is installed, and logged in if any is, is used; --agent chooses"
    models = ", ".join(dict.fromkeys(own.model or "" for own in roles if own.agent == BUILTIN))
    return (
        f"none was named, or is installed and logged in, so the built-in agent is used with {models}, "
        "billed to your API key; --agent and --model choose"
    )


def rights(agent: Adapter, role: Role, settings: Settings, level: Level) -> str:
    confined = agent.confined_rights(role, settings.offline)
    if level.program is None:
        return confined if confined and settings.sandbox is False else agent.rights(role, settings.offline)
    if confined:
        return f"{confined}; {reach(role, settings, level)}"
    return f"{agent.rights(role, settings.offline)}; but in the sandbox, {reach(role, settings, level)}"


def _limits(limits: Limits) -> list[tuple[str, str]]:
    totals = [count(limits.max_rounds, "round"), duration_text(limits.max_time)]
    totals += [count(limits.max_tokens, "token"), dollars(limits.max_cost)]
    timeouts = {
        "session": limits.agent_timeout,
        "silence": limits.silence_timeout,
        "check": limits.check_timeout,
    }
    each = [f"{name} {duration_text(seconds)}" for name, seconds in timeouts.items()]
    return [("Limits", ", ".join(totals)), ("Timeouts", ", ".join(each))]


def _unmeasured(agents: Mapping[Role, Adapter]) -> list[tuple[str, str]]:
    silent = {
        "cost": [role for role, agent in agents.items() if not agent.reports_cost],
        "tokens": [role for role, agent in agents.items() if not agent.reports_tokens],
    }
    return [
        ("Unknown", f"{what} for {', '.join(roles)}: not reported, so --max-{what} cannot be enforced there")
        for what, roles in silent.items()
        if roles
    ]
