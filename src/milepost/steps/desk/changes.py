"""Which files a session has really changed, judged by their content and whatever the tool."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from milepost.core.errors import MachineError
from milepost.core.patterns import Patterns
from milepost.store import places
from milepost.store.digests import digest
from milepost.workspace.disk import Stamp, lstat, read_if_file, settled_stamp, stamp
from milepost.workspace.paths import to_name
from milepost.workspace.snapshots.scanner import Scanner

ABSENT = ""
_LARGE = 1 << 20
"""A larger file counts as changed once it is written, which spares reading it."""


class Changes:
    """Unlike a snapshot this keeps no content, so what a command leaves for a moment is stored nowhere."""

    def __init__(self, root: Path, tick: Callable[[], None]) -> None:
        self._root, self._tick = os.path.join(os.fsencode(root), b""), tick
        self._scanner = Scanner(os.fsencode(root), os.fsencode(places.home()), Patterns([]))
        self._seen: dict[bytes, tuple[Stamp | None, str]] | None = None
        self.versions: dict[str, tuple[str, str]] = {}
        """For each changed file, the digests of its first content and of its present one."""

    def begin(self) -> None:
        """Call before an action that may write."""
        if self._seen is None:
            self.look()

    def look(self) -> list[str] | None:
        """The files that have changed since the last look. None if that cannot be told."""
        before = self._seen
        try:
            now = {path: self._version(path, (before or {}).get(path)) for path in self._scanner.scan(set())}
        except (MachineError, OSError):  # The agent may have broken the repository, and may yet mend it.
            return None
        self._seen, changed = now, list[str]()
        if before is None:
            return None
        for path in sorted(path for path, _ in before.items() ^ now.items()):
            old, new = (side.get(path, (None, ABSENT))[1] for side in (before, now))
            is_now_ignored = new == ABSENT and os.path.lexists(self._root + path)
            if old != new and not is_now_ignored and (name := to_name(path)) not in changed[-1:]:
                changed.append(name)
                if (first := self.versions.pop(name, (old, old))[0]) != new:
                    self.versions[name] = first, new
        return changed

    def names(self) -> list[str]:
        return [
            name + (" (new)" if first == ABSENT else " (deleted)" if now == ABSENT else "")
            for name, (first, now) in self.versions.items()
        ]

    def _version(self, path: bytes, known: tuple[Stamp | None, str] | None) -> tuple[Stamp | None, str]:
        if (status := lstat(full := self._root + path)) is None:
            return None, ABSENT
        if known and known[0] == stamp(status):
            return known
        self._tick()
        settled, content = settled_stamp(status), repr(stamp(status)).encode()
        with suppress(FileNotFoundError):
            if stat.S_ISLNK(status.st_mode):
                content = os.readlink(full)
            elif status.st_size <= _LARGE:
                content = read_if_file(full)
        return settled, digest(b"%o %b" % (status.st_mode, content), 8)
