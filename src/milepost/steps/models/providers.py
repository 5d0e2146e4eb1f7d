"""The providers, and how they differ."""

import re
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

Api = Literal["chat", "messages", "responses"]
Format = Literal["json_schema", "json_object"]
Limit = Literal["max_tokens", "max_completion_tokens"]


@dataclass(frozen=True, kw_only=True)
class Provider:
    """Of `apis`, `formats` and `limits`, a request takes the first that the server has not rejected."""

    url: str | None = None
    url_variable: str | None = None
    hosts: str | None = None
    """A pattern for the host and port of a base URL that leads here, although the model is `openai:NAME`."""
    key_variables: tuple[str, ...] = ()
    default: str | None = None
    price_list: str | None = None
    """Its name in genai-prices."""
    reports_cost: bool = False
    apis: tuple[Api, ...] = ("chat",)
    formats: tuple[Format, ...] = ("json_schema", "json_object")
    """How to ask for a text whose schema has free-form objects."""
    limits: tuple[Limit, ...] = ("max_tokens", "max_completion_tokens")
    """The name of the output limit in Chat Completions. Several servers ignore the newer one."""
    calls_functions: bool = True
    takes: tuple[str, ...] = ()
    """The parameters that it has and most servers lack."""
    cuts_prompts: bool = False
    """It shortens a prompt that does not fit, and answers as if all were well."""


# In Chat Completions, OpenAI's current models call no function while they think, and some are not served.
_OPENAI = Provider(
    apis=("responses", "chat"),
    limits=("max_completion_tokens",),
    takes=("parallel_tool_calls", "strict", "breakpoints", "prompt_cache_key"),
)

# With several keys set and no model named, the first provider here is taken.
PROVIDERS = {
    "anthropic": Provider(
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        default="claude-sonnet-5-5",
        price_list="anthropic",
        apis=("messages",),
        formats=(),  # Its structured outputs need `additionalProperties: false` on every object.
        takes=("parallel_tool_calls", "strict", "breakpoints", "eager_input_streaming"),
    ),
    "openai": replace(
        _OPENAI,
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        hosts=r"(\w+\.)?api\.openai\.com",
        key_variables=("OPENAI_API_KEY",),
        default="gpt-6.2-sol",
        price_list="openai",
    ),
    "gemini": Provider(
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        default="gemini-3.8-flash",
        price_list="google",
        formats=("json_object",),  # Free-form objects are not documented for this endpoint.
    ),
    "deepseek": Provider(
        url="https://api.deepseek.com",
        key_variables=("DEEPSEEK_API_KEY",),
        default="deepseek-flash",
        price_list="deepseek",
        formats=("json_object",),  # Its JSON mode takes no schema.
    ),
    "openrouter": Provider(
        url="https://openrouter.ai/api/v1",
        hosts=r"(\w+\.)?openrouter\.ai",
        key_variables=("OPENROUTER_API_KEY",),
        default="anthropic/claude-sonnet-5.5",
        price_list="openrouter",
        reports_cost=True,
        takes=("parallel_tool_calls", "breakpoints"),
    ),
    "azure": replace(
        _OPENAI,
        url_variable="AZURE_OPENAI_ENDPOINT",
        hosts=r".+\.(openai|services\.ai|cognitiveservices)\.azure\.(com|us|cn)",
        key_variables=("AZURE_OPENAI_API_KEY",),
        price_list="azure",
    ),
    "ollama": Provider(
        url="http://localhost:11434/v1", hosts=r".+:11434", calls_functions=False, cuts_prompts=True
    ),
}
KEY_VARIABLES = tuple(variable for provider in PROVIDERS.values() for variable in provider.key_variables)

# A local server holds a text to its schema, but a function's arguments only if the model's template allows.
_COMPATIBLE = Provider(price_list="openai", apis=("chat", "responses"), calls_functions=False)


def provider_at(url: str, named: Provider) -> Provider:
    """Whose rules hold at `url`. `openai:` also stands for every server that is compatible with it."""
    if named is not PROVIDERS["openai"]:
        return named
    host = urlsplit(url).netloc.rpartition("@")[2].lower().removesuffix(":443")
    known = (own for own in PROVIDERS.values() if own.hosts and re.fullmatch(own.hosts, host))
    return next(known, _COMPATIBLE)
