"""What a person can ask for. One table serves flags, `milepost.toml` and the Python API."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, get_type_hints

from msgspec import Struct

from milepost.core.errors import InputError
from milepost.core.quantities import parse_count, parse_dollars, parse_duration


class Option(Struct, frozen=True):
    parse: Callable[[object], object]
    metavar: str
    help: str
    repeats: bool = False


def parse_text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"expected some text, got {value!r}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"expected UTF-8 text, got {value!r}") from None
    return value


def parse_texts(value: object) -> tuple[str, ...]:
    return tuple(map(parse_text, value if isinstance(value, list | tuple) else [value]))


def parse_parameters(value: object) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        if wrong := [name for name, item in value.items() if not isinstance(item, str)]:
            raise ValueError(f"the value of {wrong[0]} must be text. Put it in quotes")
        value = [f"{name}={item}" for name, item in value.items()]
    entries = parse_texts(value)
    if wrong := [entry for entry in entries if "=" not in entry]:
        raise ValueError(f"expected NAME=VALUE, got {wrong[0]!r}")
    return entries


def parse_switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, got {value!r}")
    return value


def _text(metavar: str, help: str) -> Option:
    return Option(parse_text, metavar, help)


def _texts(metavar: str, help: str) -> Option:
    return Option(parse_texts, metavar, f"{help} (repeatable)", repeats=True)


def _switch(help: str) -> Option:
    return Option(parse_switch, "", help)


def _duration(help: str) -> Option:
    return Option(parse_duration, "TIME", help)


Text = str | None
Texts = Sequence[str] | None
Duration = float | str | None


class Options(Struct, kw_only=True, frozen=True):
    """A run's options. None leaves one to `milepost.toml`, the user's file or the default."""

    check: Annotated[Texts, _texts("COMMAND", "must exit 0 for the run to be done")] = None
    protect: Annotated[Texts, _texts("PATTERN", "freeze the matching files that exist")] = None
    seal: Annotated[Texts, _texts("PATTERN", "like --protect, and forbid new files too")] = None
    review: Annotated[
        Texts, _texts("PATTERN", "these files may be edited, and their originals still judge")
    ] = None
    junit: Annotated[Texts, _texts("PATTERN", "where the checks write JUnit XML")] = None
    allow_failing: Annotated[bool | None, _switch("tests that failed at the start may still fail")] = None
    setup: Annotated[Text, _text("COMMAND", "prepares a fresh export or worktree for the checks")] = None
    copy: Annotated[Texts, _texts("PATTERN", "ignored files that a fresh export or worktree needs")] = None
    clean_check: Annotated[
        bool | None, _switch("before the finish, run the checks on a fresh export; on by default")
    ] = None
    plan: Annotated[Text, _text("FILE", "take the tasks from this plan")] = None
    approve_plan: Annotated[bool | None, _switch("wait for `approve` before the first executor starts")] = (
        None
    )
    commit: Annotated[bool | None, _switch("commit each verified contract; on with --worktree")] = None
    branch: Annotated[Text, _text("NAME", "commit to a new branch of this name")] = None
    parallel: Annotated[int | None, Option(parse_count, "N", "independent contracts at once; default: 1")] = (
        None
    )
    runbook: Annotated[Text, _text("RUNBOOK", "take this runbook's states as phases")] = None
    param: Annotated[
        Texts | Mapping[str, str],
        Option(parse_parameters, "NAME=VALUE", "a value for the runbook's parameter (repeatable)", True),
    ] = None
    profile: Annotated[Text, _text("PROFILE", "use this profile's runbook and practices, or none")] = None
    solo: Annotated[bool | None, _switch("one executor against the checks; no manager or auditor")] = None
    offline: Annotated[bool | None, _switch("take the network from agents' commands, where possible")] = None
    worktree: Annotated[bool | None, _switch("work on a new branch, in a git worktree of its own")] = None
    sandbox: Annotated[
        bool | None, _switch("insist on the sandbox, or go without; default: where it works")
    ] = None
    writable: Annotated[Texts, _texts("PATH", "let the executor write here too, in the sandbox")] = None
    leave_running: Annotated[bool | None, _switch("let processes that the executor starts outlive it")] = None
    notify: Annotated[Text, _text("COMMAND", "run this when the run ends or needs a person")] = None

    agent: Annotated[
        Text, _text("AGENT", "claude, codex, opencode, openclaw, builtin, acp:COMMAND or cmd:COMMAND")
    ] = None
    manager: Annotated[Text, _text("AGENT", "the manager's agent")] = None
    executor: Annotated[Text, _text("AGENT", "the executor's agent")] = None
    auditor: Annotated[Text, _text("AGENT", "the auditor's agent")] = None
    model: Annotated[Text, _text("NAME", "the model, for all roles")] = None
    manager_model: Annotated[Text, _text("NAME", "the manager's model")] = None
    executor_model: Annotated[Text, _text("NAME", "the executor's model")] = None
    auditor_model: Annotated[Text, _text("NAME", "the auditor's model")] = None
    effort: Annotated[Text, _text("LEVEL", "reasoning effort, for all roles")] = None
    manager_effort: Annotated[Text, _text("LEVEL", "the manager's effort")] = None
    executor_effort: Annotated[Text, _text("LEVEL", "the executor's effort")] = None
    auditor_effort: Annotated[Text, _text("LEVEL", "the auditor's effort")] = None
    base_url: Annotated[Text, _text("URL", "the model server, for all roles")] = None
    manager_base_url: Annotated[Text, _text("URL", "the manager's model server")] = None
    executor_base_url: Annotated[Text, _text("URL", "the executor's model server")] = None
    auditor_base_url: Annotated[Text, _text("URL", "the auditor's model server")] = None
    fallback_agent: Annotated[Text, _text("AGENT", "takes over when a provider fails or refuses")] = None
    fallback_model: Annotated[Text, _text("NAME", "the fallback's model; alone, it keeps the agent")] = None
    stronger_model: Annotated[
        Text, _text("NAME", "the executor's model after two failed rounds in a row")
    ] = None
    max_output: Annotated[
        int | None, Option(parse_count, "TOKENS", "the longest reply of a model, its thinking included")
    ] = None
    withhold: Annotated[
        Texts, _texts("[ROLE:]VARIABLE", "keep this variable from agents, or from one role")
    ] = None
    wait_for_quota: Annotated[bool | None, _switch("wait for a usage limit to reset; on by default")] = None
    extensions: Annotated[
        bool | None, _switch("give the executor your own MCP servers, hooks and plugins")
    ] = None

    desktop: Annotated[
        bool | None, _switch("offer a desktop for GUI rounds; on with --application or --display")
    ] = None
    application: Annotated[Texts, _texts("[NAME=]COMMAND", "the GUI executor may start this program")] = None
    display: Annotated[Text, _text("DISPLAY", "use this X display, such as :0, and not a private one")] = None
    gui_executor: Annotated[Text, _text("AGENT", "the executor's agent in GUI rounds")] = None
    gui_auditor: Annotated[Text, _text("AGENT", "the auditor's agent in GUI rounds")] = None
    gui_executor_model: Annotated[Text, _text("NAME", "the executor's model in GUI rounds")] = None
    gui_auditor_model: Annotated[Text, _text("NAME", "the auditor's model in GUI rounds")] = None
    gui_executor_effort: Annotated[Text, _text("LEVEL", "the executor's effort in GUI rounds")] = None
    gui_auditor_effort: Annotated[Text, _text("LEVEL", "the auditor's effort in GUI rounds")] = None
    gui_executor_base_url: Annotated[Text, _text("URL", "the executor's model server in GUI rounds")] = None
    gui_auditor_base_url: Annotated[Text, _text("URL", "the auditor's model server in GUI rounds")] = None
    mcp: Annotated[Texts, _texts("ROLE:NAME=COMMAND", "give a role this MCP server")] = None

    max_rounds: Annotated[int | None, Option(parse_count, "N", "rounds in all")] = None
    max_moves: Annotated[int | None, Option(parse_count, "N", "moves in a runbook, in all")] = None
    max_time: Annotated[Duration, _duration("working time in all")] = None
    max_tokens: Annotated[int | None, Option(parse_count, "N", "tokens in all, cache reads aside")] = None
    max_cost: Annotated[float | None, Option(parse_dollars, "USD", "US dollars in all")] = None
    max_stalls: Annotated[int | None, Option(parse_count, "N", "rounds in a row that change nothing")] = None
    agent_timeout: Annotated[Duration, _duration("time for one agent session")] = None
    silence_timeout: Annotated[Duration, _duration("time that an agent may print nothing")] = None
    check_timeout: Annotated[Duration, _duration("time for one check")] = None


NOT_IN_TRIALS = (
    "check",
    "protect",
    "seal",
    "review",
    "junit",
    "allow_failing",
    "setup",
    "copy",
    "clean_check",
    "runbook",
    "param",
    "profile",
    "worktree",
    "plan",
    "approve_plan",
    "commit",
    "branch",
    "parallel",
    "notify",
    "leave_running",
    "max_cost",
)
"""They are about the project's own work, or a trial sets them itself."""


@cache
def option_table() -> dict[str, Option]:
    hints = get_type_hints(Options, include_extras=True)
    return {name: hints[name].__metadata__[0] for name in Options.__struct_fields__}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        if isinstance(value, bool):
            flags.append(flag(name if value else f"no_{name}"))
        else:
            flags += [f"{flag(name)}={x}" for x in (value if isinstance(value, list | tuple) else [value])]
    return flags


def parse_options(values: Mapping[str, object], label: Callable[[str], str] = flag) -> dict[str, Any]:
    """Validate the options that are set. `label` names a key, and its place, in an error."""
    table, parsed = option_table(), {}
    for key, value in values.items():
        name = key.replace("-", "_")
        if name not in table:
            raise InputError(f"{label(key)}: unknown setting.{suggestion(name, list(table))}")
        if name in parsed:
            raise InputError(f"{label(key)}: set twice.")
        if value is not None:
            try:
                parsed[name] = table[name].parse(value)
            except ValueError as error:
                raise InputError(f"{label(key)}: {error}.") from None
    return parsed


def suggestion(word: str, known: Sequence[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""
