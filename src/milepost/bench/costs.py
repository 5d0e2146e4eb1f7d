"""What calls would cost with and without prompt caching, by one provider's rules for every runtime."""

from collections.abc import Sequence
from dataclasses import dataclass

from milepost.core.usage import Usage
from milepost.steps.models import CacheRules, cache_rules, price

_SAMPLE = 1_000


@dataclass(frozen=True)
class Call:
    chars: int
    shared_chars: int
    """How much of the prompt's start is that of the previous prompt of its kind."""
    marked_chars: int
    """How much of it is marked for caching."""
    reusable_chars: int
    """The longest start that an earlier prompt has marked, and that this one shares."""
    input_tokens: int
    output_tokens: int
    estimated: bool
    billed_usd: float | None
    summary: bool


@dataclass(frozen=True)
class Rates:
    """Dollars a token."""

    fresh: float
    read: float
    written: float
    output: float
    rules: CacheRules

    @classmethod
    def of(cls, model: str) -> "Rates | None":
        prices = [
            price(model, Usage(_SAMPLE, 0, 0)),
            price(model, Usage(0, _SAMPLE, 0)),
            price(model, Usage(_SAMPLE, 0, 0), _SAMPLE),
            price(model, Usage(0, 0, _SAMPLE)),
        ]
        if None in prices:
            return None
        fresh, read, written, output = ((dollars or 0) / _SAMPLE for dollars in prices)
        return cls(fresh, read, written, output, cache_rules(model))

    def uncached(self, calls: Sequence[Call]) -> float:
        return sum(call.input_tokens * self.fresh + call.output_tokens * self.output for call in calls)

    def cached(self, calls: Sequence[Call]) -> float:
        return sum(map(self._cached, calls))

    def _cached(self, call: Call) -> float:
        def cacheable(chars: int) -> int:
            tokens = call.input_tokens * chars // call.chars
            return tokens if tokens >= self.rules.shortest else 0

        if self.rules.explicit:
            read = cacheable(call.reusable_chars)
            written = max(cacheable(call.marked_chars) - read, 0)
        else:
            read, written = cacheable(call.shared_chars) // self.rules.step * self.rules.step, 0
        fresh = call.input_tokens - read - written
        return (
            read * self.read + written * self.written + fresh * self.fresh + call.output_tokens * self.output
        )
