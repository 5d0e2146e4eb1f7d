"""Holding an agent session, counting what it spent, and asking again for a reply that cannot be used."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from msgspec import structs

from milepost.agents import asking, schemas
from milepost.agents.protocol import Reply, Request
from milepost.core.events import ReplyRefused, SessionBegan, SessionEnded, Warned
from milepost.core.limits import limit_reason
from milepost.core.replies import Audit, Decision
from milepost.core.roles import Fault, FaultKind, Role
from milepost.core.text import listing, one_line
from milepost.core.usage import Usage, dollars
from milepost.driven import independence, progress, retries
from milepost.driven.driver import Driver, Stop
from milepost.store import feed
from milepost.workspace.processes.leftovers import Leftovers
from milepost.workspace.sandbox.relocation import Relocation

T = TypeVar("T")

# After any other fault, the context is as likely to be the cause as to be of use.
_FAULTS_FROM_OUTSIDE = ("quota", "overload", "budget", "login", "billing")


def hold(driver: Driver, role: Role, prompt: str, cwd: Path) -> Reply:
    """One session, repeated while its provider's trouble may pass. Raises Stop when there is no way on."""
    faults: Counter[FaultKind] = Counter()
    granted = driver.run.limits.max_cost
    while (reply := _hold_once(driver, role, prompt, cwd)).fault:
        fault = reply.fault
        if fault.kind == "budget" and granted < driver.run.limits.max_cost:
            granted = driver.run.limits.max_cost  # It was raised after the session had been given its budget.
            continue
        if fault.kind == "budget":
            raise Stop("limit", limit_reason(dollars(driver.run.limits.max_cost), "--max-cost"))
        if role != "executor" and fault.kind in ("login", "setup"):
            independence.forget_inputs(driver)  # The cure lies in those very files.
        if not retries.try_again(driver, role, fault, faults[fault.kind]):
            stop_at_limit(driver)
            break
        faults[fault.kind] += 1
    return reply


def _hold_once(driver: Driver, role: Role, prompt: str, cwd: Path) -> Reply:
    driver.checkpoint()
    stop_at_limit(driver)
    independence.guard_inputs(driver, role)
    request = _request(driver, role, prompt, cwd)
    data = request.prompt.encode("utf-8", "replace")
    driver.announce("")
    progress.forget(driver.journal)
    blob, agent = driver.journal.blobs.put(data), driver.run.acting(role).agent
    driver.record(SessionBegan(role, blob, len(data), request.session, agent, request.model))
    began, reply = time.monotonic(), None
    try:
        reply = _run(driver, request)
        reply = replace(reply, text=request.secrets.mask().text(reply.text))  # It may have come in pieces.
    finally:
        settle(driver, request, reply)
        driver.record(_ended(driver, request, reply, time.monotonic() - began))
        driver.announce("")
    return reply


def _run(driver: Driver, request: Request) -> Reply:
    agent = driver.agent(request.role)
    if driver.run.settings.gui is None:
        return agent.run(request)
    from milepost.driven.desktop import session

    return session.hold(driver, agent, request)


def ask(driver: Driver, role: Role, prompt: str, place: Callable[[], Path], read: Callable[[str], T]) -> T:
    """Hold sessions until `read` accepts a reply. `place` lays out a fresh working folder for each."""
    return asking.ask(
        role,
        prompt,
        lambda text: hold(driver, role, text, place()),
        read,
        lambda problem: driver.record(ReplyRefused(role, problem)),
    )


def stop_at_limit(driver: Driver) -> None:
    if reason := driver.run.limit_reached():
        raise Stop("limit", reason)


def _request(driver: Driver, role: Role, prompt: str, cwd: Path) -> Request:
    run = driver.run
    limits, own, secrets = run.limits, run.acting(role), driver.journal.secrets()
    env, told = driver.runner.environment(cwd, role), feed.FeedWriter(driver.journal.folder, secrets)

    def on_activity(activity: str) -> None:
        driver.announce(secrets.mask().text(activity))
        told.add_activity(activity)

    return Request(
        role=role,
        prompt=secrets.mask().text(prompt),
        cwd=cwd,
        folder=driver.empty_folder("output"),
        relocate=Relocation(driver.directory, cwd) if role == "auditor" else str,
        opened=driver.confinement.granted(),
        env={**env, **driver.confinement.turned_to(cwd, env)},
        timeout=min(limits.agent_timeout, limits.max_time - run.seconds),
        silence=limits.silence_timeout,
        model=own.model,
        effort=own.effort,
        max_output=run.settings.max_output,
        base_url=own.base_url,
        offline=run.settings.offline,
        budget_usd=run.cost_left,
        budget_counts_notional=run.settings.limits_notional,
        schema=_schema(role),
        context=run.round.context if role == "executor" else "",
        extensions=role == "executor" and run.settings.extensions,
        unconfined=run.settings.sandbox is False,
        store=driver.journal.folder,
        session=run.cut.number if run.cut and run.cut.role == role else run.seq + 1,
        confine=driver.confinement.wrapper(role, cwd, driver.agent(role)),
        leftovers=Leftovers() if role == "executor" and run.settings.leave_running else None,
        secrets=secrets,
        servers=_servers(driver, role),
        on_activity=on_activity,
        on_feed=told.add,
        on_progress=lambda so_far: progress.keep(driver.journal, _record(driver, role, so_far, 0.0)),
        tick=driver.tick,
    )


@cache
def _schema(role: Role) -> dict[str, Any] | None:
    return None if role == "executor" else schemas.of(Decision if role == "manager" else Audit)


def _servers(driver: Driver, role: Role) -> dict[str, list[str]]:
    run = driver.run
    holder = f"gui-{role}" if run.interface == "gui" else role
    return {
        name: [str(Path(run.workspace, program)) if "/" in program else program, *args]
        for name, (program, *args) in run.settings.servers.get(holder, {}).items()
    }


def resumes(driver: Driver, role: Role) -> bool:
    return role in driver.agents and driver.agent(role).resumes


def cut_short(driver: Driver, role: Role, seconds: float) -> SessionEnded:
    """An agent that resumes reports what the session spent when it does end. Another may have said so far."""
    if resumes(driver, role):
        so_far = SessionEnded(role, Usage(0, 0, 0, 0.0), seconds)
    else:
        so_far = progress.of_session(driver.journal) or SessionEnded(role, Usage(), seconds)
    fault = Fault("crash", "the session was cut short")
    return structs.replace(so_far, seconds=seconds, fault=fault, cut=True, feed=_keep_feed(driver))


def _keep_feed(driver: Driver) -> str | None:
    return driver.journal.blobs.put_file(feed.path_in(driver.journal.folder))


def _record(driver: Driver, role: Role, reply: Reply, seconds: float) -> SessionEnded:
    mask, goes_on = driver.journal.secrets().mask(), reply.fault and reply.fault.kind in _FAULTS_FROM_OUTSIDE
    return SessionEnded(
        role,
        reply.usage,
        seconds,
        reply.fault,
        notional_usd=reply.notional_usd,
        denials=tuple(one_line(mask.text(call), 300) for call in reply.denials),
        context=reply.context if goes_on else "",
    )


def _ended(driver: Driver, request: Request, reply: Reply | None, seconds: float) -> SessionEnded:
    blobs = driver.journal.blobs
    stdout, stderr = (blobs.put_file(request.folder / name) for name in ("stdout", "stderr"))
    if reply is None:
        return structs.replace(cut_short(driver, request.role, seconds), stdout=stdout, stderr=stderr)
    text = blobs.put(reply.text.encode("utf-8", "replace")) if reply.text else None
    ended = _record(driver, request.role, reply, seconds)
    return structs.replace(ended, stdout=stdout, stderr=stderr, reply=text, feed=_keep_feed(driver))


_SHOWN = 30


def settle(driver: Driver, request: Request, reply: Reply | None) -> None:
    """Only a session that ended well leaves anything: after a timeout, what runs may be what hung."""
    if request.leftovers is None:
        return
    if reply is None or reply.fault:
        request.leftovers.end()
    elif commands := request.leftovers.release():
        entries = [f"process {pid} ({one_line(command, 200)})" for pid, command in commands.items()]
        driver.record(Warned(f"Left running in round {driver.run.rounds}: {listing(entries, _SHOWN)}."))
