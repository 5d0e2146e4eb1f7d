"""A provider's prompt cache, for scripted servers. Four characters are a token."""

import json
from itertools import takewhile
from typing import NamedTuple

MARKS = ("cache_control", "prompt_cache_breakpoint")
LOOKBACK = 20


class Block(NamedTuple):
    text: str
    mark: str | None = None


def blocks_of(body):
    """A request of any API, in the order in which a model reads it: tools, system, messages."""
    found = [Block(json.dumps(tool)) for tool in body.get("tools", ())]
    turns = [{"content": body.get("system", [])}, *(body.get("messages") or body["input"])]
    for turn in turns:
        content = turn["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            mark = next((mark for mark in MARKS if mark in part), None)
            found.append(Block(part.get("text", "[image]"), mark))
    return found


def tokens(texts):
    return sum(map(len, texts)) // 4


def shared_tokens(one, other):
    return sum(takewhile(bool, map(str.__eq__, one, other))) // 4


def usage(total, cached=0, written=0):
    return {"input": total - cached, "cached": cached, "written": written}


class Breakpoints:
    """Only a prefix that ends at a breakpoint is written. It is found within `lookback` blocks of one."""

    def __init__(self, shortest, mark, lookback=0, implicit=False):
        self.shortest, self.mark, self.lookback, self.implicit = shortest, mark, lookback, implicit
        self.entries = set()

    def count(self, body):
        blocks = blocks_of(body)
        texts = tuple(block.text for block in blocks)
        ends = [number for number, block in enumerate(blocks, 1) if block.mark == self.mark]
        if self.implicit and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            ends.append(len(blocks))
        tried = {texts[:at] for end in ends for at in range(max(end - self.lookback, 1), end + 1)}
        cached = max(map(tokens, tried & self.entries), default=0)
        fresh = {texts[:end] for end in ends[-4:] if tokens(texts[:end]) >= self.shortest}
        self.entries |= fresh
        return usage(tokens(texts), cached, max([cached, *map(tokens, fresh)]) - cached)


class Repeats:
    """Any repeated prefix hits. With `seen=2`, only one that two earlier requests have shared."""

    def __init__(self, shortest, step=1, seen=1):
        self.shortest, self.step, self.seen = shortest, step, seen
        self.earlier = []

    def count(self, body):
        text = "".join(block.text for block in blocks_of(body))
        shared = sorted((shared_tokens(text, old) for old in self.earlier), reverse=True)
        self.earlier.append(text)
        cached = [*shared, 0, 0][self.seen - 1] // self.step * self.step
        return usage(tokens([text]), cached if cached >= self.shortest else 0)
