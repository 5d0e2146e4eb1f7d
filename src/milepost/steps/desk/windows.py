"""Windows: parts of files that stay in the prompt, and are read from disk again for every step."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from milepost.steps.tools import ActionError

MOST_WINDOWS = 6
_LONGEST_LINE = 2_000


class Window(Struct):
    path: str
    first: int
    last: int
    """It may lie beyond the file's end, so that the window also shows what is added there."""
    used: int = 0
    """The window with the lowest is the first to close."""


class Windows:
    def __init__(self, lines_of: Callable[[str], list[str]], page: int, budget: int) -> None:
        """One window has at most `page` characters, and all together `budget`."""
        self._lines_of, self._page, self._budget = lines_of, min(page, budget), budget
        self.open: list[Window] = []
        """In the order of opening, which keeps the start of the prompt as it was."""

    def show(self, path: str, lines: Sequence[str], first: int, count: int) -> str:
        """Open a window in place of those that it overlaps, and give its text under a line about it."""
        shown = numbered(lines, first, first + count - 1, self._page)
        end = first + len(shown) - 1
        window = Window(path, first, first + count - 1 if end == len(lines) else end)
        same = [one for one in self.open if one.path == path and one.first <= end and first <= one.last]
        place = self.open.index(same[0]) if same else len(self.open)
        self.open = [one for one in self.open if one not in same]
        self.open.insert(place, window)
        self._use(window)
        closed = self._close_oldest(self._texts())
        more = f" Read line {end + 1} for more." if end < len(lines) else ""
        room = f" Closed to make room: {', '.join(closed)}." if closed else ""
        return "\n".join([f"Lines {first} to {end} of {len(lines)} are open above.{more}{room}", *shown])

    def reveal(self, path: str, lines: Sequence[str], line: int, around: int = 15) -> None:
        """Make sure that a line is in sight."""
        for window in self.open:
            if window.path == path and window.first <= line <= window.last:
                return self._use(window)
        self.show(path, lines, max(1, min(line, len(lines)) - around), 2 * around + 1)
        return None

    def blocks(self) -> list[str]:
        texts = self._texts()
        self._close_oldest(texts)  # A file may have grown.
        return texts

    def _use(self, window: Window) -> None:
        window.used = max(one.used for one in self.open) + 1

    def _close_oldest(self, texts: list[str]) -> list[str]:
        """Also takes their texts out."""
        closed = []
        while len(texts) > MOST_WINDOWS or (texts[1:] and sum(map(len, texts)) > self._budget):
            place = min(range(len(texts)), key=lambda index: self.open[index].used)
            closed.append(self.open.pop(place).path)
            del texts[place]
        return closed

    def _texts(self) -> list[str]:
        return list(map(self._text, self.open))

    def _text(self, window: Window) -> str:
        try:
            lines = self._lines_of(window.path)
        except ActionError as error:
            return f"File {window.path}: {error}\n"
        if not (shown := numbered(lines, window.first, window.last, self._page)):
            return f"File {window.path} now ends at line {len(lines)}.\n"
        span = f"lines {window.first} to {window.first + len(shown) - 1} of {len(lines)}"
        return "\n".join([f"File {window.path} as it is now, {span}:", *shown, ""])


def numbered(lines: Sequence[str], first: int, last: int, room: int) -> list[str]:
    """Whole lines while they fit, and always one."""
    shown: list[str] = []
    for number, line in enumerate(lines[first - 1 : last], first):
        if len(line) > (longest := min(_LONGEST_LINE, room)):
            line = f"{line[:longest]}[… {len(line) - longest:,} characters cut]"
        shown.append(f"{number}|{line}")
        if (room := room - len(shown[-1]) - 1) < 0:
            return shown[:-1] or shown
    return shown


def split(text: str) -> list[str]:
    """As grep and compilers count lines."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")
