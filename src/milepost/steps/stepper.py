"""The step: show the state and the latest observation, check the reply, act, and record it."""

import math
import time
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol, Self

import msgspec

from milepost.core.errors import InputError
from milepost.core.masking import Mask
from milepost.core.replies import ReplyError
from milepost.core.roles import Fault
from milepost.core.text import clip, one_line
from milepost.core.usage import Spend, Usage
from milepost.core.working_state import PatchError
from milepost.steps import prompting, replies
from milepost.steps.guards import LOOP_LIMIT, Guards, Repeats, SchemaError, guarded, inconsistency
from milepost.steps.history import History, Step
from milepost.steps.models import Completion, Model, ModelError, Prompt, habits_of
from milepost.steps.recall import Index
from milepost.steps.skill import Skill, State, by_name
from milepost.steps.tools import Action, ActionError, Opened, Picture, Result, Tool, compact

_REFUSAL_LIMIT = 1_000
_SHORTEST_SECRET = 8
"""Anything shorter is a placeholder for a local server, and may well be an ordinary word."""


class View(Protocol):
    """What code keeps in the model's sight beside the state. Private: only the built-in agent has one."""

    def carry_out(self, tool: Tool, args: dict[str, Any]) -> Result: ...

    def blocks(self) -> tuple[list[str], str]:
        """Those that change seldom, and the rest. Each ends with a line break."""

    def memory(self) -> State: ...

    def restore(self, memory: State) -> None: ...


class Stepper:
    """One session of a skill on a model. With the same `store` and `session` again, it resumes."""

    def __init__(
        self,
        skill: Skill,
        model: Model,
        *,
        task: str = "",
        guards: Guards | None = None,
        store: Path | str | None = None,
        session: int = 0,
        budget_usd: float | None = None,
        secrets: Iterable[str] = (),
        mask: Callable[[], Mask] = Mask,
        tick: Callable[[], None] = lambda: None,
        on_action: Callable[[Action], None] = lambda action: None,
        _view: View | None = None,
    ) -> None:
        self._skill, self._model, self._guards = skill, model, guards or Guards()
        self._session, self._tick, self._on_action = session, tick, on_action
        self._budget = math.inf if budget_usd is None else budget_usd
        self._secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self._mask, self._history = mask, History(Path(store) if store else None, session, mask)
        self._tools = by_name([*skill.tools, *([Index(self._history).recall] if self._guards.recall else [])])
        if not self._tools:
            raise InputError("The skill has no tools, so no step could act. Give it one.")
        self._form, self._view = replies.Form(skill, self._tools, habits_of(model)), _view
        self._fixed = prompting.fixed(skill, self._tools.values(), self._clean(task), self._form)
        self._state, self._spend, self._repeats = skill.state, Spend(), Repeats()
        self._last: Step | None = None
        self._image: bytes | None = None
        self._needs_image = True
        self.count = 0
        """How many steps the session has had."""
        for step in self._history.steps():
            self._advance(step)
            if _view and step.view is not None:
                _view.restore(step.view)

    @property
    def state(self) -> State:
        """A copy of the working state after the last step."""
        state: State = msgspec.json.decode(compact(self._state))
        return state

    @property
    def usage(self) -> Usage:
        """Of the whole session, refused replies included."""
        return self._spend.usage()

    def step(self, state: State | None = None, observation: str = "") -> Step:
        """Take one step from `state`, by default the last step's. Afterwards the new one is `self.state`.

        The model sees the last action with its result, and `observation`. Raises ModelError.
        """
        step = Step(self._session, self.count + 1, round(time.time(), 3))
        step.observation = self._clean(observation)
        if state is not None and compact(state) != compact(self._state):
            step.base = msgspec.json.decode(compact(state))
        elif step.number == 1:
            step.base = self._state
        try:
            self._attempt(step, self._state if step.base is None else step.base)
        finally:
            self._advance(step)
            self._history.save(step)
        return step

    def _attempt(self, step: Step, state: State) -> None:
        spend = Spend()
        for _ in range(self._guards.attempts):
            if self._spend.cost_usd + spend.cost_usd >= self._budget:
                step.fault = Fault("budget", "The session has spent its budget.")
                return
            completion = self._ask(step, state)
            spend = spend.add(completion.usage)
            step.usage = spend.usage()
            if completion.ending == "refused":  # The same prompt would be refused, and billed, again.
                explanation = clip(self._clean(completion.text.strip()), _REFUSAL_LIMIT)
                self._refuse(step, f"The model declined to answer: {explanation or 'it gave no reason'}")
                step.fault = Fault("refusal", step.refusals[-1])
                return
            try:
                reply = self._form.read(completion)
                guarded(self._skill, self._guards, state, reply.patch or {}, bool(reply.overwrite))
                self._act(step, state, reply)
                return
            except SchemaError as error:
                self._refuse(step, f"Your reply was refused: {error}. {self._form.patch_example}")
            except (ReplyError, PatchError) as error:
                self._refuse(step, f"Your reply was refused: {error}")
            except ActionError as error:
                self._refuse(step, f"{one_line(compact(step.action), 200)} was rejected: {error}")
        problem = f"No usable reply in {self._guards.attempts} attempts. {' '.join(step.refusals[-1:])}"
        step.fault = Fault("crash", problem)

    def _ask(self, step: Step, state: State) -> Completion:
        try:
            return self._complete(step, state)
        except ModelError as error:
            if self._image is None or self._needs_image:
                raise
            # Many models take no images, and each server says so in a way of its own.
            self._image = None
            return self._complete(step, state, f"You cannot be shown the image: {one_line(str(error), 300)}")

    def _complete(self, step: Step, state: State, notice: str = "") -> Completion:
        self._tick()
        notices = [self._last.notice if self._last else "", notice]
        if self._guards.loops and self._repeats.count:
            notices.append(prompting.REPEATED)
        notices.append(prompting.refused(step.refusals))
        limit = self._skill.max_observation
        changing = prompting.changing(compact(state), self._last, step.observation, notices, limit)
        steady, rest = self._view.blocks() if self._view else ([], "")
        blocks = [self._mask().text(block) for block in (*steady, rest + changing)]
        changing, seams = "".join(blocks), tuple(accumulate(map(len, blocks[:-1])))
        step.prompt_chars = self._form.size + len(self._fixed) + len(changing)
        prompt = Prompt(self._fixed, changing, self._form.schema, self._image, self._form.functions, seams)
        return self._model.complete(prompt, self._tick)

    def _refuse(self, step: Step, problem: str) -> None:
        step.reasoning, step.patch, step.action = "", {}, None
        step.refusals.append(clip(self._clean(problem), _REFUSAL_LIMIT).rstrip(".") + ".")
        self._history.save(step)

    def _act(self, step: Step, state: State, reply: replies.StepReply) -> None:
        self._on_action(reply.action)
        step.reasoning, step.patch, step.action = reply.reasoning or "", reply.patch or {}, reply.action
        self._history.save(step)  # First, so that a crash cannot hide that the action may have run.
        before = self._view.memory() if self._view else None
        tool, args = self._tools[reply.action.tool], reply.action.args
        try:
            result = self._view.carry_out(tool, args) if self._view else tool.run(args)
        except ActionError as error:
            if self._guards.rollback:
                raise
            step.result, self._image = self._clean(f"Rejected: {error}"), None
            return
        step.result, self._image = self._clean(result.text), result.image
        self._needs_image = not isinstance(result, Picture)
        step.brief = step.result.partition("\n")[0] if isinstance(result, Opened) else ""
        if self._view and (memory := self._view.memory()) != before:
            step.view = memory
        if self._guards.effects and self._skill.effects:
            self._derive(step, state, reply.action, Result(step.result, result.image))

    def _derive(self, step: Step, state: State, action: Action, result: Result) -> None:
        """The action has happened, so where its effects and the model's patch disagree, the patch goes."""
        step.effects = [patch for effect in self._skill.effects if (patch := effect(state, action, result))]
        if step.patch and (problem := inconsistency(self._skill, self._guards, step.applied(state))):
            step.patch = {}
            step.notice = f"Your last patch was dropped. With what the action did, {problem}"

    def _advance(self, step: Step) -> None:
        self.count, self._state = step.number, step.applied(self._state)
        if step.action or step.refusals:  # Otherwise the model never answered.
            self._spend = self._spend.add(step.usage)
        if step.action is None:
            return
        self._last = step
        if step.result is None:
            self._image = None
            return
        self._repeats.note(step.observation, compact(step.action), step.result, self._image)
        if self._guards.loops and self._repeats.count >= LOOP_LIMIT:
            action = one_line(compact(step.action), 200)
            step.fault = Fault("crash", f"The model is in a loop: {action} keeps giving the same result.")

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return self._mask().text(text.encode(errors="replace").decode())

    def close(self) -> None:
        self._history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
