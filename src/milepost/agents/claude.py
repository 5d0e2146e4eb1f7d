"""Claude Code, run headless with the person's own login."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from milepost.agents import budget, claude_settings, faults, homes, key_helpers, launch
from milepost.agents.adapter import Adapter, Login
from milepost.agents.claude_events import Session
from milepost.agents.claude_settings import Files
from milepost.agents.protocol import Reply, Request
from milepost.core.errors import InputError
from milepost.core.roles import Fault, Role
from milepost.workspace.processes.process import excerpt

_TOOLS: dict[Role, list[str]] = {
    "manager": [],
    "executor": ["Bash", "Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "Skill", "Agent"],
    "auditor": ["Bash", "Read", "Glob", "Grep"],
}
_WEB_TOOLS = ["WebFetch", "WebSearch"]
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_MANAGED_SERVERS = "when an enterprise MCP config is present"
_STRUCTURED = (
    "Give the JSON object that ends your reply as the input of the StructuredOutput tool, not as text."
)


class _Status(Struct, rename="camel"):
    logged_in: bool
    auth_method: str = ""
    api_provider: str = "firstParty"
    api_key_source: str = ""
    subscription_type: str | None = None


class Claude(Adapter):
    reports_tokens = True
    takes_servers = True
    drops_own_tools = True
    limits_output = True
    reports_cost = True
    ignores_project = True
    tested_version = "2.1.358"

    def __init__(self, argument: str = "") -> None:
        if argument:
            raise InputError(f"The agent claude takes no argument. For a model, use --model {argument}.")
        self._workspace = Path.cwd()
        self._servers_are_managed = False

    def probe(self, cwd: Path, env: Mapping[str, str]) -> str:
        files = Files(cwd, env)
        self._workspace, self.nests = cwd.absolute(), files.has_sandbox()
        # Of the two it sends the first that is set. A cloud is billed for itself.
        self.billed_keys = () if files.clouds() else _KEYS
        return launch.version("claude", "@anthropic-ai/claude-code", cwd, env)

    def login(self, cwd: Path, env: Mapping[str, str]) -> Login | None:
        variables = Files(cwd, env).variables()
        status = launch.parse_event(launch.printed(["claude", "auth", "status"], cwd, variables), _Status)
        if status is None:
            return None
        if not status.logged_in:
            return Login(False, "not logged in. Run: claude auth login")
        if status.api_provider != "firstParty":
            return Login(True, f"uses {status.api_provider}")
        key = next((name for name in _KEYS if variables.get(name)), status.api_key_source)
        if not key and status.auth_method in ("claude.ai", "oauth_token"):
            return Login(True, f"on a {status.subscription_type or 'Claude'} subscription", True)
        return Login(True, f"uses {key or status.auth_method}")

    def rights(self, role: Role, offline: bool) -> str:
        if role == "manager":
            return "no tools"
        files = "edits files" if role == "executor" else "works in a throw-away copy"
        return f"{files}; unprompted shell with your rights; {_network(offline)}"

    def confined_rights(self, role: Role, offline: bool) -> str:
        if role == "manager":
            return "no tools"
        return f"unprompted shell; {_network(offline)}"

    def state_paths(self, env: Mapping[str, str]) -> list[Path]:
        clouds = Files(self._workspace, env).clouds()
        return [homes.claude(env), *(path for cloud in clouds for path in homes.cloud_caches(cloud, env))]

    def settings_paths(self, env: Mapping[str, str]) -> list[Path]:
        return homes.claude_settings(env)

    def inputs(self, env: Mapping[str, str]) -> Mapping[Path, bytes]:
        return Files(self._workspace, env).inputs()

    def rehearse(self, request: Request) -> None:
        if request.confine:
            launch.rehearse(request, ["claude", "--version"])

    def run(self, request: Request) -> Reply:
        files = Files(self._workspace, request.env)
        if request.role != "executor" and (key := files.helper_in_workspace()):
            problem = (
                f"claude: the project's {key} runs a file in the workspace, which the executor can edit."
                " Copy that file to a folder outside, and name the copy in .claude/settings.local.json"
            )
            return Reply(fault=Fault("setup", problem))
        is_covered = self._is_covered(request)
        session, resumed = Session(request, is_covered), launch.context_of("claude", request)
        with _settings_file(request, files) as settings:
            argv = [
                "claude",
                "--print",
                "--verbose",
                f"--settings={settings}",
                *self._flags(request, is_covered),
            ]

            def hold(request: Request) -> Reply:
                opening = session.opening(launch.message("claude", request), goes_on=bool(resumed))
                ending = launch.launch(
                    request, argv, stdin=opening, on_line=session.read, more_input=session.more_input
                )
                return session.reply(launch.undelivered("claude", request, ending))

            reply = budget.hold_within("claude", request, session.so_far, hold)
        if resumed and session.lost_its_context:
            return self.run(replace(request, context=""))
        if reply.fault is None:
            return reply
        if not session.id and _MANAGED_SERVERS in reply.fault.message and not self._servers_are_managed:
            self._servers_are_managed = True
            return self.run(request)
        fault = reply.fault if session.id else faults.at_start(reply.fault, self.tested_version)
        context = f"claude:{session.id}" if session.id and request.role == "executor" else ""
        return replace(reply, fault=_with_remedy(fault, request, files), context=context)

    def _flags(self, request: Request, is_covered: bool) -> list[str]:
        is_executor = request.role == "executor"
        tools = _TOOLS[request.role] if request.own_tools else []
        if tools and not request.offline:
            tools = tools + _WEB_TOOLS
        options = {
            "input-format": "stream-json",
            "output-format": "stream-json",
            # Unlike skipping permissions, an allow-list works as root and keeps the person's deny rules.
            "permission-mode": "default",
            "permission-prompt-tool": "stdio",
            "tools": ",".join(tools),
            "allowedTools": ",".join([*tools, *(f"mcp__{name}" for name in request.servers)]) or None,
            "mcp-config": _mcp_config(request) if request.servers else None,
            # The executor can write settings and CLAUDE.md files, so its judges must load none.
            "setting-sources": "user,project,local" if is_executor else "",
            "model": request.model,
            "effort": request.effort,
            "max-budget-usd": _budget(request, is_covered),
            "json-schema": request.schema and json.dumps(request.schema),
            "append-system-prompt": request.schema and _STRUCTURED,
            "resume": launch.context_of("claude", request) or None,
        }
        switches = {
            # Where an administrator names the servers, Claude Code refuses this, and starts no others anyway.
            "strict-mcp-config": not (request.extensions or self._servers_are_managed),
            "disable-slash-commands": not is_executor,
            "no-session-persistence": not is_executor,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        return flags + [f"--{name}" for name, is_on in switches.items() if is_on]

    def _is_covered(self, request: Request) -> bool:
        """By a subscription. With a key there is no need to ask."""
        login = None if any(map(request.env.get, _KEYS)) else self.login(self._workspace, request.env)
        return login is not None and login.is_subscription


def _budget(request: Request, is_covered: bool) -> str | None:
    """Claude Code checks after each call, but holds notional cost against it too."""
    if request.budget_usd is None or (is_covered and not request.budget_counts_notional):
        return None
    return f"{max(request.budget_usd, 1e-6):.6f}"


def _network(offline: bool) -> str:
    return "no web tools, but commands keep the network" if offline else "network"


def _mcp_config(request: Request) -> str:
    """Without `alwaysLoad`, the first model call does not wait for a server, and lacks its tools."""
    servers = {name: server | {"alwaysLoad": True} for name, server in launch.mcp_config(request).items()}
    return json.dumps({"mcpServers": servers})


@contextmanager
def _settings_file(request: Request, files: Files) -> Iterator[str]:
    """A file, and only for the session, since a setting may hold a key."""
    persons = files.project_provider() if request.role == "executor" else files.for_judges()
    settings = claude_settings.merged(persons, _own_settings(request))
    if request.role == "executor":
        # A prompt for a compound command names only one of its reasons, so it may hide an `ask` rule.
        settings["permissions"] = {"deny": files.shell_questions()}
    with ExitStack() as stack:
        for key, command in files.own_helpers().items() if request.confine else ():
            relay = key_helpers.relayed(["/bin/sh", "-c", command], request.folder, files.variables())
            settings[key] = stack.enter_context(relay)
        file = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".json", dir=request.folder))
        json.dump(settings, file)
        file.flush()
        yield str(Path(file.name).absolute())


def _own_settings(request: Request) -> claude_settings.Values:
    env = {
        # A background task would wake the session again after its result.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        # A command that hangs leaves half of the session for finding out why.
        "BASH_DEFAULT_TIMEOUT_MS": f"{max(request.timeout / 2, 120) * 1000:.0f}",
        "BASH_MAX_TIMEOUT_MS": f"{max(request.timeout, 600) * 1000:.0f}",
    }
    if request.max_output:
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(request.max_output)
    if request.base_url:
        # Claude Code adds /v1 itself. Accepting it lets one URL serve a mix of agents.
        env["ANTHROPIC_BASE_URL"] = request.base_url.rstrip("/").removesuffix("/v1")
    hooks = {} if request.extensions else {"disableAllHooks": True}
    return {**hooks, "autoMemoryEnabled": False, "env": env}


def _with_remedy(fault: Fault, request: Request, files: Files) -> Fault:
    if "enterprise MCP config" in fault.message:
        return faults.fault("setup", f"{fault.message}\nOnly your administrator can add MCP servers here")
    if fault.kind != "login":
        return fault
    remedy = "Run `claude auth login`, or check ANTHROPIC_API_KEY"
    if "apiKeyHelper" in fault.message or files.clouds():
        remedy = "Renew the login with your provider's own tool"
        with suppress(OSError):
            remedy = f"{excerpt(request.folder / 'stderr', 400).strip()}\n{remedy}".strip()
        if request.confine and not files.own_helpers():
            remedy += (
                ". Milepost's sandbox may keep it from storing its token: only a helper that your user"
                " settings name runs outside. Name it there, or start a new run with --no-sandbox"
            )
    return faults.fault("login", f"{fault.message}. {remedy}")
