"""The tools of the desk. Each docstring is what the model reads about that tool."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from milepost.agents.protocol import Request
from milepost.core.images import media_type
from milepost.core.text import listing
from milepost.steps.desk import edits, mentions
from milepost.steps.desk.changes import Changes
from milepost.steps.desk.outcomes import Outcome, Outcomes
from milepost.steps.desk.terminal import Terminal, as_text
from milepost.steps.desk.windows import Window, Windows, split
from milepost.steps.skill import State
from milepost.steps.tools import ActionError, Opened, Picture, Result, Tool
from milepost.steps.unmasking import refuse_masks, unmasked

_ONLY_LOOK = ("read", "search", "recall", "finish")
_MOST_MATCHES, _LONGEST_MATCH, _MOST_CHANGES, _MOST_MENTIONS = 60, 200, 30, 3
_NO_MATCH = "No line matches. The names of files are not searched."
_UNPROVED = "No command has run since your last change. If the change is complete, run the checks now."


class Edit(Struct, forbid_unknown_fields=True):
    path: str
    old: str
    new: str


class _Memory(Struct, omit_defaults=True):
    windows: list[Window] = []
    outcomes: list[Outcome] = []
    versions: dict[str, tuple[str, str]] = {}


class Desk:
    def __init__(
        self, request: Request, env: Mapping[str, str], readable: Sequence[Path], page: int, budget: int
    ) -> None:
        self._request, self._mask = request, request.secrets.mask
        self._terminal = Terminal(request, env, readable)
        self._windows, self._outcomes = Windows(self._lines_of, page, budget), Outcomes()
        root = self._terminal.root
        # A judge's changes are thrown away, and a whole machine is too much to look through.
        is_watched = request.role == "executor" and request.own_tools and root != root.parent
        self._changes = Changes(root, request.tick) if is_watched else None

    def open_mentioned(self) -> None:
        places = mentions.places_in(self._request.prompt, self._terminal.root, self._lines_of)
        for path, first, count in islice(places, _MOST_MENTIONS):
            with suppress(ActionError):
                self.read(path, first, count)

    def tool(self, name: str) -> Tool:
        tool = Tool.of(getattr(self, name))
        if name != "shell":
            return tool
        fate = "keep running" if self._request.leftovers else "end with the command"
        return replace(tool, description=f"{tool.description} Background processes {fate}.")

    def carry_out(self, tool: Tool, args: dict[str, Any]) -> Result:
        """Any tool may change files, a skill's own and a server's too."""
        changes = None if tool.name in _ONLY_LOOK else self._changes
        if changes:
            changes.begin()
        self._outcomes.before_action()
        result = tool.run(args)
        self._outcomes.after_action(changes.look() if changes else None)
        return result

    def shell(self, command: str, timeout: int = 300) -> str:
        """Run a command in a fresh shell in the workspace. timeout is in seconds.
        Long output is cut, and recall searches all of it."""
        if timeout <= 0:
            raise ActionError("timeout must be above 0")
        refuse_masks(self._mask(), command)
        ending, output = self._terminal.shell(command, timeout)
        status = f"ended, {ending.error}" if ending.code is None else f"exit status {ending.code}"
        self._outcomes.add(command, status, output, failed=ending.code != 0)
        return f"{status}\n{output}"

    def read(self, path: str, line: int = 1, lines: int = 200) -> Result:
        """Open a window on a text file, from a line on. It stays in sight and current. Or see an image."""
        name = self._terminal.name(path)
        content = self._terminal.load(name)
        if kind := media_type(content):
            return Picture(f"{path} is an {kind}. You see it in this step only.", content)
        text = self._split(as_text(name, content))
        if not 1 <= line <= len(text) or lines < 1:
            raise ActionError(f"{path} has lines 1 to {len(text)}, and lines must be above 0")
        return Opened(self._windows.show(name, text, line, lines))

    def search(self, pattern: str, path: str = ".") -> str:
        """Find the lines that match an extended regular expression, in a folder or a file."""
        found = self._terminal.search(pattern, self._terminal.name(path)).splitlines()
        more = f"… and {len(found) - _MOST_MATCHES:,} more. Narrow the pattern or the path."
        shown = [line[:_LONGEST_MATCH] for line in found[:_MOST_MATCHES]]
        return "\n".join([*shown, more] if found[_MOST_MATCHES:] else shown) or _NO_MATCH

    def write(self, path: str, content: str) -> str:
        """Create or replace a file."""
        name = self._terminal.name(path, to_write=True)
        content = unmasked(self._mask(), content, partial(self._before, name))
        if problem := self._terminal.store(name, content):
            return f"Writing failed, and the file may be incomplete: {problem}"
        return f"Wrote {len(content):,} characters."

    def edit(self, path: str, old: str, new: str, more: list[Edit] | None = None) -> str:
        """Replace text that occurs exactly once in a file. Leave out the line numbers.
        more holds further edits, in any files: all are made, or none."""
        texts: dict[str, str] = {}
        places = []
        for number, edit in enumerate([Edit(path, old, new), *(more or ())], 1):
            try:
                places.append(self._try(edit, texts))
            except ActionError as error:
                raise ActionError(f"in edit {number}, {error}" if more else str(error)) from None
        for done, (name, text) in enumerate(texts.items()):
            if problem := self._terminal.store(name, text):
                written = f" Already written: {listing(list(texts)[:done])}." if done else ""
                return f"Writing failed, and {name} may be incomplete: {problem}{written}"
        for name, line in places:
            self._windows.reveal(name, self._split(texts[name].encode()), line)
        return f"Edited {listing([f'{name} at line {line}' for name, line in places], 20)}."

    def _try(self, edit: Edit, texts: dict[str, str]) -> tuple[str, int]:
        """Make an edit in `texts` alone, and say where it is."""
        name = self._terminal.name(edit.path, to_write=True)
        try:
            text = texts[name] if name in texts else self._terminal.load_text(name).decode()
        except UnicodeDecodeError:
            raise ActionError(f"{name} is not UTF-8. Change it with the shell") from None
        old, new = (unmasked(self._mask(), part, text.encode) for part in (edit.old, edit.new))
        texts[name], line = edits.replaced(name, text, old, new, self._mask())
        return name, line

    def _before(self, name: str) -> bytes:
        try:
            return self._terminal.load_text(name)
        except ActionError:
            return b""

    def _lines_of(self, name: str) -> list[str]:
        return self._split(self._terminal.load_text(name))

    def _split(self, data: bytes) -> list[str]:
        return split(self._mask().data(data).decode(errors="replace"))

    def blocks(self) -> tuple[list[str], str]:
        lines = self._outcomes.lines()
        if self._changes:
            lines.append(
                f"Files that you have changed: {listing(self._changes.names(), _MOST_CHANGES) or 'none'}"
            )
            if self._changes.versions and not self._outcomes.is_current:
                lines.append(_UNPROVED)
        return self._windows.blocks(), "".join(f"{line}\n" for line in lines)

    def memory(self) -> State:
        versions = self._changes.versions if self._changes else {}
        memory: State = msgspec.to_builtins(_Memory(self._windows.open, self._outcomes.kept, versions))
        return memory

    def restore(self, memory: State) -> None:
        kept = msgspec.convert(memory, _Memory)
        self._windows.open, self._outcomes.kept = kept.windows, kept.outcomes
        if self._changes:
            self._changes.versions = kept.versions
