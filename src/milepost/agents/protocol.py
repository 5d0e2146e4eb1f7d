"""What Milepost asks of an agent. Public: adapters in other packages are written against it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from milepost.core.feed import FeedEntry
from milepost.core.roles import Fault, Role
from milepost.core.usage import Usage
from milepost.store.secrets import Secrets
from milepost.workspace.processes.leftovers import Leftovers


@dataclass(frozen=True, kw_only=True)
class Request:
    """One session: a fresh context, one prompt, one reply."""

    role: Role
    prompt: str
    cwd: Path
    """The workspace for an executor, a throw-away copy for an auditor, an empty folder for a manager."""
    relocate: Callable[[str], str] = str
    """Turns the workspace's absolute paths, in a path or a command, into those of a copy at `cwd`."""
    opened: Sequence[Path] = ()
    """Real paths beside `cwd` that the person has let the executor write to."""
    folder: Path
    """An empty folder for this session. Its `stdout` and `stderr` files are kept as the trace."""
    env: Mapping[str, str]
    """The whole environment for the agent's program."""
    timeout: float
    silence: float | None = None
    """End the session after this many seconds without output."""
    model: str | None = None
    effort: str | None = None
    max_output: int | None = None
    """The most tokens in one reply of the model, its thinking included."""
    base_url: str | None = None
    offline: bool = False
    budget_usd: float | None = None
    budget_counts_notional: bool = True
    """If not, what a subscription covers is free."""
    schema: Mapping[str, Any] | None = None
    """The JSON Schema of the object that the prompt asks for. An agent may hold its model to it."""
    context: str = ""
    """`Reply.context` of a session that its provider stopped, and that this one goes on from."""
    extensions: bool = False
    """Load the person's own MCP servers, hooks and plugins. Never set for a judge."""
    store: Path | None = None
    """A folder that lasts as long as the run, for an agent that keeps its own record."""
    session: int = 0
    """Names the session within `store`. One that is taken up again after being cut short keeps its number."""
    confine: Callable[[Sequence[str]], list[str]] | None = None
    """Wraps a command line in the role's sandbox, if any. Use it for every program that you start."""
    unconfined: bool = False
    """The person asked for no sandbox at all, so switch off the agent's own too."""
    leftovers: Leftovers | None = None
    """Pass it to `process.run`. It is set when background processes may outlive the session."""
    secrets: Secrets = field(default_factory=Secrets)
    """Pass it to `process.run`, which then masks the output as it is written."""
    servers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """MCP servers on stdio, by name. Start them in the role's sandbox, and allow all their tools."""
    tools: Sequence[Callable[..., object]] = ()
    """Milepost's own, as functions for `Tool.of`, in place of a server for them."""
    own_tools: bool = True
    """If not, withhold the agent's shell, file and web tools, and leave it only `servers` and `tools`."""
    on_activity: Callable[[str], None] = lambda activity: None
    """Call with each command or tool that the agent starts, and with "" when it ends, for the live view."""
    on_feed: Callable[[FeedEntry], None] = lambda entry: None
    """For `Narrator`. If it is never called, the feed has the activities, or else the program's output."""
    on_progress: Callable[["Reply"], None] = lambda so_far: None
    """Call with the usage and denials so far. They count even if the session is then cut short."""
    tick: Callable[[], None] = lambda: None
    """Call several times a second. It raises when the session must end: clean up and let that pass."""


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str = ""
    usage: Usage = field(default_factory=Usage)
    fault: Fault | None = None
    notional_usd: float = 0.0
    """The part of the cost that a subscription covers."""
    denials: tuple[str, ...] = ()
    """The calls that the agent was refused permission for."""
    context: str = ""
    """With a fault: whatever lets the agent go on from here, when it gets that as `Request.context`."""


class Agent(Protocol):
    """Registered in the `milepost.agents` entry-point group.

    The entry point is called with the text after the colon in `NAME:ARGUMENT`, or with "".

    These members are enough. Derive from `Adapter` to see, and to type-check, the optional ones.
    """

    reports_tokens: bool
    reports_cost: bool

    def probe(self, cwd: Path, env: Mapping[str, str]) -> str:
        """Return a version or description without calling a model. Raise InputError if it cannot run."""

    def rights(self, role: Role, offline: bool) -> str:
        """Say in a few words what this agent really grants the role."""

    def run(self, request: Request) -> Reply:
        """Hold one session. Whatever goes wrong with the agent comes back as a fault."""
