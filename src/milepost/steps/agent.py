"""The built-in agent: any role, as steps on a model's API."""

import re
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from milepost.agents.adapter import Adapter
from milepost.agents.faults import fault
from milepost.agents.launch import delivered
from milepost.agents.narrator import Narrator
from milepost.agents.protocol import Reply, Request
from milepost.agents.tool_calls import kind_of
from milepost.core.errors import InputError
from milepost.core.extras import require_extra
from milepost.core.roles import Fault, Role
from milepost.core.usage import Usage
from milepost.steps import pinning, shapes, skill_folder
from milepost.steps.desk.desk import Desk
from milepost.steps.history import Step
from milepost.steps.models import KEY_VARIABLES, ModelError, load_model
from milepost.steps.skill_folder import BUNDLED, SkillError, SkillFolder
from milepost.steps.stepper import Stepper
from milepost.steps.tools import Action, ActionError, Narrowed, Tool, compact

NAME = "The built-in agent"
_STEP = "step"
_FAILED = r"Rejected: |ended, |exit status (?!0)"
_RIGHTS: dict[Role, str] = {
    "manager": "no tools that reach the workspace",
    "executor": "its skill's tools, by default a shell and file tools",
    "auditor": "a shell and tools to read files",
}


class Builtin(Adapter):
    reports_tokens = True
    takes_servers = True
    drops_own_tools = True
    takes_tools = True
    resumes = True
    confines_commands = True
    limits_output = True

    def __init__(self, argument: str = "") -> None:
        self.reports_cost = False
        self._path = argument
        self._own: SkillFolder | None = None
        self._folder: Path | None = None
        self._pinned: Path | None = None
        self._model: str | None = None
        self._base_url: str | None = None

    def configure(self, model: str | None, base_url: str | None) -> None:
        self._model, self._base_url = model, base_url

    def keep_in(self, store: Path) -> None:
        if self._path and self._pinned is None:
            self._pinned = pinning.place_in(store, self._path)
            if self._folder:
                pinning.pin(self._folder, self._pinned)

    def probe(self, cwd: Path, env: Mapping[str, str]) -> str:
        self._own_skill(cwd)  # Read now, before an executor could change it.
        model = load_model(self._model, self._base_url, env)
        self.reports_cost = model.priced
        return model.name

    def rights(self, role: Role, offline: bool) -> str:
        if role == "manager":
            return _RIGHTS[role]
        return f"{_RIGHTS[role]}, with your rights" + "; commands keep the network" * offline

    def confined_rights(self, role: Role, offline: bool) -> str:
        return _RIGHTS[role]

    def run(self, request: Request) -> Reply:
        request = replace(request, tick=_until(request.timeout, request.tick))
        request.secrets.learn(request.env.items())
        stepper, narrator = None, Narrator(request)
        try:
            with ExitStack() as stack:
                folder = self._skill_for(request)
                stepper = stack.enter_context(self._stepper(folder, request, stack, narrator))
                return _work(stepper, folder.max_steps, request, narrator)
        except ModelError as error:
            problem = error.fault
        except _Timeout:
            problem = fault("timeout", f"{NAME} was ended: still running after {request.timeout:g} s")
        except (SkillError, InputError) as error:
            problem = fault("crash", str(error))
        return Reply(usage=stepper.usage if stepper else Usage(0, 0, 0, 0.0), fault=problem)

    def _skill_for(self, request: Request) -> SkillFolder:
        if request.role == "executor" and any(tool.__name__ == "screenshot" for tool in request.tools):
            return skill_folder.load(BUNDLED / "desktop")
        name = "terminal" if request.role == "executor" else request.role
        if not request.own_tools:  # The person's own skill is passed over too: its tools may be anything.
            return replace(skill_folder.load(BUNDLED / name), desk_tools=())
        if request.role != "executor":
            return skill_folder.load(BUNDLED / name)
        own = self._own_skill(request.cwd)
        if self._folder is None:
            return own
        if self._pinned is None or pinning.is_unchanged(self._folder, self._pinned):
            return own.with_files_in(self._folder)
        # The sandbox hides the run's own folder.
        return own.with_files_in(shutil.copytree(self._pinned, request.folder / "skill", symlinks=True))

    def _own_skill(self, cwd: Path) -> SkillFolder:
        if self._own is None and self._path:
            folder, pinned = (cwd / Path(self._path).expanduser()).resolve(), self._pinned
            has_changed = pinned and pinned.exists() and not pinning.is_unchanged(folder, pinned)
            self._own, self._folder = skill_folder.load(pinned if pinned and has_changed else folder), folder
            if pinned:
                pinning.pin(folder, pinned)
        self._own = self._own or skill_folder.load(BUNDLED / "terminal")
        if self._own.servers:
            require_extra("mcp", f"The skill {self._path}, which uses MCP,")
        return self._own

    def _stepper(
        self, folder: SkillFolder, request: Request, stack: ExitStack, narrator: Narrator
    ) -> Stepper:
        name, url = request.model or self._model, request.base_url or self._base_url
        model = load_model(name, url, request.env, effort=request.effort, max_output=request.max_output)
        env = {name: value for name, value in request.env.items() if name not in KEY_VARIABLES}
        readable = [folder.files.resolve()] if folder.files else []
        desk = Desk(request, env, readable, folder.skill.max_observation, folder.max_windows)
        if request.role == "executor" and "read" in folder.desk_tools:
            desk.open_mentioned()
        tools = [*map(desk.tool, folder.desk_tools), *_other_tools(folder, request, env, stack)]
        return Stepper(
            replace(folder.skill, tools=tools),
            model,
            task=request.prompt,
            store=request.store,
            session=request.session,
            budget_usd=request.budget_usd,
            mask=request.secrets.mask,
            tick=request.tick,
            on_action=lambda action: _narrate(narrator, action),
            _view=desk if folder.desk_tools else None,
        )


def _work(stepper: Stepper, max_steps: int, request: Request, narrator: Narrator) -> Reply:
    while stepper.count < max_steps:
        step = stepper.step(observation="" if stepper.count else "Begin the task.")
        narrator.end(_STEP, failed=step.action is None or bool(re.match(_FAILED, step.result or "")))
        request.on_progress(Reply(usage=stepper.usage))
        if (report := _report(step)) is not None:
            narrator.say(report)
            return delivered(NAME, report, stepper.usage)
        if step.fault:
            return Reply(usage=stepper.usage, fault=step.fault)
    return Reply(usage=stepper.usage, fault=Fault("crash", f"{NAME} did not finish in {max_steps:,} steps."))


def _other_tools(
    folder: SkillFolder, request: Request, env: Mapping[str, str], stack: ExitStack
) -> list[Tool | Callable[..., object]]:
    """`stack` closes what they hold when the session ends."""
    tools = [*folder.skill.tools, *request.tools]
    for name, argv in {**folder.servers, **request.servers}.items():
        from milepost.steps.mcp_tools import served

        tools += stack.enter_context(served(name, argv, request, env))
    return [*tools, _finishing(request)]


def _finishing(request: Request) -> Tool:
    """Where the report's form is known, the model is held to it."""
    tool = Tool.of(finish)
    if not request.schema and request.role != "executor":
        return tool
    report = dict(request.schema or {"type": "string"})
    return Narrowed(tool.name, tool.description, tool.parameters, tool.run, shapes.closed({"report": report}))


def finish(report: str | dict[str, Any]) -> str:
    """End your work. The report is your whole reply to the task."""
    if not (report.strip() if isinstance(report, str) else report):
        raise ActionError("the report is empty")
    # Only a session that resumes here is shown this. Its task may have changed, so the model decides.
    return "You were interrupted before this report was delivered. If it still holds, call finish again."


def _report(step: Step) -> str | None:
    if step.action is None or step.action.tool != finish.__name__:
        return None
    report = step.action.args["report"]
    return report if isinstance(report, str) else compact(report)


def _narrate(narrator: Narrator, action: Action) -> None:
    narrator.end(_STEP, failed=True)  # One that is still open was rejected.
    if action.tool != finish.__name__:
        subject = next(filter(None, map(action.args.get, ("command", "pattern", "path"))), "")
        narrator.begin(_STEP, kind_of(action.tool, action.args), f"{action.tool} {subject}".strip())


class _Timeout(Exception):
    """The session's time is up."""


def _until(seconds: float, tick: Callable[[], None]) -> Callable[[], None]:
    deadline = time.monotonic() + seconds

    def checked() -> None:
        tick()
        if time.monotonic() >= deadline:
            raise _Timeout

    return checked
