"""What Chat Completions and Responses share: the SDK's client, and how they count."""

import openai
from msgspec import Struct

from milepost.core.usage import Usage
from milepost.steps.models.providers import PROVIDERS
from milepost.steps.models.wire import Endpoint, Piece


class InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class OpenAiWire:
    def __init__(self, endpoint: Endpoint) -> None:
        key, omit = endpoint.key, openai.Omit()
        at_openai = endpoint.provider is PROVIDERS["openai"]
        account = {} if at_openai else {"OpenAI-Organization": omit, "OpenAI-Project": omit}
        self._endpoint = endpoint
        self._headers: dict[str, str | openai.Omit] = {
            "Authorization": f"Bearer {key}" if key else omit,
            **account,
        }
        # Given no key, the SDK would take one from this process's environment.
        self._client = openai.OpenAI(
            api_key=key or "none", base_url=endpoint.url, timeout=endpoint.silence, max_retries=0
        )


def counted(prompt: int, details: InputDetails, output: int, cost: float | None = None) -> Piece:
    """These APIs count cached tokens as part of the prompt."""
    cached = min(details.cached_tokens or 0, prompt)
    return Piece(
        usage=Usage(prompt - cached, cached, output, cost), cache_writes=details.cache_write_tokens or 0
    )
