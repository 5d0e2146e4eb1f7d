"""What to do when an agent's provider fails: wait, hand over to the fallback, or stop."""

import math
import time

from msgspec import structs

from milepost.core import denials
from milepost.core.events import Delayed, FellBack
from milepost.core.quantities import duration_text
from milepost.core.roles import Fault, FaultKind, Role
from milepost.core.run import Run
from milepost.core.text import one_line
from milepost.driven.driver import Driver, Stop

BACKOFF = (1, 3, 10, 30, 90, 300, 300, 300)
_BEFORE_FALLBACK: dict[FaultKind, int] = {"quota": 0, "refusal": 0, "overload": 2}
_QUOTA_WAITS = 100
_QUOTA_POLL = 900.0
_LONGEST_WAIT = 8 * 86400.0  # A weekly limit resets within this.

_ADVICE: dict[FaultKind, str] = {
    "missing": "Install it",
    "login": "Log in to it again",
    "setup": "For another model or agent, start a new run. Or else put that right",
    "refusal": "For another model, start a new run, or one with --fallback-model."
    " Or else reword what was asked with `milepost tell`",
    "billing": "See to the account's balance",
    "quota": "Wait for the usage limit to reset",
    "overload": "Wait for the provider to recover",
}


def try_again(driver: Driver, role: Role, fault: Fault, earlier: int) -> bool:
    """Wait out a passing fault, or raise Stop for a lasting one. False for one that is the agent's own.

    `earlier` counts the faults of this kind that the same prompt has met.
    """
    run = driver.run
    if earlier >= _BEFORE_FALLBACK.get(fault.kind, math.inf) and _has_fallback(run, role):
        driver.record(FellBack(role, one_line(fault.message, 300)))
        return True
    if (seconds := _delay(run, fault, earlier)) is not None:
        _wait(driver, role, fault, seconds)
        return True
    problem = f"The {role} ({run.acting(role).agent}) cannot work: {fault.text}"
    if fault.kind in _ADVICE:
        raise Stop("fault", f"{problem}\n{_ADVICE[fault.kind]}, then: milepost resume")
    if fault.kind == "denied" and run.denials >= denials.REPEATS:
        raise Stop("paused", f"{problem}\n{denials.ADVICE}")
    return False


def _has_fallback(run: Run, role: Role) -> bool:
    acting = run.acting(role)
    spare = run.settings.fallback(acting)
    return spare is not None and structs.replace(spare, effort=acting.effort) != acting


def _delay(run: Run, fault: Fault, earlier: int) -> float | None:
    asked = fault.retry_at - time.time() if fault.retry_at else 0.0
    if fault.kind == "overload" and earlier < len(BACKOFF):
        return max(0.0, min(max(asked, BACKOFF[earlier]), run.limits.max_time - run.seconds))
    if fault.kind == "quota" and run.settings.wait_for_quota and earlier < _QUOTA_WAITS:
        # A reset time that has passed while the limit still holds is no guide, so back off from it.
        seconds = max(asked + 1, min(2.0**earlier, _QUOTA_POLL)) if fault.retry_at else _QUOTA_POLL
        return seconds if seconds <= _LONGEST_WAIT else None
    return None


def _wait(driver: Driver, role: Role, fault: Fault, seconds: float) -> None:
    until, quota = time.time() + seconds, fault.kind == "quota"  # By the clock, as the machine may sleep.
    clock = time.strftime("%a %H:%M:%S", time.localtime(until))
    what = "has reached a usage limit" if quota else "finds its provider overloaded"
    reason = f"The {role} {what}. Trying again in {duration_text(seconds)}, at {clock}."
    driver.record(Delayed(reason, seconds, counted=not quota))
    driver.announce(reason)
    while (left := until - time.time()) > 0:
        driver.checkpoint()
        time.sleep(min(left, 0.2))
