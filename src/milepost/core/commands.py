"""The named commands among the options: applications and MCP servers."""

import re
from collections.abc import Sequence

from milepost.core.errors import InputError
from milepost.core.roles import ROLES

Commands = dict[str, tuple[str, ...]]
DESKTOP_SERVER = "desktop"
_HOLDERS = (*ROLES, "gui-executor", "gui-auditor")
_NAMED = re.compile(r"([A-Za-z][A-Za-z0-9_-]*)=(.*)", re.DOTALL)


def parse_applications(entries: Sequence[str]) -> Commands:
    """Each is `[NAME=]COMMAND`. Without a name, it has its program's."""
    commands: Commands = {}
    for entry in entries:
        named = _NAMED.fullmatch(entry)
        argv = _split("--application", named[2] if named else entry)
        _add("--application", commands, named[1] if named else argv[0].rpartition("/")[2], argv)
    return commands


def parse_servers(entries: Sequence[str]) -> dict[str, Commands]:
    """Each is `ROLE:NAME=COMMAND`. The result is by role."""
    servers: dict[str, Commands] = {}
    for entry in entries:
        holder, _, rest = entry.partition(":")
        if holder not in _HOLDERS or not (named := _NAMED.fullmatch(rest)):
            raise InputError(
                "--mcp takes ROLE:NAME=COMMAND, as in 'executor:browser=playwright-mcp --headless'."
                f" The roles are {', '.join(_HOLDERS)}."
            )
        if named[1] == DESKTOP_SERVER:
            raise InputError(f"--mcp: the name {DESKTOP_SERVER} is Milepost's own. Choose another.")
        _add("--mcp", servers.setdefault(holder, {}), named[1], _split("--mcp", named[2]))
    return servers


def _split(flag: str, command: str) -> tuple[str, ...]:
    import shlex

    try:
        argv = tuple(shlex.split(command))
    except ValueError as error:
        raise InputError(f"{flag}: the command cannot be read: {error}.") from None
    if not argv:
        raise InputError(f"{flag}: the command after = is missing.")
    return argv


def _add(flag: str, commands: Commands, name: str, argv: tuple[str, ...]) -> None:
    if name in commands:
        raise InputError(f"{flag}: two are named {name}. Give each its own name, as NAME=COMMAND.")
    commands[name] = argv
