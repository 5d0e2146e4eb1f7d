"""What stands between a model's patch and the working state, and between a model and an endless loop."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from milepost.core.working_state import PatchError, merge
from milepost.steps.skill import Skill, State
from milepost.steps.tools import compact

SIZEABLE = 8
"""A state with fewer values than this may be rewritten freely."""
LOOP_WINDOW = 8
LOOP_LIMIT = 4


@dataclass(frozen=True, kw_only=True)
class Guards:
    """Each can be switched off, to measure what it is worth. The schema always applies."""

    overwrite: bool = True
    read_only: bool = True
    size: bool = True
    invariants: bool = True
    effects: bool = True
    rollback: bool = True
    loops: bool = True
    recall: bool = True
    attempts: int = 5
    """How many replies one step may take."""


class SchemaError(PatchError):
    """The patch has the wrong shape, and not just the wrong content."""


def guarded(skill: Skill, guards: Guards, state: State, patch: State, overwrite: bool) -> State:
    """The state after the patch. Raises PatchError, which says what to do instead."""
    after: State = merge(state, patch)
    problem = (
        (guards.read_only and _read_only(skill, state, after))
        or (guards.overwrite and not overwrite and _overwrite(state, patch))
        or (guards.size and _size(skill, state, after))
    )
    if problem:
        raise PatchError(problem)
    if problem := inconsistency(skill, guards, after):
        raise (SchemaError if skill.violation(after) else PatchError)(problem)
    return after


def inconsistency(skill: Skill, guards: Guards, state: State) -> str | None:
    if problem := skill.violation(state):
        return f"the state would break its schema {problem}"
    for invariant in skill.invariants if guards.invariants else ():
        if problem := invariant(state):
            return f"the state would break an invariant: {problem}"
    return None


def _read_only(skill: Skill, before: State, after: State) -> str | None:
    for path in skill.read_only:
        if compact(_at(before, path)) != compact(_at(after, path)):  # As JSON, where true is not 1.
            return f"{path} is read-only. Leave it out of the patch"
    return None


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _size(skill: Skill, before: State, after: State) -> str | None:
    size = len(compact(after))
    # Effects or the host may have passed the limit, and the model must still be able to act.
    if size <= skill.max_state or size <= len(compact(before)):
        return None
    return (
        f"the state would have {size:,} characters, over its limit of {skill.max_state:,}. "
        "Shorten the patch, or set what you no longer need to null"
    )


def _overwrite(state: State, patch: State) -> str | None:
    lost = _lost(state, patch)
    if lost * 2 <= SIZEABLE or (total := _values(state)) < SIZEABLE or lost * 2 <= total:
        return None
    return (
        f"the patch drops or replaces {lost} of the state's {total} values. Send only the keys that change, "
        'and lists in full. If you mean it, add "overwrite": true beside "patch"'
    )


def _lost(old: Any, patch: Any) -> int:
    if isinstance(old, dict) and isinstance(patch, dict):
        return sum(_lost(old[key], value) for key, value in patch.items() if key in old)
    if isinstance(old, list) and isinstance(patch, list):
        return sum(_values(item) for item in old if item not in patch)
    return 0 if old == patch else _values(old)


def _values(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_values, value.values()))
    return sum(map(_values, value)) if isinstance(value, list) else 1


class Repeats:
    """Counts steps in a row that brought nothing new, so that it also sees two actions taking turns."""

    def __init__(self) -> None:
        self.count = 0
        self._recent: deque[int] = deque(maxlen=LOOP_WINDOW)

    def note(self, *step: object) -> None:
        fingerprint = hash(step)
        self.count = self.count + 1 if fingerprint in self._recent else 0
        self._recent.append(fingerprint)
