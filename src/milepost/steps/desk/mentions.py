"""The places in code that a task points to, so that a session can begin with them in sight."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from milepost.steps.tools import ActionError

_PATH = re.compile(r"(?<![\w./-])(\w[\w./-]*\.\w+)(?::(\d+))?")
_NAME = re.compile(r"(?<=[`.:])\w+|\w+(?=\()|\w*_\w+")
"""Words that are written as code."""
_DEFINITION = re.compile(r"(?:[a-z]+ )*(?:def|class|function|func|fn|struct|interface) (?:\(.*?\) )?(\w+)")
_MOST_LINES, _AROUND = 80, 10


def places_in(task: str, root: Path, lines_of: Callable[[str], list[str]]) -> Iterator[tuple[str, int, int]]:
    """For each file that it names, the definition or else the line that it names: path, first line, count."""
    names, seen = list(dict.fromkeys(_NAME.findall(task))), set()
    for path, number in _PATH.findall(task):
        if path in seen or "node_modules/" in path:
            continue
        seen.add(path)
        with suppress(ActionError, OSError):
            lines = lines_of(path) if (root / path).is_file() else []
            if span := _definition(lines, names):
                yield path, *span
            elif 0 < int(number[:9] or 0) <= len(lines):
                yield path, max(1, int(number) - _AROUND), 2 * _AROUND + 1


def _definition(lines: Sequence[str], names: Sequence[str]) -> tuple[int, int] | None:
    defined = {
        found[1]: index
        for index, line in reversed(list(enumerate(lines)))
        if (found := _DEFINITION.match(line.lstrip()[:200]))
    }
    if (start := next((defined[name] for name in names if name in defined), None)) is None:
        return None
    depth = _indent(lines[start])
    later = (index for index in sorted(defined.values()) if index > start and _indent(lines[index]) <= depth)
    return start + 1, min(next(later, len(lines)) - start, _MOST_LINES)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
