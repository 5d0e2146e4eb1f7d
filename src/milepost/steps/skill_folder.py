"""Reading a skill from a folder: `SKILL.md`, and optionally `skill.yaml` and `skill.py`."""

import re
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from milepost.core.errors import InputError
from milepost.runbooks import yaml_file
from milepost.steps.skill import Skill, State, by_name
from milepost.steps.tools import ActionError

BUNDLED = Path(__file__).with_name("skills")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
DeskTool = Literal["shell", "read", "search", "write", "edit"]
Positive = Annotated[int, Meta(gt=0)]


class SkillError(Exception):
    """A skill's own code, or a server of its tools, failed."""


class _Settings(Struct, forbid_unknown_fields=True):
    schema: dict[str, Any] | None = None
    state: State | None = None
    read_only: list[str] = []
    tools: tuple[DeskTool, ...] | None = None
    mcp: dict[str, Annotated[list[str], Meta(min_length=1)]] = {}
    max_state: Positive = Skill.max_state
    max_observation: Positive = Skill.max_observation
    max_windows: Positive = 24_000
    max_steps: Positive = 1_000


@dataclass(frozen=True)
class SkillFolder:
    skill: Skill
    """With its Python tools only. The others exist only during a session."""
    desk_tools: Sequence[str]
    servers: dict[str, list[str]]
    max_windows: int
    max_steps: int
    files: Path | None = None
    """Where a session finds the skill's own files."""

    def with_files_in(self, folder: Path) -> "SkillFolder":
        """A skill names its scripts and references by relative paths, but commands start in the workspace."""
        instructions = f"{self.skill.instructions}\n\nThis skill's own files are in {folder}"
        servers = {name: [_located(word, folder) for word in argv] for name, argv in self.servers.items()}
        return replace(
            self, skill=replace(self.skill, instructions=instructions), servers=servers, files=folder
        )


def load(folder: Path) -> SkillFolder:
    """Raises InputError."""
    instructions = _FRONT_MATTER.sub("", _text(folder / "SKILL.md")).strip()
    settings, code = _settings(folder), _code(folder / "skill.py")
    schema, state = settings.schema, settings.state or {}
    if schema is None:
        default = _settings(BUNDLED / "terminal")
        schema, state = default.schema, (default.state or {}) | state
    try:
        skill = Skill(
            instructions,
            schema,
            state,
            [replace(tool, run=_blamed(tool.run)) for tool in by_name(code.get("TOOLS", ())).values()],
            [_blamed(invariant) for invariant in code.get("INVARIANTS", ())],
            [_blamed(effect) for effect in code.get("EFFECTS", ())],
            settings.read_only,
            settings.max_state,
            settings.max_observation,
        )
    except (InputError, TypeError, NameError) as error:
        raise InputError(f"{folder}: {error}") from None
    unclaimed = [name for name in get_args(DeskTool) if name not in by_name(skill.tools)]
    tools = unclaimed if settings.tools is None else settings.tools
    return SkillFolder(skill, tools, settings.mcp, settings.max_windows, settings.max_steps)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        problem = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise InputError(f"Cannot read {path}: {problem}. A skill is a folder with a SKILL.md.") from None


def _settings(folder: Path) -> _Settings:
    path = folder / "skill.yaml"
    try:
        value = yaml_file.parse(_text(path), path).value() if path.exists() else None
        return msgspec.convert(value or {}, _Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}.") from None


def _code(path: Path) -> dict[str, Any]:
    try:
        return runpy.run_path(str(path)) if path.exists() else {}
    except Exception as error:
        raise InputError(f"{path} failed to load: {error!r}") from error


def _located(word: str, folder: Path) -> str:
    return str(folder / word) if word.startswith("./") else word


def _blamed(function: Callable[..., Any]) -> Callable[..., Any]:
    """A bug in a skill ends the session with a fault, and not the run with a traceback."""

    def call(*args: Any) -> Any:
        try:
            return function(*args)
        except ActionError:
            raise
        except Exception as error:
            raise SkillError(f"The skill's skill.py raised {error!r}") from error

    return call
