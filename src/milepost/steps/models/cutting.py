"""Noticing that a server has read only part of a prompt."""

import re

from milepost.core.usage import Usage
from milepost.steps.models.protocol import Prompt

# Tokenizers split a text into pieces like these before they split further, so there are fewer than tokens.
_PIECE = re.compile(r"[^\w\n]?[^\W\d]{1,12}|\d{1,3}| ?[^\s\w]+")
_MARGIN = 0.8
_SMALLEST_CONTEXT = 1_024


def shortfall(prompt: Prompt, usage: Usage) -> str | None:
    """Says how much is missing, if the server counted fewer tokens than the text can have."""
    if usage.input_tokens is None:
        return None
    read = usage.input_tokens + (usage.cached_tokens or 0)
    least = int(_MARGIN * len(_PIECE.findall(f"{prompt.fixed}\n{prompt.changing}")))
    if least < _SMALLEST_CONTEXT or read >= least:
        return None
    return f"the server cut the prompt to {read:,} tokens, from more than {least:,}"
