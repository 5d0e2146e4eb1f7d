"""Commands and files, as a session may reach them.

Files are read and written by commands too, so that the sandbox's rules and its overlay hold for them.
"""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from milepost.agents.launch import on_path
from milepost.agents.protocol import Request
from milepost.steps.tools import ActionError
from milepost.workspace.processes import process

KEPT_BYTES = 4 << 20
_FILE_SECONDS = 60
_READ = """
if test -d "$1"; then printf 'it is a folder, with: '; ls -Ap "$1" | tr '\\n' ' '; exit 1; fi
test -f "$1" || { echo "no such file"; exit 1; }
head -c "$2" "$1"
"""
_WRITE = 'mkdir -p "$2" && cat > "$1"'
# Git knows what is ignored. A path that is named is searched even if it is.
_SEARCH = """
if test "$2" = . && command -v git >/dev/null
then git -c core.quotePath=false grep --no-index --exclude-standard --no-color -nIE -e "$1"
else grep -rnHIE -e "$1" -- "$2"
fi
"""


class Terminal:
    def __init__(self, request: Request, env: Mapping[str, str], readable: Sequence[Path]) -> None:
        """`readable` are real paths outside the workspace that may be read, but not written."""
        self._request, self._readable = request, readable
        self.root = request.cwd.resolve()
        self._env = {**env, "PWD": str(request.cwd)}
        self._folder = request.folder / "command"

    def shell(self, command: str, timeout: float) -> tuple[process.Exit, str]:
        shell = "bash" if on_path("bash", self._env) else "/bin/sh"
        argv = [shell, "-c", self._request.relocate(command)]
        return self._run(argv, min(timeout, self._request.timeout)), self._output(KEPT_BYTES)

    def search(self, pattern: str, name: str) -> str:
        if "\0" in pattern:
            raise ActionError("the pattern holds a NUL")
        ending = self._script(_SEARCH, pattern, name)
        found = self._output(KEPT_BYTES)
        # Grep also exits with 2 when just one file among many cannot be read.
        if ending.code not in (0, 1) and all(map(_is_complaint, found.splitlines())):
            raise ActionError(self._problem(ending))
        return found

    def name(self, path: str, *, to_write: bool = False) -> str:
        """The one name of a file: relative if it is in the workspace. Refuses what is out of reach."""
        if "\0" not in path:
            target = Path(os.path.realpath(self.root / self._request.relocate(path)))
            if target.is_relative_to(self.root):
                return str(target.relative_to(self.root))
            if any(
                map(target.is_relative_to, [*self._request.opened, *([] if to_write else self._readable)])
            ):
                return str(target)
        raise ActionError(f"{path} is outside the workspace. Give a path relative to it")

    def load(self, name: str) -> bytes:
        content, path = io.BytesIO(), str(self.root / self.name(name))
        ending = self._script(_READ, path, str(KEPT_BYTES + 1), verbatim=content)
        if ending.code != 0:
            raise ActionError(f"cannot read {name}: {self._problem(ending)}")
        if len(data := content.getvalue()) > KEPT_BYTES:
            raise ActionError(f"{name} is over {KEPT_BYTES >> 20} MiB. Use the shell")
        return data

    def load_text(self, name: str) -> bytes:
        return as_text(name, self.load(name))

    def store(self, name: str, content: str) -> str | None:
        """Return what went wrong, if anything did."""
        target = self.root / self.name(name, to_write=True)
        ending = self._script(_WRITE, str(target), str(target.parent), stdin=content)
        return None if ending.code == 0 else self._problem(ending)

    def _problem(self, ending: process.Exit) -> str:
        return ending.error or self._output(500).strip() or "it was ended"

    def _output(self, limit: int) -> str:
        return process.excerpt(self._folder / "stdout", limit)

    def _script(
        self, script: str, *args: str, stdin: str = "", verbatim: io.BytesIO | None = None
    ) -> process.Exit:
        return self._run(["/bin/sh", "-c", script, "sh", *args], _FILE_SECONDS, stdin, verbatim)

    def _run(
        self, argv: list[str], timeout: float, stdin: str = "", verbatim: io.BytesIO | None = None
    ) -> process.Exit:
        request = self._request
        ending = process.run(
            request.confine(argv) if request.confine else argv,
            cwd=request.cwd,
            env=self._env,
            folder=self._folder,
            timeout=timeout,
            stdin=stdin,
            merge_output=True,
            tick=request.tick,
            leftovers=request.leftovers,
            secrets=request.secrets,
            verbatim=verbatim,
        )
        if ending.ended == "unstartable":
            raise ActionError(f"it could not start: {ending.error}")
        return ending


def as_text(name: str, data: bytes) -> bytes:
    if b"\0" in data:
        raise ActionError(f"{name} is binary. Use the shell")
    return data


def _is_complaint(line: str) -> bool:
    return line.startswith(("grep: ", "fatal: "))
