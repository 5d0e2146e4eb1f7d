"""What the families of commands are declared with."""

import argparse
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from milepost.cli.commands import Family
from milepost.core.errors import InputError
from milepost.core.limits import Limits
from milepost.core.options import flag, option_table, suggestion

SHIELD = "\0"  # No real argument can hold it.


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        if match := re.match(r"argument COMMAND: invalid choice: '(.*?)' \(choose from (.*)\)", message):
            advice = suggestion(match[1], re.findall(r"\w+", match[2]))
            raise InputError(f"There is no command {match[1]!r}.{advice} See: milepost --help")
        raise InputError(f"{message.replace(SHIELD, '')}. See: {self.prog} --help")


class Commands:
    def __init__(self, parser: Parser) -> None:
        self._commands = parser.add_subparsers(metavar="COMMAND", help="see: milepost COMMAND --help")
        self.summaries: dict[str, str] = {}

    def add(
        self, name: str, family: Family, summary: str, *, on_run: bool = True, in_workspace: bool = True
    ) -> Parser:
        """The command is the function of the same name in the family's module."""
        command = self._commands.add_parser(name, description=f"{summary[0].upper()}{summary[1:]}.")
        self.summaries[name] = summary
        command.set_defaults(command=(family, name))
        command.add_argument("--json", action="store_true", help="print JSON")
        if in_workspace:
            command.add_argument("--workspace", metavar="DIR", help="default: the project around this folder")
        if on_run:
            command.add_argument("--run", metavar="ID", help="default: the only live run, else the latest")
        return command


def add_options(command: Parser, names: Iterable[str]) -> None:
    titles = ("the task", "agents", "limits", "the desktop")
    groups = {title: command.add_argument_group(title) for title in titles}
    table = option_table()
    for name in names:
        option = table[name]
        is_agent = option.metavar in ("AGENT", "NAME", "LEVEL", "URL", "TOKENS", "[ROLE:]VARIABLE")
        on_desktop = name in ("desktop", "application", "display") or name.startswith("gui_")
        title = "the desktop" if on_desktop else "agents" if is_agent or name == "mcp" else "the task"
        group = groups["limits" if name in Limits.__struct_fields__ else title]
        if not option.metavar:
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=option.help)
        else:
            action = "append" if option.repeats else "store"
            group.add_argument(flag(name), action=action, metavar=option.metavar, help=option.help)
