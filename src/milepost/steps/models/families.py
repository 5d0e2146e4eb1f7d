"""What is known of a model from its name, wherever it is served."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from milepost.steps.models.protocol import Habits
from milepost.steps.models.providers import Provider

Mark = Literal["cache_control", "prompt_cache_breakpoint"]


@dataclass(frozen=True)
class CacheRules:
    """When a provider bills the start of a prompt as cached. Lengths are in tokens."""

    shortest: int = 1_024
    """No shorter prefix is cached."""
    explicit: bool = False
    """Only a prefix that ends at a marked breakpoint is cached, and not any that is repeated."""
    step: int = 1
    """An automatic hit is rounded down to a multiple of this."""


@dataclass(frozen=True, kw_only=True)
class Family:
    thinking: Literal["never", "with effort", "by default"] = "never"
    rejects: tuple[str, ...] = ()
    """Parameters that it never takes. `tool_choice` is the demand for a call."""
    rejects_thinking: tuple[str, ...] = ()
    """Those that it does not take while it thinks."""
    max_output: int = 16_000
    """For an API that has no limit of its own. Thinking counts towards it."""
    takes_images: bool = True
    by_openai: bool = False
    """OpenAI reads its functions' schemas, also behind a gateway."""
    mark: Mark | None = None
    """The field that makes a block of the prompt a cache breakpoint."""
    shortest_cached: int = 1_024
    cache_step: int = 1

    @property
    def cache(self) -> CacheRules:
        return CacheRules(self.shortest_cached, self.mark is not None, self.cache_step)

    def thinks(self, effort: str | None) -> bool:
        if self.thinking == "with effort":
            return effort not in (None, "none")
        return self.thinking == "by default" and effort != "none"

    def habits(self, provider: Provider, effort: str | None) -> Habits:
        is_hosted = provider.calls_functions
        return Habits(self.thinks(effort), is_hosted, self.shortest_cached * is_hosted)

    def rejected(self, effort: str | None) -> tuple[str, ...]:
        return self.rejects + self.rejects_thinking * self.thinks(effort)


_CLAUDE_4 = Family(mark="cache_control")
_CLAUDE_5 = replace(
    _CLAUDE_4,
    thinking="by default",
    rejects=("temperature", "tool_choice"),
    max_output=64_000,
    shortest_cached=512,
)
_GPT_4 = Family(by_openai=True, rejects=("effort",), cache_step=128)
_GPT_5 = Family(by_openai=True, thinking="by default", rejects_thinking=("temperature",), cache_step=128)
_DEEPSEEK = Family(
    thinking="by default", rejects_thinking=("tool_choice",), shortest_cached=64, cache_step=64
)

# The first match decides. A maker's last row also takes its future models.
_FAMILIES = {
    r"claude-haiku-4-5": replace(_CLAUDE_4, rejects=("effort",), shortest_cached=4_096),
    r"claude-opus-4-[56]": replace(_CLAUDE_4, shortest_cached=4_096),
    r"claude-opus-4-7": replace(_CLAUDE_4, rejects=("temperature",), shortest_cached=2_048),
    r"claude-opus-4-8": replace(_CLAUDE_4, rejects=("temperature",)),
    r"claude-sonnet-4-6": _CLAUDE_4,
    r"claude-(\w+-4|3)\b": replace(_CLAUDE_4, rejects=("effort",)),
    r"claude-sonnet-5(?!-\d\b)": replace(_CLAUDE_5, shortest_cached=1_024),
    r"claude-": _CLAUDE_5,
    r"gpt-oss": Family(thinking="by default", takes_images=False),
    r"gpt-([34]|5-chat)": _GPT_4,
    r"gpt-5-[1-4]\b(?!-(pro|chat|codex))": replace(_GPT_5, thinking="with effort"),
    r"gpt-5\b(?!-[6-9]\b)|^o\d\b": _GPT_5,
    r"gpt-(\d|daybreak|rosalind)": replace(_GPT_5, mark="prompt_cache_breakpoint", cache_step=1),
    r"gemini-(1|2-0|2-5-flash-lite)": Family(shortest_cached=2_048),
    r"gemini-2": Family(thinking="by default", shortest_cached=2_048),
    r"gemini-": Family(thinking="by default", shortest_cached=4_096),
    r"deepseek-(chat|coder|v[23])": replace(_DEEPSEEK, thinking="never"),
    r"deepseek-(v4-pro|reasoner|r1)": replace(_DEEPSEEK, takes_images=False),
    r"deepseek-": _DEEPSEEK,
    r"qwq|magistral|-thinking|-reasoning": Family(thinking="by default"),
}


def family_of(model: str) -> Family:
    """Gateways put the maker before the name, and write `4.5` for `4-5`."""
    name = model.rpartition("/")[2].lower().replace(".", "-")
    return next((family for pattern, family in _FAMILIES.items() if re.search(pattern, name)), Family())
