"""Replacing a piece of a file's text, or saying why that cannot be done."""

import difflib
import re

from milepost.core.masking import Mask
from milepost.core.text import listing
from milepost.steps.desk.windows import numbered, split
from milepost.steps.tools import ActionError

_LINE_NUMBER = re.compile(r"^\d+\|", re.MULTILINE)
_HINT_SIZE = 500


def replaced(path: str, text: str, old: str, new: str, mask: Mask) -> tuple[str, int]:
    """The new text, and the line on which the change begins."""
    if old not in text and _LINE_NUMBER.match(old):  # Copied from a window.
        old, new = (_LINE_NUMBER.sub("", part) for part in (old, new))
    if text.count("\r\n") == text.count("\n") > 0:  # Models write \n whatever the file has.
        old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    if old == new:
        raise ActionError("old and new are the same, so nothing would change")
    if text and not old:
        raise ActionError("old is empty. Give the text to replace, or use write for a whole file")
    starts = [match.start() for match in re.finditer(re.escape(old), text)]
    lines = [text.count("\n", 0, start) + 1 for start in starts[:20]]
    if not starts and new.strip() and text.count(new) == 1:
        line = text.count("\n", 0, text.index(new)) + 1
        raise ActionError(f"{path} has new already, on line {line}, and not old. If that is the place, go on")
    if not starts:
        raise ActionError(f"old occurs 0 times in {path}. Copy it exactly{_nearest(mask.text(text), old)}")
    if starts[1:]:
        places = listing(list(map(str, lines)))
        raise ActionError(
            f"old occurs {len(starts)} times in {path}, on lines {places}. Include more of the text around it"
        )
    return text.replace(old, new), lines[0]


def _nearest(text: str, old: str) -> str:
    lines, wanted = split(text), split(old.strip())
    stripped = [line.strip() for line in lines]
    if not (alike := difflib.get_close_matches(wanted[0].strip()[:300], stripped, 1)):
        return ", from a window that shows the file"
    first = stripped.index(alike[0]) + 1
    return "\n".join(
        [". The most similar text is:", *numbered(lines, first, first + len(wanted) - 1, _HINT_SIZE)]
    )
