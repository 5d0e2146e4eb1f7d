"""Scripted servers that keep to a provider's published rules. They share no table with Milepost's client.

    with ProviderServer("anthropic:claude-sonnet-5-5", [{"tool": "shell", "input": {}}]) as server:
        server.rejections    # the message of each request that broke a rule

The script is that of `ModelServer`, and a rejected request takes no step. The usage is counted from the
request, with a real cache. One more step is known: {"refuse": True}, that provider's way to decline.
"""

import re
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

from tests.support.model_server import ModelServer, offered_tools
from tests.support.prefix_cache import LOOKBACK, Breakpoints, Repeats, blocks_of

OPENROUTER_COST = 0.0123
_BOUNDS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}


def subschemas(schema):
    yield schema
    for part in [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")]:
        if isinstance(part, dict):
            yield from subschemas(part)


def strict_parts(body):
    tools = [tool for tool in offered_tools(body).values() if tool.get("strict")]
    return [part for tool in tools for part in subschemas(tool.get("input_schema") or tool["parameters"])]


def optional(schema):
    return schema.get("properties", {}).keys() - set(schema.get("required", ()))


def is_forced(body):
    choice = body.get("tool_choice")
    return choice == "required" or (isinstance(choice, dict) and choice["type"] in ("any", "tool"))


def marks(body):
    return [block.mark for block in blocks_of(body) if block.mark]


# Each rule yields a message for what is wrong with a request.


def tool_names(api, body):
    if len(offered_tools(body)) < len(body.get("tools", ())):
        yield "Tool names must be unique."
    for name in offered_tools(body):
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
            yield "tools.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'"


def closed_objects(api, body):
    for part in strict_parts(body):
        if "object" in part.get("type", ()) and part.get("additionalProperties") is not False:
            yield "Invalid schema: 'additionalProperties' is required to be supplied and to be false."


def claude(api, body):
    if len(marks(body)) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    if not all(block.text.strip() for block in blocks_of(body)):
        yield "messages: text content blocks must contain non-whitespace text"
    parts = strict_parts(body)
    if any(_BOUNDS & part.keys() for part in parts):
        yield "Invalid schema: numerical and length constraints are not supported"
    if sum(bool(tool.get("strict")) for tool in offered_tools(body).values()) > 20:
        yield "Too many strict tools."
    if sum(len(optional(part)) for part in parts) > 24:
        yield "Schemas contains too many optional parameters."
    if sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts) > 16:
        yield "Schemas contains too many parameters with union types."


def claude_5(api, body):
    if {"temperature", "top_p", "top_k"} & body.keys():
        yield "`temperature` is deprecated for this model."
    if is_forced(body):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'


def haiku_4_5(api, body):
    if "effort" in body.get("output_config", {}):
        yield "This model does not support the effort parameter."
    if body["max_tokens"] > 64_000:
        yield f"max_tokens: {body['max_tokens']} > 64000, which is the maximum allowed"


def gpt(api, body):
    """A model that thinks by default."""
    thinks = (body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")) != "none"
    if api == "completions" and "tools" in body and thinks:
        yield (
            "Function tools with reasoning_effort are not supported in /v1/chat/completions."
            " To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    if "max_tokens" in body:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if "temperature" in body and thinks:
        yield "Unsupported parameter: 'temperature' is not supported with this model."
    if "cache_control" in marks(body):
        yield "Unknown parameter: 'cache_control'."
    if "parallel_tool_calls" in body and "tools" not in body:
        yield "'parallel_tool_calls' is only allowed when 'tools' are specified."
    if any(map(optional, strict_parts(body))):
        yield "Invalid schema: 'required' is required to be an array including every key in properties."


def before_gpt_5_6(api, body):
    if marks(body) or "prompt_cache_options" in body:
        yield "prompt_cache_breakpoint is not supported on this model"


def responses_only(api, body):
    if api != "responses":
        yield "This model is only supported in v1/responses and not in v1/chat/completions."


def gemini(api, body):
    for name in {"parallel_tool_calls", "prompt_cache_key", "prompt_cache_options", "store"} & body.keys():
        yield f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
    if not all(re.match("[A-Za-z_]", name) for name in offered_tools(body)):
        yield "Invalid function name. Must start with a letter or an underscore."


def deepseek(api, body):
    if is_forced(body):
        yield "Thinking mode does not support this tool_choice"
    if body.get("response_format", {}).get("type") == "json_schema":
        yield "This response_format type is unavailable now"


class Model(NamedTuple):
    apis: tuple[str, ...]
    rules: list[Callable]
    cache: Breakpoints | Repeats
    refusal: dict
    cost: float | None = None


_CHAT, _OPENAI = ("completions",), ("completions", "responses")
_CLAUDE_REFUSAL = {
    "text": "I will begin by",
    "stop": "refusal",
    "details": {"type": "refusal", "category": "cyber", "explanation": "It could enable harm."},
}
_GPT_REFUSAL = {"status": 400, "message": "It could enable harm.", "error": {"code": "cyber_policy"}}
_AZURE_REFUSAL = {"status": 400, "message": "The response was filtered.", "error": {"code": "content_filter"}}
_CLAUDE_CACHE = Breakpoints(512, "cache_control", LOOKBACK)
_GPT_CACHE = Breakpoints(1_024, "prompt_cache_breakpoint", implicit=True)
_FILTERED = {"text": "", "stop": "content_filter"}

MODELS = {
    "anthropic:claude-sonnet-5-5": Model(("messages",), [claude, claude_5], _CLAUDE_CACHE, _CLAUDE_REFUSAL),
    "anthropic:claude-haiku-4-5": Model(
        ("messages",), [claude, haiku_4_5], Breakpoints(4_096, "cache_control", LOOKBACK), _CLAUDE_REFUSAL
    ),
    "openai:gpt-6.2-sol": Model(_OPENAI, [gpt], _GPT_CACHE, _GPT_REFUSAL),
    "openai:gpt-5.5": Model(_OPENAI, [gpt, before_gpt_5_6], Repeats(1_024, 128), _GPT_REFUSAL),
    "openai:gpt-5-codex": Model(
        _OPENAI, [responses_only, gpt, before_gpt_5_6], Repeats(1_024, 128), _GPT_REFUSAL
    ),
    "azure:gpt-6.2-sol": Model(_OPENAI, [gpt], _GPT_CACHE, _AZURE_REFUSAL),
    "gemini:gemini-3.8-flash": Model(
        _CHAT, [gemini], Repeats(4_096), {"text": "", "stop": "content_filter: PROHIBITED_CONTENT"}
    ),
    "deepseek:deepseek-flash": Model(_CHAT, [deepseek], Repeats(64, 64, seen=2), _FILTERED),
    "openrouter:anthropic/claude-sonnet-5.5": Model(
        _CHAT, [claude, claude_5], _CLAUDE_CACHE, _FILTERED, OPENROUTER_COST
    ),
    "openrouter:openai/gpt-6.2-sol": Model(
        _CHAT,
        [],
        _GPT_CACHE,
        {"status": 403, "message": 'Your input was flagged for "harm"'},
        OPENROUTER_COST,
    ),
}


class ProviderServer(ModelServer):
    def __init__(self, name, script):
        super().__init__(self._answer)
        self.model, self.steps, self.rejections = deepcopy(MODELS[name]), script, []

    def _answer(self, request):
        api, body = request["path"].rsplit("/", 1)[-1], request["body"]
        if api not in self.model.apis:
            self.rejections.append(f"No {api} here.")
            return {"status": 404}
        rules = [tool_names, closed_objects, *self.model.rules]
        if message := next((message for rule in rules for message in rule(api, body)), None):
            self.rejections.append(message)
            return {"status": 400, "message": message}
        taken = len(self.requests) - len(self.rejections)
        step = self.steps(request) if callable(self.steps) else self.steps[min(taken, len(self.steps) - 1)]
        usage = self.model.cache.count(body) | ({"cost": self.model.cost} if self.model.cost else {})
        return {"usage": usage, **(self.model.refusal if step.get("refuse") else step)}
