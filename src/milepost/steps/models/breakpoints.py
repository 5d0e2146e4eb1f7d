"""A prompt as blocks of text, marked where a provider is to cache what has come so far."""

from itertools import pairwise
from typing import Any

from milepost.steps.models.families import Mark
from milepost.steps.models.protocol import Prompt

Block = dict[str, Any]

_MARKS: dict[Mark, Block] = {
    "cache_control": {"type": "ephemeral"},
    "prompt_cache_breakpoint": {"mode": "explicit"},
}
_MARKED_SEAMS = 3
"""A request writes at most four breakpoints, and one ends the fixed part."""


def blocks(prompt: Prompt, kind: str, mark: Mark | None) -> tuple[list[Block], list[Block]]:
    """Those of the fixed part, and those of the changing part. `kind` is the API's name for a block of text.

    Only a marked seam is written, so earlier ones are marked too: they still hit when the last one misses.
    """
    marked: Block = {mark: _MARKS[mark]} if mark else {}
    text, seams = prompt.changing, _usable(prompt) if mark else []
    changing = [
        {"type": kind, "text": text[start:end], **(marked if end in seams[-_MARKED_SEAMS:] else {})}
        for start, end in pairwise([0, *sorted({*seams, len(text)})])
    ]
    return [{"type": kind, "text": prompt.fixed, **marked}] if prompt.fixed else [], changing


def cache_options(mark: Mark | None) -> Block | None:
    """Without them OpenAI also writes the whole prompt, at a surcharge, though it is never sent again."""
    return {"mode": "explicit"} if mark == "prompt_cache_breakpoint" else None


def _usable(prompt: Prompt) -> list[int]:
    """Anthropic rejects a block that is blank."""
    text, seams = prompt.changing, [0]
    end = len(text.rstrip())
    for seam in prompt.seams:
        if text[seams[-1] : seam].strip():
            seams.append(seam if seam < end else len(text))
    return seams[1:]
